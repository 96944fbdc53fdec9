"""How much of the blend's error a perfect model would not make.

A blend whose predictions still move when its rows are doubled has more to learn, and the more so on a table that a
line fits badly. How much more was fitted on tables whose floor is known: `python -m benchmarks.floor` prints the
constants below.
"""

import math
from typing import NamedTuple

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers

# Of a 90% interval.
_NORMAL_QUANTILE = 1.645
# Even no mistake in n rows leaves room for an error rate of about 3 / n, which is 1.645 times this over n.
_UNSEEN_MISTAKES = 1.8
# In standard errors. Probabilities that are further from the observed error are wrong, as they may be after a drift.
_MOST_LUCK = 2
# The constants come from fits on up to this many rows. In larger fits, more of the movement is the trees' own
# randomness: the avoidable error was about half of what they gave at 12,000 rows, and a fifth at 100,000.
_CALIBRATED_ROWS, _DISCOUNT_POWER = 2_000, 0.4
# Below these shares of the error, a movement or a line's shortfall is as good as none.
_LEAST_MOVEMENT, _LEAST_BEND = 1e-4, 1e-2


class FloorEvidence(NamedTuple):
    """From held-out rows."""

    error: float
    """Of the blend."""
    expected_error: float
    """For labels, the error rate that the blend's own probabilities promise, which the luck of the rows moves less."""
    standard_error: float
    reached: float
    movement: float
    """The squared distance from the mean of the fits on two halves to the fit on both, over the squared error."""
    bend: float
    """By what share a linear model's squared error exceeds the blend's."""
    fitted_rows: float
    is_labelled: bool
    is_rate: bool = False
    """Whether the error cannot pass 1."""


class Calibration(NamedTuple):
    intercept: float
    movement: float
    bend: float
    """With the two above, gives the logarithm of the avoidable error over the floor."""
    trust: float
    """The weight of the expected error against the observed one."""
    sampling: float
    """How many standard errors make one standard deviation of the estimate."""
    below: float
    above: float
    """The standard deviation on each side, per unit of avoidable error."""


class FloorEstimate(NamedTuple):
    best_possible: float
    low: float
    high: float


NUMBERS = Calibration(1.29, 0.7, 0.13, 0.0, 1.13, 0.15, 0.44)
LABELS = Calibration(2.43, 0.92, 0.21, 1.0, 0.9, 0.6, 0.41)


def standard_error(losses: Floats, units: Integers, trials: float) -> float:
    """The rows of one unit err together. A rate rests on this many trials, and any other error on endless ones."""
    spread = float(np.linalg.norm(np.bincount(units, losses - losses.mean())))
    return math.hypot(spread / len(losses), _UNSEEN_MISTAKES / trials)


def estimate(evidence: FloorEvidence, calibration: Calibration | None = None, power: float = 1) -> FloorEstimate:
    """The error is taken to go as this power of the loss that the constants were fitted on."""
    fitted = calibration or (LABELS if evidence.is_labelled else NUMBERS)
    luck = _MOST_LUCK * evidence.standard_error
    error = evidence.error + fitted.trust * min(max(evidence.expected_error - evidence.error, -luck), luck)
    avoidable = (
        math.exp(fitted.intercept)
        * (evidence.movement + _LEAST_MOVEMENT) ** fitted.movement
        * (min(max(evidence.bend, 0), 1) + _LEAST_BEND) ** fitted.bend
    )
    discount = max(evidence.fitted_rows / _CALIBRATED_ROWS, 1) ** _DISCOUNT_POWER
    discounted, avoidable = ((1 + share) ** power - 1 for share in (avoidable / discount, avoidable))
    # The floor cannot be above what a model reached, unless the held-out rows were lucky. Only `high` allows for that.
    best_possible = min(error / (1 + discounted), evidence.reached)
    # The discount rests on few tables, and so does not narrow the interval.
    sampling, excess = fitted.sampling * evidence.standard_error, error * avoidable / (1 + avoidable)
    # Where most of the error is avoidable, all of it may be.
    below = math.hypot(sampling / (1 + avoidable), fitted.below * excess * (1 + avoidable))
    above = math.hypot(sampling / (1 + avoidable), fitted.above * excess)
    high = min(best_possible + _NORMAL_QUANTILE * above, max(error, best_possible) + _NORMAL_QUANTILE * sampling)
    low = max(best_possible - _NORMAL_QUANTILE * below, 0)
    return FloorEstimate(best_possible, low, min(high, 1) if evidence.is_rate else high)
