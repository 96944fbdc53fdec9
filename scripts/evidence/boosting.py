"""Gradient boosting, trained with XGBoost and LightGBM."""

from dataclasses import dataclass
from functools import partial

import lightgbm
import numpy as np
import xgboost

from scripts.evidence.problems import Problem, any_table
from scripts.evidence.study import Levels, Log, Study, grid, log_uniform

# Each class costs a tree a round, and each column a histogram.
_MOST_CLASSES, _MOST_COLUMNS = 6, 60
# The share of the rows, and of the columns, that each tree sees after one step of regularization.
_SAMPLED = 0.7


@dataclass(frozen=True)
class _Recipe:
    rows: int
    held_out: int
    rounds: int
    rate: float
    depth: int
    sampled: float
    seed: int


def study(rng: np.random.Generator) -> Study:
    problem = any_table(rng)
    while (problem.classes or 0) > _MOST_CLASSES or problem.inputs.shape[1] > _MOST_COLUMNS:
        problem = any_table(rng)
    held_out, trees = int(rng.choice([300, 600, 1000])), problem.classes if (problem.classes or 0) > 2 else 1
    recipe = _Recipe(
        rows=min(int(log_uniform(rng, 400, 3200)), (len(problem.inputs) - held_out) // 2),
        held_out=held_out,
        rounds=int(log_uniform(rng, 90, 300) / trees**0.5),
        rate=log_uniform(rng, 0.01, 0.07),
        depth=int(rng.integers(1, 5)),
        sampled=float(rng.choice([1, 1, 1, 0.8])),
        seed=int(rng.integers(2**31)),
    )
    train = partial(_train, problem.shuffled(rng), recipe, _xgboost if rng.random() < 0.4 else _lightgbm)
    cells = grid(rng, rates=3, capacities=3, extras=3, scheduled=False)
    return Study(problem.name, "log_loss" if problem.classes else "mse", "constant", train, cells)


def _train(problem: Problem, recipe: _Recipe, library, levels: Levels) -> Log:
    labels = problem.targets if problem.classes else problem.targets[:, 0]
    rows = slice(recipe.held_out, recipe.held_out + recipe.rows * 2**levels.rows)
    parts = [(problem.inputs[part], labels[part]) for part in (rows, slice(recipe.held_out))]
    sampled = recipe.sampled * _SAMPLED**levels.regularization
    # Both libraries know these names.
    settings = {
        "learning_rate": recipe.rate * 3**levels.rate,
        "max_depth": recipe.depth + 2 * levels.capacity,
        "subsample": sampled,
        "colsample_bytree": sampled,
        "max_bin": 63,
        "seed": recipe.seed,
        "nthread": 1,
    }
    if (problem.classes or 0) > 2:
        settings["num_class"] = problem.classes
    train, validation = library(parts, settings, recipe.rounds, min(problem.classes or 1, 3))
    log = {"steps": np.arange(1, recipe.rounds + 1), "train": train[0], "validation": validation[0]}
    return log | ({"train_rate": train[1], "validation_rate": validation[1]} if problem.classes else {})


def _xgboost(parts: list, settings: dict, rounds: int, classes: int) -> list[np.ndarray]:
    objective, metrics = {
        1: ("reg:squarederror", ["rmse"]),
        2: ("binary:logistic", ["logloss", "error"]),
        3: ("multi:softprob", ["mlogloss", "merror"]),
    }[classes]
    sets, scores = [(xgboost.DMatrix(*part), name) for part, name in zip(parts, ("train", "held"), strict=True)], {}
    settings = settings | {"objective": objective, "eval_metric": metrics}
    xgboost.train(settings, sets[0][0], rounds, evals=sets, evals_result=scores, verbose_eval=False)
    return [np.array([scores[name][metric] for metric in metrics]) ** (2 if classes == 1 else 1) for _, name in sets]


def _lightgbm(parts: list, settings: dict, rounds: int, classes: int) -> list[np.ndarray]:
    objective, metrics = {
        1: ("regression", ["l2"]),
        2: ("binary", ["binary_logloss", "binary_error"]),
        3: ("multiclass", ["multi_logloss", "multi_error"]),
    }[classes]
    sets, names, scores = [lightgbm.Dataset(*part) for part in parts], ["train", "held"], {}
    own = {"num_leaves": 2 ** settings["max_depth"], "bagging_freq": 1, "force_col_wise": True, "verbose": -1}
    settings = settings | own | {"objective": objective, "metric": metrics}
    lightgbm.train(settings, sets[0], rounds, sets, names, callbacks=[lightgbm.record_evaluation(scores)])
    return [np.array([scores[name][metric] for metric in metrics]) for name in names]
