"""L-BFGS for many problems at once, so that one matrix product can evaluate them all. Each keeps its own pace."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.learners.compiling import compiled, inlined

Objective = Callable[[Floats, Integers], tuple[Floats, Floats]]
"""From every problem's point and the problems that are still open, to the losses and gradients of those."""

# SciPy's: the steps that are remembered, the two strong Wolfe conditions, and the tries that a line search gets.
_MEMORY, _DECREASE, _FLATTENING, _TRIES = 10, 1e-3, 0.9, 20
# Losses are computed in single precision, and may seem to rise by this share where they fall.
_ROUNDING = 1e-5
# A line search holds that the best step lies between `short`, with that loss and slope, and `long`.
_SEARCH = np.dtype(
    [(name, float) for name in ("loss", "slope", "step", "short", "short_loss", "short_slope", "long")]
    + [("iterations", np.int64), ("tries", np.int64)]
)
# A problem's vectors: where it stands, its gradient and direction there, then past moves and changes of gradient.
_POINT, _GRADIENT, _DIRECTION, _MOVES, _CHANGES = 0, 1, 2, 3, 3 + _MEMORY


class Stopping(NamedTuple):
    gradient: float
    """No entry of the gradient is larger than this."""
    gain: float
    """A step gained no more than this, or this share of a loss above 1."""
    iterations: int


def minimize(objective: Objective, starts: Floats, stopping: Stopping, *, has_unit_curvature: bool) -> Floats:
    """Both are (problems, parameters). A problem whose first loss or gradient overflows gets NaN."""
    problems, parameters = starts.shape
    points, open_problems, searches = starts.copy(), np.arange(problems), np.zeros(problems, _SEARCH)
    vectors, curvatures = np.empty((problems, _CHANGES + _MEMORY, parameters)), np.empty((problems, 2, _MEMORY))
    while len(open_problems):
        losses, gradients = objective(points, open_problems)
        state = searches, vectors, curvatures, points
        open_problems = open_problems[
            : _advance(*state, open_problems, losses, gradients, *stopping, has_unit_curvature)
        ]
    return points


@compiled
def _advance(
    searches: NDArray[Any],
    vectors: Floats,
    curvatures: Floats,
    points: Floats,
    open_problems: Integers,
    losses: Floats,
    gradients: Floats,
    least_gradient: float,
    least_gain: float,
    iterations: int,
    has_unit_curvature: bool,
) -> int:
    """Moves each open problem to the next point to evaluate, or to its answer. Those still open are put first."""
    still_open = 0
    for place in range(len(open_problems)):
        problem, loss, gradient = open_problems[place], losses[place], gradients[place]
        search, own, point = searches[problem], vectors[problem], points[problem]
        slope = _dot(gradient, own[_DIRECTION]) if search.tries else 0.0
        if search.tries and _tries_again(search, loss, slope):
            is_open = search.tries <= _TRIES
            search.step *= is_open
        else:
            # From the slopes, which rounding harms less than the losses.
            has_stalled = search.tries and -search.step * (search.slope + slope) / 2 <= least_gain * max(loss, 1)
            is_steep = _accept(search, own, curvatures[problem, 0], point, loss, gradient, least_gradient)
            _aim(search, own, curvatures[problem, 0], curvatures[problem, 1], has_unit_curvature)
            is_open = is_steep and not has_stalled and search.iterations < iterations and search.slope < 0
            search.step *= is_open
        for index in range(len(point)):
            point[index] = own[_POINT, index] + search.step * own[_DIRECTION, index]
        open_problems[still_open] = problem
        still_open += is_open
    return still_open


@inlined
def _tries_again(search: Any, loss: float, slope: float) -> bool:
    """Whether the step was too long or too short. If so, it is changed."""
    enough = search.loss + _DECREASE * search.step * search.slope + _ROUNDING * abs(search.loss)
    if not (loss <= enough and slope <= -_FLATTENING * search.slope):
        search.long, width = search.step, search.step - search.short
        vertex = -search.short_slope * width / (2 * (loss - search.short_loss - search.short_slope * width))
        search.step = search.short + width * (min(vertex, 0.7) if vertex > 0.1 else 0.1)
    elif slope < _FLATTENING * search.slope:
        search.short, search.short_loss, search.short_slope = search.step, loss, slope
        search.step = 5 * search.step if search.long == np.inf else (search.step + search.long) / 2
    else:
        return False
    search.tries += 1
    return True


@inlined
def _accept(
    search: Any, own: Floats, curvatures: Floats, point: Floats, loss: float, gradient: Floats, least_gradient: float
) -> bool:
    """Moves to the point, and says whether its gradient is still too large."""
    if search.tries:
        newest = search.iterations % _MEMORY
        move, change = own[_MOVES + newest], own[_CHANGES + newest]
        for index in range(len(point)):
            move[index], change[index] = point[index] - own[_POINT, index], gradient[index] - own[_GRADIENT, index]
        curvatures[newest] = _dot(move, change)
        search.iterations += 1
    search.loss, is_steep = loss, False
    for index in range(len(point)):
        own[_POINT, index], own[_GRADIENT, index] = point[index], gradient[index]
        is_steep |= abs(gradient[index]) > least_gradient
    return is_steep


@inlined
def _aim(search: Any, own: Floats, curvatures: Floats, shares: Floats, has_unit_curvature: bool) -> None:
    """Nocedal's two loops give the direction, and a line search starts along it."""
    direction, gradient, done = own[_DIRECTION], own[_GRADIENT], search.iterations
    oldest = max(done - _MEMORY, 0)
    for index in range(len(direction)):
        direction[index] = -gradient[index]
    for age in range(done - 1, oldest - 1, -1):
        past = age % _MEMORY
        shares[past] = _dot(own[_MOVES + past], direction) / curvatures[past]
        _add(direction, -shares[past], own[_CHANGES + past])
    if done:
        newest = (done - 1) % _MEMORY
        scale = curvatures[newest] / _dot(own[_CHANGES + newest], own[_CHANGES + newest])
    else:
        scale = 1.0 if has_unit_curvature else 1 / np.sqrt(_dot(gradient, gradient) + np.finfo(np.float64).tiny)
    for index in range(len(direction)):
        direction[index] *= scale
    for age in range(oldest, done):
        past = age % _MEMORY
        _add(direction, shares[past] - _dot(own[_CHANGES + past], direction) / curvatures[past], own[_MOVES + past])
    search.slope, search.step, search.tries = _dot(gradient, direction), 1, 1
    search.short, search.short_loss, search.short_slope, search.long = 0, search.loss, search.slope, np.inf


@inlined
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@inlined
def _add(total: Floats, times: float, vector: Floats) -> None:
    for index in range(len(total)):
        total[index] += times * vector[index]
