"""Every series in a column of its own: long tables are made wide, and sums of parts and means of folds are added."""

from collections import defaultdict
from dataclasses import replace
from functools import reduce
from unicodedata import normalize

import numpy as np

from fitdoctor.readers.names import (
    CLOCK,
    KEY,
    VALUE,
    counter_kind,
    has_both_sets,
    is_bookkeeping,
    is_parameter,
    is_size,
    meaning_of,
    names_dev,
)
from fitdoctor.readers.table import Column, Table, require_room
from fitdoctor.schemas.log import Side
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.seed_names import seed_in

# A column that names sides has a few labels, such as train, val, test and val_ema.
_MOST_SIDES = 12
# The two losses of a GAN work against each other, so their sum means nothing.
_RIVALS = frozenset({"d", "disc", "discriminator", "critic"})
_DEV = "dev"


def widen(table: Table) -> None:
    """Spread out the columns that name a metric or a side in each row."""
    _spread_keys(table)
    _spread_sides(table)
    _set_dev_apart(table)


def _spread_keys(table: Table) -> None:
    key, value = table.named(*KEY), table.named(*VALUE)
    if key is None or not key.is_text.any() or not any(meaning_of(label).is_score for label in key.groups()):
        return
    if value is None:
        bare = [column.name for column in table.scores() if not column.meaning.quantity]
        _spread(table, key.name, bare, "{column}/{label}")
        return
    if (clock := table.named(*CLOCK)) and len(clock.numeric()) == table.length:
        table.sort_rows(clock.numbers)
    _spread(table, key.name, [value.name], "{label}")


def _spread_sides(table: Table) -> None:
    if any(column.meaning.side for column in table.scores()):
        return
    for column in table:
        labels = column.groups() if column.is_text.any() else {}
        sides = {meaning_of(label).side for label in labels} - {None} if len(labels) <= _MOST_SIDES else set()
        if len(sides) > 1 or (sides and has_both_sets(labels)):
            _spread(table, column.name, [other.name for other in table if _may_be_score(other)], "{label}/{column}")
            return


def _set_dev_apart(table: Table) -> None:
    """Where one quantity is logged as both dev and val, these are two sets. Otherwise they may be two words for one."""
    names = defaultdict(list)
    for column in table.scores():
        names[column.run, column.meaning.quantity].append(column.known_as)
    if any(map(has_both_sets, names.values())):
        for column in (column for column in table.scores() if names_dev(column.known_as)):
            column.set_name = column.set_name or _DEV


def _may_be_score(column: Column) -> bool:
    name = column.name
    is_axis = counter_kind(name) or is_size(name) or is_parameter(name) or is_bookkeeping(name)
    is_value = name.lower() in VALUE
    return (column.meaning.is_score or is_value) and not is_axis and not column.is_text.all()


def _spread(table: Table, by: str, names: list[str], template: str) -> None:
    """Split each named column into one per label of the column `by`."""
    if not names:
        return
    groups = table.columns.pop(by).groups()
    require_room(len(groups))
    labels = list(groups)
    codes = np.full(table.length, -1)
    # Val and val are one label, which keeps its first spelling.
    first: dict[str, int] = {}
    for code, (label, rows) in enumerate(groups.items()):
        codes[rows] = first.setdefault(normalize("NFKC", label).casefold().rstrip("."), code)
    for column in [table.columns.pop(name) for name in names if name != by]:
        order = np.argsort(codes[column.rows], kind="stable")
        found, starts = np.unique(codes[column.rows][order], return_index=True)
        for code, places in zip(found, np.split(order, starts[1:]), strict=False):
            if code >= 0:
                name = template.format(label=labels[code], column=column.name)
                table.add(replace(column.take(places), name=name, alias=""))


def add_total_loss(table: Table) -> None:
    """Where a loss is logged only in parts, each on both sides, their sum stands for it."""
    losses = [c for c in table.scores() if c.meaning.metric and c.meaning.metric.name == "loss"]
    if any(column.run or column.meaning.is_fold or column.set_name not in ("", _DEV) for column in losses):
        return
    losses.sort(key=lambda column: (column.meaning.side == "test", column.meaning.is_per_batch))
    for set_name in dict.fromkeys(column.set_name for column in losses):
        train: dict[str, Column] = {}
        held_out: dict[str, Column] = {}
        for column in losses:
            if column.meaning.side in ("train", None):
                train.setdefault(column.meaning.qualifier, column)
            elif column.set_name == set_name:
                held_out.setdefault(column.meaning.qualifier, column)
        if "" not in held_out and held_out.keys() <= train.keys() and _RIVALS.isdisjoint(held_out):
            sum_parts(table, {part: (train[part], held_out[part]) for part in held_out})


def sum_parts(table: Table, parts: dict[str, tuple[Column, Column]]) -> None:
    """Add the sums of these training and validation columns as the loss."""
    # Some parts are only computed on one side, and would pass for a gap.
    used = {name: sides for name, sides in parts.items() if all(column.numbers.any() for column in sides)}
    for name in [name for name in parts if used and name not in used]:
        table.repairs.append(f"Left {quoted(name)} out of both sums, because it is always 0 on at least one side.")
        for column in parts[name]:
            table.columns.pop(column.name, None)
    if len(used) > 1:
        for side, columns in zip(("train", "val"), zip(*used.values(), strict=True), strict=True):
            table.add(_total(side, [column.numeric() for column in columns]))
        table.repairs.append(f"Summed the parts of the loss: {listed(used)}.")


def _total(side: str, parts: list[Column]) -> Column:
    # In an event file each part has rows of its own.
    if len({len(part) for part in parts}) == 1:
        rows, numbers = parts[0].rows, [part.numbers for part in parts]
    else:
        rows = reduce(np.intersect1d, (part.rows for part in parts))
        numbers = [part.at(rows) for part in parts]
    name = " + ".join(part.name for part in parts)
    return Column(name, rows, np.sum(numbers, axis=0), alias=f"{side}/loss", set_name=parts[0].set_name)


def average_folds(table: Table) -> None:
    """Tie columns such as split0_test_score to their mean, which is added where the table has none."""
    folds: defaultdict[tuple[Side | None, str, str, str], dict[str, Column]] = defaultdict(dict)
    means = {}
    for column in table.scores():
        key = column.meaning.side, column.meaning.quantity, column.run, column.set_name
        if column.meaning.is_fold:
            folds[key].setdefault(seed_in(column.known_as), column.numeric())
        else:
            means[key] = column
    for key, by_fold in folds.items():
        if key in means:
            means[key].folds = by_fold
            continue
        parts = list(by_fold.values())
        rows = np.concatenate([part.rows for part in parts])
        shared, places, counts = np.unique(rows, return_inverse=True, return_counts=True)
        totals = np.bincount(places, np.concatenate([part.numbers for part in parts]), len(shared))
        name = f"mean of {parts[0].name} to {parts[-1].name}" if len(parts) > 1 else parts[0].name
        alias = f"{key[0] or ''}/{parts[0].meaning.label}"
        table.add(replace(parts[0], name=name, rows=shared, numbers=totals / counts, alias=alias, folds=by_fold))
