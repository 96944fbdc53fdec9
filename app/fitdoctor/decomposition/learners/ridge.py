"""Ridge regression with a free intercept, as scikit-learn's Ridge.

All alphas share each trial's Gram matrix. Where a trial draws fewer rows than there are features, it is solved for a
coefficient per row instead, which is the dual form.
"""

import numpy as np
from scipy.linalg.lapack import dgejsv

from fitdoctor.decomposition.arrays import Floats, Integers, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Setup
from fitdoctor.decomposition.learners.cholesky import WORST_CONDITION, Room, room_for, solve_system
from fitdoctor.decomposition.learners.compiling import compiled
from fitdoctor.decomposition.learners.least_squares import LeastSquares
from fitdoctor.decomposition.learners.vectors import padded
from fitdoctor.decomposition.methods import has_smaller_dual

# A row's share of the penalty is divided by its count, which is seldom more than this.
_MOST_DRAWS = 10


class Ridge(LeastSquares):
    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        super().__init__(setup, x, at)
        self._largest, self._dual = np.abs(x).max(axis=0), None
        centred, centred_at = (each - x.mean(axis=0) for each in (x, at))
        if has_smaller_dual(*x.shape):
            self._dual = _dual_form(centred, setup.values)
        if self._dual is None:
            self._use_singular_vectors(centred, centred_at)
        else:
            self._rank = len(x) - 1
            self.basis_at = np.r_[np.ones((1, len(at))), centred @ centred_at.T / _mean_square(centred)]

    def _use_singular_vectors(self, centred: Floats, centred_at: Floats) -> None:
        left, singular, right = _decompose(centred, self._largest)
        self._rank = len(singular)
        # Along the singular vectors the penalty is still diagonal, whatever the features' units.
        penalties = [np.r_[0, alpha / singular**2] for alpha in self.setup.values]
        scaled_at = centred_at @ right.T / singular
        basis, basis_at = (np.c_[np.ones(len(each)), each * np.sqrt(len(left))].T for each in (left, scaled_at))
        self.use_basis(basis, basis_at, penalties)

    def solve(self, y: Floats, counts: Floats) -> tuple[Floats, Integers]:
        if self._dual is None:
            return super().solve(y, counts)
        targets, rows = np.stack(self.targets(y), axis=1), len(self.x)
        levels = targets.mean(axis=2, keepdims=True)
        coefficients = np.zeros((len(counts), len(self.setup.values), targets.shape[1], 1 + rows))
        most = int(np.count_nonzero(counts, axis=1).max())
        room = padded((most, most)), room_for(most, targets.shape[1] + 1)
        is_solved = _solve_dual(*self._dual, targets - levels, counts, room, coefficients)
        coefficients[..., :1] += levels[:, None]
        return coefficients, np.flatnonzero(is_solved == 0)

    def surely_deficient(self, counts: Floats) -> Floats:
        too_few = np.count_nonzero(counts, axis=1) <= self._rank if 0 in self.setup.values else 0
        return np.where(self.setup.values == 0, np.sum(too_few), 0.0)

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

    @classmethod
    def predict_fresh(cls, setup: Setup, x: Floats, y: Floats, at: Floats, seeds: Seeds) -> Fitted:
        """One feature has a closed form."""
        centre, level = x.mean(axis=1, keepdims=True), y.mean(axis=1, keepdims=True)
        spreads = np.vecdot(x - centre, x - centre)[:, None] + setup.values
        slopes = np.vecdot(x - centre, y - level)[:, None] / np.where(spreads > 0, spreads, np.inf)
        predictions = level[:, None] + slopes[:, :, None] * (at - centre)[:, None]
        return Fitted(predictions, (spreads == 0).sum(axis=0, dtype=float))


def _mean_square(centred: Floats) -> float:
    return float(np.vdot(centred, centred)) / len(centred)


def _dual_form(centred: Floats, alphas: Floats) -> tuple[Floats, Floats] | None:
    """The rows' products and the alphas, both over a row's mean square. None where these are too ill conditioned."""
    if not (scale := _mean_square(centred)):
        return None
    # The rows' coefficients add up to 0, so a constant changes no fit. It fills the direction that centring emptied.
    products = centred @ centred.T / scale + 1 / len(centred)
    # No resample's products have a lower eigenvalue than those of all the rows.
    lowest = np.linalg.eigvalsh(products)[0] + alphas[0] / scale / _MOST_DRAWS
    return (products, alphas / scale) if lowest * WORST_CONDITION > len(centred) else None


@compiled
def _solve_dual(
    products: Floats, alphas: Floats, y: Floats, counts: Floats, room: tuple[Floats, Room], coefficients: Floats
) -> Floats:
    """y is (1 or trials, outputs, rows). The intercept is what makes the rows' coefficients add up to 0."""
    (own, system), outputs, is_solved = room, y.shape[1], np.ones(len(counts))
    for trial in range(len(counts)):
        rows = np.flatnonzero(counts[trial])
        sides, solutions, diagonal = (
            np.ones((outputs + 1, len(rows))),
            np.empty((outputs + 1, len(rows))),
            np.empty(len(rows)),
        )
        for place, row in enumerate(rows):
            for other in range(place, len(rows)):
                own[place, other] = products[row, rows[other]]
            for output in range(outputs):
                sides[output, place] = y[trial % len(y), output, row]
        for value in range(len(alphas)):
            for place, row in enumerate(rows):
                diagonal[place] = alphas[value] / counts[trial, row]
            is_solved[trial] *= solve_system(own, diagonal, sides, system, solutions)
            for output in range(outputs):
                fit = coefficients[trial, value, output]
                fit[0] = solutions[output].sum() / solutions[outputs].sum()
                for place, row in enumerate(rows):
                    fit[1 + row] = solutions[output, place] - fit[0] * solutions[outputs, place]
    return is_solved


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
