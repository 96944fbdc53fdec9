"""Fit when to give up on a run, and print the record beside early stopping with a patience.

    pip install torch
    python -m scripts.fit_stopping DATA_FOLDER

Reads whole_runs and network_faults (.jsonl.gz), and what scripts.make_fine_tunes and scripts.make_rate_sweeps wrote.
Every run is replayed point by point, on tasks that were left out.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from fitdoctor.forecast import network
from fitdoctor.forecast.network import Array, logistic
from fitdoctor.forecast.reruns import Shape
from fitdoctor.forecast.run_outputs import HELPFUL_SHARE
from fitdoctor.forecast.stopping import WEIGHTS_FILE, features
from scripts.data import read_rows
from scripts.training import Plan, save, train_ensemble

MEMBERS, FOLDS, PATIENCE = 5, 4, 5
# The share of public runs that may be stopped while they still had 2% to gain.
HARM = 0.025
LOOKS = 30


def _loss(outputs: torch.Tensor, gains: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return (binary_cross_entropy_with_logits(outputs[:, 0], gains, reduction="none") * weights).mean()


PLAN = Plan([96, 64], 8, 6e-3, 0.5, np.zeros(1), _loss, noise=0.15)


def runs(folder: Path) -> Iterator[tuple[str, str, dict]]:
    """Each with its kind and task."""
    yield from (("public", run["task"][:4], run) for run in read_rows(folder / "whole_runs.jsonl.gz"))
    yield from (("own", run["task"], run) for run in read_rows(folder / "own_rate_sweeps.jsonl.gz")[::2])
    yield from (("fine_tune", run["task"], run) for run in read_rows(folder / "own_fine_tunes.jsonl.gz"))
    planted = read_rows(folder / "network_faults.jsonl.gz")
    yield from (("planted", run["dataset"], run["request"]) for run in planted)


def make_looks(folder: Path) -> dict[str, Array]:
    rows, rng, every = [], np.random.default_rng(0), list(runs(folder))
    tasks = sorted({(kind, task) for kind, task, _ in every})
    for number, (kind, task, run) in enumerate(every):
        steps, validation, train = (np.array(run[name], float) for name in ("steps", "validation", "train"))
        finite = np.isfinite(validation + train) & (np.minimum(validation, train) > 0)
        best = np.minimum.accumulate(np.where(np.isfinite(validation), validation, np.inf))
        has_train = rng.random() < 0.85
        for count in np.unique(np.linspace(1, len(steps) - 1, LOOKS).astype(int)):
            if (seen := np.flatnonzero(finite[:count])).size:
                shape = Shape(
                    steps[seen], validation[seen], train[seen] if has_train else None, ends_failed=not finite[count - 1]
                )
                gains, idle = best[count - 1] * (1 - HELPFUL_SHARE) > best[-1], 1 - count / len(steps)
                waited = count - 1 - int(best[:count].argmin()) >= PATIENCE
                own = features(shape, steps[count - 1] / steps[-1])
                rows.append((own, gains, idle, waited, number, kind, tasks.index((kind, task)) % FOLDS))
    names = "features", "gains", "idle", "waited", "run", "kind", "fold"
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def train(looks: dict[str, Array], rows: Array, members: int) -> network.Ensemble:
    weights = np.where(looks["kind"][rows] == "public", 1, 0.5)
    return train_ensemble(PLAN, looks["features"][rows], (looks["gains"][rows], weights), members)


def replay(looks: dict[str, Array], stops: Array, kind: str) -> tuple[float, float]:
    """The share of runs that are harmed, and of the idle steps that are saved."""
    own = looks["kind"] == kind
    run, gains, idle = (looks[name][own] for name in ("run", "gains", "idle"))
    first_stop, first_idle = (
        np.flatnonzero(at)[np.unique(run[at], return_index=True)[1]] for at in (stops[own], ~gains)
    )
    saved = idle[first_stop][~gains[first_stop]].sum()
    return gains[first_stop].sum() / len(np.unique(run)), saved / idle[first_idle].sum()


def main(folder: Path) -> None:
    looks = make_looks(folder)
    chances = np.zeros(len(looks["run"]))
    for fold in range(FOLDS):
        own = looks["fold"] == fold
        chances[own] = logistic(train(looks, ~own, 2)(looks["features"][own])[:, 0])
    tried = np.geomspace(0.002, 0.3, 45)
    least = max(each for each in tried if replay(looks, chances < each, "public")[0] <= HARM)
    print(f"A run is given up under a chance of {least:.3f}")
    for kind in dict.fromkeys(looks["kind"]):
        figures = *replay(looks, chances < least, kind), *replay(looks, looks["waited"], kind)
        print("{}: harms {:.1%} and saves {:.0%}; a patience of 5 harms {:.1%} and saves {:.0%}".format(kind, *figures))
    ensemble = train(looks, np.ones(len(chances), bool), MEMBERS)
    save(Path(network.__file__).with_name(WEIGHTS_FILE), ensemble, least_chance=np.array(least))


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(Path(sys.argv[1]))
