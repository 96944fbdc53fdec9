"""What a request's scores are judged against: the baseline, the target, chance, and what counts as small."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from fitdoctor.schemas.codes import ModelFamily, Unit
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.metric import FLOOR_METRICS, find_metric
from fitdoctor.schemas.observations import Observation
from fitdoctor.schemas.scores import EstimatedBest, Score
from fitdoctor.stats.estimates import Estimate, measure
from fitdoctor.stats.scale import Scale, Written, choose_scale

# Less than a round of tuning usually moves an error, and more than a change of seed does.
SHARE_OF_ERROR = 0.15
# A few points of a rate are read in points: 3% against 4% is no finding, though it is a third more.
RATE_POINTS = 0.015
# Those points count only up to this share of the error, so that 0.1% against 1% is one.
RATE_POINTS_SHARE = 0.5
# Near a perfect rate, a few mislabelled rows explain this much, unless best_possible says otherwise.
RATE_FLOOR = 0.005
# A score with no perfect value is measured from 0, which is far from where its errors lie.
SHARE_OF_SCORE = 0.02
# Two runs on the same rows can be told apart more finely than two sets of rows.
CHANGE_SHARE = 0.5

# These fit their training rows by design: a near-optimal forest scores 0% and 19% on 18% label noise.
_INTERPOLATING: frozenset[ModelFamily] = frozenset(
    {"random_forest", "gradient_boosting", "nearest_neighbors", "neural_network", "fine_tune"}
)


class Baseline(NamedTuple):
    """The best possible error. One that the caller gave is taken as exact."""

    error: float
    low: float
    high: float


class Criteria(NamedTuple):
    request: Observation
    scale: Scale
    baseline: Baseline | None = None
    target: float | None = None
    dummy: float | None = None
    """The error of a model that always predicts the larger class or the mean, where the caller gave it."""
    assumed_family: ModelFamily | None = None
    leeway: float = 0.0

    @property
    def best(self) -> float | None:
        return self.baseline.error if self.baseline else None

    @property
    def family(self) -> ModelFamily | None:
        return self.request.context.model_family or self.assumed_family

    @property
    def interpolates(self) -> bool:
        return self.family in _INTERPOLATING

    @property
    def guessing(self) -> float | None:
        """The error of a blind guess, where the metric or the number of classes gives it."""
        metric, classes = self.scale.metric, self.request.context.classes
        if classes and metric.name in ("accuracy", "balanced_accuracy", "error_rate"):
            return 1 - 1 / classes
        if classes and metric.name in ("log_loss", "neg_log_loss"):
            return math.log(classes)
        return None if metric.chance is None else self.scale.error(metric.chance * self.scale.factor)

    @property
    def chance(self) -> float | None:
        """The error that takes no learning."""
        return self.guessing if self.dummy is None else self.dummy

    def train(self, written: Score | None, field: str = "train") -> Estimate | None:
        return None if written is None else measure(self.scale, field, written, self.request.n_train)

    def validation(self, written: Score, field: str = "validation") -> Estimate:
        return measure(self.scale, field, written, self.request.n_validation)

    def tolerance(self, level: float) -> float:
        """The largest gap that is small, beside an error of this size."""
        return max(self._usual_tolerance(level), self.leeway)

    def _usual_tolerance(self, level: float) -> float:
        if self.request.tolerance is not None:
            return self.request.tolerance / self.scale.factor
        if level < 0:
            return SHARE_OF_SCORE * -level
        if not self.scale.metric.is_rate:
            return SHARE_OF_ERROR * level
        points = min(RATE_POINTS, RATE_POINTS_SHARE * level)
        return max(SHARE_OF_ERROR * level, points, 0.0 if self.best else RATE_FLOOR)

    def least_change(self, level: float) -> float:
        """The smallest difference between two runs that is worth a word."""
        return self._usual_tolerance(level) * (CHANGE_SHARE if self.request.tolerance is None else 1.0)


def read_criteria(request: Observation, scores: Mapping[str, Written], unit: Unit | None = None) -> Criteria:
    """`unit` is for rates, where the request gives none and other scores than these have shown it."""
    scale, given = choose_scale(request, scores, unit), request.best_possible
    target = None if request.target is None else measure(scale, "target", request.target).error
    dummy = None if request.dummy is None else measure(scale, "dummy", request.dummy).error
    if isinstance(given, EstimatedBest):
        (best, *ends), guessed = _floor_errors(scale, given, request.metric or scale.metric.name)
        dummy = guessed if dummy is None else dummy
        return Criteria(request, scale, Baseline(best, min(ends), max(ends)), target, dummy)
    if given is None:
        return Criteria(request, scale, None, target, dummy)
    best = measure(scale, "best_possible", given).error
    return Criteria(request, scale, Baseline(best, best, best), target, dummy)


def _floor_errors(scale: Scale, given: EstimatedBest, name: str) -> tuple[list[float], float | None]:
    """The estimate with the ends of its interval, and the dummy."""
    if (own := given.in_metric(name)) and (metric := find_metric(own.metric)):
        error = Scale(metric, None).error
        return [error(value) for value in (own.best_possible, own.low, own.high)], error(own.dummy)
    floor = given.in_loss
    errors = [_floor_error(scale, given, value) for value in (floor.best_possible, floor.low, floor.high)]
    return errors, None if floor.dummy is None else _floor_error(scale, given, floor.dummy)


def _floor_error(scale: Scale, whole: EstimatedBest, value: float) -> float:
    """A floor job gives a mean squared error or an error rate, which several other metrics follow from."""
    floor = whole.in_loss
    own, name = find_metric(floor.metric) if floor.metric else None, scale.metric.name.removeprefix("neg_")
    match own.name if own else floor.metric, name:
        case ("error_rate", "error_rate" | "accuracy") | ("mse", "mse"):
            return value
        case "mse", "rmse":
            return math.sqrt(max(value, 0.0))
        case "mse", "r2" | "explained_variance" if floor.dummy:
            return value / floor.dummy
        case given, _ if given in (None, scale.metric.name):
            return measure(scale, "best_possible", value).error
    held = ", ".join(each.metric for each in whole.metrics)
    # A floor that an earlier release wrote holds only its loss.
    is_old = not held and any(name in names for names in FLOOR_METRICS.values())
    remedy = f"Run `fitdoctor floor` again, which gives {name} too" if is_old else "Set metric to one that it is in"
    raise InputError(
        f"best_possible: the estimate is in {held or floor.metric}, and the scores are in {scale.name}. "
        f"{remedy}, or give best_possible as a number in {scale.metric.name}."
    )
