"""Inputs on either side of a rule's line, so that no threshold or condition can move unnoticed."""

import numpy as np
import pytest

from tests.diagnosis.asking import accuracy, ask, codes, falling, history, noisy, scores

STEPS = np.arange(20)
TRAIN, VALIDATION = falling(2.2, 0.3), falling(2.0, 0.45)
NETWORK = {"context": {"model_family": "neural_network"}}


def level(value, *start):
    return np.r_[start, np.full(20 - len(start), float(value))]


def wiggling(value, *start):
    return level(value, *start) * (1 + 0.0005 * (STEPS % 2))


def raised(code, answers):
    return [code in codes(got.warnings) for got in answers]


@pytest.mark.parametrize(
    ("warning", "answer", "inside", "outside"),
    [
        ("small_validation_set", lambda rows: scores(30, 29, metric="psnr", n_validation=rows), 29, 30),
        ("small_validation_set", lambda rows: scores(0.01, 0.3, n_validation=rows), 200, 250),
        ("validation_reused", lambda tried: scores(3, 4, context={"candidates_tried": tried}), 20, 19),
        ("zero_train_error", lambda train: scores(train, 1, metric="mse"), 0.0009, 0.0011),
        ("no_learning", lambda rows: scores(0.5, 0.5, metric="auc", n_validation=rows, dummy=0.5), 20, 8),
        (
            "no_learning",
            lambda recall: scores(0.9, 0.9, metric="acc", secondary=[{"metric": "recall", "validation": recall}]),
            0.0009,
            0.002,
        ),
        ("broken_validation", lambda high: history(falling(1, 0.2), level(high), metric="mse"), 6.5, 5.5),
        ("broken_validation", lambda first: history(falling(1, 0.2), level(9, first), metric="mse"), 3, 2.5),
        ("broken_validation", lambda end: history(falling(1, end), level(9), metric="mse"), 0.88, 0.93),
        (
            "broken_validation",
            lambda loss: history(falling(0.7, 0.02, pace=30), level(loss), **accuracy(level(0.87))),
            0.78,
            0.65,
        ),
        (
            "broken_validation",
            lambda first: history(falling(1, 0.2), level(9), metric="mse", steps=first + STEPS),
            7,
            9,
        ),
        (
            "broken_validation",
            lambda end: history(TRAIN, VALIDATION, **accuracy(np.r_[[0.8] * 15, 0.1, [end] * 4])),
            0.35,
            0.45,
        ),
        (
            "broken_validation",
            lambda end: history(TRAIN, np.r_[VALIDATION[:15], [end] * 5], **accuracy(level(0.1, *[0.8] * 15))),
            0.5,
            0.7,
        ),
        ("not_comparable", lambda end: history(4 * falling(1, end), falling(1, end)), 0.91, 0.94),
        ("not_comparable", lambda factor: history(factor * VALIDATION, VALIDATION), 1.85, 1.75),
        ("no_learning", lambda fall: history(level(1 - fall, 1), level(1 - fall, 1)), 0.015, 0.025),
        ("no_learning", lambda end: history(falling(1, end, 6), np.full(6, 1.0)), 0.4, 0.6),
        (
            "no_learning",
            lambda loss: history(falling(0.6, loss, pace=20), falling(0.5, loss, pace=20), **accuracy(level(0.88))),
            0.35,
            0.34,
        ),
    ],
)
def test_where_a_warning_begins(warning, answer, inside, outside):
    assert raised(warning, map(answer, (inside, outside))) == [True, False]


@pytest.mark.parametrize(
    ("answer", "inside", "outside"),
    [
        (lambda first: history(wiggling(1, first), level(1.05, 1.4)), 1.8, 1.6),
        (lambda end: history(np.r_[3, falling(1, end, 19)] * (1 + 0.003 * (STEPS % 2)), level(1.05, 1.4)), 0.97, 0.9),
        (lambda peak: history(np.r_[1, peak, TRAIN[2:] / 2], np.r_[1, 3, VALIDATION[2:] / 2]), 1.8, 1.6),
        (lambda peak: history(np.r_[1, 3, TRAIN[2:] / 2], np.r_[1, peak, VALIDATION[2:] / 2]), 1.8, 1.2),
        (lambda first: history(np.r_[first, 8, falling(1.5, 1, 18)], np.r_[9, 3, falling(1.5, 1, 18)]), 700, 500),
        (lambda first: history(level(1.5, first), level(1.55), **accuracy(noisy(level(0.45), 0.02))), 2.2, 2),
        (lambda noise: history(noisy(level(1), 0.1), noisy(level(0.8, 1), noise, seed=1)), 0.05, 0.015),
    ],
)
def test_where_a_rate_is_called_too_high(answer, inside, outside):
    titles = [answer(each).actions[0].title for each in (inside, outside)]
    assert [title == "Lower the learning rate to a tenth" for title in titles] == [True, False]


def test_how_far_ahead_validation_must_be_to_look_swapped():
    assert ["swapped" in scores(train, 10, target=11).summary for train in (15.5, 14.5)] == [True, False]


def test_a_loss_on_another_scale_is_said_to_be_larger_or_smaller():
    larger, smaller = (history(factor * VALIDATION, VALIDATION).warnings[0].message for factor in (4, 1 / 4))
    assert ("4 times as large" in larger, "4 times smaller" in smaller) == (True, True)


def test_a_gap_that_opens_is_overfitting_however_unsteady_training_is():
    got = history(noisy(level(1), 0.05), noisy(0.8 + STEPS / 40, 0.03, seed=1))
    assert (got.verdict, codes(got.actions)[:2]) == ("overfitting", ["stop_early", "lower_learning_rate"])


def test_three_evaluations_can_show_overconfidence():
    answers = [history([0.6, 0.3, 0.1], [0.4, 0.5, 0.6], **accuracy([0.85, 0.87, last])) for last in (0.89, 0.86)]
    assert [got.gate.passed for got in answers] == [True, False]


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
        ([5, 4, 3], {}, "Best at the edge of the range: try depth beyond 4"),
        ([3, 4, 5], {}, "Best at the edge of the range: try depth beyond 1"),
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
