"""The RBF kernel among a table's rows and points, which are given by their places: the rows first.

Each trial has its own gamma, but the distances are those of every trial.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.learners.compiling import Singles, compiled, inlined
from fitdoctor.decomposition.learners.elementary import exp
from fitdoctor.decomposition.methods import keeps_distances
from fitdoctor.schemas.thinning import evenly_spaced

# A block of the kernel with these sides stays in the processor's cache.
_POINTS, _ROWS = 128, 512
# The median of this many rows lies well among the others.
_CENTRED_ON = 15


class Rbf:
    def __init__(self, x: Floats, at: Floats) -> None:
        rows, self._features = x.shape
        self._levels, self._spreads = x.mean(axis=1), (x - x[:, :1]).var(axis=1)
        # Distances from products lose the digits that the rows share, and a stray row would carry off their mean.
        centred = np.concatenate([x, at]) - np.median(x[evenly_spaced(rows, _CENTRED_ON)], axis=0)
        squares, ones = np.vecdot(centred, centred), np.ones(len(centred))
        # The product of a lifted row and a partner is their squared distance.
        self._lifted = np.column_stack([centred, ones, squares])
        self._partners = np.column_stack([-2 * centred[:rows], squares[:rows], ones[:rows]])
        self._kept: Floats | None = None

    def expect_many_trials(self) -> None:
        rows = len(self._partners)
        if self._kept is None and keeps_distances(rows, len(self._lifted) - rows, self._features):
            self._kept = self._lifted @ self._partners.T

    def gamma(self, counts: Floats) -> float:
        """scikit-learn's "scale", from the variance of all the cells that were drawn."""
        # Taken from a cell that was drawn, as the spreads are, so that equal cells leave no rounding.
        shares, levels = counts / counts.sum(), self._levels - self._levels[counts.argmax()]
        variance = shares @ (self._spreads + np.square(levels - shares @ levels))
        return float(1 / (self._features * variance or 1))

    def matrix(self, rows: Integers, gamma: float) -> Singles:
        matrix, distances = np.empty((len(rows), len(rows)), np.float32), self._distances_to(rows)
        step = max(_POINTS * _ROWS // len(rows), _POINTS // 4)
        for part in (slice(start, start + step) for start in range(0, len(rows), step)):
            _exponentiate(distances(rows[part]).ravel(), gamma, matrix[part].ravel())
        return matrix

    def weighted(self, betas: Floats, rows: Integers, places: Integers, gamma: float) -> Floats:
        """`betas` times the kernel matrix of the rows and the places, which is never held whole."""
        sums = np.zeros((len(betas), len(places)))
        for part in (slice(start, start + _ROWS) for start in range(0, len(rows), _ROWS)):
            own, distances = np.ascontiguousarray(betas[:, part]), self._distances_to(rows[part])
            for start in range(0, len(places), _POINTS):
                _add_weighted(distances(places[start : start + _POINTS]), gamma, own, sums, start)
        return sums

    def _distances_to(self, rows: Integers) -> Callable[[Integers], Floats]:
        if self._kept is not None:
            return partial(_look_up, self._kept, rows.astype(np.uint32))
        partners = self._partners.take(rows, axis=0).T
        return lambda places: self._lifted.take(places, axis=0) @ partners


@compiled
def _look_up(kept: Floats, rows: Integers, places: Integers) -> Floats:
    distances = np.empty((len(places), len(rows)))
    for index in range(len(places)):
        source, copy = kept[places[index]], distances[index]
        for other in range(len(rows)):
            copy[other] = source[rows[other]]
    return distances


@inlined
def _similarity(distance: float, gamma: float) -> np.float32:
    """Rounding can leave a distance below 0."""
    return exp(np.float32(-gamma * abs(distance)))


@compiled
def _exponentiate(distances: Floats, gamma: float, kernel: Singles) -> None:
    for index in range(len(kernel)):
        kernel[index] = _similarity(distances[index], gamma)


@compiled
def _add_weighted(distances: Floats, gamma: float, betas: Floats, sums: Floats, start: int) -> None:
    kernel = np.empty(distances.shape[1], np.float32)
    for point in range(len(distances)):
        for row in range(len(kernel)):
            kernel[row] = _similarity(distances[point, row], gamma)
        for value in range(len(betas)):
            total = 0.0
            for row in range(len(kernel)):
                total += betas[value, row] * kernel[row]
            sums[value, start + point] += total
