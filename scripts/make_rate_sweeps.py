"""Train small networks from scratch at 13 learning rates each, as evidence of how far off a rate is.

    pip install torch scikit-learn
    python -m scripts.make_rate_sweeps DATA_FOLDER SWEEPS

All rates of a sweep are trained at once, from the same weights and on the same batches.
"""

import gzip
import json
import math
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from sklearn import datasets
from sklearn.preprocessing import scale
from torch.nn import functional

RATES = 10 ** torch.linspace(-5, 1, 13)


def problem(name: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    rows, seed = int(rng.choice([800, 2_000, 5_000])), int(rng.integers(1_000))
    if name == "clusters":
        shape = {"n_informative": 12, "n_classes": int(rng.choice([2, 5, 10])), "flip_y": rng.choice([0, 0.05, 0.2])}
        return datasets.make_classification(rows, 24, random_state=seed, **shape)
    if name == "friedman":
        x, y = datasets.make_friedman1(rows, noise=rng.choice([0.3, 1, 3]), random_state=seed)
        return x, scale(y)[:, None]
    if name == "shells":
        return datasets.make_gaussian_quantiles(n_samples=rows, n_features=8, n_classes=4, random_state=seed)
    x, y = (datasets.load_breast_cancer if name == "cancer" else datasets.load_digits)(return_X_y=True)
    return x, scale(x).clip(-4, 4) if name == "autoencoder" else y


def sweep(seed: int) -> list[dict]:
    rng, name = (
        np.random.default_rng(seed),
        ("digits", "clusters", "friedman", "shells", "autoencoder", "cancer")[seed % 6],
    )
    torch.manual_seed(seed)
    x, y = problem(name, rng)
    order = rng.permutation(len(x))
    x, y = torch.tensor(scale(x)[order]).float(), torch.tensor(y[order])
    outputs, held_out = y.shape[1] if y.ndim > 1 else int(y.max()) + 1, min(len(x) // 3, 500)
    hidden = [int(rng.choice([16, 32, 64]))] * int(rng.integers(1, 5))
    sizes = list(pairwise([x.shape[1], *hidden, outputs]))
    weights = [(torch.rand(a + 1, b) * 2 - 1).div(a**0.5).repeat(len(RATES), 1, 1).requires_grad_() for a, b in sizes]
    optimizer, schedule = (
        rng.choice(["sgd", "momentum", "adam", "adam"]),
        rng.choice(["constant", "constant", "cosine"]),
    )
    epochs, batch_size, dropout = int(rng.choice([10, 20, 30, 60])), int(rng.choice([32, 128])), rng.choice([0, 0, 0.2])

    def losses(rows: torch.Tensor, dropout: float) -> torch.Tensor:
        signal = x[rows].expand(len(RATES), -1, -1)
        for layer in weights:
            signal = torch.baddbmm(layer[:, -1:], signal, layer[:, :-1])
            signal = signal if layer is weights[-1] else functional.dropout(signal.relu(), dropout)
        if y.ndim > 1:
            return (signal - y[rows].float()).square().mean((1, 2))
        return functional.cross_entropy(signal.transpose(1, 2), y[rows].expand(len(RATES), -1), reduction="none").mean(
            1
        )

    means, squares = ([torch.zeros_like(layer) for layer in weights] for _ in range(2))
    train, validation, step = [], [], 0
    for epoch in range(epochs):
        rates = RATES[:, None, None] * (1 if schedule == "constant" else (1 + math.cos(math.pi * epoch / epochs)) / 2)
        seen = []
        for rows in (held_out + torch.randperm(len(x) - held_out)).split(batch_size)[:30]:
            seen.append(loss := losses(rows, dropout))
            step += 1
            for layer, slope, mean, square in zip(
                weights, torch.autograd.grad(loss.sum(), weights), means, squares, strict=True
            ):
                move = mean.mul_(0.9 * (optimizer != "sgd")).add_(slope)
                if optimizer == "adam":
                    size = square.lerp_(slope * slope, 0.001).div(1 - 0.999**step).sqrt_().add_(1e-8)
                    move = move * (0.1 / (1 - 0.9**step)) / size
                layer.data -= rates * move
        with torch.no_grad():
            train.append(torch.stack(seen).mean(0))
            validation.append(losses(torch.arange(held_out), 0))
    setting = {"task": name, "sweep": True, "optimizer": f"{optimizer} {seed}", "schedule": str(schedule)}
    return [
        setting
        | {"learning_rate": float(f"{rate:.3g}"), "steps": list(range(1, epochs + 1))}
        | {side: [float(f"{row[place]:.5g}") if row[place].isfinite() else None for row in log] for side, log in logs}
        for logs in [(("train", train), ("validation", validation))]
        for place, rate in enumerate(RATES)
    ]


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    with gzip.open(Path(sys.argv[1]) / "own_rate_sweeps.jsonl.gz", "wt") as file:
        for seed in range(int(sys.argv[2])):
            file.writelines(json.dumps(run) + "\n" for run in sweep(seed))
