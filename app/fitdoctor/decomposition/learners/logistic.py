"""Logistic regression with a free intercept, as scikit-learn's: multinomial for more than two classes.

Every trial at every C is one problem of a batch. A resample's fit lies near the fit on all rows, and so the search
starts there, along axes on which that fit's curvature is 1. With few rows to a parameter it does not, and the search
starts from zero.
"""

from collections.abc import Iterator
from functools import partial, reduce
from operator import add

import numpy as np
from scipy.linalg.lapack import dtrtri

from fitdoctor.decomposition.arrays import Floats, Integers, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Learner, Setup
from fitdoctor.decomposition.learners.lbfgs import Stopping, minimize
from fitdoctor.decomposition.learners.logistic_loss import Design, Frame, evaluate
from fitdoctor.decomposition.learners.losses import decide
from fitdoctor.decomposition.learners.vectors import padded_copy
from fitdoctor.decomposition.methods import BATCH_NUMBERS, MOST_AXES, outputs_for, starts_from_all_rows
from fitdoctor.schemas.experiment import MAX_DATUM

# Along the axes a gradient is in standard errors, so a fit ends this share of one from the optimum. scikit-learn's
# default of 100 iterations would stop a large C short, which then acts as a smaller one.
_STOPPING = Stopping(gradient=2e-3, gain=0, iterations=1_000)
# A weaker penalty could let a fit stop where it started, and so keep what it had from rows that it never drew.
_WEAKEST_PENALTY = 1e-4
# Per row, added to the curvature. Without it, raising every class's intercept alike would have none.
_LEAST_CURVATURE = 1e-6
# Features whose correlations are this many times those of chance take enough steps that axes of their own pay.
_CORRELATED = 2
# Those axes overstate the curvature at an optimum that nearly separates the classes, and so understate a gradient.
_STRICTER = 10.0


class Logistic(Learner):
    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        super().__init__(setup, x, at)
        # Scaling the features and their penalties alike changes no fit, and lets single precision do.
        centre, spread = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 1 / MAX_DATUM, x.std(axis=0), np.inf)
        self._design, self._design_at = (
            np.vstack([((each - centre) / spread).T, np.ones(len(each))], dtype=np.float32) for each in (x, at)
        )
        self._outputs = outputs_for(setup.classes)
        penalties = np.r_[np.where(spread < np.inf, spread**-2.0, 1), 0] / setup.values[:, None]
        self._penalties = np.tile(penalties, self._outputs)
        self._laid_out = Design.of(self._design, setup.classes, self._outputs)
        is_held = penalties[:, :-1].min(axis=1) >= _WEAKEST_PENALTY
        self._held, self._loose = (np.flatnonzero(each) for each in (is_held, ~is_held))
        self._from_zero = [self._decorrelated(self._held), self._scaled(self._loose)]
        self._prepared: tuple[Floats, list[Frame]] | None = None

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        (labels,), values = y, np.arange(len(self.setup.values))
        coefficients = np.empty((len(counts), len(values), self._penalties.shape[1]), np.float32)
        for frame in self._from_zero if (counts == 1).all() else self._frames(labels):
            if frame.values.size:
                coefficients[:, frame.values] = self._fit(frame, labels, counts).swapaxes(0, 1)
        scores = coefficients.reshape(-1, len(self._design)) @ self._design_at
        predictions = decide(scores.reshape(len(counts), len(values), self._outputs, -1).astype(float), y, counts)
        return Fitted(predictions, np.zeros(len(values)))

    def _frames(self, y: Floats) -> list[Frame]:
        if not (self._held.size and starts_from_all_rows(len(y), self._penalties.shape[1])):
            return self._from_zero
        if self._prepared is None or not np.array_equal(self._prepared[0], y):
            self._prepared = y.copy(), [self._from_all_rows(self._from_zero[0], y), self._from_zero[1]]
        return self._prepared[1]

    def _scaled(self, values: Integers) -> Frame:
        axes = (len(self.x) / 4 + self._penalties[values]) ** -0.5
        return Frame.of(values, self._penalties[values], np.zeros_like(axes), axes[:, None])

    def _decorrelated(self, values: Integers) -> Frame:
        """Along the axes of the curvature at zero, where the features are correlated enough to pay for them."""
        (terms, rows), parameters = self._design.shape, self._penalties.shape[1]
        if values.size and parameters <= MOST_AXES:
            gram = reduce(add, (part @ part.T for part in self._parts()))
            # Chance alone gives the eigenvalues of the correlations a mean square of 1 + terms / rows.
            if np.square(gram / rows).sum() / terms > _CORRELATED * (1 + terms / rows):
                curvature = np.kron(np.eye(self._outputs), gram / 4).astype(float)
                return self._along(values, np.zeros((len(values), parameters)), [curvature] * len(values), _STRICTER)
        return self._scaled(values)

    def _from_all_rows(self, start: Frame, y: Floats) -> Frame:
        origins = self._fit(start, y, np.ones((1, len(y))))[:, 0]
        curvatures = [reduce(add, map(partial(self._curvature, origin), self._parts())) for origin in origins]
        return self._along(start.values, origins, curvatures, 1.0)

    def _along(self, values: Integers, origins: Floats, curvatures: list[Floats], strictness: float) -> Frame:
        added = (np.diag(each + _LEAST_CURVATURE * len(self.x)) for each in self._penalties[values])
        axes = [dtrtri(np.linalg.cholesky(add(*pair)), lower=True)[0] for pair in zip(curvatures, added, strict=True)]
        return Frame.of(values, self._penalties[values], origins, np.array(axes), strictness)

    def _parts(self) -> Iterator[Floats]:
        """The design in double precision, a few rows at a time."""
        parts = 1 + self._design.size * self._outputs // (4 * BATCH_NUMBERS)
        return (part.astype(float) for part in np.array_split(self._design, parts, axis=1))

    def _curvature(self, coefficients: Floats, design: Floats) -> Floats:
        """The Hessian of the loss over these rows of the design."""
        terms = len(design)
        scores = coefficients.reshape(self._outputs, terms) @ design
        total = np.logaddexp.reduce(scores, initial=0 if self._outputs == 1 else -np.inf)
        chances = np.exp(scores - total)
        weighted = (chances[:, None] * design).reshape(-1, design.shape[1])
        curvature: Floats = -(weighted @ weighted.T)
        for start in range(0, len(curvature), terms):
            block = slice(start, start + terms)
            curvature[block, block] += weighted[block] @ design.T
        return curvature

    def _fit(self, frame: Frame, y: Floats, counts: Floats) -> Floats:
        """The coefficients, as (values, trials, parameters)."""
        shape = len(frame.values), len(counts), frame.origins.shape[1]
        objective = partial(evaluate, self._laid_out, frame, *(padded_copy(each, np.float32) for each in (y, counts)))
        starts = np.zeros((shape[0] * shape[1], shape[2]))
        stopping = _STOPPING._replace(gradient=_STOPPING.gradient / frame.strictness)
        return frame.place(minimize(objective, starts, stopping, has_unit_curvature=True).reshape(shape))
