"""Ridge regression with a free intercept, as scikit-learn's Ridge. All alphas share each trial's Gram matrix."""

import numpy as np
from scipy.linalg.lapack import dgejsv

from fitdoctor.decomposition.arrays import Floats, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Setup
from fitdoctor.decomposition.learners.least_squares import LeastSquares


class Ridge(LeastSquares):
    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        super().__init__(setup, x, at)
        centre, rows = x.mean(axis=0), len(x)
        self._largest = np.abs(x).max(axis=0)
        left, singular, right = _decompose(x - centre, self._largest)
        self._rank = len(singular)
        # Along the singular vectors the penalty is still diagonal, whatever the features' units.
        penalties = [np.r_[0, alpha / singular**2] for alpha in setup.values]
        scaled_at = (at - centre) @ right.T / singular
        basis, basis_at = (np.c_[np.ones(len(each)), each * np.sqrt(rows)].T for each in (left, scaled_at))
        self.use_basis(basis, basis_at, penalties)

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
