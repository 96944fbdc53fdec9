"""A swept parameter as a capacity knob: which way it turns, and where its best setting lies."""

import numpy as np

from fitdoctor.diagnosis.estimates import difference
from fitdoctor.diagnosis.floats import exceeds
from fitdoctor.diagnosis.points import Scored
from fitdoctor.schemas.codes import Verdict
from fitdoctor.schemas.diagnosis import Position
from fitdoctor.schemas.numerals import position


class Knob:
    """`points` run from the simplest model to the richest. The training error tells which is which."""

    def __init__(self, name: str, points: list[Scored]) -> None:
        self.name = name
        self.is_ordered = len(points) > 1 and all(type(point.x) in (int, float) for point in points)
        self.points = sorted(points, key=lambda point: (-point.train_error, point.error, str(point.x)))
        if self.is_ordered:
            self.points.sort(key=lambda point: point.x or 0)
            if _training_worsens(self.points):
                self.points.reverse()
        # Of equals, the simplest.
        self.best = min(self.points, key=lambda point: point.error)
        at = self.points.index(self.best)
        self.worse_when_simpler = any(self.against_best(point) != "good_fit" for point in self.points[:at])
        self.worse_when_richer = any(self.against_best(point) != "good_fit" for point in self.points[at + 1 :])

    def place(self, x: Position) -> str:
        """The label of a search's candidate already names its parameters."""
        return x if isinstance(x, str) and "=" in x else f"{self.name} = {position(x)}"

    def against_best(self, point: Scored) -> Verdict:
        best = self.best
        loss = difference(point.case.validation, best.case.validation)
        if not exceeds(loss.error, best.case.task.least_change(best.error)):
            return "good_fit"
        if loss.surely_above <= 0:
            return "inconclusive"
        in_training = point.train_error - best.train_error
        return "overfitting" if exceeds(loss.error - in_training, in_training) else "underfitting"


def _training_worsens(points: list[Scored]) -> bool:
    """By rank, so that one wild point does not turn the knob around."""
    errors = np.array([point.train_error for point in points])
    ordered = np.sort(errors)
    ranks = np.searchsorted(ordered, errors, "left") + np.searchsorted(ordered, errors, "right")
    return bool(ranks @ (2 * np.arange(len(points)) - len(points) + 1) > 0)
