"""Training one of the forecast's networks. The only code that needs PyTorch."""

from itertools import pairwise

import numpy as np
import torch

from fitdoctor.forecast.features import ZERO_OFFSET, Array
from fitdoctor.forecast.network import FEATURE_REACH, HORIZONS, Ensemble

# Chosen by cross-validation. Longer training learns the data sets by heart.
WIDTH, DEPTH, EPOCHS = 128, 3, 7
_BATCH, _LEARNING_RATE, _DECAY = 512, 4e-3, 0.15
# The median is what users read first, and the ends of the interval have a tenth of its slope.
_QUANTILES = ((0.5, 1.0), (0.05, 1.5), (0.95, 1.5))
_HELPS_WEIGHT = 0.08
# A learner that broke down at a later size is not allowed to outweigh the rest.
_LARGEST_LATER = 4.0


def train_ensemble(tasks: dict[str, Array], rows: Array, members: int) -> Ensemble:
    features = tasks["features"][rows]
    centre, spread = features.mean(axis=0), features.std(axis=0) + 1e-6
    inputs = np.clip((features - centre) / spread, -FEATURE_REACH, FEATURE_REACH)
    later = tasks["later"][rows]
    # Between counting a rate's error in points, which ignores good models, and in shares, which is mostly noise.
    weights = np.where(tasks["scale"][rows] == 1, 1.0, (tasks["scale"][rows] / 0.2) ** 0.7)[:, None] * ~np.isnan(later)
    columns = inputs, np.minimum(np.nan_to_num(later), _LARGEST_LATER), tasks["helped"][rows], weights
    data = [torch.tensor(column, dtype=torch.float32) for column in columns]
    networks = [_train(data, seed) for seed in range(members)]
    return Ensemble(centre, spread, [np.array(layer) for layer in zip(*networks, strict=True)])


def _train(data: list[torch.Tensor], seed: int) -> list[Array]:
    torch.manual_seed(seed)
    widths = [data[0].shape[1], *[WIDTH] * DEPTH, 4 * len(HORIZONS)]
    layers = [torch.nn.Linear(*pair) for pair in pairwise(widths)]
    network = torch.nn.Sequential(*(part for layer in layers[:-1] for part in (layer, torch.nn.SiLU())), layers[-1])
    with torch.no_grad():
        # Starts from no change, with a narrow interval.
        layers[-1].weight *= 0.1
        layers[-1].bias.view(4, -1)[:] = torch.tensor([[0.0], [-1.5], [-2.0], [0.0]])
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY, fused=True)
    steps = len(data[0]) // _BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, total_steps=EPOCHS * steps, pct_start=0.1)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(data[0]))[: steps * _BATCH].view(steps, -1):
            inputs, *outcomes = (column[batch] for column in data)
            optimizer.zero_grad()
            _loss(network(inputs), *outcomes).backward()
            optimizer.step()
            schedule.step()
    # Rounded as they are shipped.
    return [torch.cat([layer.weight.T, layer.bias[None]]).detach().half().float().numpy() for layer in layers]


def _loss(outputs: torch.Tensor, later: torch.Tensor, helped: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    middle, below, above, odds = outputs.view(len(outputs), 4, -1).unbind(1)
    softplus = torch.nn.functional.softplus
    total = _HELPS_WEIGHT * (softplus(odds) - helped * odds) * (weights > 0)
    for log, (level, weight) in zip(
        (middle, middle - softplus(below), middle + softplus(above)), _QUANTILES, strict=True
    ):
        miss = later + ZERO_OFFSET - log.clamp(max=3).exp()
        total = total + weight * weights * torch.maximum(level * miss, (level - 1) * miss)
    return total.mean()
