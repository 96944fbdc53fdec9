"""Training and storing an ensemble of small networks, for either forecast."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import brentq

from fitdoctor.forecast.network import Array, Ensemble

COVERAGE = 0.9
_BATCH = 512
# Outcomes that did not change at all can lie inside, or outside, an interval of any width.
_WIDENINGS = 0.3, 4.0


@dataclass(frozen=True)
class Plan:
    hidden: Sequence[int]
    epochs: int
    learning_rate: float
    decay: float
    start: Array
    """The outputs before any training."""
    loss: Callable[..., torch.Tensor]
    """Of a batch's outputs, and of its rows of each outcome."""
    noise: float = 0.0
    """Added to the features, in standard deviations, so that the networks cannot tell one run by its last digits."""


def train_ensemble(plan: Plan, features: Array, outcomes: Sequence[Array], members: int) -> Ensemble:
    untrained = Ensemble(features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float) + 1e-6, [])
    data = [torch.tensor(column, dtype=torch.float32) for column in (untrained.standardized(features), *outcomes)]
    networks = [_train(plan, data, seed) for seed in range(members)]
    return replace(untrained, layers=[np.array(layer) for layer in zip(*networks, strict=True)])


def _train(plan: Plan, data: list[torch.Tensor], seed: int) -> list[Array]:
    torch.manual_seed(seed)
    layers = [torch.nn.Linear(*pair) for pair in pairwise([data[0].shape[1], *plan.hidden, len(plan.start)])]
    network = torch.nn.Sequential(*(part for layer in layers[:-1] for part in (layer, torch.nn.SiLU())), layers[-1])
    with torch.no_grad():
        layers[-1].weight *= 0.1
        layers[-1].bias[:] = torch.tensor(plan.start)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=plan.decay, fused=True)
    jitter = plan.noise * torch.randn(16 * _BATCH, data[0].shape[1])
    steps = len(data[0]) // _BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, plan.learning_rate, plan.epochs * steps, pct_start=0.1)
    for _ in range(plan.epochs):
        for batch in torch.randperm(len(data[0]))[: steps * _BATCH].view(steps, -1):
            inputs, *outcomes = (column[batch] for column in data)
            optimizer.zero_grad()
            noise = jitter[torch.randint(len(jitter), (_BATCH,))] if plan.noise else 0
            plan.loss(network(inputs + noise), *outcomes).backward()
            optimizer.step()
            schedule.step()
    # Rounded as they are shipped.
    return [torch.cat([layer.weight.T, layer.bias[None]]).detach().half().float().numpy() for layer in layers]


def pinball(miss: torch.Tensor, level: float) -> torch.Tensor:
    """The loss that is least where `miss`, the outcome less the answer, is negative in that share of the cases."""
    return torch.maximum(level * miss, (level - 1) * miss)


def conformal_widening(coverage: Callable[[float], float]) -> float:
    """The widening at which intervals cover enough of the outcomes that their networks never saw."""
    least, most = _WIDENINGS
    if coverage(least) >= COVERAGE:
        return least
    if coverage(most) <= COVERAGE:
        return most
    return float(brentq(lambda widening: coverage(widening) - COVERAGE, least, most, xtol=0.002))


def save(file: Path, ensemble: Ensemble, **calibration: Array) -> None:
    layers = {f"layer{depth}": layer.astype(np.float16) for depth, layer in enumerate(ensemble.layers)}
    np.savez(file, centre=ensemble.centre, spread=ensemble.spread, **layers, **calibration)
