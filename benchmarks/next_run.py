"""Follow next_run again and again on grids of real runs, beside Optuna's TPE.

    python -m benchmarks.next_run FILE...

Each file holds fine-tunes over rates and lengths, or sweeps of a rate, as docs/accuracy.md describes them. A proposal
is moved to the nearest run of the grid that was not tried yet.
"""

import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import optuna

from fitdoctor import Iterations, diagnose
from scripts.data import read_rows

RUNS = 4
# How far from the best rate a sweep is started, below and above, and how far Optuna may look.
BELOW, ABOVE, REACH = 110, 30, 100


class Trial(NamedTuple):
    settings: dict
    history: dict
    loss: float


def grids(runs: list[dict]) -> dict[str, tuple[dict, list[Trial]]]:
    """Each with its context."""
    found, contexts = defaultdict(list), {}
    for run in (run for run in runs if run.get("sweep", True)):
        history = {name: run[name] for name in ("steps", "train", "validation")} | {"planned_steps": run["steps"][-1]}
        if "study" in run:
            name, settings = run["study"], {"learning_rate": run["rate"], "epochs": run["epochs"]}
            objective = "supervised" if "accuracy" in run else "next_token"
            contexts[name] = {"model_family": "fine_tune", "objective": objective, "adapter": run["method"] == "lora"}
            history["learning_rate"] = run["learning_rate"]
            history["secondary"] = run.get("accuracy") and {"metric": "accuracy", "validation": run["accuracy"]}
        else:
            name, settings = f"{run['task']} {run['optimizer']}", {"learning_rate": run["learning_rate"]}
            contexts[name] = {"model_family": "neural_network"}
        found[name].append(Trial(settings, history, min(filter(None, run["validation"]), default=np.inf)))
    return {name: (contexts[name], grid) for name, grid in found.items()}


def nearest(grid: list[Trial], tried: list[Trial], settings: dict) -> Trial:
    untried = [trial for trial in grid if trial not in tried]
    return min(untried, key=lambda trial: sum(np.log(settings[name] / v) ** 2 for name, v in trial.settings.items()))


def follow(context: dict, grid: list[Trial], start: Trial) -> list[Trial]:
    tried = [start]
    for _ in range(RUNS):
        runs = [{"settings": trial.settings, "history": trial.history} for trial in tried]
        proposal = diagnose(Iterations(metric="loss", runs=runs, context=context)).next_run
        tried.append(nearest(grid, tried, proposal.settings) if proposal else tried[-1])
    return tried


def search(context: dict, grid: list[Trial], start: Trial) -> list[Trial]:
    study, tried = (
        optuna.create_study(sampler=optuna.samplers.TPESampler(seed=grid.index(start), n_startup_trials=2)),
        [],
    )
    study.enqueue_trial(start.settings)
    for _ in range(RUNS + 1):
        asked, settings = study.ask(), {}
        for name, value in start.settings.items():
            known = [trial.settings[name] for trial in grid]
            ends = max(min(known), value / REACH), min(max(known), value * REACH)
            settings[name] = asked.suggest_float(name, *ends, log=True)
        tried.append(nearest(grid, tried, settings))
        study.tell(asked, min(tried[-1].loss, 3 * min(trial.loss for trial in tried), 1e9))
    return tried


def progress(tuner, context: dict, grid: list[Trial]) -> list[np.ndarray]:
    """After each run: for a fine-tune the share of the possible gain, and for a sweep whether it is within 5%."""
    best, is_tuned, found = min(grid, key=lambda trial: trial.loss), "adapter" in context, []
    for start in grid:
        if is_tuned:
            is_open = 1.02 * best.loss < start.loss < np.inf
            is_open &= start.settings["epochs"] < max(trial.settings["epochs"] for trial in grid)
        else:
            away = start.settings["learning_rate"] / best.settings["learning_rate"]
            is_open = start.loss > 1.05 * best.loss and 1 / BELOW < away < ABOVE
        if is_open:
            losses = np.minimum.accumulate([trial.loss for trial in tuner(context, grid, start)])[1:]
            found.append((start.loss - losses) / (start.loss - best.loss) if is_tuned else losses <= 1.05 * best.loss)
    return found


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for file in map(Path, sys.argv[1:]):
        every = grids(read_rows(file)).values()
        for name, tuner in (("fitdoctor", follow), ("Optuna", search)):
            rows = [row for context, grid in every for row in progress(tuner, context, grid)]
            print(f"{file.name}, {len(rows)} starts, {name}, after 1 to {RUNS} runs:", np.mean(rows, 0).round(2))
