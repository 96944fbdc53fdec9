"""Forecast tasks cut from whole learning curves: a start to show, and what came after it."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fitdoctor.forecast.data_features import describe
from fitdoctor.forecast.data_forecast import HORIZONS, helpful_error
from fitdoctor.forecast.network import Array
from scripts.data import read_rows

REAL = ("means", "folds", "regression")
# Tasks per curve: more where curves are few.
_CUTS = {"means": 45, "folds": 45, "regression": 80, "simulated": 40, "warped": 14}
_TO_ERROR = {"error_rate": (0, 1), "accuracy": (1, -1), "neg_mean_squared_error": (0, -1)}
# A size within this many doublings of a horizon stands for it.
_NEAR = 0.1
FOLDS = 4


@dataclass(frozen=True)
class WholeCurve:
    """Errors as (sizes, folds) arrays. `truth` is the best estimate there is of the expected validation error."""

    source: str
    dataset: str
    is_rate: bool
    sizes: Array
    train: Array
    validation: Array
    truth: Array


def read_curves(folder: Path, simulated: Path) -> Iterator[WholeCurve]:
    files = {source: folder / f"curves_{source}.jsonl.gz" for source in REAL} | {"simulated": simulated}
    for source, file in files.items():
        for row in read_rows(file):
            offset, sign = _TO_ERROR[row["metric"]]
            sizes = np.array(row["sizes"], dtype=float)
            train, validation, truth = (
                offset + sign * np.reshape(scores, (len(sizes), -1))
                for scores in (row["train"], row["validation"], row.get("validation_mean", row["validation"]))
            )
            is_rate = source in ("means", "folds")
            yield WholeCurve(source, str(row["dataset"]), is_rate, sizes, train, validation, truth.mean(axis=1))


def warp(curves: list[WholeCurve]) -> Iterator[WholeCurve]:
    """Copies of the real classification curves at other sizes and levels, half with their noise turned over."""
    rng = np.random.default_rng(1)
    for curve in curves:
        for _ in range({"means": 2, "folds": 4}.get(curve.source, 0)):
            power, stretch = rng.lognormal(0, [0.15, 0.3])
            noisy = curve.validation if rng.random() < 0.5 else 2 * curve.truth[:, None] - curve.validation
            train, validation, truth = (np.clip(errors, 0, 1) ** power for errors in (curve.train, noisy, curve.truth))
            sizes = stretch * curve.sizes
            yield replace(curve, source="warped", sizes=sizes, train=train, validation=validation, truth=truth)


def make_tasks(curves: list[WholeCurve]) -> dict[str, Array]:
    """A table of tasks. Each data set lies in one fold, whichever files it is in."""
    rng = np.random.default_rng(0)
    regression = sorted({curve.dataset for curve in curves if curve.source == "regression"})
    rows = []
    for curve in [*curves, *warp(curves)]:
        place = regression.index(curve.dataset) if curve.source == "regression" else zlib.crc32(curve.dataset.encode())
        lasts = np.flatnonzero(curve.sizes * 2 ** (1 - _NEAR) <= curve.sizes[-1])[2:]
        for last in rng.choice(lasts, min(_CUTS[curve.source], 12 * len(lasts))) if len(lasts) else ():
            rows.append({"source": curve.source, "fold": place % FOLDS, **_cut(curve, last, rng)})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _cut(curve: WholeCurve, last: int, rng: np.random.Generator) -> dict[str, object]:
    shown = _shown(curve.sizes, last, rng)
    sizes, train, validation, is_rate = curve.sizes[shown], curve.train[shown], curve.validation[shown], curve.is_rate
    # One task in five comes as other users would send it.
    variant = rng.integers(4) if rng.random() < 0.2 else None
    if variant == 0:
        train, validation = train.mean(axis=1, keepdims=True), validation.mean(axis=1, keepdims=True)
    elif variant == 1:
        folds = rng.permutation(train.shape[1])[: rng.choice([1, 1, 2, 3])]
        train, validation = train[:, folds], validation[:, folds]
    elif variant == 2:
        sizes = sizes / sizes[-1]
    elif variant == 3:
        # As a loss of which nothing more is known.
        is_rate = False
    described = describe(sizes, train, validation, is_rate)

    misses = np.abs(np.log2(curve.sizes / curve.sizes[last]) - HORIZONS[:, None])
    later = np.where(misses.min(axis=1) <= _NEAR, curve.truth[misses.argmin(axis=1)], np.nan)
    unit = described.unit or 1.0
    return {
        "features": described.features.astype(np.float32),
        "kind": described.kind,
        "later": later / unit,
        "helped": later <= helpful_error(curve.truth[last], is_rate),
        "last": described.validation[-1],
        # Errors in a rate count in points, and those in a loss as shares of it.
        "scale": unit if curve.is_rate else 1.0,
        "is_typical": variant is None and 4 <= len(sizes) <= 10 and curve.sizes[last] >= 64,
        "power_law": _power_law(described.doublings, described.validation),
    }


def _shown(sizes: Array, last: int, rng: np.random.Generator) -> Array:
    """Points up to the last, spaced as people space them: by a ratio, by a step, or anyhow."""
    count = rng.integers(3, 11) if rng.random() < 0.92 else rng.integers(11, 60)
    first = rng.integers(0, min(last - 1, max(len(sizes) // 4, 2))) if rng.random() < 0.8 else rng.integers(last - 1)
    spacing = rng.choice([np.geomspace, np.linspace, None], p=[0.45, 0.15, 0.4])
    if spacing:
        wanted = spacing(sizes[first], sizes[last], count)
        shown = np.unique(np.abs(np.log(sizes[: last + 1] / wanted[:, None])).argmin(axis=1))
        if len(shown) >= 3:
            return shown
    return np.r_[np.sort(rng.permutation(np.arange(first, last))[: count - 1]), last]


def _power_law(doublings: Array, errors: Array) -> Array:
    """The baseline a + b·n^-c at each horizon: least squares in a and b, for the best c on a grid."""
    exponents = np.geomspace(0.02, 2, 30)[:, None]
    terms = 2 ** (-exponents * doublings)
    centred = terms - terms.mean(axis=1, keepdims=True)
    slopes = np.maximum(centred @ errors / np.square(centred).sum(axis=1), 0)
    best = np.argmax(slopes * (centred @ errors))
    return np.maximum(errors.mean() + slopes[best] * (2 ** (-exponents[best] * HORIZONS) - terms[best].mean()), 0)
