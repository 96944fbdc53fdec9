"""A measured error, and how far sampling could have moved it."""

import math
from typing import NamedTuple

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.scores import Counts, Score, read_phrase
from fitdoctor.stats.floats import tidy
from fitdoctor.stats.intervals import TAIL, critical_value, newcombe_interval, wilson_interval
from fitdoctor.stats.scale import Scale, is_good

Z = critical_value(TAIL)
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
        error = _error_of(scale, written)
        return Estimate(written, error, error, error, error, error)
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
    ends = newcombe_interval(gap, (worse.error, worse.low, worse.high), (better.error, better.low, better.high))
    sure_ends = newcombe_interval(
        gap,
        (worse.error, worse.surely_above, worse.surely_below),
        (better.error, better.surely_above, better.surely_below),
    )
    rows, folds = worse.rows or better.rows, max(worse.folds, better.folds)
    return Estimate(worse.score - better.score, gap, *ends, *sure_ends, rows, folds)


def expected_maximum(draws: int) -> float:
    """Of this many standard normal draws, by Blom's approximation."""
    return critical_value((1 - 0.375) / (draws + 0.25))


def _error_of(scale: Scale, score: float) -> float:
    error = tidy(scale.error(score))
    return 0.0 if error < 0 and scale.has_perfect else error


def _from_folds(scale: Scale, scores: list[float], rows: int | None, failed: int) -> Estimate:
    folds = len(scores)
    score = scores[0] if folds == 1 else tidy(math.fsum(scores) / folds)
    error, best_error = _error_of(scale, score), 0.0 if scale.has_perfect else -math.inf
    # Without a perfect score, an error's size says nothing about its noise.
    rows = rows * folds if rows and scale.has_perfect else None
    low, high = _from_rows(scale, error, rows) if rows else (error, error)
    if folds == 1:
        return Estimate(score, error, low, high, low, high, rows, folds, failed)

    errors = [scale.error(fold) for fold in scores]
    standard_error = math.dist(errors, [error] * folds) / math.sqrt(folds * (folds - 1))
    # Where the rows vouch for the least noise, few folds need not widen the interval.
    margin = standard_error * (Z if rows else critical_value(TAIL, folds - 1))
    wide_low, wide_high = max(min(low, error - margin), best_error), max(high, error + margin)
    above, below = wide_low, wide_high
    if folds >= _FOLDS_THAT_CAN_AGREE:
        above, below = max(above, min(low, *errors)), min(below, max(high, *errors))
    return Estimate(score, error, wide_low, wide_high, above, below, rows, folds, failed)


def _from_rows(scale: Scale, error: float, rows: int) -> tuple[float, float]:
    if scale.metric.is_rate and error <= 1:
        return wilson_interval(error, rows)[1:]
    ratio = math.exp(Z * scale.metric.spread / math.sqrt(rows))
    return error / ratio, error * ratio
