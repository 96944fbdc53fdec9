"""What learning curves and sweeps share: a pair of errors at each of several points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.explain import in_units
from fitdoctor.diagnosis.observed import Failures
from fitdoctor.schemas.codes import Verdict
from fitdoctor.schemas.diagnosis import Best, CurvePoint, Position
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.observations import LearningCurve, Sweep
from fitdoctor.schemas.scores import Point
from fitdoctor.stats.criteria import Criteria, read_criteria
from fitdoctor.stats.log_curve import find_hump
from fitdoctor.stats.scale import is_good


class ScoredPoint(NamedTuple):
    """A point that has a score."""

    x: Position
    pair: ErrorPair
    row: int = 0
    """Its place in the request."""

    @property
    def error(self) -> float:
        return self.pair.validation.error

    @property
    def train_error(self) -> float:
        return (self.pair.train or self.pair.validation).error

    @property
    def as_best(self) -> Best:
        return Best(x=self.x, train=self.pair.train and self.pair.train.score, validation=self.pair.validation.score)


class Folds(NamedTuple):
    train: list[Point]
    """Empty where the request has no training scores."""
    validation: list[Point]

    @property
    def usable(self) -> bool:
        return any(map(is_good, self.validation)) and (not self.train or any(map(is_good, self.train)))


def as_folds(entry: Point | list[Point]) -> list[Point]:
    return entry if isinstance(entry, list) else [entry]


def read_folds(request: LearningCurve | Sweep) -> tuple[Criteria, list[Folds]]:
    trains = map(as_folds, request.train) if request.train else ([] for _ in request.validation)
    points = [Folds(train, as_folds(entry)) for train, entry in zip(trains, request.validation, strict=True)]
    if not any(point.usable for point in points):
        sides = "train, validation: no point has a finite score in both"
        raise InputError(
            f"{sides if request.train else 'validation: no point has a finite score'}. Check why every fit failed."
        )
    train, validation = ([fold for point in points for fold in point[side]] for side in (0, 1))
    return read_criteria(request, {"train": train or None, "validation": validation}), points


def score_point(criteria: Criteria, x: Position, folds: Folds, row: int = 0) -> ScoredPoint | None:
    if not folds.usable:
        return None
    return ScoredPoint(
        x, ErrorPair(criteria, criteria.train(folds.train or None), criteria.validation(folds.validation)), row
    )


def describe_point(x: Position, scored: ScoredPoint | None, verdict: Verdict) -> CurvePoint:
    if scored is None:
        return CurvePoint(x=x, train=None, validation=None, gap=None, verdict=verdict)
    pair = scored.pair
    train, gap = pair.train and pair.train.score, in_units(pair.scale, pair.gap and pair.gap.error)
    return CurvePoint(x=x, train=train, validation=pair.validation.score, gap=gap, verdict=verdict)


def failures_among(points: list[Folds]) -> Failures:
    failed = sum(not all(map(is_good, (*point.train, *point.validation))) for point in points)
    return Failures(failed, len(points), "point")


def second_descent(points: Sequence[ScoredPoint]) -> list[ScoredPoint] | None:
    """A peak that comes from the gap, and not from a worse training score."""
    errors = np.array([point.error for point in points])
    least = np.array(
        [max(pair.criteria.tolerance(pair.validation.error), pair.validation.margin) for _, pair, _ in points]
    )
    if not (hump := find_hump(errors, least)):
        return None
    at_peak, after = (points[place].pair.variance or 0.0 for place in (hump.peak, hump.recovery))
    return [points[place] for place in hump] if at_peak > after + least[hump.peak] else None
