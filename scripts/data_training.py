"""What the networks of the data-size forecast are trained to do."""

import numpy as np
import torch

from fitdoctor.forecast.data_features import ZERO_OFFSET
from fitdoctor.forecast.data_forecast import HORIZONS
from fitdoctor.forecast.network import Array, Ensemble
from scripts.training import Plan, pinball, train_ensemble

# The median is what users read first, and the ends of the interval have a tenth of its slope.
_QUANTILES = ((0.5, 1.0), (0.05, 1.5), (0.95, 1.5))
_HELPS_WEIGHT = 0.08
# A learner that broke down at a later size is not allowed to outweigh the rest.
_LARGEST_LATER = 4.0


def train(tasks: dict[str, Array], rows: Array, members: int) -> Ensemble:
    later = tasks["later"][rows]
    # Between counting a rate's error in points, which ignores good models, and in shares, which is mostly noise.
    weights = np.where(tasks["scale"][rows] == 1, 1.0, (tasks["scale"][rows] / 0.2) ** 0.7)[:, None] * ~np.isnan(later)
    outcomes = np.minimum(np.nan_to_num(later), _LARGEST_LATER), tasks["helped"][rows], weights
    # It starts from no change, with a narrow interval. Longer training learns the data sets by heart.
    start = np.repeat([0.0, -1.5, -2.0, 0.0], len(HORIZONS))
    plan = Plan(hidden=[128] * 3, epochs=7, learning_rate=4e-3, decay=0.15, start=start, loss=_loss)
    return train_ensemble(plan, tasks["features"][rows], outcomes, members)


def _loss(outputs: torch.Tensor, later: torch.Tensor, helped: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    middle, below, above, odds = outputs.view(len(outputs), 4, -1).unbind(1)
    softplus = torch.nn.functional.softplus
    total = _HELPS_WEIGHT * (softplus(odds) - helped * odds) * (weights > 0)
    logs = middle, middle - softplus(below), middle + softplus(above)
    for log, (level, weight) in zip(logs, _QUANTILES, strict=True):
        total = total + weight * weights * pinball(later + ZERO_OFFSET - log.clamp(max=3).exp(), level)
    return total.mean()
