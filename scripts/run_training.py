"""What the networks of a run's forecast are trained to do."""

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from fitdoctor.forecast.network import Array, Ensemble
from fitdoctor.forecast.run_outputs import FURTHEST, HELPFUL_SHARE, HORIZONS, QUESTIONS, TWICE, VERDICTS, WARP, warp
from scripts.training import Plan, pinball, train_ensemble

_IS_HORIZON = torch.arange(QUESTIONS) < len(HORIZONS)
# Twice the steps is what every answer quotes. The other horizons share its evidence between them.
_QUESTION_WEIGHTS = np.where(np.arange(QUESTIONS) == TWICE, 2, np.where(_IS_HORIZON, 0.4, 1))


def train(tasks: dict[str, Array], rows: Array, members: int) -> Ensemble:
    later = tasks["later"][rows]
    weights, later = ~np.isnan(later) * _QUESTION_WEIGHTS, np.nan_to_num(later, nan=1.0)
    # Boosting's changes are not a network's, so they are not asked for where the family is unknown.
    weights[(tasks["kind"][rows] == "boosting") & (tasks["family"][rows] == ""), len(HORIZONS) :] = 0
    outcomes = warp(later), (1 - later).clip(-1, 1), weights, tasks["verdict"][rows]
    return train_ensemble(PLAN, tasks["features"][rows], outcomes, members)


def _loss(
    outputs: torch.Tensor, warped: torch.Tensor, gain: torch.Tensor, weights: torch.Tensor, verdict: torch.Tensor
) -> torch.Tensor:
    middle, below, above, helps, hurts, mean = outputs[:, : -len(VERDICTS)].unflatten(1, (-1, QUESTIONS)).unbind(1)
    # Where further steps gained nothing, every answer above 0 is as right as 0.
    ceiling = torch.where(_IS_HORIZON & (warped >= 0), 0, 2 * FURTHEST)
    low, high = (torch.minimum(end, ceiling) for end in (middle - softplus(below), middle + softplus(above)))
    middle = torch.minimum(middle, ceiling)
    # The warped errors keep small gains sharp, and the plain ones count large gains in full.
    plain = 1 - torch.exp(WARP * torch.sinh(middle.clamp(-FURTHEST, 5)))
    total = (
        0.4 * pinball(warped - middle, 0.5)
        + 0.8 * (pinball(warped - low, 0.05) + pinball(warped - high, 0.95))
        + 4 * (gain - plain).abs()
        + 8 * (gain - torch.tanh(mean / 4)) ** 2
        + binary_cross_entropy_with_logits(helps, (gain >= HELPFUL_SHARE).float(), reduction="none")
        + 0.4 * binary_cross_entropy_with_logits(hurts, (gain < -HELPFUL_SHARE).float(), reduction="none")
    )
    verdicts = cross_entropy(outputs[:, -len(VERDICTS) :], verdict.long(), ignore_index=-1, reduction="none")
    return ((total * weights).sum(1) + verdicts).mean()


_START = np.concatenate([np.repeat([-1.0, 1.5, 1.5, 0, -1, 0], QUESTIONS), np.zeros(len(VERDICTS))])
# Chosen by cross-validation. With more training and no noise, the networks learn the data sets by heart.
PLAN = Plan(hidden=[128, 128, 96], epochs=8, learning_rate=5e-3, decay=0.2, start=_START, loss=_loss, noise=0.35)
