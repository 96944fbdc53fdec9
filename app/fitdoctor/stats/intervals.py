"""The interval of one mean."""

import math
from typing import NamedTuple

import numpy as np

from fitdoctor.stats.distributions import Floats as Floats
from fitdoctor.stats.distributions import critical_value as critical_value

# The chance that the truth lies beyond one given end of a 95% interval, and so the share of false alarms.
TAIL = 0.025


class Mean(NamedTuple):
    value: float
    low: float
    high: float


def mean_of(values: Floats) -> float:
    """On a few seeds or folds, numpy's own mean and variance spend most of their time on checks."""
    return float(np.add.reduce(values)) / len(values)


def variance_of(values: Floats) -> float:
    """Of the population that these are a sample of."""
    deviations = values - mean_of(values)
    return float(deviations @ deviations) / (len(values) - 1)


def student_interval(values: Floats, tail: float = TAIL) -> Mean:
    mean, count = mean_of(values), len(values)
    margin = critical_value(tail, count - 1) * math.sqrt(variance_of(values) / count)
    return Mean(mean, mean - margin, mean + margin)


def wilson_interval(share: float, count: float, tail: float = TAIL) -> Mean:
    """For a share of `count` trials. It stays sound where none or all of them failed."""
    shrink = critical_value(tail) ** 2 / count
    centre = (share + shrink / 2) / (1 + shrink)
    margin = math.sqrt(shrink * share * (1 - share) + shrink * shrink / 4) / (1 + shrink)
    return Mean(share, max(min(centre - margin, share), 0.0), min(max(centre + margin, share), 1.0))


def newcombe_interval(change: float, new: tuple[float, ...], old: tuple[float, ...]) -> tuple[float, float]:
    """The ends for new - old, each given as its value, low and high. Margins add in quadrature (Newcombe, 1998)."""
    (value, low, high), (old_value, old_low, old_high) = new, old
    below, above = math.hypot(value - low, old_high - old_value), math.hypot(high - value, old_value - old_low)
    return change - below, change + above


def skewed_interval(values: Floats, tail: float = TAIL) -> Mean:
    """Student's interval, stretched toward the long tail of the values.

    A sample of losses has usually missed the rare huge ones, so both its mean and its spread are too small. Hall's
    transformation (1992) allows for the skew that the sample shows, and counting the most extreme value twice for
    the skew that it does not show yet.
    """
    plain = student_interval(values, tail)
    if plain.low == plain.high or not np.ptp(values):
        return plain
    # Standardised first, so that no cube overflows.
    spread = float(values.std())
    standard = (values - plain.value) / spread
    side = 1.0 if np.dot(standard * standard, standard) >= 0 else -1.0
    standard *= side
    far = plain.value + side * spread * _hall_upper_end(np.append(standard, standard.max()), tail)
    return Mean(plain.value, min(plain.low, far), max(plain.high, far))


def _hall_upper_end(values: Floats, tail: float) -> float:
    count, mean, spread = len(values), float(values.mean()), float(values.std(ddof=1))
    standard = (values - mean) / spread
    bend = float(np.dot(standard * standard, standard)) / count / (3 * math.sqrt(count))
    shifted = -critical_value(tail, count - 2) - bend / 2
    root = math.cbrt(1 + 3 * bend * shifted)
    # (root - 1) / bend, in a form that holds where there is no skew.
    return mean - spread / math.sqrt(count) * 3 * shifted / (root * root + root + 1)


def is_pass_or_fail(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def examples_interval(losses: Floats, is_rate: bool = False, tail: float = TAIL, most_trials: float = math.inf) -> Mean:
    """The mean loss of independent examples.

    With `is_rate`, that mean is known to lie between 0 and 1, and to be no surer than a share of `most_trials`.
    """
    mean, count = float(losses.mean()), len(losses)
    if is_pass_or_fail(losses):
        return wilson_interval(mean, min(count, most_trials), tail)
    if count < 2:
        return Mean(mean, mean, mean)
    if not is_rate:
        return skewed_interval(losses, tail)
    # As many trials as would give a plain share this much noise (Korn and Graubard, 1998).
    share, variance = min(max(mean, 0.0), 1.0), float(losses.var(ddof=1))
    trials = count * share * (1 - share) / variance if variance else 0.0
    return wilson_interval(share, min(trials or count, most_trials), tail)
