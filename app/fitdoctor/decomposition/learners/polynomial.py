"""Least-squares polynomials, in every product of the features up to a degree.

The basis is built by Arnoldi's method, which stays accurate where powers of x do not. A term that the rows do not
determine is left out, so a rank-deficient trial gets the fit of lowest degree.
"""

import math
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import solve_triangular

from fitdoctor.decomposition.arrays import Floats, Integers, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Setup
from fitdoctor.decomposition.learners.least_squares import LeastSquares

# What is left of a term that the earlier ones already span is rounding, far below this share of it.
_DEPENDENT = 1e-9
_BASIS_NUMBERS = 2**17
# A bootstrap misses all of this many rows once in 20,000 trials.
_RARE_ROWS = 10


class Polynomial(LeastSquares):
    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        super().__init__(setup, x, at)
        self._inputs = np.concatenate([x, at]).T[None]
        (basis,), (unknown,) = _orthonormal(self._inputs, np.ones((1, len(x))), int(setup.values[-1]))
        kept, ends = basis.any(axis=1), _term_counts(setup, x.shape[1]) - 1
        self._is_open = np.sign(np.cumsum(unknown)[ends], dtype=float)
        penalties = [np.zeros(terms) for terms in np.cumsum(kept)[ends]]
        on_rows, on_points = np.split(basis[kept], [len(x)], axis=1)
        self._unusual, pins = np.empty((len(x), 0)), on_rows[:, :0]
        if setup.values[-1] == 1:
            self._unusual, pins = _rare_features(x[:, kept[1:]], on_rows)
        self.use_basis(np.c_[on_rows, pins], on_points, penalties)

    def with_made_up_rows(self, counts: Floats) -> Floats:
        """A feature that is constant in a trial is held at 0, which spares that trial the stable way."""
        return np.c_[counts, counts @ self._unusual == 0] if self._unusual.size else counts

    def fit_stably(self, y: Floats, counts: Floats) -> Fitted:
        return _project(self.setup, np.broadcast_to(self._inputs, (len(y), *self._inputs.shape[1:])), y, counts)

    def surely_deficient(self, counts: Floats) -> Floats:
        pinned = np.count_nonzero((counts @ self._unusual == 0).any(axis=1))
        deficient: Floats = np.maximum(len(counts) * self._is_open, pinned * self.setup.values)
        return deficient

    @classmethod
    def predict_fresh(cls, setup: Setup, x: Floats, y: Floats, at: Floats, seeds: Seeds) -> Fitted:
        return _project(setup, np.concatenate([x, at], axis=1)[:, None], y, np.ones_like(y))


def _term_counts(setup: Setup, features: int) -> Integers:
    return np.array([math.comb(features + int(degree), features) for degree in setup.values])


def _rare_features(x: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """For each feature that a trial may find constant, as with a rare category, the rows at which it is not.

    Also a made-up row for each, at which a line's value is its slope along that feature, to scale.
    """
    is_unusual = x != np.median(x, axis=0)
    rare = np.flatnonzero(np.count_nonzero(is_unusual, axis=0) < _RARE_ROWS)
    in_basis = basis @ np.c_[np.ones(len(x)), x - x.mean(axis=0)]
    pins = solve_triangular(in_basis, np.eye(len(basis))[:, 1 + rare], trans="T")
    return is_unusual[:, rare].astype(float), pins * np.sqrt(len(x)) / np.linalg.norm(pins, axis=0)


def _project(setup: Setup, inputs: Floats, y: Floats, counts: Floats) -> Fitted:
    """`inputs` is (trials, features, rows and then points)."""
    (trials, features, places), rows = inputs.shape, y.shape[1]
    terms = _term_counts(setup, features)
    included = np.arange(terms[-1]) < terms[:, None]
    fitted = Fitted(np.empty((trials, len(terms), places - rows)), np.zeros(len(terms)))
    step = max(_BASIS_NUMBERS // (places * terms[-1]), 1)
    for part in (slice(start, start + step) for start in range(0, trials, step)):
        basis, unknown = _orthonormal(inputs[part], counts[part], int(setup.values[-1]))
        level = y[part].mean(axis=1, keepdims=True)
        coefficients = np.matvec(basis[:, :, :rows], (y[part] - level) * counts[part] / rows)
        coefficients[:, :1] += level
        fitted.predictions[part] = (coefficients[:, None] * included) @ basis[:, :, rows:]
        fitted.deficient[:] += (unknown @ included.T).sum(axis=0)
    return fitted


def _orthonormal(inputs: Floats, counts: Floats, degree: int) -> tuple[Floats, Floats]:
    """The basis as (trials, terms, rows and then points), and which terms the points need and the rows leave open."""
    (trials, features, places), rows = inputs.shape, counts.shape[1]
    weights = counts / rows
    inputs = inputs - np.matvec(inputs[:, :, :rows], weights)[:, :, None]
    terms = [term for power in range(degree + 1) for term in combinations_with_replacement(range(features), power)]
    index = {term: place for place, term in enumerate(terms)}
    basis, unknown = np.ones((trials, len(terms), places)), np.zeros((trials, len(terms)), bool)
    for place, term in enumerate(terms[1:], start=1):
        earlier, new = basis[:, :place], inputs[:, term[-1]] * basis[:, index[term[:-1]]]
        least = _DEPENDENT * np.sqrt(np.vecdot(new[:, :rows] ** 2, weights))
        # Twice, as once leaves rounding that grows with the degree.
        for _ in range(2):
            new -= np.vecmat(np.matvec(earlier[:, :, :rows], new[:, :rows] * weights), earlier)
        size = np.sqrt(np.vecdot(new[:, :rows] ** 2, weights))
        if (dependent := size <= least).any():
            # The square of a 0/1 column is left out too, but it could not change a prediction.
            unknown[:, place] = dependent & (np.abs(new).max(axis=1) > least)
            size[dependent] = np.inf
        np.divide(new, size[:, None], out=basis[:, place])
    return basis, unknown
