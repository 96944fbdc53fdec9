"""The few small networks behind each forecast, as they are stored and run."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# In standard deviations. A curve unlike any that was fitted must not push the networks past what they know.
FEATURE_REACH = 6.0


@dataclass(frozen=True)
class Ensemble:
    centre: Array
    spread: Array
    layers: list[Array]
    """Each is (members, inputs + 1, outputs), the last row being the bias."""

    def standardized(self, features: Array) -> NDArray[np.float32]:
        return ((features - self.centre) / self.spread).clip(-FEATURE_REACH, FEATURE_REACH).astype(np.float32)

    def __call__(self, features: Array) -> Array:
        """From (curves, features) to (curves, outputs): the mean of the members."""
        signal: NDArray[Any] = self.standardized(features)
        for layer in self.layers:
            signal = signal @ layer[:, :-1] + layer[:, -1:]
            if layer is not self.layers[-1]:
                signal *= (1 + np.tanh(signal / 2)) / 2
        mean: Array = signal.sum(axis=0, dtype=float) / len(signal)
        return mean


@cache
def shipped(name: str) -> tuple[Ensemble, dict[str, Array]]:
    """The ensemble in a file of this package, and what is stored beside it to calibrate it."""
    with files(__package__).joinpath(name).open("rb") as file, np.load(file, allow_pickle=False) as stored:
        arrays = dict(stored)
    layers = [arrays.pop(name).astype(np.float32) for name in sorted(arrays) if name.startswith("layer")]
    return Ensemble(arrays.pop("centre"), arrays.pop("spread"), layers), arrays


def logistic(odds: Array) -> Array:
    """From log odds to a probability."""
    chance: Array = (1 + np.tanh(odds / 2)) / 2
    return chance
