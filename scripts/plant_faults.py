"""Train small networks with one fault planted in each, for benchmarks/faults.py. Needs what make_runs.py needs.

python -m scripts.plant_faults faults.jsonl.gz 150
"""

import gzip
import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from scripts.evidence import dense
from scripts.evidence.problems import Problem, any_table
from scripts.evidence.study import Levels, Log, Recipe, log_uniform

# A fault counts where it costs at least this share of what the sound run learned, and that run learned this much.
_COSTS, _LEARNS = 0.5, 0.12


def _faults(rng: np.random.Generator, problem: Problem, recipe: Recipe) -> dict[str, tuple[Problem, Recipe]]:
    held_out, columns = recipe.held_out, problem.inputs.shape[1]
    unscaled, mismatched = problem.inputs.copy(), problem.targets.copy()
    # Raw values can be far larger than scaled ones, as pixels are, or smaller, as word frequencies are.
    scale = log_uniform(rng, 3, 255) if rng.random() < 0.6 else log_uniform(rng, 0.02, 0.5)
    shift = rng.normal(size=columns) * rng.choice([0, 0.5, 2])
    unscaled[:held_out] = (unscaled[:held_out] + shift) * scale * rng.lognormal(0, rng.choice([0, 1]), columns)
    if problem.classes:
        mismatched[:held_out] = (mismatched[:held_out] + 1) % problem.classes
    else:
        mismatched[:held_out] = (mismatched[:held_out] + rng.normal(0, 3)) * log_uniform(rng, 3, 100)
    shuffled = np.concatenate([problem.targets[:held_out], rng.permutation(problem.targets[held_out:])])
    return {
        "inputs_unscaled": (replace(problem, inputs=unscaled), recipe),
        "targets_mismatched": (replace(problem, targets=mismatched), recipe),
        "targets_shuffled": (replace(problem, targets=shuffled), recipe),
        "rate_too_high": (problem, replace(recipe, rate=recipe.rate * log_uniform(rng, 30, 300))),
        "rate_too_low": (problem, replace(recipe, rate=recipe.rate / log_uniform(rng, 30, 300))),
    }


def _request(problem: Problem, log: Log) -> dict[str, Any]:
    series = {name: [float(f"{x:.5g}") if np.isfinite(x) else None for x in values] for name, values in log.items()}
    request = {side: series[side] for side in ("steps", "train", "validation")}
    if problem.classes:
        request["secondary"] = {"metric": "accuracy", "validation": [1 - x for x in series["validation_rate"]]}
    return request | {"metric": "log_loss" if problem.classes else "mse", "context": {"model_family": "neural_network"}}


def _runs(seed: int) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    problem = any_table(rng).shuffled(rng)
    recipe = dense.draw_recipe(rng, problem)
    recipe = replace(recipe, epochs=min(recipe.epochs, 40), rate=recipe.rate * log_uniform(rng, 1, 8))
    sound = dense.train_network(problem, recipe, 1.0, Levels())
    targets = problem.targets[: recipe.held_out]
    shares = np.unique(targets, return_counts=True)[1] / len(targets)
    dummy = -(shares @ np.log(shares)) if problem.classes else targets.var(axis=0).mean()
    if not (learned := dummy - np.min(sound["validation"])) > _LEARNS * dummy:
        return
    yield {"dataset": problem.name, "fault": "none", "request": _request(problem, sound)}
    for fault, (faulty_problem, faulty_recipe) in _faults(rng, problem, recipe).items():
        log = dense.train_network(faulty_problem, faulty_recipe, 1.0, Levels())
        if not np.median(log["validation"][-3:]) < dummy - (1 - _COSTS) * learned:
            yield {"dataset": problem.name, "fault": fault, "request": _request(problem, log)}


if __name__ == "__main__":
    with gzip.open(sys.argv[1], "wt") as file:
        for seed in range(int(sys.argv[2])):
            file.writelines(json.dumps(run) + "\n" for run in _runs(seed))
