"""Averaging the models. Each row's stages and weights are chosen on other rows, so its score stays honest."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from fitdoctor.decomposition.arrays import Floats, Integers

# The weights are pulled toward equal ones by this many rows' worth of squared error.
_PULL_TO_EQUAL = 16.0


class Blend(NamedTuple):
    predictions: Floats
    """(fits, rows, outputs)"""
    members: Floats
    """(models, fits, rows, outputs): each model at its best stage."""
    weights: Floats


def blend(stages: list[Floats], y: Floats, parts: Integers) -> Blend:
    """`stages` holds (fits, stages, rows, outputs) for each model. A part's rows are blended by the other parts."""
    losses = [np.square(model - y.astype(model.dtype)).sum(axis=(0, 3), dtype=float) for model in stages]
    members = np.zeros((len(stages), len(stages[0]), *y.shape))
    predictions, weights = np.zeros(members.shape[1:]), []
    for part in np.unique(parts):
        own = parts == part
        others = own if own.all() else ~own
        chosen = np.array([model[:, (loss @ others).argmin()] for model, loss in zip(stages, losses, strict=True)])
        mean = y[others].mean(axis=0)
        weights.append(_weights(chosen[:, :, others] - mean, y[others] - mean))
        members[:, :, own] = chosen[:, :, own]
        predictions[:, own] = mean + np.tensordot(weights[-1], chosen[:, :, own] - mean, 1)
    return Blend(predictions, members, np.mean(weights, axis=0))


def _weights(members: Floats, y: Floats) -> Floats:
    """Least squares with no weight below 0. They need not add up to 1, which lets a blend shrink to the mean."""
    models, fits = members.shape[:2]
    flat, targets = members.reshape(models, -1), np.tile(y.ravel(), fits)
    error = np.square(flat - targets).mean(axis=1).min() * fits
    pull = _PULL_TO_EQUAL * error + 1e-12 * targets @ targets + 1e-300
    root = np.linalg.cholesky(flat @ flat.T + pull * np.eye(models))
    weights: Floats = nnls(root.T, np.linalg.solve(root, flat @ targets + pull / models))[0]
    return weights
