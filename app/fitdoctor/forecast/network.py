"""A few small networks that read a curve's features, and say how its error goes on."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitdoctor.forecast.features import ZERO_OFFSET, Array

WEIGHTS_FILE = "data_forecast.npz"
# The doublings of the data at which the networks answer. Between them, answers are interpolated.
HORIZONS = np.array([0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6])
# In standard deviations. A curve unlike any that was fitted must not push the networks past what they know.
FEATURE_REACH = 6.0


class Path(NamedTuple):
    """The last axis runs along horizons. Errors are in multiples of the curve's unit."""

    error: Array
    low: Array
    high: Array
    p_helps: Array


@dataclass(frozen=True)
class Ensemble:
    centre: Array
    spread: Array
    layers: list[Array]
    """Each is (members, inputs + 1, outputs), the last row being the bias."""

    def __call__(self, features: Array) -> Array:
        """From (curves, features) to (4, curves, horizons)."""
        signal: NDArray[Any] = np.clip((features - self.centre) / self.spread, -FEATURE_REACH, FEATURE_REACH).astype(
            np.float32
        )
        for layer in self.layers:
            signal = signal @ layer[:, :-1] + layer[:, -1:]
            if layer is not self.layers[-1]:
                signal *= (1 + np.tanh(signal / 2)) / 2
        mean: Array = signal.mean(axis=0, dtype=float)
        return mean.reshape(len(features), 4, -1).swapaxes(0, 1)


def read_path(outputs: Array, widening: Array | float) -> Path:
    """Makes the answers at all horizons agree: the error moves one way, and the interval never narrows."""
    middle, below, above, odds = np.clip(outputs, -20, 20)
    middle = _one_way(middle)
    error, low, high = (
        np.maximum(np.exp(middle + widening * step) - ZERO_OFFSET, 0)
        for step in (0, -np.logaddexp(0, below), np.logaddexp(0, above))
    )
    high = low + np.maximum.accumulate(high - low, axis=-1)
    return Path(error, low, np.maximum(high, error), np.maximum.accumulate(1 / (1 + np.exp(-odds)), axis=-1))


def _one_way(series: Array) -> Array:
    """The nearer of a falling and a rising version of it."""
    falling, rising = _falling(series), -_falling(-series)
    misses = [np.abs(each - series).sum(axis=-1, keepdims=True) for each in (falling, rising)]
    return np.where(misses[0] <= misses[1], falling, rising)


def _falling(series: Array) -> Array:
    from_the_end = np.maximum.accumulate(series[..., ::-1], axis=-1)[..., ::-1]
    falling: Array = (np.minimum.accumulate(series, axis=-1) + from_the_end) / 2
    return falling


@cache
def shipped() -> tuple[Ensemble, Array]:
    """The ensemble, and the factor that calibrates its intervals for each kind of curve."""
    with files(__package__).joinpath(WEIGHTS_FILE).open("rb") as file, np.load(file, allow_pickle=False) as stored:
        layers = [stored[name].astype(np.float32) for name in sorted(stored) if name.startswith("layer")]
        return Ensemble(stored["centre"], stored["spread"], layers), stored["widening"]
