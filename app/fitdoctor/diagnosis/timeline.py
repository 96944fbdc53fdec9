"""A history's points in order, with restarts and failed points sorted out."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fitdoctor.diagnosis.floats import whole_if_possible
from fitdoctor.diagnosis.scale import Floats
from fitdoctor.diagnosis.units import as_array
from fitdoctor.schemas.diagnosis import Curve
from fitdoctor.schemas.observations import History
from fitdoctor.schemas.scores import Point
from fitdoctor.schemas.steps import repeats_are_usual
from fitdoctor.schemas.thinning import evenly_spaced

# More points than a chart has room to show.
_DRAWN_POINTS = 200

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Series:
    scores: Floats
    """NaN where a point failed or is missing."""
    missing: NDArray[np.bool_]
    """Sent as null."""

    @property
    def good(self) -> Indices:
        return np.flatnonzero(~np.isnan(self.scores))

    @property
    def ends_failed(self) -> bool:
        """Its last logged value is NaN or infinite."""
        logged = np.flatnonzero(~self.missing)
        return len(logged) > 0 and bool(np.isnan(self.scores[logged[-1]]))

    def at_or_before(self, index: int) -> float | None:
        good = self.good
        return float(self.scores[good[max(bisect_right(good, index) - 1, 0)]]) if len(good) else None


@dataclass(frozen=True)
class Timeline:
    """The last run of a history, and what it took over from earlier ones."""

    steps: Floats
    train: Series
    validation: Series
    secondary: Series | None
    restarts: int
    overwritten: int

    def step(self, index: int) -> int | float:
        return whole_if_possible(float(self.steps[index]))

    @property
    def ends_failed(self) -> bool:
        # JSON has no NaN, so many writers send null. Null on one side alone is a score that was not taken.
        both_null = bool(self.train.missing[-1] and self.validation.missing[-1])
        return both_null or self.train.ends_failed or self.validation.ends_failed

    @property
    def failed_points(self) -> int:
        """Not counting a training score that is missing before the first one was logged."""
        started = np.logical_or.accumulate(~self.train.missing)
        return int((np.isnan(self.validation.scores) | (np.isnan(self.train.scores) & started)).sum())

    def thinned(self, keep: list[int]) -> Curve:
        logged = np.flatnonzero(~self.validation.missing | ~self.train.missing)
        spreads = [indices[evenly_spaced(len(indices), _DRAWN_POINTS)] for indices in (logged, self.validation.good)]
        chosen = np.unique(np.concatenate([*spreads, np.array(keep, dtype=np.intp)]))
        train, validation = (
            [None if np.isnan(score) else score for score in series.scores[chosen].tolist()]
            for series in (self.train, self.validation)
        )
        return Curve(x=self.steps[chosen].tolist(), train=train, validation=validation)


def read_timeline(history: History) -> Timeline:
    steps = np.arange(len(history.validation), dtype=float) if history.steps is None else np.array(history.steps, float)
    goes_back = np.diff(steps) < 0 if repeats_are_usual(steps) else np.diff(steps) <= 0
    restarts = int(goes_back.sum())
    kept = np.arange(len(steps))
    if restarts and len(np.unique(steps)) == len(steps):
        restarts, kept = 0, np.argsort(steps)
    elif restarts:
        kept = _surviving(steps, goes_back)
    return Timeline(
        steps[kept],
        _series(history.train or [None] * len(steps), kept),
        _series(history.validation, kept),
        _series(history.secondaries[0].validation, kept) if history.secondary else None,
        restarts,
        len(steps) - len(kept),
    )


def _surviving(steps: Floats, goes_back: NDArray[np.bool_]) -> Indices:
    """A run that starts again at some step replaces all that was logged from that step on."""
    next_start = np.append(np.where(goes_back, steps[1:], np.inf), np.inf)
    return np.flatnonzero(steps < np.minimum.accumulate(next_start[::-1])[::-1])


def _series(points: list[Point], kept: Indices) -> Series:
    scores = as_array(points)
    missing = np.isnan(scores)
    missing[missing] = [points[index] is None for index in np.flatnonzero(missing).tolist()]
    return Series(scores[kept], missing[kept])
