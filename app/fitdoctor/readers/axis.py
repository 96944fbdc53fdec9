"""What a table's rows stand for: moments of one run, training sizes, candidates, or folds of one score."""

import re
from dataclasses import dataclass, replace

import numpy as np

from fitdoctor.readers import names
from fitdoctor.readers.names import counter_kind, is_bookkeeping, is_learning_rate, is_parameter, is_size, plain
from fitdoctor.readers.table import Column, Table
from fitdoctor.schemas.codes import Kind
from fitdoctor.schemas.log import Rows
from fitdoctor.schemas.seed_names import names_seeds

# "Epoch 3" or "3/10".
_TYPED_COUNT = re.compile(r"(?:epoch|ep|step|iter)?\W{0,2}(\d{1,15})(?: ?(?:/|of) ?\d+)?\W?", re.IGNORECASE)
# Summary rows below a table have no epoch, but most rows must.
_ENOUGH_ROWS = 0.5
# Learning rates that are tried differ by this factor or more; a schedule moves in smaller steps, or rests.
_TRIED_RATES = 1.9


@dataclass(frozen=True)
class Axis:
    kind: Kind
    columns: list[Column]
    """None for a history that is counted by its rows, and several for candidates that differ in several ways."""


def find_axis(table: Table, rows: Rows, scores: list[Column], x_column: str | None) -> Axis:
    """The axis along which these rows, which hold a held-out score, differ."""
    if x_column:
        return _named_axis(table, table.require(x_column, "x_column"))
    if table.parameters is not None:
        columns = [table.columns[name] for name in table.parameters if name in table.columns]
        return Axis("sweep", [column for column in columns if _varies(column, rows)] or columns[:1])
    counter = find_counter(table, rows)
    others = [column for column in table if not column.meaning.is_score and column not in scores]
    if counter is not None and _advances(counter, rows) and not _are_folds(table, counter, rows):
        return Axis("history", [counter])
    if len(rows) == 1:
        is_curve = counter is not None or any(len(column.numeric()) > 1 for column in scores)
        return Axis("history", [] if counter is None else [counter]) if is_curve else Axis("metrics", [])
    if axis := _axis_of_candidates([c for c in others if _varies(c, rows)], rows, is_counted=counter is not None):
        return axis
    if table.named("fittime") and table.named("scoretime"):
        return Axis("metrics", [])
    if counter is None or not _varies(counter, rows):
        counter = find_counter(table, rows, ("index",))
    return Axis("history", [] if counter is None else [counter])


def _named_axis(table: Table, column: Column) -> Axis:
    if table.parameters is None and counter_kind(column.name):
        return Axis("history", [_as_counter(column)])
    if is_size(column.known_as):
        return Axis("learning-curve", [column])
    is_clock = is_bookkeeping(column.name) and not (is_parameter(column.known_as) or is_learning_rate(column.known_as))
    return Axis("history", [_as_counter(column)]) if is_clock and not table.parameters else Axis("sweep", [column])


def find_counter(table: Table, rows: Rows, kinds: tuple[str, ...] = ("epoch", "step")) -> Column | None:
    """The one that goes back or stands still least often: epochs repeat between steps, and batches restart."""
    if table.counter in table.columns:
        return _as_counter(table.columns[table.counter])
    ranked = {}
    for column in table:
        if (kind := counter_kind(column.known_as)) in kinds:
            counter = _as_counter(column)
            steps = counter.at(rows)
            known = steps[~np.isnan(steps)]
            if len(known) > _ENOUGH_ROWS * len(rows):
                ranked[counter] = len(rows) - int((np.diff(known) > 0).sum()), kinds.index(kind)
    return min(ranked, key=ranked.__getitem__, default=None)


def _as_counter(column: Column) -> Column:
    if column.texts is None and np.isfinite(column.numbers).all():
        return column
    numbers = column.numbers.copy()
    for place, (_, text) in zip(np.flatnonzero(column.is_text), column.take(column.is_text).cells(), strict=True):
        if found := _TYPED_COUNT.fullmatch(str(text)):
            numbers[place] = float(found[1])
    return replace(column, numbers=numbers, texts=None).take(np.isfinite(numbers))


def _advances(counter: Column, rows: Rows) -> bool:
    """Whether it counts through runs, unlike a column of how many epochs each candidate was given."""
    moves = np.diff(counter.at(rows))
    return len(moves) > 0 and bool(2 * (moves > 0).sum() > len(moves))


def _are_folds(table: Table, counter: Column, rows: Rows) -> bool:
    """Whether each row is a seed or a fold of its own. Its epoch then only says where that fit stopped."""
    column = next(iter(table.seed_columns()), None)
    if column is None or not _is_distinct(column, rows):
        return False
    steps = counter.at(rows)
    return not (steps[0] <= 1 and (np.diff(steps) == 1).all())


def _is_distinct(column: Column, rows: Rows) -> bool:
    return len(column.within(rows).groups()) == len(rows)


def _varies(column: Column, rows: Rows) -> bool:
    cells = column.within(rows)
    if cells.texts is None:
        return len(cells) > 0 and (len(cells) < len(rows) or len(np.unique(cells.numbers)) > 1)
    return len(cells) < len(rows) or len(cells.groups()) > 1


def _axis_of_candidates(others: list[Column], rows: Rows, is_counted: bool) -> Axis | None:
    others = [column for column in others if len(column.within(rows)) > _ENOUGH_ROWS * len(rows)]
    sizes = [column for column in others if is_size(column.known_as) and len(column.numeric())]
    parameters = [c for c in others if is_parameter(c.known_as) or plain(c.known_as) in names.MODEL]
    rates = [column for column in others if is_learning_rate(column.known_as)]
    if sizes and not parameters:
        # Of a count and a fraction, the count.
        return Axis("learning-curve", [max(sizes, key=lambda column: column.numeric().numbers.max())])
    if parameters:
        tried = {*parameters, *rates, *sizes}
        return Axis("sweep", [column for column in others if column in tried])
    if rates and _were_tried(rates[0].within(rows)):
        return Axis("sweep", rates[:1])
    return _axis_of_unknowns([column for column in others if column not in rates], rows, is_counted)


def _were_tried(rates: Column) -> bool:
    values = np.sort(rates.numbers)
    return bool((values[1:] > _TRIED_RATES * values[:-1]).all())


def _axis_of_unknowns(others: list[Column], rows: Rows, is_counted: bool) -> Axis | None:
    """Versions beside their seeds, or else a column in which each row has a value of its own."""
    distinct = [column for column in others if _is_distinct(column, rows)]
    seeds = [column for column in others if names_seeds(column.known_as)]
    versions = [column for column in others if names.names_versions(column.known_as) and column not in seeds]
    # Versions need not share their seeds, nor have as many.
    if seeds and not is_counted and (repeated := [column for column in versions if column not in distinct]):
        return Axis("sweep", repeated[:1])
    if own := [column for column in (*seeds, *versions) if column in distinct]:
        return Axis("metrics" if own[0] in seeds else "sweep", own[:1])
    unknown = [column for column in distinct if not is_bookkeeping(column.name) and not counter_kind(column.name)]
    if len(unknown) != 1 or is_counted or unknown[0].texts is not None:
        return None
    values = unknown[0].at(rows)
    if values[0] in (0, 1) and (np.diff(values) == 1).all():
        return Axis("history", unknown)
    # Values that people choose are round, and measurements are not.
    is_chosen = (np.diff(values) > 0).all() and all(float(f"{value:.3g}") == value for value in values)
    return Axis("sweep", unknown) if is_chosen else None
