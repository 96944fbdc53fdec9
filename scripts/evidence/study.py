"""A study: one model on one problem, trained at every combination of a few settings.

Two runs that differ by one level of one setting show what that change gives, so each run is both a starting point
and the outcome of changing its neighbours.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Log = dict[str, Any]
"""`steps`, `train` and `validation` losses; for classes also `train_rate` and `validation_rate`, both error rates."""


class Levels(NamedTuple):
    """How many times each change was made to the study's first setting."""

    rate: int = 0
    capacity: int = 0
    regularization: int = 0
    rows: int = 0
    length: int = 0


@dataclass(frozen=True)
class Study:
    dataset: str
    metric: str
    schedule: str
    train: Callable[[Levels], Log]
    grid: list[Levels]


def grid(rng: np.random.Generator, rates: int, capacities: int, extras: int, scheduled: bool) -> list[Levels]:
    """Twice the rows, and a schedule of twice the length, cost double. Only a few runs are given each."""
    cells = [Levels(*levels) for levels in product(range(rates), range(capacities), range(2))]
    # The runs from which every other change was made come first.
    ranked = sorted(cells, key=lambda cell: (cell != Levels(1, (capacities - 1) // 2), rng.random()))
    longer = [cell._replace(length=1) for cell in ranked[: extras * scheduled]]
    return [*cells, *(cell._replace(rows=1) for cell in ranked[:extras]), *longer]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def schedule_shares(schedule: str, steps: int) -> NDArray:
    """The learning rate at each step, as a share of its peak."""
    done = np.arange(steps) / steps
    warmup = np.minimum((done + 1 / steps) / 0.08, 1)
    cosine = (1 + np.cos(np.pi * done)) / 2
    shares = {
        "constant": np.ones(steps),
        "linear": 1 - done,
        "cosine": cosine,
        "warmup_linear": warmup * (1 - done),
        "warmup_cosine": warmup * cosine,
        "steps": 0.1 ** np.searchsorted([0.5, 0.75], done, side="right"),
    }
    return shares[schedule].astype(np.float32)


@dataclass(frozen=True)
class Recipe:
    """How a network is trained and logged, at the study's first setting."""

    rows: int
    held_out: int
    batch: int
    epochs: int
    evaluations: int
    """To an epoch."""
    width: int
    depth: int
    dropout: float
    adam: bool
    rate: float
    weight_decay: float
    schedule: str
    train_log: str
    """`mean` since the last evaluation, the last `batch`, or `evaluated` on some training rows without dropout."""
    seed: int

    def at(self, levels: Levels) -> "Recipe":
        changed = {
            "rate": self.rate * 3**levels.rate,
            "width": self.width * 3**levels.capacity,
            "dropout": self.dropout + 0.2 * levels.regularization,
            "rows": self.rows * 2**levels.rows,
            "epochs": self.epochs * 2**levels.length,
        }
        return Recipe(**vars(self) | changed)

    def batches(self) -> tuple[NDArray, NDArray, NDArray]:
        """The rows of each step, its learning rate, and the steps after which the network is evaluated."""
        rng, per_epoch = np.random.default_rng(self.seed), self.rows // self.batch
        epochs = [rng.permutation(self.rows)[: per_epoch * self.batch] for _ in range(self.epochs)]
        rows = self.held_out + np.reshape(epochs, (-1, self.batch))
        stops = np.arange(1, self.epochs * self.evaluations + 1) * per_epoch // self.evaluations
        return rows, np.float32(self.rate) * schedule_shares(self.schedule, len(rows)), stops


def network_log(recipe: Recipe, by_step: NDArray, by_stop: NDArray, is_class: bool) -> Log:
    """From (steps, loss and error rate) and (evaluations, validation and training, loss and error rate)."""
    _, rates, stops = recipe.batches()
    starts = np.concatenate([[0], stops[:-1]])
    means = np.add.reduceat(by_step, starts) / (stops - starts)[:, None]
    train = {"mean": means, "batch": by_step[stops - 1], "evaluated": by_stop[:, 1]}[recipe.train_log]
    log = {"steps": stops, "train": train[:, 0], "validation": by_stop[:, 0, 0], "learning_rate": rates[stops - 1]}
    return log | ({"train_rate": train[:, 1], "validation_rate": by_stop[:, 0, 1]} if is_class else {})


def habits(rng: np.random.Generator, constant: float) -> dict[str, Any]:
    """The parts of a recipe that differ from team to team, whatever the model. `constant` is that schedule's share."""
    decays = ["linear", "cosine", "warmup_linear", "warmup_cosine", "steps"]
    return {
        "dropout": float(rng.choice([0, 0, 0, 0.1, 0.1, 0.3])),
        "weight_decay": float(rng.choice([0, 0, 0, 0, 0.01, 0.1])),
        "schedule": "constant" if rng.random() < constant else str(rng.choice(decays)),
        "train_log": str(rng.choice(["mean", "evaluated", "batch"], p=[0.84, 0.1, 0.06])),
        "evaluations": int(rng.choice([1, 2, 3], p=[0.88, 0.06, 0.06])),
        "seed": int(rng.integers(2**31)),
    }
