"""Logistic regression with a free intercept, as scikit-learn's: multinomial for more than two classes.

Every trial at every C is one problem of a batch. A resample's fit lies near the fit on all rows, and so the search
starts there, along axes on which that fit's curvature is 1.
"""

from typing import NamedTuple

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Learner, Setup
from fitdoctor.decomposition.learners.compiling import Singles, compiled
from fitdoctor.decomposition.learners.lbfgs import Stopping, minimize
from fitdoctor.decomposition.learners.losses import decide, to_slopes
from fitdoctor.decomposition.methods import BATCH_NUMBERS, outputs_for, starts_from_all_rows
from fitdoctor.schemas.experiment import MAX_DATUM

# Along the axes a gradient is in standard errors, so a fit ends this share of one from the optimum. scikit-learn's
# default of 100 iterations would stop a large C short, which then acts as a smaller one.
_STOPPING = Stopping(gradient=2e-3, gain=0, iterations=1_000)
# A weaker penalty could let a fit stop where it started, and so keep what it had from rows that it never drew.
_WEAKEST_PENALTY = 1e-4
# Per row, added to the curvature. Without it, raising every class's intercept alike would have none.
_LEAST_CURVATURE = 1e-6


class Frame(NamedTuple):
    """Where the searches of some values start, and along what."""

    values: Integers
    origins: Floats
    """(values, 1, parameters)"""
    axes: Floats
    """(values, parameters, parameters), or (values, 1, parameters) for the diagonal alone."""

    def place(self, points: Floats) -> Floats:
        return self.origins + (points * self.axes if self.axes.shape[1] == 1 else points @ self.axes)

    def along_axes(self, gradients: Floats) -> Floats:
        return gradients * self.axes if self.axes.shape[1] == 1 else gradients @ self.axes.mT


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
        self._penalties = np.tile(penalties, self._outputs)[:, None]
        self._is_held = penalties[:, :-1].min(axis=1) >= _WEAKEST_PENALTY
        self._prepared: tuple[Floats, list[Frame]] | None = None

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        (labels,), values = y, np.arange(len(self.setup.values))
        coefficients = np.empty((len(counts), len(values), self._penalties.shape[2]), np.float32)
        for frame in [self._from_zero(values)] if (counts == 1).all() else self._frames(labels):
            coefficients[:, frame.values] = self._fit(frame, labels, counts).swapaxes(0, 1)
        scores = coefficients.reshape(-1, len(self._design)) @ self._design_at
        predictions = decide(scores.reshape(len(counts), len(values), self._outputs, -1).astype(float), y, counts)
        return Fitted(predictions, np.zeros(len(values)))

    def _frames(self, y: Floats) -> list[Frame]:
        if self._prepared is None or not np.array_equal(self._prepared[0], y):
            is_near = self._is_held & starts_from_all_rows(len(y), self._penalties.shape[2])
            near, far = np.flatnonzero(is_near), np.flatnonzero(~is_near)
            frames = [self._from_all_rows(near, y)] if near.size else []
            self._prepared = y.copy(), frames + ([self._from_zero(far)] if far.size else [])
        return self._prepared[1]

    def _from_zero(self, values: Integers) -> Frame:
        axes = (len(self.x) / 4 + self._penalties[values]) ** -0.5
        return Frame(values, np.zeros_like(axes), axes)

    def _from_all_rows(self, values: Integers, y: Floats) -> Frame:
        origins = self._fit(self._from_zero(values), y, np.ones((1, len(y))))
        parts = np.array_split(self._design, 1 + len(y) * origins.shape[2] // (4 * BATCH_NUMBERS), axis=1)
        curvatures = np.array([sum(self._curvature(origin, part) for part in parts) for origin in origins])
        curvatures += np.eye(origins.shape[2]) * (self._penalties[values] + _LEAST_CURVATURE * len(y))
        return Frame(values, origins, np.linalg.inv(np.linalg.cholesky(curvatures)))

    def _curvature(self, coefficients: Floats, rows: Singles) -> Floats:
        """The Hessian of the loss over these rows of the design."""
        design, terms = rows.astype(float), len(rows)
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
        shape = len(frame.values), len(counts), frame.origins.shape[2]
        labels, weights, penalties = y.astype(np.float32), counts.astype(np.float32), self._penalties[frame.values]

        def objective(points: Floats, problems: Integers) -> tuple[Floats, Floats]:
            coefficients = frame.place(points.reshape(shape))
            gradients = penalties * coefficients
            losses = np.vecdot(gradients, coefficients).ravel()[problems] / 2
            evaluated = coefficients.reshape(points.shape)[problems].astype(np.float32)
            scores = evaluated.reshape(-1, len(self._design)) @ self._design
            _add_losses(
                scores.reshape(len(problems), -1, len(y)), self.setup.classes, labels, weights, problems, losses
            )
            gradients.reshape(points.shape)[problems] += (scores @ self._design.T).reshape(evaluated.shape)
            return losses, frame.along_axes(gradients).reshape(points.shape)[problems]

        starts = np.zeros((shape[0] * shape[1], shape[2]))
        return frame.place(minimize(objective, starts, _STOPPING, has_unit_curvature=True).reshape(shape))


@compiled
def _add_losses(
    scores: Singles, classes: int, y: Singles, weights: Singles, problems: Integers, losses: Floats
) -> None:
    spare = np.empty((2, len(y)), np.float32)
    for place in range(len(problems)):
        losses[place] += to_slopes(scores[place], classes, y, weights[problems[place] % len(weights)], spare)
