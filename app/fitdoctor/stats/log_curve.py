"""How a noisy series of errors moves: what is a real rise or fall, and what is noise."""

import math
import sys
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fitdoctor.schemas.codes import Trend
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.intervals import mean_of
from fitdoctor.stats.scale import Floats, Scale

# With fewer evaluations, a bend cannot be told from noise.
MIN_POINTS = 4
# In the labelled OverfitGuard histories, runs that end up to 3% above their best are healthy, and from 5% overfit.
TURNED_UP = 0.04
# Three evaluations give no measure of noise. Two rises in a row that add up to this are beyond any usual noise.
PLAIN_RISE = 0.25
# A gain over the last third of a run that is worth as much training again.
STILL_IMPROVING = 0.02
# An untrained network settles by about this much as its output bias finds the class balance.
NEVER_MOVED = 0.02
# Any steady fall beyond this, once a run has settled, is slow learning rather than none.
STEADY_GAIN = 0.004
# Noise does not double an error for good.
BLOWN_UP = 2.0
# A smaller rise is as bad where it undoes nearly all of the run.
_UNDONE_RISE, _UNDONE_SHARE = 1.15, 0.8
# A last evaluation this many times as bad as those before it is no ordinary spike.
_EXPLODED = 3.0
# Where one evaluation typically misses the next by this share, the last checkpoint is a draw of lots.
_SWINGING = 0.2
# Independent noise goes one way this many times in a row once in 720 runs. A shorter run must do so throughout.
_STREAK = 5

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
# In standard errors: the usual line between a move and noise, and one that a single wild point must cross.
_CLEAR, UNMISTAKABLE = 2.0, 4.0
# A hump must stand this many standard errors high: it is the most marked of many candidates.
_HUMP_NOISE = 8.0
# How far a rise must pass the deepest dip that noise explains, in standard errors. Set by simulation: a long run's
# noise wanders, and in a short one its bends already inflate the noise.
_MARGIN_PER_POINT, _MARGIN_AT_MOST = 0.15, 3.0
# Noise that wanders passes that bar in one run of ten. So a rise must pass it this many times over by itself, or come
# near it and also slope up by this many standard errors, from this share of the run at the latest.
_BY_ITSELF, _WITH_A_SLOPE, _SLOPE_ERRORS, _SLOPE_FROM = 1.8, 0.85, 3.2, 0.35
# Real noise has heavy tails. A dip that lasts under this share of the run must be this many times as deep to count.
_LASTING, _BRIEF_DIP = 1 / 8, 2.5


class Move(NamedTuple):
    size: float
    """As the logarithm of a ratio."""
    noise: float

    def beyond(self, share: float) -> bool:
        return exceeds(self.size, max(math.log1p(share), _CLEAR * self.noise))

    def __neg__(self) -> "Move":
        return Move(-self.size, self.noise)


class Hump(NamedTuple):
    valley: int
    peak: int
    recovery: int


class LogCurve:
    """A series of finite errors, as logarithms, so that nothing depends on its unit."""

    def __init__(self, scale: Scale, errors: Floats) -> None:
        self.offset = _offset(scale, errors)
        self.every_level = np.log(np.maximum(errors + self.offset, sys.float_info.min))
        self.block = -(-len(errors) // _BLOCKS)
        self.levels = _medians(_blocks(self.every_level, self.block)) if self.block > 1 else self.every_level
        self._noise: dict[int, float] = {}
        self._trends: dict[float, Trend] = {}

    def share(self, difference: float) -> float:
        """A difference in errors, as a share of the lowest one."""
        return difference / math.exp(self.levels.min())

    def noise(self, width: int = 1) -> float:
        """The standard error of the mean of this many neighbours, allowing for noise that wanders."""
        tail = self.levels[-max(_NOISE_POINTS, 2 * len(self.levels) // 3) :]
        block = min(width, max(1, len(tail) // _NOISE_BLOCKS))
        for size in {1, block}.difference(self._noise):
            self._noise[size] = _deviation(_blocks(tail, size).sum(axis=1)) / math.sqrt(size)
        return max(self._noise[1], self._noise[block]) / math.sqrt(width)

    def trend(self, least_rise: float = TURNED_UP) -> Trend:
        if least_rise not in self._trends:
            self._trends[least_rise] = self._trend(least_rise)
        return self._trends[least_rise]

    def _trend(self, least_rise: float) -> Trend:
        levels = self.levels
        if len(levels) < MIN_POINTS:
            rose_twice = len(levels) == MIN_POINTS - 1 and self._streak(rising=True) == 2
            is_plain = rose_twice and exceeds(levels[-1] - levels[0], math.log1p(max(PLAIN_RISE, least_rise)))
            return "turned_up" if is_plain else "too_short"
        if self._rises_for_good(least_rise) or self._lost_all_it_gained(least_rise):
            return "turned_up"
        # In so short a run, one rise may be the turn or may be noise.
        if len(levels) == MIN_POINTS and exceeds(levels[-1] - levels.min(), math.log1p(least_rise)):
            return "too_short"
        return "improving" if self.is_improving else "plateau"

    @property
    def is_improving(self) -> bool:
        late_fall = self.late_fall()
        # A curve that bends sharply looks noisy, but noise does not go one way at every step.
        if self._streak(rising=False) >= min(_STREAK, len(self.levels) - 1):
            late_fall = late_fall._replace(noise=0.0)
        return late_fall.beyond(STILL_IMPROVING)

    def late_fall(self) -> Move:
        """Over about the last third of the series."""
        count = len(self.levels)
        width = max(1, count // 6)
        earlier = max(count - max(width, count // 3), width)
        fall = median(self.levels[earlier - width : earlier]) - median(self.levels[-width:])
        return Move(fall, self.noise(width) * math.sqrt(2))

    def settled_fall(self) -> Move:
        """From just after the start, where even a model that learns nothing falls, to the end."""
        count = len(self.levels)
        start, width = min(max(1, count // 10), count - 1), max(1, count // 5)
        fall = median(self.levels[start : start + width]) - median(self.levels[-width:])
        return Move(fall, self.noise(width) * math.sqrt(2))

    def whole_fall(self) -> Move:
        """From the start to the lowest stretch, whether it came in the first step or slowly."""
        width = max(1, len(self.levels) // 3)
        means = _running_mean(self.levels, width)
        at_once = Move(float(self.every_level[0] - means.min()), self.noise() * math.sqrt(2 * self.block))
        slowly = Move(float(means[0] - means.min()), self.noise(width) * math.sqrt(2))
        return max(at_once, slowly, key=lambda move: move.size - _CLEAR * move.noise)

    def rise_since(self, place: int) -> Move:
        """From this place in the series to its end, at whichever width shows it most clearly."""
        start = min(place // self.block, len(self.levels) - 1)
        width = max(1, (len(self.levels) - start) // 4)
        around = self.levels[max(start - width // 2, 0) :][:width]
        at_the_ends = Move(float(self.levels[-1] - self.levels[start]), self.noise() * math.sqrt(2))
        averaged = Move(median(self.levels[-width:]) - median(around), self.noise(width) * math.sqrt(2))
        return max(at_the_ends, averaged, key=lambda move: abs(move.size) - _CLEAR * move.noise)

    @property
    def swings(self) -> bool:
        return self.noise() > math.log1p(_SWINGING)

    @property
    def never_moved(self) -> bool:
        fall = self.whole_fall()
        if len(self.levels) < MIN_POINTS or fall.beyond(NEVER_MOVED) or exceeds(fall.size, math.log1p(_SWINGING)):
            return False
        return not self.settled_fall().beyond(STEADY_GAIN)

    @property
    def blew_up(self) -> bool:
        """It ends far above its best, and has given back much of what it had gained."""
        first, last = float(self.every_level[0]), float(self.every_level[-1])
        if not exceeds(last - self.levels.min(), math.log(_UNDONE_RISE)):
            return False
        rise, gain = last - float(self.smooth.min()), first - float(self.smooth.min())
        least_rise = max(math.log(_UNDONE_RISE), _UNDONE_SHARE * gain, UNMISTAKABLE * self.noise())
        return exceeds(rise, max(math.log(BLOWN_UP), gain / 2)) or exceeds(rise, least_rise)

    @property
    def last_point_explodes(self) -> bool:
        if len(self.every_level) < MIN_POINTS:
            return False
        before, last = self.every_level[:-1], float(self.every_level[-1])
        jump = last - max(median(before[-_STREAK:]), float(before[-1]))
        least = math.log(BLOWN_UP if last > before[0] else _EXPLODED)
        return exceeds(jump, least) and exceeds(jump, UNMISTAKABLE * self.noise() * math.sqrt(self.block))

    def second_descent(self) -> Hump | None:
        """A lasting rise between two falls, as places in the series."""
        if len(self.levels) < MIN_POINTS:
            return None
        least = max(math.log1p(TURNED_UP), _HUMP_NOISE * self.noise(self._smooth_width))
        hump = find_hump(self.smooth, least)
        if not hump or self.every_level[0] - self.smooth[hump.valley] <= least:
            return None
        start = len(self.every_level) % self.block + self.block // 2
        return Hump(*(start + place * self.block for place in hump))

    @cached_property
    def smooth(self) -> Floats:
        """A running median, which has no spikes."""
        half = self._smooth_width // 2
        padded = np.concatenate([self.levels[:1].repeat(half), self.levels, self.levels[-1:].repeat(half)])
        return _running_median(padded, self._smooth_width)

    @property
    def _smooth_width(self) -> int:
        return max(3, len(self.levels) // 15 | 1)

    def _streak(self, rising: bool) -> int:
        """How many of the last steps in a row went this way."""
        moves = np.diff(self.levels)[::-1]
        is_broken = moves <= 0 if rising else moves >= 0
        return int(is_broken.argmax()) if is_broken.any() else len(moves)

    def _rises_for_good(self, share: float) -> bool:
        """Whether, averaged over any width, the series ends clearly more than this share above its lowest."""
        levels = self.levels.copy()
        count = len(levels)
        # One bad last point is a spike: it counts for no more than twice the rise of the one before.
        levels[-1] = min(levels[-1], 2 * levels[-2] - levels[:-1].min())
        if not exceeds(levels[-1] - levels.min(), math.log1p(share) - _CLEAR * self.noise()):
            return False
        margin = min(_MARGIN_PER_POINT * (count - 3), _MARGIN_AT_MOST)
        latest, lasting, is_suspect = math.inf, int(_LASTING * count) | 1, False
        lasting_low = _running_median(levels[:-1], lasting).min()
        for width in (width for width in _WIDTHS if 5 * width <= 2 * count):
            means, noise = _running_mean(levels, width), self.noise(width)
            end = min(means[-1], median(levels[-width:]), latest)
            # A wide window must not hide that its last points have come back down.
            latest = min(latest, means[-1] + _CLEAR * noise)
            luck, low = (math.sqrt(2 * math.log(count / width)) + margin) * noise, means[:-width].min()
            if width < lasting:
                low = max(low, min(lasting_low, low + (_BRIEF_DIP - 1) * luck))
            if exceeds(end - low, max(math.log1p(share), _BY_ITSELF * luck)):
                return True
            is_suspect |= exceeds(end - low, max(math.log1p(share), _WITH_A_SLOPE * luck))
        return is_suspect and self._slopes_up()

    def _slopes_up(self) -> bool:
        """Whether a straight line through the later part of the series rises beyond its own scatter."""
        levels = self.levels[min(int(self.smooth.argmin()), int(_SLOPE_FROM * len(self.levels))) :]
        places = np.arange(len(levels)) - (len(levels) - 1) / 2
        slope = float(places @ levels) / float(places @ places)
        scatter = levels - levels.mean() - slope * places
        return exceeds(slope, _SLOPE_ERRORS * math.sqrt(scatter @ scatter / (len(levels) - 2) / (places @ places)))

    def _lost_all_it_gained(self, share: float) -> bool:
        """Swings can be so wild that they hide any rise. Then the whole last third is still far above the start."""
        late = self.levels[-max(len(self.levels) // 3, MIN_POINTS - 1) :]
        return exceeds(float(late.min() - self.levels[0]), max(2 * math.log(BLOWN_UP), math.log1p(share)))


def find_hump(errors: Floats, least: Floats | float) -> Hump | None:
    """The highest peak that stands more than `least` above a point before it, and above the last point."""
    heights = errors - np.maximum(np.minimum.accumulate(errors), errors[-1]) - least
    peak = int(heights.argmax())
    if heights[peak] <= 1e-9 * abs(errors[peak]):
        return None
    return Hump(int(errors[:peak].argmin()), peak, peak + int(errors[peak:].argmin()))


def median(values: Floats) -> float:
    return float(_medians(values))


def _medians(rows: Floats) -> Floats:
    """Numpy's own spends ten times as long on its checks of a few values, and partitions many slower than it sorts."""
    ordered, count = np.sort(rows).T, rows.shape[-1]
    middles: Floats = (ordered[count // 2] + ordered[(count - 1) // 2]) / 2
    return middles


def _offset(scale: Scale, errors: Floats) -> float:
    if scale.metric.is_rate:
        return _RATE_OFFSET - min(float(errors.min()), 0.0)
    lowest = float(errors.min())
    if lowest > 0:
        return 0.0
    # Without a usable zero, moves are measured against the series' own size and range.
    return max(-lowest / 4, median(errors) - lowest, (float(errors.max()) - lowest) / 100) - lowest or 1.0


def _blocks(values: Floats, size: int) -> Floats:
    return values[len(values) % size :].reshape(-1, size)


def _running_mean(values: Floats, width: int) -> Floats:
    return np.convolve(values, np.ones(width), "valid") / width


def _running_median(values: Floats, odd_width: int) -> Floats:
    return np.sort(sliding_window_view(values, odd_width), axis=1)[:, odd_width // 2]


def _deviation(values: Floats) -> float:
    bends = np.sort(np.abs(np.diff(values, 2)))
    kept = bends[: round(_KEPT * len(bends)) if len(bends) > 2 else 1]
    return mean_of(kept) / _KEPT_MEAN if len(kept) else 0.0
