"""A learning curve of any length, spacing and unit, as the fixed row of numbers that the network reads."""

from dataclasses import dataclass

import numpy as np

from fitdoctor.forecast.network import Array
from fitdoctor.schemas.limits import MAX_MAGNITUDE

# Added to a relative error before its logarithm is taken, so that zero has one.
ZERO_OFFSET = 0.02
# A rate below one in a thousand is a handful of rows, too coarse to measure the rest of the curve by.
_LEAST_RATE_UNIT = 1e-3
# A fit that blew up says no more at a million times the last error than at this.
_LARGEST_RELATIVE = 100.0
# The fitted curves have at most eight sizes to a doubling. Denser ones are averaged down to that.
_POOL_WIDTH = 1 / 8
_UNPOOLED_POINTS = 64
# Doublings before the last size at which the curve is read off, and over which trends are weighted.
_READINGS = -np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6])
_MEMORIES = np.array([[0.3], [0.7], [1.5], [5.0]])


@dataclass(frozen=True)
class SizeCurve:
    """Means over folds, in multiples of `unit`, against doublings from the last size (which is at 0)."""

    doublings: Array
    train: Array
    validation: Array
    unit: float
    """The last validation error, unless that is about zero."""
    features: Array
    kind: int
    """Which calibration applies: 0 for a loss, 1 for a rate without folds, 2 for a rate with them."""


def describe(sizes: Array, train: Array, validation: Array, is_rate: bool) -> SizeCurve:
    doublings = np.log2(sizes / sizes[-1])
    train_mean, validation_mean = _fold_mean(train), _fold_mean(validation)
    series = np.array([doublings, train_mean, validation_mean])
    if len(sizes) > _UNPOOLED_POINTS:
        series = _pool(series)
    doublings, unit = series[0], _unit(series[2], is_rate)
    relative = series[1:] / (unit or 1.0)

    # Sizes given as shares of a data set say nothing of how many rows there are.
    in_rows = sizes[0] >= 2 and sizes[-1] >= 16
    setting = [
        in_rows,
        in_rows * (min(np.log2(sizes[-1]), 20) - 9) / 3,
        is_rate,
        is_rate * min(unit, 1.0),
        is_rate * np.log(min(unit, 1.0)) if is_rate else 0.0,
        np.log(min(len(doublings), _UNPOOLED_POINTS)),
        np.log(np.clip(-doublings[0], 0.1, 12)),
    ]
    noise = _fold_noise(validation[-4:], validation_mean[-4:], unit or 1.0)
    features = np.concatenate([setting, noise, _shape(doublings, np.minimum(relative, _LARGEST_RELATIVE))])
    return SizeCurve(doublings, relative[0], relative[1], unit, features, is_rate * (1 + int(noise[0])))


def _fold_mean(folds: Array) -> Array:
    good = ~np.isnan(folds)
    mean: Array = folds.sum(axis=1, where=good) / good.sum(axis=1)
    return mean


def _pool(series: Array) -> Array:
    width = min(_POOL_WIDTH, -series[0, 0] / _UNPOOLED_POINTS) or _POOL_WIDTH
    _, starts, counts = np.unique(np.ceil(series[0] / width), return_index=True, return_counts=True)
    pooled: Array = np.add.reduceat(series, starts, axis=1) / counts
    pooled[0, -1] = 0.0
    return pooled


def _unit(validation: Array, is_rate: bool) -> float:
    if is_rate:
        return max(float(validation[-1]), _LEAST_RATE_UNIT)
    above_zero = validation[validation > 1 / MAX_MAGNITUDE]
    return float(above_zero[-1]) if above_zero.size else 0.0


def _fold_noise(folds: Array, mean: Array, unit: float) -> list[float]:
    """Standard errors near the end of the curve: of its level, of its steps, and of its last point."""
    count = folds.shape[1]
    deviation = np.clip((folds - mean[:, None]) / unit, -_LARGEST_RELATIVE, _LARGEST_RELATIVE)
    deviation[np.isnan(deviation)] = 0.0
    if not deviation.any():
        return [0.0] * 5
    # A fold that is hard at every size moves the level, and leaves the trend alone.
    unshared = deviation - deviation.sum(axis=0) / len(deviation)
    squares = [np.vdot(part, part) / part.size for part in (deviation, unshared, deviation[-1])]
    skew = (deviation[-1] ** 3).sum() / count / (squares[2] + 1e-12) ** 1.5
    return [1.0, np.clip(skew, -2, 2), *np.arcsinh(np.sqrt(np.array(squares) / (count - 1)) * 100)]


def _shape(doublings: Array, relative: Array) -> Array:
    train, validation = relative
    series = np.array([np.log(validation + ZERO_OFFSET), np.log(train + ZERO_OFFSET), train, train - validation])
    readings = np.array([np.interp(_READINGS, doublings, row) for row in series[:3]])
    level, slope, scatter = _trends(np.maximum(doublings, -12), series)
    steps = doublings[[-min(back, len(doublings)) for back in (2, 3, 4)]]
    parts = [
        readings[:, 0],
        np.arcsinh(np.diff(readings).ravel() * 20),
        np.arcsinh((level - series[:, -1]).ravel() * 30),
        np.arcsinh(slope.ravel() * 20),
        np.arcsinh(scatter[:, :3].ravel() * 200),
        np.log(np.clip(-steps, 0.05, 8)),
        np.arcsinh([(1 - train[-1]) * 20, train[-1] * 100]),
    ]
    return np.concatenate(parts)


def _trends(doublings: Array, series: Array) -> tuple[Array, Array, Array]:
    """Straight lines through each series, one per memory: level at the last size, slope, and scatter about it."""
    weights = np.exp(doublings / _MEMORIES)
    weights /= weights.sum(axis=1, keepdims=True)
    centre = (weights @ doublings)[:, None]
    offsets = doublings - centre
    # The small constant keeps sizes that nearly coincide from giving a wild slope.
    spread = (weights * offsets**2).sum(axis=1, keepdims=True) + 1e-3
    slope = (weights * offsets) @ series.T / spread
    level = weights @ series.T - slope * centre
    residuals = series - level[:, :, None] - slope[:, :, None] * doublings
    return level, slope, np.sqrt((residuals**2 * weights[:, None]).sum(axis=2))
