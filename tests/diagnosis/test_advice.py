"""What an answer warns of, leads with and advises first."""

import numpy as np
import pytest

from tests.diagnosis.asking import ask, codes, falling, history, scores

VALIDATION = falling(2.0, 0.45)
NETWORK = {"context": {"model_family": "neural_network"}}


@pytest.mark.parametrize(
    ("warning", "answer", "warned", "sound"),
    [
        ("small_validation_set", lambda rows: scores(30, 29, metric="psnr", n_validation=rows), 20, 40),
        ("small_validation_set", lambda rows: scores(0.01, 0.3, n_validation=rows), 200, 250),
        ("validation_reused", lambda tried: scores(3, 4, context={"candidates_tried": tried}), 30, 12),
        ("zero_train_error", lambda train: scores(train, 1, metric="mse"), 0.0006, 0.0018),
        ("not_comparable", lambda end: history(4 * falling(1, end), falling(1, end)), 0.9, 0.95),
        ("not_comparable", lambda factor: history(factor * VALIDATION, VALIDATION), 2, 1.6),
    ],
)
def test_a_doubt_about_the_measurement_spares_its_sound_twin(warning, answer, warned, sound):
    assert [warning in codes(answer(each).warnings) for each in (warned, sound)] == [True, False]


def test_how_far_ahead_validation_must_be_to_look_swapped():
    assert ["swapped" in scores(train, 10, target=11).summary for train in (15.5, 14.5)] == [True, False]


def test_a_loss_on_another_scale_is_said_to_be_larger_or_smaller():
    larger, smaller = (history(factor * VALIDATION, VALIDATION).warnings[0].message for factor in (4, 1 / 4))
    assert ("4 times as large" in larger, "4 times smaller" in smaller) == (True, True)


def test_a_run_on_its_way_to_the_target_is_told_to_finish():
    got = history(falling(2.2, 0.2, pace=1.5), falling(2.1, 0.2, pace=1.5), target=0.5, **NETWORK)
    assert (got.actions[0].code, got.step_for_target.message in got.actions[0].reason) == ("train_longer", True)


def test_a_run_that_still_improves_is_not_called_overfitting_for_missing_its_target():
    got = history(falling(2, 0.05, pace=3), falling(2, 0.5, pace=3), target=0.3)
    assert (got.verdict, got.gate.reasons, "regularize" in codes(got.actions)) == (
        "inconclusive",
        ["target_missed"],
        False,
    )


def test_a_small_gain_asks_for_the_dummy_unless_it_is_a_fine_tune():
    run = falling(1, 0.93, pace=10), falling(1, 0.95, pace=10)
    asked = [history(*run, context=context) for context in ({}, {"model_family": "fine_tune"})]
    assert ["fix_measurement" in codes(got.actions) for got in asked] == [True, False]


def test_noise_asks_for_whichever_is_less_certain():
    floor = {"best_possible": 10, "low": 7, "high": 12}
    assert scores(13, 13, floor, "mse").actions[0].title == "Estimate the best possible score more closely"
    assert scores(5, 15, 4, n_train=100, n_validation=20).actions[0].code == "cross_validate"


@pytest.mark.parametrize(
    ("validation", "fields", "headline"),
    [
        ([5, 3, 4], {}, "Good fit: keep depth = 2"),
        ([5, 3, 4], {"target": 3}, "Good fit: ship it"),
        ([5, 3, 4], {"target": 4, "current": 4}, "Good fit: ship it"),
        ([5, 4, 3], {}, "Best at the edge of the range: raise depth from 4 to 8"),
        ([3, 4, 5], {}, "The best of those tried: refit with depth = 1, and score it on a test set"),
        ([3.1, 3.05, 3], {}, "The best of those tried: refit with depth = 4, and score it on a test set"),
        ([[2, 8], [1, 5], [1, 7]], {"current": 4}, "Too close to call: try depth = 2, and score more rows"),
    ],
)
def test_the_headline_of_a_sweep(validation, fields, headline):
    got = ask("sweep", metric="mse", parameter="depth", values=[1, 2, 4], validation=validation, **fields)
    assert got.headline == headline


def test_a_random_search_groups_neighbouring_values():
    rate, seed = np.random.default_rng(0).random((2, 100))
    fields = {"values": list(range(100)), "validation": 1 + (rate - 0.5) ** 2, "settings": {"rate": rate, "seed": seed}}
    got = ask("sweep", metric="mse", parameter="trial", **fields)
    assert [round(each.importance) for each in got.search.parameters] == [1, 0]
    assert "The parameter that matters most is rate." in got.summary
