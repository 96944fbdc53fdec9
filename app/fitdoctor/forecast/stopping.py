"""The chance that the rest of a run's plan lowers its best loss by 2%, fitted for many looks at one run."""

import numpy as np

from fitdoctor.forecast import reruns
from fitdoctor.forecast.network import Array, logistic, shipped

WEIGHTS_FILE = "stopping.npz"
# The last points that are read one by one.
_LATEST = 4


def is_hopeless(shape: reruns.Shape, share: float) -> tuple[bool, float]:
    """For a run at this share of its plan: whether to give up, and the chance of a gain."""
    ensemble, calibration = shipped(WEIGHTS_FILE)
    chance = float(logistic(ensemble(features(shape, share)[None])[0])[0])
    return chance < float(calibration["least_chance"]), chance


def features(shape: reruns.Shape, share: float) -> Array:
    levels = np.log(shape.validation) - np.log(shape.validation.min())
    best_so_far, count = np.minimum.accumulate(levels), len(levels)
    earlier = np.interp(np.array([0.5, 0.7, 0.85]) * (count - 1), np.arange(count), best_so_far)
    latest = levels[np.arange(count - _LATEST, count).clip(0)]
    late = levels[-max(count // 3, 1) :]
    moves = reruns.as_sizes([*earlier, *latest, late.min(), np.median(late), late.std()])
    ahead = [share, np.log(share), np.log1p(count - 1 - levels.argmin()), late.min() / (late.std() + reruns.SMALL_MOVE)]
    # Runs are seldom watched with their rate and their kind known, so those are left out.
    plain = reruns.Shape(shape.steps, shape.validation, shape.train, ends_failed=shape.ends_failed)
    return np.concatenate([reruns.features(plain), moves, np.arcsinh(ahead)])
