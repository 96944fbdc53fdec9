from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from fitdoctor import compare_runs, diagnose_log
from fitdoctor.diagnosis import diagnose
from fitdoctor.schemas.observations import Iterations

SEEDS = Path(__file__).parents[2] / "examples/seeds"


def iterations(*validations, train=0.02, metric="error_rate", **fields):
    runs = [{"train": train, "validation": validation} for validation in validations]
    return diagnose(Iterations(metric=metric, runs=runs, context={"model_family": "random_forest"}, **fields))


def is_worse(diagnosis):
    return "got_worse" in diagnosis.gate.reasons


@pytest.mark.parametrize(
    ("metric", "before", "after", "fails"),
    [
        ("error_rate", 0.020, 0.031, False),
        ("error_rate", 0.04, 0.08, True),
        ("loss", 0.092, 0.103, False),
        ("loss", 0.10, 0.14, True),
        ("loss", -5.0, -4.9, False),
        ("loss", -5.0, -4.5, True),
    ],
)
def test_one_seed_against_another_fails_only_beyond_what_seeds_do(metric, before, after, fails):
    assert is_worse(iterations(before, after, train=before, metric=metric)) == fails


def test_many_rows_tell_finer_changes_and_a_tolerance_allows_them():
    assert [is_worse(iterations(0.10, 0.11, n_validation=rows)) for rows in (1_000, 50_000)] == [False, True]
    assert not is_worse(iterations(0.10, 0.11, n_validation=50_000, tolerance=0.02))


def test_seeds_measure_their_own_spread_and_folds_are_paired():
    assert is_worse(iterations([0.100, 0.101, 0.099], [0.110, 0.111, 0.109]))
    folds = np.array([0.10, 0.20, 0.15, 0.25, 0.12])
    assert is_worse(iterations(folds, folds + np.array([0.010, 0.011, 0.009, 0.010, 0.012])))
    assert not is_worse(iterations(folds, folds[::-1] + 0.01))


def test_each_change_is_a_number_and_the_best_is_named():
    runs = [
        {"train": 0.85, "validation": 0.82},
        {"train": 0.96, "validation": 0.88},
        {"train": 0.95, "validation": 0.87},
    ]
    got = diagnose(Iterations(metric="accuracy", runs=runs))
    second = got.runs[1]
    assert (second.difference, second.train_difference, second.gap_difference) == approx((0.06, 0.11, 0.05))
    assert second.low < second.difference < second.high
    assert [(run.outcome, run.is_best) for run in got.runs] == [(None, False), ("better", True), ("unclear", False)]
    assert "The best is run 2" in got.summary


def test_a_slow_slide_is_measured_from_the_best_run():
    got = iterations(0.10, 0.12, 0.14, 0.16, 0.18)
    assert {run.outcome for run in got.runs[1:]} == {"unclear"}
    assert is_worse(got)
    assert got.actions[0].title == "Go back to run 1"


def test_the_luckiest_of_many_unchanged_runs_raises_few_alarms():
    rng = np.random.default_rng(0)
    assert np.mean([is_worse(iterations(*rng.normal(0.1, 0.004, (6, 3)))) for _ in range(300)]) <= 0.05


def logs(folder, rename=lambda name: name):
    return [(rename(f"{folder}/{path.name}"), diagnose_log(path)) for path in sorted((SEEDS / folder).iterdir())]


@pytest.mark.parametrize("rename", [lambda name: name, lambda name: name.replace("seed", "")])
def test_logs_of_seeds_count_as_one_run(rename):
    got = compare_runs([*logs("main", rename), *logs("narrow", rename)])
    assert [(run.seeds, run.is_best) for run in got.runs] == [(3, True), (3, False)]
    assert is_worse(got)


def test_the_order_of_seeds_decides_nothing():
    answers = [compare_runs(order) for order in permutations(logs("main"))]
    assert len({(each.summary, each.gate.passed) for each in answers}) == 1
    assert answers[0].gate.passed
