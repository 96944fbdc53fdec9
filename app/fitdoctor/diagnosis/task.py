"""What holds for every point of a request: its scale, and what the user knows about the task."""

from collections.abc import Mapping
from typing import NamedTuple

from fitdoctor.diagnosis.estimates import Estimate, measure
from fitdoctor.diagnosis.scale import Scale
from fitdoctor.diagnosis.tolerance import CHANGE_SHARE, default_tolerance
from fitdoctor.diagnosis.units import Written, choose_scale
from fitdoctor.schemas.codes import ModelFamily
from fitdoctor.schemas.observations import Observation
from fitdoctor.schemas.scores import Score

# These fit their training rows by design: a near-optimal forest scores 0% and 19% on 18% label noise.
_INTERPOLATING: frozenset[ModelFamily] = frozenset(
    {"random_forest", "gradient_boosting", "nearest_neighbors", "neural_network", "fine_tune"}
)


class Task(NamedTuple):
    request: Observation
    scale: Scale
    best: float | None
    """best_possible, as an error."""
    target: float | None

    @property
    def family(self) -> ModelFamily | None:
        return self.request.context.model_family

    @property
    def interpolates(self) -> bool:
        return self.family in _INTERPOLATING

    def train(self, written: Score, field: str = "train") -> Estimate:
        return measure(self.scale, field, written, self.request.n_train)

    def validation(self, written: Score, field: str = "validation") -> Estimate:
        return measure(self.scale, field, written, self.request.n_validation)

    def tolerance(self, level: float) -> float:
        """The largest gap that is small, beside an error of this size."""
        if self.request.tolerance is not None:
            return self.request.tolerance / self.scale.factor
        return default_tolerance(self.scale, level, self.best)

    def least_change(self, level: float) -> float:
        """The smallest difference between two runs that is worth a word."""
        return self.tolerance(level) * (CHANGE_SHARE if self.request.tolerance is None else 1.0)


def read_task(request: Observation, scores: Mapping[str, Written]) -> Task:
    scale = choose_scale(request, scores)
    best, target = (
        None if written is None else measure(scale, field, written).error
        for field, written in (("best_possible", request.best_possible), ("target", request.target))
    )
    return Task(request, scale, best, target)
