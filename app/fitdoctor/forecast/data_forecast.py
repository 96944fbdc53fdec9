"""Where a learning curve is heading. One path answers every question, so the answers agree with one another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitdoctor.forecast.data_features import ZERO_OFFSET, describe
from fitdoctor.forecast.network import Array, logistic, shipped

WEIGHTS_FILE = "data_forecast.npz"
# The doublings of the data at which the networks answer. Between them, answers are interpolated.
HORIZONS = np.array([0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6])
# Intervals were checked, on data sets that were left out, up to this many times the data.
TESTED_GROWTH = 16
# No target is said to be in reach further out than this.
FURTHEST_GROWTH = 1_024
# More data helps where the error falls by this share and, for a rate, also by this much.
HELPFUL_SHARE, HELPFUL_RATE = 0.1, 0.005

# Doublings past the networks' last horizon, out to the largest ratio of two sizes.
_BEYOND = np.array([1, 2, 3, 4, 6, 9, 14, 25, 50, 100])
# Each doubling there is taken to gain this share of what the one before it gained, as real curves flatten.
_FADING = 0.75
# And to add this share to how far the interval reaches.
_WIDENING = 0.15


class Path(NamedTuple):
    """The last axis runs along horizons. Errors are in multiples of the curve's unit."""

    error: Array
    low: Array
    high: Array
    p_helps: Array


class SizeOutlook(NamedTuple):
    error: float
    low: float
    high: float
    p_helps: float
    tested: bool


@dataclass(frozen=True)
class Outlook:
    largest: float
    doublings: Array
    """From the largest size. Those below 0 are the measured curve."""
    path: Path
    """In the curve's own units."""
    helpful_error: float

    def at(self, sizes: Sequence[float]) -> list[SizeOutlook]:
        doublings = np.log2(np.array(sizes) / self.largest)
        columns = [np.interp(doublings, self.doublings, series).tolist() for series in self.path]
        tested = (self.doublings[0] <= doublings) & (doublings <= np.log2(TESTED_GROWTH))
        return [SizeOutlook(*row) for row in zip(*columns, tested.tolist(), strict=True)]

    def size_for(self, error: float) -> tuple[float | None, float | None, float | None]:
        """Where the forecast, its low end and its high end first reach this error."""
        size, low, high = (self._crossing(series, error) for series in self.path[:3])
        return size, low, high

    def _crossing(self, series: Array, error: float) -> float | None:
        ahead = (self.doublings >= 0) & (self.doublings <= np.log2(FURTHEST_GROWTH))
        doublings, series = self.doublings[ahead], series[ahead]
        if not (series <= error).any():
            return None
        first = int(np.argmax(series <= error))
        pair = [first, max(first - 1, 0)]
        return float(self.largest * 2 ** np.interp(error, series[pair], doublings[pair]))


def helpful_error(error: Array, is_rate: bool) -> Array:
    return error - np.maximum(HELPFUL_SHARE * error, HELPFUL_RATE * is_rate)


def outlook(sizes: Array, train: Array, validation: Array, is_rate: bool) -> Outlook:
    """Sizes rise. Errors are (sizes, folds), never negative, and NaN where a fold is missing."""
    curve = describe(sizes, train, validation, is_rate)
    ensemble, calibration = shipped(WEIGHTS_FILE)
    ahead = _extend(read_path(ensemble(curve.features[None])[0], calibration["widening"][curve.kind]))
    measured = curve.validation[:-1]
    around = (measured + end[0] - ahead.error[0] for end in ahead[:3])
    errors = (np.concatenate(parts) * curve.unit for parts in zip(around, ahead, strict=False))
    error, low, high = (np.clip(series, 0, max(1.0, curve.unit) if is_rate else None) for series in errors)
    # Within the measured sizes there is no more data to help.
    p_helps = np.concatenate([np.zeros(len(measured) + 1), ahead.p_helps[1:]])
    helpful = float(helpful_error(curve.validation[-1] * curve.unit, is_rate))
    doublings = np.concatenate([curve.doublings[:-1], HORIZONS, HORIZONS[-1] + _BEYOND])
    return Outlook(float(sizes[-1]), doublings, Path(error, low, high, p_helps), helpful)


def read_path(outputs: Array, widening: Array | float) -> Path:
    """Makes the answers at all horizons agree: the error moves one way, and the interval never narrows."""
    middle, below, above, odds = np.moveaxis(outputs.clip(-20, 20).reshape(*outputs.shape[:-1], 4, -1), -2, 0)
    middle = _one_way(middle)
    error, low, high = (
        np.maximum(np.exp(middle + widening * step) - ZERO_OFFSET, 0)
        for step in (0, -np.logaddexp(0, below), np.logaddexp(0, above))
    )
    high = low + np.maximum.accumulate(high - low, axis=-1)
    return Path(error, low, np.maximum(high, error), np.maximum.accumulate(logistic(odds), axis=-1))


def _one_way(series: Array) -> Array:
    """The nearer of a falling and a rising version of it."""
    falling, rising = _falling(series), -_falling(-series)
    misses = [np.abs(each - series).sum(axis=-1, keepdims=True) for each in (falling, rising)]
    return np.where(misses[0] <= misses[1], falling, rising)


def _falling(series: Array) -> Array:
    from_the_end = np.maximum.accumulate(series[..., ::-1], axis=-1)[..., ::-1]
    falling: Array = (np.minimum.accumulate(series, axis=-1) + from_the_end) / 2
    return falling


def _extend(path: Path) -> Path:
    error, low, high, p_helps = (series[-1] for series in path)
    last_step = error / path.error[-2] if error < path.error[-2] else 1.0
    further = error * last_step ** (_FADING * (1 - _FADING**_BEYOND) / (1 - _FADING))
    reach = 1 + _WIDENING * _BEYOND
    lower = low * (further / (error or 1)) / reach
    beyond = further, lower, high + (high - error) * (reach - 1), np.full(len(_BEYOND), p_helps)
    return Path(*(np.concatenate(parts) for parts in zip(path, beyond, strict=True)))
