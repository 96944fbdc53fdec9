"""What a table's rows stand for: moments of one run, training sizes, candidates, or folds of one score."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fitdoctor.readers.names import (
    LEARNING_RATE,
    MODEL,
    REPEAT,
    RUN,
    counter_kind,
    is_bookkeeping,
    is_parameter,
    is_size,
    plain,
)
from fitdoctor.readers.pairing import Pair
from fitdoctor.readers.table import Column, Rows, Table

# "Epoch 3" or "3/10".
_TYPED_COUNT = re.compile(r"(?:epoch|ep|step|iter)?\W{0,2}(\d{1,15})(?: ?(?:/|of) ?\d+)?\W?", re.IGNORECASE)
# Summary rows below a table have no epoch, but most rows must.
_ENOUGH_ROWS = 0.5
# Learning rates that are tried differ by this factor or more; a schedule moves in smaller steps, or rests.
_TRIED_RATES = 1.9


@dataclass(frozen=True)
class Axis:
    kind: Literal["history", "learning-curve", "sweep", "metrics"]
    columns: list[Column]
    """None for a history that is counted by its rows, and several for candidates that differ in several ways."""


def choose_axis(table: Table, pair: Pair, x_column: str | None) -> Axis:
    if x_column:
        return _named_axis(table, table.require(x_column, "x_column"))
    rows = pair.validation.numeric().rows
    if table.parameters is not None:
        columns = [table.columns[name] for name in table.parameters]
        return Axis("sweep", [column for column in columns if _varies(column, rows)] or columns[:1])
    counter = _choose_counter(table, pair.validation, ("epoch", "step"))
    if counter is not None and _advances(counter, rows):
        return Axis("history", [counter])
    if len(rows) == 1:
        is_curve = pair.train is not None and len(pair.train.numeric()) > 1
        return Axis("history", [] if counter is None else [counter]) if is_curve or counter else Axis("metrics", [])
    others = [
        c for c in table if c not in (pair.train, pair.validation) and not c.meaning.is_score and _varies(c, rows)
    ]
    if axis := _axis_of_candidates(others, rows, is_counted=counter is not None):
        return axis
    if counter is None or not _varies(counter, rows):
        counter = _choose_counter(table, pair.validation, ("index",))
    return Axis("history", [] if counter is None else [counter])


def _named_axis(table: Table, column: Column) -> Axis:
    if table.parameters is None and counter_kind(column.name):
        return Axis("history", [_as_counter(column)])
    if is_size(column.known_as):
        return Axis("learning-curve", [column])
    is_clock = (
        is_bookkeeping(column.name)
        and not is_parameter(column.known_as)
        and plain(column.known_as) not in LEARNING_RATE
    )
    return Axis("history", [_as_counter(column)]) if is_clock and not table.parameters else Axis("sweep", [column])


def _choose_counter(table: Table, validation: Column, kinds: tuple[str, ...]) -> Column | None:
    """The one that goes back or stands still least often: epochs repeat between steps, and batches restart."""
    if table.counter:
        return _as_counter(table.columns[table.counter])
    rows = validation.numeric().rows
    ranked = {}
    for column in table:
        kind = counter_kind(column.known_as)
        if kind in kinds and column.run in ("", validation.run) and column is not validation:
            counter = _as_counter(column)
            steps = counter.at(rows)
            known = steps[~np.isnan(steps)]
            if len(known) > _ENOUGH_ROWS * len(rows):
                ranked[counter] = len(rows) - int((np.diff(known) > 0).sum()), kinds.index(kind)
    return min(ranked, key=ranked.__getitem__, default=None)


def _as_counter(column: Column) -> Column:
    numbers = column.numbers.copy()
    if column.texts is not None:
        for place in np.flatnonzero(column.is_text):
            if found := _TYPED_COUNT.fullmatch(column.texts[place]):
                numbers[place] = float(found[1])
    return replace(column, numbers=numbers, texts=None).take(np.isfinite(numbers))


def _advances(counter: Column, rows: Rows) -> bool:
    """Whether it counts through runs, unlike a column of how many epochs each candidate was given."""
    moves = np.diff(counter.at(rows))
    return len(moves) > 0 and bool(2 * (moves > 0).sum() > len(moves))


def _cells(column: Column, rows: Rows) -> Column:
    return column.take(np.isin(column.rows, rows))


def _varies(column: Column, rows: Rows) -> bool:
    cells = _cells(column, rows)
    if cells.texts is None:
        return len(cells) > 0 and (len(cells) < len(rows) or len(np.unique(cells.numbers)) > 1)
    return len(cells) < len(rows) or len(cells.groups()) > 1


def _axis_of_candidates(others: list[Column], rows: Rows, is_counted: bool) -> Axis | None:
    others = [column for column in others if len(_cells(column, rows)) > _ENOUGH_ROWS * len(rows)]
    sizes = [column for column in others if is_size(column.known_as) and len(column.numeric())]
    parameters = [column for column in others if is_parameter(column.known_as) or plain(column.known_as) in MODEL]
    rates = [column for column in others if plain(column.known_as) in LEARNING_RATE]
    if sizes and not parameters:
        # Of a count and a fraction, the count.
        return Axis("learning-curve", [max(sizes, key=lambda column: column.numeric().numbers.max())])
    if parameters:
        return Axis("sweep", [column for column in others if column in {*parameters, *rates, *sizes}])
    if rates and _were_tried(_cells(rates[0], rows)):
        return Axis("sweep", rates[:1])
    return _axis_of_unknowns([column for column in others if column not in rates], rows, is_counted)


def _were_tried(rates: Column) -> bool:
    values = np.sort(rates.numbers)
    return bool((values[1:] > _TRIED_RATES * values[:-1]).all())


def _axis_of_unknowns(others: list[Column], rows: Rows, is_counted: bool) -> Axis | None:
    """A column that no list of names knows is the axis only if each row has a value of its own."""
    distinct = [column for column in others if len(_cells(column, rows).groups()) == len(rows)]
    for column in distinct:
        if plain(column.known_as) in RUN:
            return Axis("sweep", [column])
        if plain(column.known_as) in REPEAT:
            return Axis("metrics", [column])
    if {"fittime", "scoretime"} <= {plain(column.known_as) for column in others}:
        return Axis("metrics", [])
    unknown = [column for column in distinct if not is_bookkeeping(column.name) and not counter_kind(column.name)]
    if len(unknown) != 1 or is_counted or unknown[0].texts is not None:
        return None
    values = unknown[0].at(rows)
    if values[0] in (0, 1) and (np.diff(values) == 1).all():
        return Axis("history", unknown)
    # Values that people choose are round, and measurements are not.
    is_chosen = (np.diff(values) > 0).all() and all(float(f"{value:.3g}") == value for value in values)
    return Axis("sweep", unknown) if is_chosen else None
