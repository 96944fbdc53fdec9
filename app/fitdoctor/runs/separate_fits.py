"""A log whose rows are separate fits: a learning curve, a sweep or the folds of one score."""

import math
import re
from collections import defaultdict
from typing import Any

import numpy as np

from fitdoctor.runs.metric_names import Fields, name_of
from fitdoctor.runs.pairing import Pair, Selection
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_NAME_LENGTH, MAX_SERIES
from fitdoctor.schemas.log import Log, LoggedSeries, Setting
from fitdoctor.schemas.omissions import Note, Omission
from fitdoctor.schemas.quoting import listed, quoted


def usable(log: Log, found: Selection, repairs: list[Note]) -> Selection:
    """Separate fits have no trend that a training score in another metric could show."""
    pair, is_curve = found.pair, log.kind == "learning-curve"
    if is_curve and (pair.train is None or not pair.comparable):
        raise InputError(
            f"A learning curve needs training scores in the metric of {quoted(pair.validation.name)}, and the "
            f"columns are {listed(log.columns)}. Add them, or name their column in train_column."
        )
    if pair.train is not None and not pair.comparable:
        repairs.append(f"Left out {quoted(pair.train.name)}, which measures something other than validation does.")
        pair = Pair(pair.validation, None)
    further = [other for other in found.further if not is_curve and np.isfinite(other.validation.values).all()]
    is_tested = found.test is not None and (log.kind == "sweep" or np.isfinite(found.test.values).all())
    return Selection(pair, further, found.test if is_tested and not is_curve else None)


def fit_fields(log: Log, found: Selection, repairs: list[Note]) -> Fields:
    """The request's scores. Rows that repeat a setting are folds."""
    validation, train = found.pair.validation, found.pair.train
    rows = np.union1d(validation.rows, [] if train is None else train.rows).astype(int).tolist()
    fits = {row: () if log.kind == "metrics" else log.fits[row] for row in rows if row in log.fits}
    if not (tried := list(dict.fromkeys(fits.values()))):
        raise InputError(f"x_column: {listed(log.x_columns)} has no numbers beside the scores. Name another.")
    if log.kind != "metrics" and len(tried) < len(fits):
        repairs.append("Took rows with the same settings as folds.")
    repairs += _unscored_repeats(log, validation)

    def points(series: LoggedSeries | None) -> Any:
        if series is None:
            return None
        folds = _gather(series, fits)
        return _point(folds[()]) if log.kind == "metrics" else [_point(folds[setting]) for setting in tried]

    fields: Fields = {"validation": points(validation), "train": points(train)}
    if log.kind == "learning-curve":
        return fields | {"sizes": [size for (size,) in tried]}
    fields["secondary"] = [
        {"metric": name_of(other.validation), "validation": points(other.validation), "train": points(other.train)}
        for other in found.further
    ] or None
    if log.kind == "metrics":
        return fields | {"context": {"test": points(found.test), "model_family": log.family}}
    return (
        fields
        | {"test": points(found.test), "context": {"model_family": log.family}}
        | _name_candidates(log.x_columns, tried)
    )


def _unscored_repeats(log: Log, validation: LoggedSeries) -> list[Omission]:
    """A seed or fold whose cell is blank, or holds text, may be the one that broke."""
    named, scored = dict.fromkeys(log.repeats.values()), set(map(log.repeats.get, validation.rows.tolist()))
    if not (lost := [name for name in named if name not in scored]):
        return []
    why = f"Found no number in {quoted(validation.name)} for {listed(lost)}."
    return [Omission("runs" if log.kind == "metrics" else "folds", len(lost), why, len(named))]


def _gather(
    series: LoggedSeries, fits: dict[int, tuple[Setting, ...]]
) -> defaultdict[tuple[Setting, ...], list[float]]:
    found: defaultdict[tuple[Setting, ...], list[float]] = defaultdict(list)
    folds = series.values[:, None] if series.folds is None else series.folds
    for row, mean, scores in zip(series.rows.tolist(), series.values.tolist(), folds.tolist(), strict=True):
        if row in fits:
            found[fits[row]] += scores if math.isfinite(mean) else [mean]
    return found


def _point(folds: list[float]) -> list[float] | float | None:
    return folds if len(folds) > 1 else next(iter(folds), None)


def _name_candidates(columns: list[str], tried: list[tuple[Setting, ...]]) -> Fields:
    names = [re.sub("(?i)^params?[_/ ](?=.)", "", column)[:MAX_NAME_LENGTH] for column in columns]
    if len(names) == 1:
        return {"parameter": names[0], "values": [value for (value,) in tried]}
    if not names:
        return {"parameter": "candidate", "values": [f"row {row}" for (row,) in tried]}

    def label(setting: tuple[Setting, ...]) -> str:
        shown = (f"{value:.6g}" if isinstance(value, float) else value for value in setting)
        return ", ".join(f"{name}={value}" for name, value in zip(names, shown, strict=True))[:MAX_NAME_LENGTH]

    settings = dict(zip(names[:MAX_SERIES], map(list, zip(*tried, strict=True)), strict=False))
    return {"parameter": "candidate", "values": list(map(label, tried)), "settings": settings}
