"""How a noisy series of errors moves: what is a real rise or fall, and what is noise."""

import math
import sys
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fitdoctor.diagnosis.floats import exceeds
from fitdoctor.diagnosis.scale import Floats, Scale

# A longer series is cut into this many blocks, which keeps the work linear and loses no lasting move.
_BLOCKS = 256
# Moves are read as shares of the error. Adding this to a rate keeps one row in a thousand from being one.
_RATE_OFFSET = 0.1
# Window widths, from a single point for a clean curve up to a third of a noisy one.
_WIDTHS = (1, 2, 3, 5, 8, 13, 21, 34, 55, 85)
# The noise is the mean size of the smallest second differences; the largest are spikes and real bends.
_KEPT = 0.75
# That mean, for Gaussian noise of deviation 1.
_KEPT_MEAN = 0.549 * math.sqrt(6)
# The steep start of a run is left out of the noise, as long as this many points remain.
_NOISE_POINTS = 12
# The fewest blocks from which the noise of their means can be measured.
_NOISE_BLOCKS = 6
# Two standard errors: the usual line between a move and noise.
_CLEAR = 2.0
# How far a rise must pass the deepest dip that noise explains, in standard errors. Set by simulation: a long run's
# noise wanders, and in a short one its bends already inflate the noise.
_MARGIN_PER_POINT, _MARGIN_AT_MOST = 0.15, 3.0
# Real noise has heavy tails. A dip that lasts under this share of the run must be this many times as deep to count.
_LASTING, _BRIEF_DIP = 1 / 8, 2.5


class Move(NamedTuple):
    size: float
    """As the logarithm of a ratio."""
    noise: float

    def beyond(self, share: float) -> bool:
        return exceeds(self.size, max(math.log1p(share), _CLEAR * self.noise))


class Course:
    """A series of good points, as logarithms, so that nothing depends on its unit."""

    def __init__(self, scale: Scale, errors: Floats) -> None:
        self.offset = _offset(scale, errors)
        self.every_level = np.log(np.maximum(errors + self.offset, sys.float_info.min))
        self.block = -(-len(errors) // _BLOCKS)
        self.levels = np.median(_blocks(self.every_level, self.block), axis=1) if self.block > 1 else self.every_level

    def share(self, difference: float) -> float:
        """A difference in errors, as a share of the lowest one."""
        return difference / math.exp(self.levels.min())

    def noise(self, width: int) -> float:
        """The standard error of the mean of this many neighbours, allowing for noise that wanders."""
        tail = self.levels[-max(_NOISE_POINTS, 2 * len(self.levels) // 3) :]
        block = min(width, max(1, len(tail) // _NOISE_BLOCKS))
        wandering = _deviation(_blocks(tail, block).mean(axis=1)) * math.sqrt(block) if block > 1 else 0.0
        return max(_deviation(tail), wandering) / math.sqrt(width)

    def rises_for_good(self, share: float) -> bool:
        """Whether, averaged over any width, the series ends clearly more than this share above its lowest."""
        levels = self.levels.copy()
        count = len(levels)
        # One bad last point is a spike: it counts for no more than twice the rise of the one before.
        levels[-1] = min(levels[-1], 2 * levels[-2] - levels[:-1].min())
        margin = min(_MARGIN_PER_POINT * (count - 3), _MARGIN_AT_MOST)
        latest, lasting = math.inf, int(_LASTING * count) | 1
        lasting_low = np.median(sliding_window_view(levels[:-1], lasting), axis=1).min()
        for width in (width for width in _WIDTHS if 5 * width <= 2 * count):
            means, noise = sliding_window_view(levels, width).mean(axis=1), self.noise(width)
            end = min(means[-1], float(np.median(levels[-width:])), latest)
            # A wide window must not hide that its last points have come back down.
            latest = min(latest, means[-1] + _CLEAR * noise)
            luck, low = (math.sqrt(2 * math.log(count / width)) + margin) * noise, means[:-width].min()
            if width < lasting:
                low = max(low, min(lasting_low, low + (_BRIEF_DIP - 1) * luck))
            if exceeds(end - low, max(math.log1p(share), luck)):
                return True
        return False

    def late_fall(self) -> Move:
        """Over about the last third of the series."""
        count = len(self.levels)
        width = max(1, count // 6)
        earlier = count - max(width, count // 3)
        fall = np.median(self.levels[earlier - width : earlier]) - np.median(self.levels[-width:])
        return Move(float(fall), self.noise(width) * math.sqrt(2))

    def whole_fall(self) -> Move:
        """From the start to the lowest stretch, whether it came in the first step or slowly."""
        width = max(1, len(self.levels) // 3)
        means = sliding_window_view(self.levels, width).mean(axis=1)
        at_once = Move(float(self.every_level[0] - means.min()), self.noise(1) * math.sqrt(2 * self.block))
        slowly = Move(float(means[0] - means.min()), self.noise(width) * math.sqrt(2))
        return max(at_once, slowly, key=lambda move: move.size - _CLEAR * move.noise)

    @cached_property
    def smooth_width(self) -> int:
        return max(3, len(self.levels) // 15 | 1)

    @cached_property
    def smooth(self) -> Floats:
        """A running median, which has no spikes."""
        padded = np.pad(self.levels, self.smooth_width // 2, mode="edge")
        return np.asarray(np.median(sliding_window_view(padded, self.smooth_width), axis=1))

    def point_of(self, level_index: int) -> int:
        """The place in the series of a block's middle."""
        return len(self.every_level) % self.block + level_index * self.block + self.block // 2


def _offset(scale: Scale, errors: Floats) -> float:
    if scale.metric.is_rate:
        return _RATE_OFFSET - min(float(errors.min()), 0.0)
    lowest = float(errors.min())
    if lowest > 0:
        return 0.0
    # Without a usable zero, moves are measured against the series' own size and range.
    return max(-lowest / 4, float(np.median(errors) - lowest), (float(errors.max()) - lowest) / 100) - lowest or 1.0


def _blocks(values: Floats, size: int) -> Floats:
    return values[len(values) % size :].reshape(-1, size)


def _deviation(values: Floats) -> float:
    bends = np.sort(np.abs(np.diff(values, 2)))
    kept = bends[: round(_KEPT * len(bends)) if len(bends) > 2 else 1]
    return float(kept.mean()) / _KEPT_MEAN if len(kept) else 0.0
