"""What a step that goes back means: rows in another order, a resumed run, a counter that was reset, or a new run."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitdoctor.runs.series import Indices
from fitdoctor.schemas.limits import MAX_RUNS
from fitdoctor.schemas.log import Mask, repeats_are_usual
from fitdoctor.stats.scale import Floats

# A new run gives back about all of the progress before it. One that is resumed gives back less than this share.
_SAME_WEIGHTS = 0.25


class Restarts(NamedTuple):
    starts: int = 0
    """How often the run was started again, from nothing or from an earlier checkpoint."""
    replaced: int = 0
    """How many points those starts replaced."""
    resets: int = 0
    """How often the counter started again while the weights went on."""


class Order(NamedTuple):
    """Which of the logged points make up one run, and their steps."""

    points: Indices | slice
    steps: Floats
    restarts: Restarts = Restarts()


def separate_runs(steps: Floats, *series: Floats) -> list[Order]:
    """The runs that were logged one after another. The last is also a new start of those before it."""
    goes_back = np.diff(steps) < 0 if repeats_are_usual(steps) else np.diff(steps) <= 0
    if not goes_back.any():
        return [Order(slice(None), steps)]
    if len(np.unique(steps)) == len(steps):
        return [Order(np.argsort(steps), np.sort(steps))]
    starts = [0]
    for place in (np.flatnonzero(goes_back) + 1).tolist():
        if steps[place] <= steps[starts[-1]] and not _goes_on(series, starts[-1], place):
            starts.append(place)
    spans = pairwise([*starts[-MAX_RUNS:], len(steps)])
    *earlier, last = (_in_order(steps[start:end], goes_back[start : end - 1], start) for start, end in spans)
    own = last.restarts
    return [
        *earlier,
        last._replace(restarts=Restarts(own.starts + len(starts) - 1, own.replaced + starts[-1], own.resets)),
    ]


def _in_order(steps: Floats, goes_back: Mask, offset: int) -> Order:
    # A counter that starts again under the same weights goes on from where it had stopped.
    is_reset = goes_back & (steps[1:] <= steps[0])
    strides = np.diff(steps, prepend=steps[0])[:-1]
    added = np.where(is_reset, steps[:-1] - steps[1:] + np.where(strides > 0, strides, 1.0), 0.0)
    steps, is_resumed = steps + np.append(0.0, added.cumsum()), goes_back & ~is_reset

    # A run that starts again at some step replaces all that was logged from that step on.
    next_start = np.append(np.where(is_resumed, steps[1:], np.inf), np.inf)
    kept = np.flatnonzero(steps < np.minimum.accumulate(next_start[::-1])[::-1])
    return Order(
        kept + offset, steps[kept], Restarts(int(is_resumed.sum()), len(steps) - len(kept), int(is_reset.sum()))
    )


def _goes_on(series: tuple[Floats, ...], start: int, place: int) -> bool:
    """Whether the first series that has scores at the three points takes up where it had stopped."""
    for scores in series:
        first, last, next_ = scores[[start, place - 1, place]].tolist()
        if math.isfinite(first + last + next_):
            if min(first, last, next_) > 0:
                # As ratios, or a first loss of 100 would make every later start look like the end.
                first, last, next_ = map(math.log, (first, last, next_))
            return bool(abs(next_ - last) < _SAME_WEIGHTS * abs(first - last))
    return False
