"""Where a learning curve is heading. One path answers every question, so the answers agree with one another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitdoctor.forecast.features import Array, describe
from fitdoctor.forecast.network import HORIZONS, Path, read_path, shipped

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


class Ahead(NamedTuple):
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

    def at(self, sizes: Sequence[float]) -> list[Ahead]:
        doublings = np.log2(np.array(sizes) / self.largest)
        columns = [np.interp(doublings, self.doublings, series).tolist() for series in self.path]
        tested = (self.doublings[0] <= doublings) & (doublings <= np.log2(TESTED_GROWTH))
        return [Ahead(*row) for row in zip(*columns, tested.tolist(), strict=True)]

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
    ensemble, widening = shipped()
    ahead = _extend(read_path(ensemble(curve.features[None])[:, 0], widening[curve.kind]))
    measured = curve.validation[:-1]
    around = (measured + end[0] - ahead.error[0] for end in ahead[:3])
    errors = (np.concatenate(parts) * curve.unit for parts in zip(around, ahead, strict=False))
    error, low, high = (np.clip(series, 0, max(1.0, curve.unit) if is_rate else None) for series in errors)
    # Within the measured sizes there is no more data to help.
    p_helps = np.concatenate([np.zeros(len(measured) + 1), ahead.p_helps[1:]])
    helpful = float(helpful_error(curve.validation[-1] * curve.unit, is_rate))
    doublings = np.concatenate([curve.doublings[:-1], HORIZONS, HORIZONS[-1] + _BEYOND])
    return Outlook(float(sizes[-1]), doublings, Path(error, low, high, p_helps), helpful)


def _extend(path: Path) -> Path:
    error, low, high, p_helps = (series[-1] for series in path)
    last_step = error / path.error[-2] if error < path.error[-2] else 1.0
    further = error * last_step ** (_FADING * (1 - _FADING**_BEYOND) / (1 - _FADING))
    reach = 1 + _WIDENING * _BEYOND
    lower = low * (further / (error or 1)) / reach
    beyond = further, lower, high + (high - error) * (reach - 1), np.full(len(_BEYOND), p_helps)
    return Path(*(np.concatenate(parts) for parts in zip(path, beyond, strict=True)))
