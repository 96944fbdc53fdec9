"""Searches, and sweeps that have validation scores alone."""

import itertools

import numpy as np
import pytest
from pytest import approx

from tests.diagnosis.asking import ask, codes


def sweep(validation, parameter="max_depth", **fields):
    values = fields.pop("values", [2**power for power in range(len(validation))])
    return ask(
        "sweep", **{"metric": "mse", "parameter": parameter, "values": values, "validation": validation} | fields
    )


def search(grid, score, noise=0.01, seed=0):
    rng, settings = np.random.default_rng(seed), list(itertools.product(*grid.values()))
    labels = [", ".join(f"{name}={value}" for name, value in zip(grid, each, strict=True)) for each in settings]
    folds = [score(*each) + rng.normal(0, noise, 5) for each in settings]
    return sweep(
        folds, "params", values=labels, settings=dict(zip(grid, map(list, zip(*settings, strict=True)), strict=True))
    )


@pytest.mark.parametrize(
    ("parameter", "ends"),
    [
        ("max_depth", ("underfitting", "overfitting")),
        ("clf__C", ("underfitting", "overfitting")),
        ("alpha", ("overfitting", "underfitting")),
        ("min_samples_leaf", ("overfitting", "underfitting")),
        ("gamma", ("inconclusive", "inconclusive")),
    ],
)
def test_the_name_of_a_parameter_says_which_side_is_which(parameter, ends):
    got = sweep([5, 3, 4], parameter)
    assert (got.verdict, got.best.x, (got.points[0].verdict, got.points[2].verdict)) == ("good_fit", 2, ends)
    assert "return_train_score=True" in got.warnings[0].message


def test_a_best_value_at_the_edge_asks_for_a_wider_range():
    got = sweep([5, 4, 3])
    assert (got.actions[0].title, got.actions[0].code) == ("Raise max_depth from 4 to 8", "increase_capacity")


@pytest.mark.parametrize(("parameter", "simplest"), [("max_depth", 2), ("alpha", 8), ("gamma", None)])
def test_the_simplest_value_within_one_standard_error(parameter, simplest):
    # Folds 0.1 either side of their mean have a standard error of 0.1.
    got = sweep([[mean - 0.1, mean + 0.1] for mean in (3.11, 3.09, 3, 3.09, 3.11)], parameter)
    assert (got.search.simplest and got.search.simplest.x) == simplest


def test_training_scores_say_which_model_is_simplest():
    got = sweep([[2.95, 3.15], [2.9, 3.1]], "kernel", values=["linear", "rbf"], train=[2.5, 1])
    assert got.search.simplest.x == "linear"


def test_which_parameters_matter_and_which_lie_at_an_edge():
    grid = {"max_depth": [2, 4, 8], "alpha": [0.1, 1, 10], "solver": ["a", "b"]}
    got = search(grid, lambda depth, alpha, _: 1 + 2 / depth + 0.1 * abs(np.log10(alpha)))
    effects = {each.name: each for each in got.search.parameters}
    assert got.search.parameters[0].name == "max_depth"
    assert (effects["max_depth"].importance, effects["solver"].importance) == (approx(0.97, abs=0.02), 0)
    assert [(effects[name].best, effects[name].at_edge) for name in ("max_depth", "alpha")] == [(8, True), (1, False)]
    assert (got.actions[0].title, "best_at_edge" in codes(got.warnings)) == ("Raise max_depth from 8 to 16", True)


def test_the_optimism_of_a_winner_among_equals_is_what_it_really_is():
    answers = [search({"seed": range(30)}, lambda _: 1, noise=0.1, seed=seed) for seed in range(60)]
    said, real = np.mean([(got.search.optimism, 1 - got.best.validation) for got in answers], axis=0)
    assert said == approx(real, rel=0.15)
    assert search({"depth": [1, 2, 3]}, lambda depth: depth).search.optimism == approx(0)


def test_the_version_that_the_test_set_prefers_is_named():
    scores = {"values": ["v1", "v2", "v3"], "metric": "accuracy", "test": [0.64, 0.78, 0.71]}
    got = sweep([0.65, 0.85, 0.97], "prompt", **scores)
    assert (got.gate.reasons, got.actions[0].title) == (["overfitting", "test_gap"], "Go back to prompt = v2")


def test_a_winner_that_predicts_one_class_fails():
    recall = [{"metric": "recall", "validation": [0.3, 0, 0.4]}]
    assert "no_learning" in sweep([0.9, 0.94, 0.91], metric="accuracy", secondary=recall).gate.reasons


def test_a_value_in_use_whose_fits_all_failed():
    got = sweep([3, None, 4], current=2)
    assert (got.verdict, got.actions[0].title) == ("diverged", "Set max_depth = 1")
