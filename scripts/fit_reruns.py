"""Fit what another rate, or twice the length, gives. Print the record on tasks that were left out.

    pip install torch
    python -m scripts.fit_reruns DATA_FOLDER

Reads whole_runs (.jsonl.gz), and what scripts.make_fine_tunes and scripts.make_rate_sweeps wrote there.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from fitdoctor.forecast import network
from fitdoctor.forecast.network import Array, Ensemble
from fitdoctor.forecast.reruns import HEADS, LENGTHS, RATE_FACTORS, WEIGHTS_FILE, Reruns, Shape, features, read_table
from fitdoctor.forecast.run_outputs import FURTHEST, HELPFUL_SHARE, warp
from scripts.data import read_rows
from scripts.training import Plan, conformal_widening, pinball, save, train_ensemble

MEMBERS, FOLDS = 6, 4
MOVES = len(LENGTHS) * len(RATE_FACTORS)
# How many ways of logging each run is shown in. Real fine-tunes and public sweeps are few, and count for more.
VIEWS = {"fine_tune": 32, "public": 12, "own": 3}
POWER_SPREAD, RATE_SPREAD = 0.4, 0.7
# A run with no finite loss counts as this many times the best.
FAILED = 50.0
# The share of outcomes that may lie past each bound. By cross-validation, the interval score is level from here to 1%.
BEYOND = 0.005


def grids(folder: Path) -> dict[tuple[str, str, str], list[dict]]:
    """By kind, task and study."""
    found = defaultdict(list)
    for run in read_rows(folder / "own_fine_tunes.jsonl.gz"):
        found["fine_tune", run["task"], run["study"]].append(run)
    for kind, name in (("public", "whole_runs"), ("own", "own_rate_sweeps")):
        for run in (run for run in read_rows(folder / f"{name}.jsonl.gz") if run["sweep"]):
            found[kind, run["task"], run["optimizer"]].append(run | {"rate": run["learning_rate"], "epochs": 1})
    return found


def best_of(run: dict) -> float:
    return min((loss for loss in run["validation"] if loss is not None), default=np.inf)


def outcomes(run: dict, grid: list[dict]) -> Array:
    """The best loss after each move, as a multiple of this run's. NaN where the grid does not reach."""
    later = np.full((len(LENGTHS), len(RATE_FACTORS)), np.nan)
    for row, length in zip(later, LENGTHS, strict=True):
        if line := sorted((each["rate"], best_of(each)) for each in grid if each["epochs"] == length * run["epochs"]):
            rates, losses = np.log(np.array(line) / [run["rate"], best_of(run)]).T
            losses, wanted = np.minimum(losses, np.log(FAILED)), np.log(RATE_FACTORS)
            # Past a rate that has already ruined the model, a higher one is no better.
            is_ruined = losses[-1] > losses.min() + 0.1 and losses[-1] >= losses[0] - 0.05
            inside = (wanted > rates[0] - 0.25) & ((wanted < rates[-1] + 0.25) | is_ruined)
            row[inside] = np.exp(np.interp(wanted, rates, losses))[inside]
    later[0, RATE_FACTORS == 1] = np.nan
    return later.ravel()


def views(run: dict, count: int, rng: np.random.Generator) -> Iterator[Shape]:
    """As it was logged, and then with fewer evaluations, no training loss, or less that is known of it."""
    steps, validation, train = (np.array(run[name], float) for name in ("steps", "validation", "train"))
    is_tuned = "study" in run
    for view in range(count):
        stride = int(rng.choice([1, 1, 2, 2, 4])) if view else 1
        ends = np.arange(len(steps) - 1, -1, -stride)[::-1]
        means = np.array([train[start + 1 : end + 1].mean() for start, end in zip([-1, *ends], ends, strict=False)])
        finite = np.isfinite(validation[ends] + means) & (np.minimum(validation[ends], means) > 0)
        known = rng.random(5) < [0.85, 0.7, 0.85, 0.7, 0.7] if view else [True] * 5
        if finite.any():
            yield Shape(
                steps=steps[ends][finite],
                validation=validation[ends][finite],
                train=means[finite] if known[0] else None,
                is_fine_tune=is_tuned,
                is_adapter=run.get("method") == "lora" and known[1],
                is_next_token=is_tuned and "accuracy" not in run and known[2],
                # What was adapted shifts the right rate tenfold, so the rate counts only where that is known.
                rate=run["rate"] * rng.lognormal(0, RATE_SPREAD * bool(view))
                if known[3] and (known[1] or not is_tuned)
                else None,
                updates=steps[-1] if is_tuned else None,
                ends_failed=not finite[-1],
                task=1 - np.array(run["accuracy"])[ends][finite] if "accuracy" in run and known[4] else None,
            )


def make_tasks(folder: Path) -> dict[str, Array]:
    rng, rows = np.random.default_rng(0), []
    every = grids(folder)
    for (kind, task, study), grid in every.items():
        fold = sorted({key[1] for key in every if key[0] == kind}).index(task) % FOLDS
        for run in (run for run in grid if np.isfinite(best_of(run))):
            later = outcomes(run, grid)
            for view, shape in enumerate(views(run, VIEWS[kind], rng)):
                # A power of the loss is the same run on a task with more or less to gain.
                power = rng.lognormal(0, POWER_SPREAD) if view else 1.0
                train = None if shape.train is None else shape.train**power
                shape = shape._replace(validation=shape.validation**power, train=train)
                rows.append((features(shape), later**power, kind, f"{task} {study}", fold, not view))
    return dict(
        zip(
            ("features", "later", "kind", "study", "fold", "as_logged"),
            map(np.array, zip(*rows, strict=True)),
            strict=True,
        )
    )


def _loss(outputs: torch.Tensor, warped: torch.Tensor, gain: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    middle, below, above, helps, hurts, mean = outputs.unflatten(1, (HEADS, MOVES)).unbind(1)
    total = (
        0.6 * pinball(warped - middle, 0.5)
        + 0.8 * (pinball(warped - middle + softplus(below), 0.05) + pinball(warped - middle - softplus(above), 0.95))
        + 8 * (gain - torch.tanh(mean / 4)) ** 2
        + binary_cross_entropy_with_logits(helps, (gain >= HELPFUL_SHARE).float(), reduction="none")
        + 0.5 * binary_cross_entropy_with_logits(hurts, (gain < -HELPFUL_SHARE).float(), reduction="none")
    )
    return (total * weights).sum(1).mean()


# Chosen by cross-validation. Longer training, or less decay, learns the studies by heart.
PLAN = Plan([96, 96], 12, 6e-3, 1.0, np.repeat([0.0, 1.5, 1.5, 0, 0, 0], MOVES), _loss, noise=0.18)


def train(tasks: dict[str, Array], rows: Array, members: int) -> Ensemble:
    later = tasks["later"][rows]
    weights, later = ~np.isnan(later), np.nan_to_num(later, nan=1.0)
    return train_ensemble(PLAN, tasks["features"][rows], (warp(later), (1 - later).clip(-1, 1), weights), members)


def bounds_of(later: Array) -> Array:
    seen = (warp(move[~np.isnan(move)]) for move in later.T)
    ends = [np.quantile(each, [BEYOND, 1 - BEYOND]) if len(each) else [-FURTHEST, FURTHEST] for each in seen]
    return np.transpose(ends).reshape(2, len(LENGTHS), len(RATE_FACTORS))


def covered(outputs: Array, later: Array, folds: Array, widening: float) -> float:
    bounds = [bounds_of(later[folds != fold]) for fold in range(FOLDS)]
    tables = (read_table(row, widening, bounds=bounds[fold]) for row, fold in zip(outputs, folds, strict=True))
    _, low, high = np.array([table[:3].reshape(3, -1) for table in tables]).swapaxes(0, 1)
    known = ~np.isnan(later)
    return float(((low <= warp(later)) & (warp(later) <= high))[known].mean())


def sureness_for(outputs: Array, later: Array) -> float:
    """The factor on the log odds under which the outcomes that were left out are likeliest."""
    known = ~np.isnan(later)
    odds = outputs.reshape(-1, HEADS, MOVES)[:, 3][known] * np.where(later[known] <= 1 - HELPFUL_SHARE, 1, -1)
    return float(min(np.linspace(0.3, 1, 36), key=lambda factor: np.logaddexp(0, -factor * odds).mean()))


def print_record(name: str, outputs: Array, later: Array) -> None:
    """Of three times the rate, a third of it and twice the length, on the runs from which each was made."""
    moves = [(3, 1), (1 / 3, 1), (1, 2)][: 3 if name == "fine_tune" else 2]
    places = [LENGTHS.index(length) * len(RATE_FACTORS) + list(RATE_FACTORS).index(rate) for rate, length in moves]
    whole = ~np.isnan(later[:, places]).any(axis=1)
    gains = (1 - later[whole][:, places]).clip(-1, 1)
    said = [[Reruns(read_table(row)).at(*move) for move in moves] for row in outputs[whole]]
    merits, odds = (
        np.array([[getattr(each, field) for each in row] for row in said]) for field in ("merit", "p_helps")
    )
    first, helped = gains[np.arange(len(gains)), merits.argmax(1)] * (merits.max(1) > 0), gains >= HELPFUL_SHARE
    skill = 1 - ((odds - helped) ** 2).sum() / ((helped.mean(0) - helped) ** 2).sum()
    wins, always = (
        each.sum() / gains.max(1).clip(0).sum() for each in (first, gains[:, -1 if name == "fine_tune" else 0])
    )
    print(f"{name}: {len(gains)} runs, wins {wins:.0%} (always longer or higher {always:.0%}), ", end="")
    print(f"hurts {np.mean(first < -HELPFUL_SHARE):.0%}, Brier skill {skill:.2f}")


def left_out(tasks: dict[str, Array]) -> tuple[Array, list[Ensemble]]:
    ensembles = [train(tasks, tasks["fold"] != fold, members=2) for fold in range(FOLDS)]
    outputs = np.array([ensemble(tasks["features"]) for ensemble in ensembles])
    return outputs[tasks["fold"], np.arange(len(tasks["fold"]))], ensembles


def main(folder: Path) -> None:
    tasks = make_tasks(folder)
    outputs, _ = left_out(tasks)
    for kind in VIEWS:
        rows = (tasks["kind"] == kind) & tasks["as_logged"]
        print_record(kind, outputs[rows], tasks["later"][rows])
    groups = [(tasks["kind"] == kind) & tasks["as_logged"] for kind in ("public", "fine_tune")]
    widening = [
        conformal_widening(partial(covered, outputs[rows], tasks["later"][rows], tasks["fold"][rows]))
        for rows in groups
    ]
    sureness = [sureness_for(outputs[rows], tasks["later"][rows]) for rows in groups]
    print("Sureness for networks and for fine-tunes:", np.round(sureness, 2))
    print("Widening for networks and for fine-tunes:", np.round(widening, 2))
    ensemble = train(tasks, np.ones(len(outputs), bool), MEMBERS)
    save(
        Path(network.__file__).with_name(WEIGHTS_FILE),
        ensemble,
        widening=np.array(widening),
        sureness=np.array(sureness),
        bounds=np.array([bounds_of(tasks["later"][rows]) for rows in groups]),
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(Path(sys.argv[1]))
