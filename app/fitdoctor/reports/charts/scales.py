"""The range, kind and ticks of an axis."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fitdoctor.schemas.diagnosis import Diagnosis

# Past this ratio, a linear axis leaves the small values under a twentieth of its length.
LOG_RATIO = 20
# What happens around the best score is what a reader looks for, so scores turn logarithmic sooner.
_LOG_RATIO_OF_SCORES = 6
# A training error that falls this far below the best validation error would crowd it out of a log axis.
_VANISHING = 100
_PADDING = 0.05
# Differences finer than these are rounding, which an axis must not blow up into a shape.
_FINEST_SHARE, _FINEST_SPAN = 1e-6, 1e-100
_TICK_DIGITS = 12
# An axis is read from two ticks at least, and a few more than were asked for read better than half as many.
_FEWEST_STEPS, _STEP_SLACK = 4, 0.85


@dataclass(frozen=True)
class AxisScale:
    """Maps values to places from 0 to 1 along an axis."""

    low: float
    high: float
    log_from: float | None = None
    """Logarithmic above this size, and close to linear through zero."""
    reverse: bool = False
    whole: bool = False
    suffix: str = ""
    names: Sequence[str] = ()
    """Labels that stand for the values 0, 1, 2 and so on."""
    padding: tuple[float, float] = (_PADDING, _PADDING)

    def __call__(self, value: float) -> float:
        low, high = self._warp(self.low), self._warp(self.high)
        share = (self._warp(value) - low) / (high - low)
        before, after = self.padding
        place = before + (1 - share if self.reverse else share) * (1 - before - after)
        # Far enough out for a line to leave the plot at a true-looking angle.
        return min(max(place, -100), 100)

    def value_at(self, place: float) -> float:
        low, high = self._warp(self.low), self._warp(self.high)
        before, after = self.padding
        share = (place - before) / (1 - before - after)
        warped = low + (1 - share if self.reverse else share) * (high - low)
        return math.sinh(warped) * self.log_from if self.log_from else warped

    def titled(self, name: str) -> str:
        return f"{name}, log scale" if self.log_from else name

    def ticks(self, about: int) -> list[tuple[float, str]]:
        """Places and labels, in the order of their places."""
        if self.names:
            return [(self(index), name) for index, name in enumerate(self.names)]
        values = self._log_ticks(self.log_from, about) if self.log_from else self._linear_ticks(about)
        return sorted((self(value), _label(value) + self.suffix) for value in values if 0 <= self(value) <= 1)

    def _warp(self, value: float) -> float:
        return math.asinh(value / self.log_from) if self.log_from else value

    def _linear_ticks(self, about: int) -> list[float]:
        least = (self.high - self.low) / max(about, _FEWEST_STEPS)
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(lead * unit for lead in (1, 2, 5, 10) if lead * unit >= least * _STEP_SLACK)
        step = max(step, 1) if self.whole else step
        return [index * step for index in range(math.floor(self.low / step), math.ceil(self.high / step) + 1)]

    def _log_ticks(self, log_from: float, about: int) -> list[float]:
        nearest = max(self.low, -self.high, log_from)
        powers = range(math.floor(math.log10(nearest)), math.ceil(math.log10(max(self.high, -self.low))) + 1)
        decades = (self._warp(self.high) - self._warp(self.low)) / math.log(10)
        stride = max(1, round(decades / about))
        leads = (1, 2, 5) if 3 * decades <= about + 2 else (1, 3) if 2 * decades <= about + 2 else (1,)
        sizes = [lead * 10.0**power for power in powers if power % stride == 0 for lead in leads]
        return [0.0, *(sign * size for size in sizes if size >= log_from for sign in (1, -1))]


def linear(values: Iterable[float]) -> AxisScale:
    low, *_, high = sorted([*values] * 2)
    if high - low <= max(_FINEST_SHARE * abs(high), _FINEST_SPAN):
        room = abs(high) / 10 if abs(high) > _FINEST_SPAN else 1
        return AxisScale(low - room, high + room)
    return AxisScale(low, high)


def named(names: Sequence[str]) -> AxisScale:
    return AxisScale(-0.5, len(names) - 0.5, names=names, padding=(0, 0))


def for_positions(values: Sequence[float], *, may_be_log: bool) -> AxisScale:
    """For steps, sizes or parameter values: logarithmic where they were spaced by multiplying."""
    scale = replace(linear(values), whole=all(value == int(value) for value in values))
    sizes = sorted({value for value in values if value > _FINEST_SPAN})
    if not may_be_log or scale.low < 0 or len(sizes) < 3 or sizes[-1] < LOG_RATIO * sizes[0]:
        return scale
    # Even steps put the middle value half way along; a quarter allows for a forecast's few far sizes.
    if sizes[len(sizes) // 2] > sizes[-1] / 4:
        return scale
    return replace(scale, log_from=sizes[0] / (_VANISHING if scale.low > 0 else 2))


def for_scores(diagnosis: Diagnosis, values: Sequence[float], best: float | None = None) -> AxisScale:
    """Logarithmic where the worst of the scores would flatten what happens around the best one."""
    scale = replace(linear(values), suffix="%" if diagnosis.unit == "percent" else "")
    worst = scale.low if diagnosis.higher_is_better else scale.high
    if best is None or abs(best) < _FINEST_SPAN or abs(worst) < _LOG_RATIO_OF_SCORES * abs(best):
        return scale
    nearest_zero = max(scale.low, -scale.high)
    return replace(
        scale, log_from=nearest_zero / _VANISHING if nearest_zero > abs(best) / _VANISHING else abs(best) / 2
    )


def _label(value: float) -> str:
    if value == 0:
        return "0"
    if 1e-4 <= abs(value) < 1e7:
        return f"{value:,.{_TICK_DIGITS}g}"
    return np.format_float_scientific(float(f"{value:.{_TICK_DIGITS}g}"), trim="-", exp_digits=1).replace("+", "")
