"""What polynomials and ridge share: the normal equations of a whole batch, in a basis that keeps them well posed."""

from abc import abstractmethod

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Learner

# Normal equations lose as many digits as their condition number has. Past this, a trial is fitted the stable way.
WORST_CONDITION = 1e7
# Up to here each row's outer product is kept, so that one matrix product gives every trial's Gram matrix.
_KEPT_PRODUCTS = 2**20


class LeastSquares(Learner):
    """Classifies as RidgeClassifier does: one fit per class, and the highest wins."""

    def use_basis(self, basis: Floats, basis_at: Floats) -> None:
        """Both (terms, rows). The terms are orthonormal in the mean over the training rows, and the first is 1."""
        terms, rows = basis.shape
        self._basis, self._basis_at = np.ascontiguousarray(basis.T), np.ascontiguousarray(basis_at)
        self._lower = np.tril_indices(terms)
        is_small = rows * len(self._lower[0]) <= _KEPT_PRODUCTS
        self._products = self._basis[:, self._lower[0]] * self._basis[:, self._lower[1]] / rows if is_small else None

    @abstractmethod
    def solve(self, grams: Floats, moments: Floats) -> Floats:
        """(trials, values, terms), from packed lower triangles. NaN marks a trial that is ill conditioned."""

    @abstractmethod
    def fit_stably(self, y: Floats, counts: Floats) -> Fitted:
        """Slower, and accurate whatever the rows. y has a row per trial."""

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        grams = self._grams(counts)
        if not self.setup.classes:
            return self._regress(y, counts, grams)
        highest, deficient = self._regress((y == 0).astype(float), counts, grams)
        winner = np.zeros_like(highest)
        for label in range(1, self.setup.classes):
            score = self._regress((y == label).astype(float), counts, grams).predictions
            winner[score > highest] = label
            np.maximum(highest, score, out=highest)
        return Fitted(winner, deficient)

    def _grams(self, counts: Floats) -> Floats:
        if self._products is not None:
            grams: Floats = counts @ self._products
            return grams
        weighted = (self._basis[drawn > 0] * np.sqrt(drawn[drawn > 0, None] / len(drawn)) for drawn in counts)
        return np.array([(rows.T @ rows)[self._lower] for rows in weighted])

    def _regress(self, y: Floats, counts: Floats, grams: Floats) -> Fitted:
        level = y.mean(axis=1, keepdims=True)
        centred = (y - level) / y.shape[1]
        moments = counts @ (self._basis * centred.T) if len(y) == 1 else (counts * centred) @ self._basis
        coefficients = self.solve(grams, moments)
        coefficients[:, :, 0] += level
        trials, values, terms = coefficients.shape
        predictions = (coefficients.reshape(-1, terms) @ self._basis_at).reshape(trials, values, -1)
        deficient = np.zeros(values)
        if (failed := np.flatnonzero(np.isnan(coefficients[:, :, 0]).any(axis=1))).size:
            predictions[failed], deficient = self.fit_stably(y[failed % len(y)], counts[failed])
        return Fitted(predictions, deficient)
