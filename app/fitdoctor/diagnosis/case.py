"""One model's two errors, and the rulers between them."""

from typing import NamedTuple

from fitdoctor.diagnosis.estimates import Estimate, difference
from fitdoctor.diagnosis.floats import exceeds, tidy
from fitdoctor.diagnosis.task import Task
from fitdoctor.diagnosis.tolerance import SHARE_OF_AVOIDABLE
from fitdoctor.schemas.codes import Dominant

# An exact fit leaves rounding error, not 0.
_ZERO_SHARE = 1e-3
# Scores within this share of the way from chance to perfect are at chance: AUC 0.51, R² 0.02.
_AT_CHANCE = 0.02
# So are those up to this share, where sampling noise could put them at chance.
_NEAR_CHANCE = 0.06
# Unless so few rows were scored that the model could as well be this far along.
_COULD_BE_USEFUL = 0.5


class Rulers(NamedTuple):
    bias: float
    variance: float


class Case:
    """`train` is None where no training score can be set against the validation score."""

    def __init__(self, task: Task, train: Estimate | None, validation: Estimate, gap_is_normal: bool = False) -> None:
        self.task, self.scale = task, task.scale
        self.train, self.validation = train, validation
        self.gap = difference(validation, train) if train else None
        self.gap_is_normal = gap_is_normal or task.interpolates
        self.variance = max(self.gap.error, 0.0) if self.gap else None
        self.bias = max(tidy(train.error - task.best), 0.0) if train and task.best is not None else None
        # Validation has no part in this, or a worse score could loosen its own test.
        known = [error for error in (train.error if train else None, task.best) if error is not None]
        self.level = max(known, default=validation.error)
        self.tolerance = task.tolerance(self.level)

    @property
    def ruler_tolerance(self) -> float:
        """The largest ruler that is small, by itself or beside the other one."""
        task = self.task
        reference = task.best if task.best is not None else task.target if self.misses_target else None
        if task.request.tolerance is not None or reference is None:
            return self.tolerance
        return max(self.tolerance, SHARE_OF_AVOIDABLE * (self.validation.error - reference))

    @property
    def bias_at_most(self) -> float | None:
        return self.train.error if self.train and self.scale.has_perfect else None

    @property
    def flips_at(self) -> float | None:
        """The best possible error at which the rulers are equal."""
        if not self.train or not self.variance:
            return None
        if self.scale.has_perfect and not exceeds(self.train.error, self.variance):
            return None
        return tidy(self.train.error - self.variance)

    @property
    def dominant(self) -> Dominant | None:
        if self.variance is None:
            return None
        if self.bias is not None:
            if exceeds(self.bias, self.variance):
                return "bias"
            return "variance" if exceeds(self.variance, self.bias) else "none"
        if self.bias_at_most is not None and exceeds(self.variance, self.bias_at_most):
            return "variance"
        return "none" if self.bias_at_most == self.variance == 0 else None

    @property
    def best_is_perfect(self) -> bool:
        return self.scale.has_perfect and self.task.best == 0

    @property
    def meets_target(self) -> bool:
        return self.task.target is not None and not exceeds(self.validation.error, self.task.target)

    @property
    def misses_target(self) -> bool:
        """Beyond sampling noise."""
        return self.task.target is not None and exceeds(self.validation.surely_above, self.task.target)

    @property
    def at_best(self) -> bool:
        return self.task.best is not None and not exceeds(self.validation.error - self.task.best, self.tolerance)

    @property
    def beats_best(self) -> bool:
        best = self.task.best
        return best is not None and exceeds(best - self.validation.surely_below, self.task.tolerance(best))

    @property
    def fits_exactly(self) -> bool:
        return self.bias_at_most is not None and not exceeds(self.bias_at_most, _ZERO_SHARE * self.validation.error)

    @property
    def validation_leads(self) -> bool:
        """Validation is noticeably better than training."""
        return self.gap is not None and exceeds(-self.gap.error, self.task.least_change(self.level))

    def at_chance(self, estimate: Estimate) -> bool:
        chance = self.scale.metric.chance
        if chance is None or self.meets_target:
            return False
        worst = self.scale.error(chance * self.scale.factor)
        # Where little can be predicted at all, the way ends at the best possible score.
        way = worst - (self.task.best or 0.0)
        return (
            way > 0
            and not exceeds(worst - estimate.error, _NEAR_CHANCE * way)
            and not exceeds(worst - estimate.surely_below, _AT_CHANCE * way)
            and exceeds(_COULD_BE_USEFUL * way, worst - estimate.surely_above)
        )
