"""Long tables made wide, so that every series has a column of its own."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from fitdoctor.readers.names import (
    CLOCK,
    KEY,
    MODEL,
    RUN,
    VALUE,
    Side,
    counter_kind,
    is_bookkeeping,
    is_parameter,
    is_size,
    meaning_of,
)
from fitdoctor.readers.table import Column, Table, require_room
from fitdoctor.schemas.quoting import listed, quoted

# A column that names sides has a few labels, such as train, val, test and val_ema.
_MOST_SIDES = 12


def widen(table: Table) -> None:
    """Spread out the columns that name a metric, a side or a run in each row."""
    was_keyed = _spread_keys(table)
    _spread_sides(table)
    _spread_runs(table, always=was_keyed)


def _spread_keys(table: Table) -> bool:
    key, value = table.named(*KEY), table.named(*VALUE)
    if key is None or not key.is_text.any() or not any(meaning_of(label).is_score for label in key.groups()):
        return False
    if value is None:
        bare = [column.name for column in table.scores() if not column.meaning.quantity]
        _spread(table, key.name, bare, "{column}/{label}")
        return bool(bare)
    if (clock := table.named(*CLOCK)) and len(clock.numeric()) == table.length:
        table.sort_rows(clock.numbers)
    _spread(table, key.name, [value.name], "{label}")
    return True


def _spread_sides(table: Table) -> None:
    if any(column.meaning.side for column in table.scores()):
        return
    for column in table:
        labels = column.groups() if column.is_text.any() else {}
        sides = {meaning_of(label).side for label in labels} - {None} if len(labels) <= _MOST_SIDES else set()
        if len(sides) > 1:
            _spread(table, column.name, [other.name for other in table if _may_be_score(other)], "{label}/{column}")
            return


def _may_be_score(column: Column) -> bool:
    name = column.name
    is_axis = counter_kind(name) or is_size(name) or is_parameter(name) or is_bookkeeping(name)
    is_value = name.lower() in VALUE
    return (column.meaning.is_score or is_value) and not is_axis and not column.is_text.all()


def _spread_runs(table: Table, always: bool) -> None:
    """Runs that follow each other read as restarts. Other models, or runs whose rows are mixed, are told apart."""
    by = table.named(*MODEL) or table.named(*RUN)
    if by is None or len(groups := by.groups()) < 2:
        return
    scores = table.scores()
    longest = max((len(column) for column in scores), default=0)
    has_axis = any(counter_kind(name) in ("epoch", "step") or is_size(name) for name in table.columns)
    if not has_axis or longest < 2 * len(groups):
        return
    in_turn = all(rows[-1] - rows[0] == len(rows) - 1 for rows in groups.values())
    if always or not in_turn or by is table.named(*MODEL):
        _spread(table, by.name, [column.name for column in scores], "{label} - {column}", as_runs=True)
    else:
        table.repairs.append(f"The column {quoted(by.name)} names runs that follow each other: {listed(groups)}.")


def _spread(table: Table, by: str, names: list[str], template: str, as_runs: bool = False) -> None:
    """Split each named column into one per label of the column `by`."""
    if not names:
        return
    groups = table.columns.pop(by).groups()
    require_room(len(groups))
    labels = list(groups)
    codes = np.full(table.length, -1)
    for code, rows in enumerate(groups.values()):
        codes[rows] = code
    for column in [table.columns.pop(name) for name in names if name != by]:
        order = np.argsort(codes[column.rows], kind="stable")
        found, starts = np.unique(codes[column.rows][order], return_index=True)
        for code, places in zip(found, np.split(order, starts[1:]), strict=False):
            if code < 0:
                continue
            part = replace(column.take(places), name=template.format(label=labels[code], column=column.name), alias="")
            table.add(replace(part, alias=column.known_as, run=labels[code]) if as_runs else part)


def average_folds(table: Table) -> None:
    """Tie columns such as split0_test_score to their mean, which is added where the table has none."""
    folds: defaultdict[tuple[Side | None, str, str], list[Column]] = defaultdict(list)
    means = {}
    for column in table.scores():
        key = column.meaning.side, column.meaning.quantity, column.run
        if column.meaning.is_fold:
            folds[key].append(column.numeric())
        else:
            means[key] = column
    for key, parts in folds.items():
        if key in means:
            means[key].folds = parts
            continue
        rows = np.concatenate([part.rows for part in parts])
        shared, places, counts = np.unique(rows, return_inverse=True, return_counts=True)
        totals = np.bincount(places, np.concatenate([part.numbers for part in parts]), len(shared))
        side, quantity, run = key
        name = f"mean of {parts[0].name} to {parts[-1].name}" if len(parts) > 1 else parts[0].name
        mean = Column(name, shared, totals / len(parts), alias=f"{side or ''}/{quantity}", run=run, folds=parts)
        # Where a fold had stopped, the mean of the others would jump.
        table.add(mean.take(counts == len(parts)))
