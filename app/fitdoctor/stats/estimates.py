"""A measured error, and how far sampling could have moved it."""

import math
from statistics import NormalDist
from typing import NamedTuple

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.scores import Counts, Score, read_phrase
from fitdoctor.stats.floats import tidy
from fitdoctor.stats.scale import Scale, is_good

CONFIDENCE = 0.95
Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
# One wild fold widens an interval until it shows nothing. When this many all agree, that is a finding too.
_FOLDS_THAT_CAN_AGREE = 3


class Estimate(NamedTuple):
    score: float
    """As the user wrote it, or the mean of its folds."""
    error: float
    low: float
    """With high, the confidence interval; both equal error where the noise is not known."""
    high: float
    surely_above: float
    """What the error is safely taken to exceed: low, or the best fold if that is higher."""
    surely_below: float
    rows: int | None = None
    folds: int = 1
    failed_folds: int = 0

    @property
    def has_interval(self) -> bool:
        return self.rows is not None or self.folds > 1 or self.low < self.high

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2


def measure(scale: Scale, field: str, written: Score, rows: int | None = None) -> Estimate:
    if type(written) is float and not rows:
        return _exactly(scale, written)
    if isinstance(written, list):
        good = [fold for fold in written if fold is not None and is_good(fold)]
        if not good:
            raise InputError(f"{field}: every fold failed. Send at least one finite score.")
        return _from_folds(scale, good, rows, len(written) - len(good))
    if isinstance(written, Counts):
        rows = written.total
    elif isinstance(written, str):
        rows = read_phrase(written).rows or rows
    score = scale.spelled_out(field, written) if isinstance(written, str | Counts) else written
    return _from_folds(scale, [score], rows, 0)


def difference(worse: Estimate, better: Estimate) -> Estimate:
    """worse - better, with the two margins added in quadrature (Newcombe's method)."""
    gap = tidy(worse.error - better.error)
    if not (worse.has_interval or better.has_interval):
        return Estimate(worse.score - better.score, gap, gap, gap, gap, gap)
    return Estimate(
        score=worse.score - better.score,
        error=gap,
        low=gap - math.hypot(worse.error - worse.low, better.high - better.error),
        high=gap + math.hypot(worse.high - worse.error, better.error - better.low),
        surely_above=gap - math.hypot(worse.error - worse.surely_above, better.surely_below - better.error),
        surely_below=gap + math.hypot(worse.surely_below - worse.error, better.error - better.surely_above),
        rows=worse.rows or better.rows,
        folds=max(worse.folds, better.folds),
    )


def expected_maximum(draws: int) -> float:
    """Of this many standard normal draws, by Blom's approximation."""
    return -NormalDist().inv_cdf((1 - 0.375) / (draws + 0.25))


def _exactly(scale: Scale, score: float) -> Estimate:
    error = tidy(scale.error(score))
    error = 0.0 if error < 0 and scale.has_perfect else error
    return Estimate(score, error, error, error, error, error)


def _from_folds(scale: Scale, scores: list[float], rows: int | None, failed: int) -> Estimate:
    folds = len(scores)
    score = scores[0] if folds == 1 else tidy(math.fsum(scores) / folds)
    error, best_error = _exactly(scale, score).error, 0.0 if scale.has_perfect else -math.inf
    # Without a perfect score, an error's size says nothing about its noise.
    rows = rows * folds if rows and scale.has_perfect else None
    low, high = _from_rows(scale, error, rows) if rows else (error, error)
    if folds == 1:
        return Estimate(score, error, low, high, low, high, rows, folds, failed)

    errors = [scale.error(fold) for fold in scores]
    standard_error = math.dist(errors, [error] * folds) / math.sqrt(folds * (folds - 1))
    # Where the rows vouch for the least noise, few folds need not widen the interval.
    margin = standard_error * (Z if rows else student_t(folds - 1))
    wide_low, wide_high = max(min(low, error - margin), best_error), max(high, error + margin)
    above, below = wide_low, wide_high
    if folds >= _FOLDS_THAT_CAN_AGREE:
        above, below = max(above, min(low, *errors)), min(below, max(high, *errors))
    return Estimate(score, error, wide_low, wide_high, above, below, rows, folds, failed)


def _from_rows(scale: Scale, error: float, rows: int) -> tuple[float, float]:
    if scale.metric.is_rate and error <= 1:
        # Wilson's interval, which stays sound at 0 errors in a few rows.
        shrink = Z * Z / rows
        centre = (error + shrink / 2) / (1 + shrink)
        margin = math.sqrt(shrink * error * (1 - error) + shrink * shrink / 4) / (1 + shrink)
        return max(min(centre - margin, error), 0.0), max(centre + margin, error)
    ratio = math.exp(Z * scale.metric.spread / math.sqrt(rows))
    return error / ratio, error * ratio


def student_t(degrees: int) -> float:
    """Z's counterpart for an estimated spread. Importing scipy for it would triple the command's start-up."""
    if degrees == 1:
        return math.tan(math.pi * CONFIDENCE / 2)
    if degrees == 2:
        return CONFIDENCE * math.sqrt(2 / (1 - CONFIDENCE**2))
    # Abramowitz and Stegun 26.7.5.
    terms = (
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    return Z + math.fsum(term / degrees**power for power, term in enumerate(terms, 1))
