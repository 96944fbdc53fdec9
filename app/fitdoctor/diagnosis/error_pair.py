"""One model's training and validation errors, and the bias and variance between them."""

from fitdoctor.schemas.codes import Dominant
from fitdoctor.stats.criteria import Criteria
from fitdoctor.stats.estimates import Estimate, difference, measure
from fitdoctor.stats.floats import exceeds, tidy

# Bias or variance that holds less than this share of the avoidable error is not where the work is.
SHARE_OF_AVOIDABLE = 0.25
# An exact fit leaves rounding error, not 0.
_ZERO_SHARE = 1e-3
# Scores within this share of the way from chance to perfect are at chance: AUC 0.51, R² 0.02.
_AT_CHANCE = 0.02
# So are those up to this share, where sampling noise could put them at chance, or where training is far ahead.
_NEAR_CHANCE = 0.06
# Far ahead: less than this share of what training gained over chance carries over to validation.
_CARRIES_OVER = 0.1
# Unless so few rows were scored that the model could as well be this far along.
_COULD_BE_USEFUL = 0.5
# Chance and an easy split rarely make validation this many times as good as training.
_SWAPPED_RATIO = 1.5


class ErrorPair:
    """`train` is None where no training score can be set against the validation score."""

    def __init__(
        self, criteria: Criteria, train: Estimate | None, validation: Estimate, gap_is_normal: bool = False
    ) -> None:
        self.criteria, self.scale, self.best = criteria, criteria.scale, criteria.best
        self.train, self.validation = train, validation
        self.gap = difference(validation, train) if train else None
        self.gap_is_normal = gap_is_normal or criteria.interpolates
        self.variance = max(self.gap.error, 0.0) if self.gap else None
        self.bias = max(tidy(train.error - self.best), 0.0) if train and self.best is not None else None
        # Validation has no part in this, or a worse score could loosen its own test.
        self.level = train.error if train else validation.error if self.best is None else self.best
        if self.best is not None and self.best > self.level:
            self.level = self.best
        self.tolerance = criteria.tolerance(self.level)
        self.meets_target = criteria.target is not None and not exceeds(validation.error, criteria.target)
        # Beyond sampling noise, so that a score can neither meet nor miss it.
        self.misses_target = criteria.target is not None and exceeds(validation.surely_above, criteria.target)
        self.bias_at_most = train.error if train and self.scale.has_perfect else None
        # The largest bias or variance that is small, by itself or beside the other one.
        self.small = self.tolerance
        reference = self.best if self.best is not None else criteria.target if self.misses_target else None
        if reference is not None and criteria.request.tolerance is None:
            self.small = max(self.tolerance, SHARE_OF_AVOIDABLE * (validation.error - reference))

    @property
    def flips_at(self) -> float | None:
        """The best possible error at which bias and variance are equal."""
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
        return self.best == 0 and self.scale.has_perfect

    @property
    def at_best(self) -> bool:
        return self.best is not None and not exceeds(self.validation.error - self.best, self.tolerance)

    @property
    def beats_best(self) -> bool:
        baseline = self.criteria.baseline
        return baseline is not None and exceeds(
            baseline.low - self.validation.surely_below, self.criteria.tolerance(baseline.low)
        )

    @property
    def fits_exactly(self) -> bool:
        return self.bias_at_most is not None and not exceeds(self.bias_at_most, _ZERO_SHARE * self.validation.error)

    @property
    def validation_leads(self) -> bool:
        """Validation is noticeably better than training."""
        lead = -self.gap.error if self.gap else 0.0
        return lead > 0 and exceeds(lead, self.criteria.least_change(self.level))

    @property
    def maybe_swapped(self) -> bool:
        """Validation is so far ahead of training, with nothing to explain it, that the two may be swapped."""
        request = self.criteria.request
        if not self.train or not self.gap or request.kind == "history" or request.context.train_time_regularization:
            return False
        is_far_ahead = exceeds(self.train.error, _SWAPPED_RATIO * self.validation.error)
        return is_far_ahead and exceeds(-self.gap.surely_below, self.tolerance)

    def given_test(self) -> Estimate | None:
        """A test set is taken to be as large as the validation set, unless counts give its size."""
        test = self.criteria.request.context.test
        return None if test is None else measure(self.scale, "context.test", test, self.validation.rows)

    def at_chance(self, estimate: Estimate) -> bool:
        chance, target = self.criteria.chance, self.criteria.target
        # A target just past chance says that so small an edge is useful here.
        if chance is None or (self.meets_target and target is not None and exceeds(chance, target)):
            return False
        # Where little can be predicted at all, the way ends at the best possible score.
        way, gained = chance - (self.best or 0.0), chance - estimate.error
        if way <= 0 or exceeds(gained, _NEAR_CHANCE * way):
            return False
        if not exceeds(_COULD_BE_USEFUL * way, chance - estimate.surely_above):
            return False
        only_memorises = self.train is not None and exceeds(_CARRIES_OVER * (chance - self.train.error), gained)
        return only_memorises or not exceeds(chance - estimate.surely_below, _AT_CHANCE * way)
