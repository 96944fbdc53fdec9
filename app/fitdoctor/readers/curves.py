"""A table of separate fits to a learning curve, a sweep or one pair of scores. Rows that repeat an x are folds."""

import math
import re
from collections import defaultdict
from typing import Any

import numpy as np

from fitdoctor.readers.axis import Axis
from fitdoctor.readers.pairing import Pair, no_series
from fitdoctor.readers.series import logged
from fitdoctor.readers.table import Cell, Column, Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_CURVE_POINTS, MAX_NAME_LENGTH
from fitdoctor.schemas.quoting import quoted

_SUMMARY = re.compile(r"(?:mean|average|avg|std|sd|stdev|total|overall|median|min|max|best)\b.{0,12}", re.IGNORECASE)
_WORDS: dict[Cell, bool | None] = {"none": None, "true": True, "false": False}
# Means are printed to a dozen digits or so. Old searches weighted theirs by the folds' sizes, and differ by more.
_SAME_MEAN = 1e-7

Setting = Cell | bool | None
Folds = list[float]


def curve_fields(table: Table, pair: Pair, axis: Axis) -> dict[str, Any]:
    if pair.train is None:
        raise no_series(table, "train")
    if not pair.comparable:
        raise InputError(
            f"{quoted(pair.train.name)} and {quoted(pair.validation.name)} measure different things, so no gap can be "
            "taken. Score the training and the validation data with one metric."
        )
    train, validation = (logged(column, table.repairs) for column in (pair.train, pair.validation))
    rows = np.union1d(train.rows, validation.rows).tolist()
    if len(rows) > MAX_CURVE_POINTS:
        raise InputError(f"There are {len(rows):,} fits, and the limit is {MAX_CURVE_POINTS:,}. Send fewer rows.")
    settings = _settings(table, axis, rows)
    scores = {"train": _gather(train, settings), "validation": _gather(validation, settings)}
    if axis.kind == "metrics":
        return {side: _point([fold for folds in found.values() for fold in folds]) for side, found in scores.items()}
    points = list(dict.fromkeys(settings.values()))
    if any(len(folds) > max(len(validation.folds), 1) for folds in scores["validation"].values()):
        table.repairs.append("Took rows with the same settings as folds.")
    fields = {side: [_point(found[point]) for point in points] for side, found in scores.items()}
    if axis.kind == "learning-curve":
        return fields | {"sizes": [size for (size,) in points]}
    names = [re.sub("(?i)^params?[_/ ]", "", column.name) for column in axis.columns]
    if len(names) == 1:
        return fields | {"parameter": names[0][:MAX_NAME_LENGTH], "values": [value for (value,) in points]}
    return fields | {"parameter": "candidate", "values": [_label(names, point) for point in points]}


def _settings(table: Table, axis: Axis, rows: list[int]) -> dict[int, tuple[Setting, ...]]:
    """What each row's fit was given. Rows that sum up the others are left out."""
    if not axis.columns:
        return {row: (row,) for row in rows}
    cells = [dict(column.cells()) for column in axis.columns]
    settings = {row: tuple(_setting(column.get(row)) for column in cells) for row in rows}
    if axis.kind == "learning-curve":
        kept = {row: setting for row, setting in settings.items() if isinstance(setting[0], int | float)}
    elif table.parameters is None:
        kept = {row: setting for row, setting in settings.items() if not _SUMMARY.fullmatch(str(setting[0]))}
    else:
        return settings
    if len(kept) < len(rows):
        table.repairs.append(f"Skipped {numerals.count(len(rows) - len(kept), 'row')} of summary.")
    return kept


def _setting(cell: Cell | None) -> Setting:
    if isinstance(cell, str):
        return _WORDS.get(cell.lower(), " ".join(cell.split())[:MAX_NAME_LENGTH])
    if cell is None or math.isnan(cell):
        return None
    return cell if math.isfinite(cell) else str(cell)


def _label(names: list[str], point: tuple[Setting, ...]) -> str:
    if not names:
        return f"row {point[0]}"
    shown = (f"{value:.6g}" if isinstance(value, float) else value for value in point)
    return ", ".join(f"{name}={value}" for name, value in zip(names, shown, strict=True))[:MAX_NAME_LENGTH]


def _gather(column: Column, settings: dict[int, tuple[Setting, ...]]) -> defaultdict[tuple[Setting, ...], Folds]:
    found: defaultdict[tuple[Setting, ...], Folds] = defaultdict(list)
    for row, folds in zip(column.rows.tolist(), _folds(column), strict=True):
        if row in settings:
            found[settings[row]] += folds
    return found


def _folds(column: Column) -> list[Folds]:
    """Each row's folds, if they are all there and average to the mean that the file states; otherwise that mean."""
    means = column.numbers[:, None]
    if not column.folds or any(2 * len(fold) < len(column) for fold in column.folds):
        return list(means.tolist())
    folds = np.column_stack([fold.at(column.rows) for fold in column.folds])
    agree = np.isclose(folds.mean(axis=1), column.numbers, rtol=_SAME_MEAN, atol=0) | np.isnan(column.numbers)
    if not agree.all():
        return list(means.tolist())
    return [row if math.isfinite(mean) else [mean] for row, mean in zip(folds.tolist(), column.numbers, strict=True)]


def _point(folds: Folds) -> Folds | float | None:
    return folds if len(folds) > 1 else next(iter(folds), None)
