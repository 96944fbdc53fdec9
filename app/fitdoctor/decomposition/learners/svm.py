"""Support vector machines with an RBF kernel, as scikit-learn's SVR and SVC, which votes among pairs of classes.

A row that was drawn twice is one row with twice the bound, and one kernel matrix serves every C. Both tasks minimize

    βᵀKβ / 2 - yᵀβ + ε Σ|β|,  where Σβ = 0 and low ≤ β ≤ high,

by sequential minimal optimization with LIBSVM's choice of pairs (Fan, Chen and Lin 2005).
"""

from itertools import combinations

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Learner, Setup
from fitdoctor.decomposition.learners.compiling import Singles, compiled, inlined
from fitdoctor.decomposition.learners.elementary import TWO, ZERO
from fitdoctor.decomposition.learners.rbf import Rbf
from fitdoctor.decomposition.methods import KERNEL_ROWS, MOST_SVM_STEPS
from fitdoctor.schemas.errors import InputError

# scikit-learn's defaults.
_TUBE, _TOLERANCE = 0.1, 1e-3
# Two rows at one place have no curvature between them.
_LEAST_CURVATURE = np.float32(1e-12)
# A β that misses its bound by rounding alone would count as free, and pin the intercept.
_ROUNDING = 1 + 1e-10
# More rows than one kernel matrix holds are solved this many at a time, until their gap has shrunk to this share.
_WORKING_ROWS, _WORKING_GAP = KERNEL_ROWS // 2, 0.1
# A float's bits sort as an integer does. With the row in the lowest of them, one vectorized maximum finds the best.
_ROW_BITS = KERNEL_ROWS - 1


class SupportVectors(Learner):
    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        super().__init__(setup, x, at)
        self._rbf, self._points = Rbf(x, at), len(x) + np.arange(len(at))

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        fitted, (levels, spreads) = self.blank(len(counts)), self.target_scales(y, counts)
        if not counts.all():
            self._rbf.expect_many_trials()
        for trial, drawn in enumerate(counts):
            rows = np.flatnonzero(drawn)
            targets, weights = y[trial % len(y), rows], drawn[rows]
            gamma = self._rbf.gamma(drawn)
            if self.setup.classes:
                fitted.predictions[trial] = self._vote(rows, gamma, targets, weights)
            else:
                scaled = (targets - levels[trial]) / spreads[trial]
                scores = self._scores(rows, gamma, scaled, -weights, weights, _TUBE)
                fitted.predictions[trial] = levels[trial] + spreads[trial] * scores
        return fitted

    def _vote(self, rows: Integers, gamma: float, y: Floats, weights: Floats) -> Floats:
        labels: Floats = np.unique(y)
        members = [np.flatnonzero(y == label) for label in labels]
        votes = np.zeros((len(labels), len(self.setup.values), len(self.at)), np.int32)
        for first, second in combinations(range(len(labels)), 2):
            pair = np.concatenate([members[first], members[second]])
            signs = np.where(y[pair] == labels[first], 1.0, -1.0)
            bounds = signs * weights[pair]
            wins = self._scores(rows[pair], gamma, signs, np.minimum(bounds, 0), np.maximum(bounds, 0), 0.0) > 0
            votes[first] += wins
            votes[second] += ~wins
        winners: Integers = votes.argmax(axis=0)
        return labels[winners]

    def _scores(self, rows: Integers, gamma: float, y: Floats, low: Floats, high: Floats, tube: float) -> Floats:
        """(values, points). The bounds are those of C = 1."""
        values = self.setup.values
        matrix = self._rbf.matrix(rows, gamma) if len(rows) <= KERNEL_ROWS else None
        betas, intercepts = np.zeros((len(values), len(rows))), np.empty((len(values), 1))
        for value, c in enumerate(values):
            # The rows are β, its two bounds, and the residuals y - Kβ.
            state = np.array([betas[value], c * low, c * high, y])
            if matrix is None:
                steps = _solve_in_parts(self._rbf, rows, gamma, state, tube)
            else:
                steps = _solve(matrix, state, tube, _TOLERANCE, MOST_SVM_STEPS)
            if steps >= MOST_SVM_STEPS:
                raise InputError(f"model.values: the SVM does not converge at C = {c:g}. Ask for a smaller C.")
            rising, falling = _pulls(state, tube)
            betas[value], intercepts[value] = state[0], (rising.max() + falling.min()) / 2
        support = betas.any(axis=0)
        return intercepts + self._rbf.weighted(betas[:, support], rows[support], self._points, gamma)


def _solve_in_parts(rbf: Rbf, drawn: Integers, gamma: float, state: Floats, tube: float) -> int:
    """Solves the rows that most need it, together with those that moved last, and then updates the rest."""
    steps, kept = 0, np.empty(0, np.int64)
    while steps < MOST_SVM_STEPS:
        rising, falling = _pulls(state, tube)
        if (gap := rising.max() - falling.min()) < _TOLERANCE:
            break
        each = (_WORKING_ROWS - len(kept)) // 2
        fresh = np.union1d(np.argpartition(-rising, each)[:each], np.argpartition(falling, each)[:each])
        rows = np.union1d(kept, fresh)
        part = np.ascontiguousarray(state[:, rows])
        steps += _solve(
            rbf.matrix(drawn[rows], gamma), part, tube, max(_WORKING_GAP * gap, _TOLERANCE / 2), MOST_SVM_STEPS - steps
        )
        change = part[0] - state[0, rows]
        state[0, rows], moved = part[0], np.flatnonzero(change)
        state[3] -= rbf.weighted(change[None, moved], drawn[rows[moved]], drawn, gamma)[0]
        is_free = (part[0] != 0) & (part[1] < part[0]) & (part[0] < part[2])
        kept = rows[is_free][np.argsort(-np.abs(change[is_free]))[: _WORKING_ROWS // 2]]
    return steps


@inlined
def _offsets(state: Floats, row: int, tube: float) -> tuple[float, float]:
    """What to add to a row's residual for the objective's fall as its β rises, and for its rise as β falls."""
    beta = state[0, row]
    rising = -np.inf if beta >= state[2, row] else tube if beta < 0 else -tube
    falling = np.inf if beta <= state[1, row] else -tube if beta > 0 else tube
    return rising, falling


@compiled
def _pulls(state: Floats, tube: float) -> tuple[Floats, Floats]:
    """At the optimum the intercept lies above all of the first, and below all of the second."""
    rising, falling = np.empty(state.shape[1]), np.empty(state.shape[1])
    for row in range(len(rising)):
        up, down = _offsets(state, row, tube)
        rising[row], falling[row] = state[3, row] + up, state[3, row] + down
    return rising, falling


@compiled
def _solve(matrix: Singles, state: Floats, tube: float, tolerance: float, most_steps: int) -> int:
    """Changes β and the residuals in place, and returns the number of steps."""
    return _descend(matrix, state, tube, tolerance, most_steps, np.empty(len(matrix)), np.empty(len(matrix)))


@inlined
def _descend(
    matrix: Singles, state: Floats, tube: float, tolerance: float, most_steps: int, ups: Floats, downs: Floats
) -> int:
    betas, residuals, first = state[0], state[3], 0
    for row in range(len(betas)):
        ups[row], downs[row] = _offsets(state, row, tube)
        if residuals[row] + ups[row] > residuals[first] + ups[first]:
            first = row
    for steps in range(most_steps):
        top = residuals[first] + ups[first]
        second, gap = _best_partner(matrix[first], residuals, downs, top)
        if gap < tolerance:
            return steps
        # Each β stops at its bound, and at 0, where the tube puts a kink.
        ceiling = 0 if betas[first] < 0 else state[2, first]
        floor = 0 if betas[second] > 0 else state[1, second]
        bottom, room_up, room_down = residuals[second] + downs[second], ceiling - betas[first], betas[second] - floor
        step = min((top - bottom) / _curvature(matrix[first, second]), room_up, room_down)
        betas[first] = ceiling if room_up <= step * _ROUNDING else betas[first] + step
        betas[second] = floor if room_down <= step * _ROUNDING else betas[second] - step
        ups[first], downs[first] = _offsets(state, first, tube)
        ups[second], downs[second] = _offsets(state, second, tube)
        first = _update(matrix[first], matrix[second], step, residuals, ups, top - gap)
    return most_steps


@inlined
def _curvature(similarity: np.float32) -> np.float32:
    curvature = TWO - TWO * similarity
    return curvature if curvature > _LEAST_CURVATURE else _LEAST_CURVATURE


@inlined
def _best_partner(kernel: Singles, residuals: Floats, downs: Floats, top: float) -> tuple[int, float]:
    """The row whose fall gains most, and the widest gap below the top."""
    best = widest = np.int32(0)
    for row in range(len(kernel)):
        gap = np.float32(top - residuals[row] - downs[row])
        gap = gap if gap > 0 else ZERO
        widest = max(widest, np.float32(gap).view(np.int32))
        best = max(best, np.int32(np.float32(gap * gap / _curvature(kernel[row])).view(np.int32) & ~_ROW_BITS | row))
    return int(best & _ROW_BITS), float(np.int32(widest).view(np.float32))


@inlined
def _update(raised: Singles, lowered: Singles, step: float, residuals: Floats, ups: Floats, bottom: float) -> int:
    """Takes the step in the residuals, and returns the row whose rise now gains most."""
    best = np.int32(-(2**31))
    for row in range(len(residuals)):
        residuals[row] -= step * (raised[row] - lowered[row])
        bits = np.float32(residuals[row] + ups[row] - bottom).view(np.int32)
        # A negative float sorts backward, until all but its sign is flipped.
        best = max(best, np.int32((bits ^ (bits >> 31 & 2**31 - 1)) & ~_ROW_BITS | row))
    return int(best & _ROW_BITS)
