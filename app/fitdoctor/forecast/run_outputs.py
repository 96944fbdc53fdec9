"""What the run's networks are asked, and how their outputs become quantiles and probabilities."""

from typing import NamedTuple

import numpy as np

from fitdoctor.forecast.network import Array, logistic
from fitdoctor.schemas.codes import ActionCode

# The doublings of the steps at which the networks answer. Between them, answers are interpolated.
HORIZONS = np.array([0.25, 0.5, 1, 2, 3, 4])
TWICE = int(np.flatnonzero(HORIZONS == 1)[0])
# The changes for which the run is made anew. For `train_longer`, that is with its schedule stretched.
RERUNS: tuple[ActionCode, ...] = (
    "train_longer",
    "increase_capacity",
    "regularize",
    "raise_learning_rate",
    "lower_learning_rate",
    "get_more_data",
    "reduce_capacity",
)
QUESTIONS = len(HORIZONS) + len(RERUNS)
VERDICTS = ("underfitting", "overfitting", "good_fit")
# A change helps, or hurts, where it moves the best error by this share. Less is commonly the luck of the seed.
HELPFUL_SHARE = 0.02
# The networks answer in arcsinh(log(later / best) / WARP), in which both a gain of 0.2% and one of 50% can be told.
WARP = 0.01
# No answer is further from the best error than a factor of about 50.
FURTHEST = 6.7
# A wasted run costs time and trust, besides its score. A change that is sure to hurt is ranked as if it gained this
# much less. Chosen by cross-validation, where a third fewer first changes hurt, and no gain is given up.
COST_OF_HURTING = 0.12
_AS_TRAINED = np.ones((2, QUESTIONS))
_HELPFUL = np.arcsinh(np.log(1 - HELPFUL_SHARE) / WARP)


class Answers(NamedTuple):
    """The last axis runs along the horizons and then the reruns. The first three are warped: see `ratio`."""

    middle: Array
    low: Array
    high: Array
    p_helps: Array
    p_hurts: Array
    gain: Array
    """The mean share of the best error that is saved, counting no loss as more than all of it."""
    verdicts: Array
    """A probability for each of VERDICTS."""

    @property
    def merit(self) -> Array:
        """What changes are ranked by. The median beside the mean keeps a rare windfall from deciding."""
        return (self.gain + 1 - ratio(self.middle)) / 2 - COST_OF_HURTING * self.p_hurts


def read_answers(outputs: Array, widening: Array = _AS_TRAINED, sureness: Array | float = 1.0) -> Answers:
    """`widening` stretches the intervals, by (below or above, question). `sureness` multiplies the log odds."""
    asked = outputs[..., : -len(VERDICTS)].reshape(*outputs.shape[:-1], -1, QUESTIONS)
    middle, _, _, helps, hurts, mean = asked.swapaxes(0, -2)
    below, above = (widening * np.logaddexp(0, asked[..., 1:3, :])).swapaxes(0, -2)
    quantiles = np.array([middle, middle - below, middle + above])
    quantiles, p_helps, gain = quantiles.clip(-FURTHEST, FURTHEST), logistic(helps * sureness), np.tanh(mean / 4)
    # The probability must not contradict the median beside it.
    p_helps = np.where(middle <= _HELPFUL, np.maximum(p_helps, 0.5), np.minimum(p_helps, 0.5))
    p_hurts = np.minimum(logistic(hurts * sureness), 1 - p_helps)
    # A run that goes on keeps its best, so further steps can only gain.
    ahead = np.s_[..., : len(HORIZONS)]
    quantiles[ahead] = np.minimum.accumulate(np.minimum(quantiles[ahead], 0), axis=-1)
    p_helps[ahead] = np.maximum.accumulate(p_helps[ahead], axis=-1)
    p_hurts[ahead], gain[ahead] = 0, np.maximum(gain[ahead], 0)
    odds = np.exp(outputs[..., -len(VERDICTS) :].clip(-30, 30) * sureness)
    middle, low, high = quantiles
    return Answers(middle, low, high, p_helps, p_hurts, gain, odds / odds.sum(axis=-1, keepdims=True))


def ratio(warped: Array) -> Array:
    """The later best error as a multiple of the best so far."""
    ratios: Array = np.exp(WARP * np.sinh(warped))
    return ratios


def warp(ratios: Array) -> Array:
    warped: Array = np.arcsinh(np.log(np.maximum(ratios, 1e-9)) / WARP).clip(-FURTHEST, FURTHEST)
    return warped
