"""What a step that repeats means, to readers and diagnosis alike."""

import math

import numpy as np
from numpy.typing import NDArray

# A new run gives back about all of the progress before it. One that is resumed gives back less than this share.
_SAME_WEIGHTS = 0.25


def repeats_are_usual(steps: NDArray[np.float64]) -> bool:
    """Several evaluations in each epoch repeat half the steps or more. Fewer than a third are restarts."""
    return 3 * int((np.diff(steps) == 0).sum()) >= len(steps)


def fresh_starts(steps: NDArray[np.float64], *series: NDArray[np.float64]) -> list[int]:
    """The places where a new run begins: the counter starts again, and the scores return toward the first ones.

    A run that goes on from the same weights is no new run, whatever its counter does.
    """
    moves = np.diff(steps)
    starts = [0]
    for place in (np.flatnonzero(moves < 0 if repeats_are_usual(steps) else moves <= 0) + 1).tolist():
        if steps[place] <= steps[starts[-1]] and not _goes_on(series, starts[-1], place):
            starts.append(place)
    return starts[1:]


def _goes_on(series: tuple[NDArray[np.float64], ...], start: int, place: int) -> bool:
    """Whether the first series that has scores at the three points takes up where it had stopped."""
    for scores in series:
        first, last, next_ = scores[[start, place - 1, place]].tolist()
        if math.isfinite(first + last + next_):
            if min(first, last, next_) > 0:
                # As ratios, or a first loss of 100 would make every later start look like the end.
                first, last, next_ = map(math.log, (first, last, next_))
            return bool(abs(next_ - last) < _SAME_WEIGHTS * abs(first - last))
    return False
