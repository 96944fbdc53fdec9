"""Ridge regression with a free intercept, as scikit-learn's Ridge. All alphas share each trial's Gram matrix."""

import numpy as np
from scipy.linalg.lapack import dgejsv

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.decomposition.learners.base import Fitted, Setup
from fitdoctor.decomposition.learners.compiling import compiled, inlined
from fitdoctor.decomposition.learners.least_squares import WORST_CONDITION, LeastSquares


class Ridge(LeastSquares):
    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        super().__init__(setup, x, at)
        centre, rows = x.mean(axis=0), len(x)
        self._largest = np.abs(x).max(axis=0)
        left, singular, right = _decompose(x - centre, self._largest)
        self._rank = len(singular)
        # Along the singular vectors the penalty is still diagonal, whatever the features' units.
        self._penalties = np.c_[np.zeros(len(setup.values)), setup.values[:, None] / singular**2]
        scaled_at = (at - centre) @ right.T / singular
        self.use_basis(*(np.c_[np.ones(len(each)), each * np.sqrt(rows)].T for each in (left, scaled_at)))

    def solve(self, grams: Floats, moments: Floats) -> Floats:
        # A lane is one trial at one alpha. The right-hand side is one more row below the triangle.
        systems = np.empty((grams.shape[1] + moments.shape[1], len(self._penalties), len(grams)))
        systems[:] = np.concatenate([grams.T, moments.T])[:, None]
        terms = np.arange(moments.shape[1])
        systems[terms * (terms + 3) // 2] += self._penalties.T[:, :, None]
        _solve_in_lanes(systems.reshape(len(systems), -1), len(terms))
        return np.ascontiguousarray(systems[-len(terms) :].T)

    def fit_stably(self, y: Floats, counts: Floats) -> Fitted:
        """With no penalty and too few rows, this is the fit of least norm."""
        fitted, alphas = self.blank(len(y)), self.setup.values
        for trial, (targets, drawn) in enumerate(zip(y, counts, strict=True)):
            centre, level, root = drawn @ self.x / drawn.sum(), drawn @ targets / drawn.sum(), np.sqrt(drawn)
            left, singular, right = _decompose((self.x - centre) * root[:, None], self._largest)
            along = singular / (singular**2 + alphas[:, None]) * ((targets - level) * root @ left)
            fitted.predictions[trial] = level + along @ right @ (self.at - centre).T
            fitted.deficient[:] += (alphas == 0) & (len(singular) < self._rank)
        return fitted


def _decompose(centred: Floats, largest: Floats) -> tuple[Floats, Floats, Floats]:
    """The SVD, less the directions that hold only the rounding of their own columns."""
    left, singular, right = _jacobi_svd(centred)
    kept = singular > 8 * np.finfo(float).eps * (np.abs(right) @ largest) * np.sqrt(centred.size)
    return left[:, kept], singular[kept], right[kept]


def _jacobi_svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Accurate however the columns are scaled. In the usual SVD, a timestamp's rounding swamps the others."""
    if len(matrix) < matrix.shape[1]:
        right, singular, left = _jacobi_svd(matrix.T)
        return left.T, singular, right.T
    # joba=2 is LAPACK's "F": rows and columns may both be badly scaled.
    singular, left, right, (numerator, denominator, *_), _, _ = dgejsv(matrix, joba=2, jobu=0, jobv=0, jobr=0, jobp=0)
    return left, singular * (numerator / denominator), right.T


@compiled
def _solve_in_lanes(systems: Floats, terms: int) -> None:
    """Cholesky, in place. Lanes are the innermost loop, which turns it into vector instructions."""
    lanes = systems.shape[1]
    for row in range(terms + 1):
        own = row * (row + 1) // 2
        for column in range(min(row + 1, terms)):
            other = column * (column + 1) // 2
            for k in range(column):
                _subtract_product(systems[own + column], systems[own + k], systems[other + k])
            entry, pivot = systems[own + column], systems[other + column]
            for lane in range(lanes):
                if column < row:
                    entry[lane] *= pivot[lane]
                else:
                    entry[lane] = 1 / np.sqrt(entry[lane]) if entry[lane] * WORST_CONDITION > 1 else np.nan
    solution = systems[-terms:]
    for row in range(terms - 1, -1, -1):
        own = row * (row + 1) // 2
        for lane in range(lanes):
            solution[row, lane] *= systems[own + row, lane]
        for k in range(row):
            _subtract_product(solution[k], solution[row], systems[own + k])


@inlined
def _subtract_product(total: Floats, first: Floats, second: Floats) -> None:
    for lane in range(len(total)):
        total[lane] -= first[lane] * second[lane]
