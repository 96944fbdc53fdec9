"""What learning curves and sweeps share: a case at each of several points."""

from typing import NamedTuple

from fitdoctor.diagnosis.answer import in_units
from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.task import Task, read_task
from fitdoctor.diagnosis.units import is_good
from fitdoctor.schemas.codes import Verdict
from fitdoctor.schemas.diagnosis import Best, CurvePoint, Position
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.observations import LearningCurve, Sweep
from fitdoctor.schemas.scores import Point


class Scored(NamedTuple):
    """A point at which both sets have a score."""

    x: Position
    case: Case

    @property
    def error(self) -> float:
        return self.case.validation.error

    @property
    def train_error(self) -> float:
        return (self.case.train or self.case.validation).error


class Folds(NamedTuple):
    train: list[Point]
    validation: list[Point]

    @property
    def usable(self) -> bool:
        return any(map(is_good, self.train)) and any(map(is_good, self.validation))


def read_points(request: LearningCurve | Sweep) -> tuple[Task, list[Folds]]:
    points = [
        Folds(*(entry if isinstance(entry, list) else [entry] for entry in pair))
        for pair in zip(request.train, request.validation, strict=True)
    ]
    if not any(point.usable for point in points):
        raise InputError("train, validation: no point has a finite score in both. Check why every fit failed.")
    train, validation = ([fold for point in points for fold in point[side]] for side in (0, 1))
    return read_task(request, {"train": train, "validation": validation}), points


def score_point(task: Task, x: Position, folds: Folds) -> Scored | None:
    return Scored(x, Case(task, task.train(folds.train), task.validation(folds.validation))) if folds.usable else None


def describe_point(x: Position, scored: Scored | None, verdict: Verdict) -> CurvePoint:
    if scored is None:
        return CurvePoint(x=x, train=None, validation=None, gap=None, verdict=verdict)
    case = scored.case
    gap = in_units(case.scale, case.gap.error if case.gap else None)
    return CurvePoint(x=x, train=_train(case), validation=case.validation.score, gap=gap, verdict=verdict)


def describe_best(best: Scored) -> Best:
    return Best(x=best.x, train=_train(best.case), validation=best.case.validation.score)


def warn_of_failures(draft: Draft, points: list[Folds]) -> None:
    if damaged := sum(not all(map(is_good, (*point.train, *point.validation))) for point in points):
        lost = sum(not point.usable for point in points)
        draft.warn(
            "failed_points",
            "warning",
            f"Fits failed at {damaged:,} of {count(len(points), 'point')}. Folds without a score were left out"
            + (f", and {count(lost, 'point')} with them." if lost else "."),
        )


def _train(case: Case) -> float | None:
    return case.train.score if case.train else None
