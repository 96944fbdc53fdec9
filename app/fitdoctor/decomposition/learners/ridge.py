"""Ridge regression with a free intercept, as scikit-learn's Ridge. All alphas share each trial's Gram matrix."""

import numpy as np

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.decomposition.learners.base import Fitted, Setup, compiled
from fitdoctor.decomposition.learners.least_squares import LeastSquares, factor


class Ridge(LeastSquares):
    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        super().__init__(setup, x, at)
        centre, rows = x.mean(axis=0), len(x)
        left, singular, right = _decompose(x - centre, np.abs(x).max())
        self._rank = len(singular)
        # Along the singular vectors the penalty is still diagonal, whatever the features' units.
        self._penalties = np.c_[np.zeros(len(setup.values)), setup.values[:, None] / singular**2]
        scaled_at = (at - centre) @ right.T / singular
        self.use_basis(*(np.c_[np.ones(len(each)), each * np.sqrt(rows)].T for each in (left, scaled_at)))

    def solve(self, grams: Floats, moments: Floats) -> Floats:
        return _solve_penalized(grams, moments, self._penalties)

    def fit_stably(self, y: Floats, counts: Floats) -> Fitted:
        """With no penalty and too few rows, this is the fit of least norm."""
        fitted, alphas = self.blank(len(y)), self.setup.values
        for trial, (targets, drawn) in enumerate(zip(y, counts, strict=True)):
            centre, level, root = drawn @ self.x / drawn.sum(), drawn @ targets / drawn.sum(), np.sqrt(drawn)
            left, singular, right = _decompose((self.x - centre) * root[:, None], np.abs(self.x).max())
            along = singular / (singular**2 + alphas[:, None]) * ((targets - level) * root @ left)
            fitted.predictions[trial] = level + along @ right @ (self.at - centre).T
            fitted.deficient[:] += (alphas == 0) & (len(singular) < self._rank)
        return fitted


def _decompose(centred: Floats, largest: float) -> tuple[Floats, Floats, Floats]:
    """The SVD, less the directions that hold only the rounding of centring."""
    left, singular, right = np.linalg.svd(centred, full_matrices=False)
    kept = singular > 8 * np.finfo(float).eps * largest * np.sqrt(centred.size)
    return left[:, kept], singular[kept], right[kept]


@compiled
def _solve_penalized(grams: Floats, moments: Floats, penalties: Floats) -> Floats:
    trials, terms = moments.shape
    coefficients, lower = np.empty((trials, len(penalties), terms)), np.empty((terms, terms))
    for trial in range(trials):
        for value in range(len(penalties)):
            solution = coefficients[trial, value]
            if not factor(grams[trial], penalties[value], lower):
                solution[:] = np.nan
                continue
            for row in range(terms):
                rest = moments[trial, row]
                for k in range(row):
                    rest -= lower[row, k] * solution[k]
                solution[row] = rest * lower[row, row]
            for row in range(terms - 1, -1, -1):
                solution[row] *= lower[row, row]
                for k in range(row):
                    solution[k] -= lower[row, k] * solution[row]
    return coefficients
