"""Broken set-ups, models that learned nothing and wrong learning rates, each beside its healthy twin."""

import math

import numpy as np
import pytest

from tests.diagnosis.asking import accuracy, codes, falling, history, noisy, scores

STEPS = np.arange(20)
TRAIN, VALIDATION = falling(2.2, 0.3), falling(2.0, 0.45)
RIGHT = falling(0.4, 0.85)
# Added to an accuracy, this keeps any two evaluations apart, as a model that tells rows apart does.
WOBBLE = np.sin(STEPS) / 200
ALARMS = {"broken_validation", "no_learning", "not_comparable"}


def flat(level):
    return np.full(20, float(level))


def then(series, place, rest):
    return np.where(place <= STEPS, rest, series)


def beside(metric, validation):
    return {"secondary": {"metric": metric, "validation": validation}}


BROKEN = {
    "other preprocessing": (TRAIN, noisy(flat(12), 0.02), accuracy(flat(0.1)), "worse than an untrained"),
    "targets in other units": (falling(1, 0.1), noisy(flat(4e3), 0.01), {"metric": "mse"}, "worse than an untrained"),
    "inputs that are too large": (
        falling(0.8, 0.05, pace=20),
        flat(1.1),
        accuracy(flat(0.9)),
        "worse than an untrained",
    ),
    "swapped classes": (falling(0.66, 0.3), falling(0.75, 1.8), accuracy(1 - RIGHT), "worse than an untrained"),
    "other class indices": (falling(3.3, 1.5), falling(3.3, 5.5), accuracy(flat(0.035)), "worse than an untrained"),
    "batch norm that explodes later": (TRAIN, then(VALIDATION, 4, 90.0), {}, "worse than an untrained"),
    "a class that training never saw": (RIGHT, flat(0), {"metric": "accuracy"}, "worse than an untrained"),
    "an AUC far under a half": (falling(0.6, 0.9), falling(0.4, 0.15), {"metric": "auc"}, "worse than guessing"),
    "every evaluation NaN": (TRAIN, flat(math.nan), {}, "precision"),
    "every evaluation null": (TRAIN, [None] * 20, {}, "precision"),
    "a drop to 0": (TRAIN, then(VALIDATION, 12, 0), {}, "exactly 0 at step 12"),
    "a training loss that drops to 0": (then(TRAIN, 12, 0), VALIDATION, {}, "exactly 0 at step 12"),
    "a training loss that has just dropped to 0": (then(TRAIN, 16, 0), VALIDATION, {}, "exactly 0 at step 16"),
    "0 throughout": (flat(0), flat(0), {}, "exactly 0 from the first"),
    "a second metric that collapses": (
        TRAIN,
        VALIDATION,
        {"secondary": [accuracy(RIGHT)["secondary"], beside("f1", then(RIGHT, 14, 0))["secondary"]]},
        "at step 14",
    ),
    "a metric that turns NaN": (TRAIN, VALIDATION, beside("f1", then(RIGHT, 14, math.nan)), "not a number"),
    "another tokenizer": (falling(2.5, 1.4), falling(11, 13), {}, "worse than an untrained"),
    "raw inputs in a regression": (
        falling(1, 0.2),
        noisy(flat(9), 0.01),
        {"metric": "mse"},
        "worse than an untrained",
    ),
    "batch norm that drifts away": (TRAIN, then(VALIDATION, 6, 60.0), {}, "worse than an untrained"),
    "shifted labels of six classes": (falling(1.8, 0.5), falling(1.8, 3), accuracy(0.19 + WOBBLE), "worse than an"),
    "an AUC of a third": (falling(0.6, 0.9), falling(0.4, 0.33), {"metric": "auc"}, "worse than guessing"),
    "a drop to 0 late in a good run": (TRAIN, then(falling(2, 0.3), 17, 0), {}, "exactly 0 at step 17"),
    "a metric that loses most of its level": (TRAIN, VALIDATION, accuracy(then(RIGHT, 14, 0.3)), "at step 14"),
    "a metric that collapses": (TRAIN, VALIDATION, accuracy(then(RIGHT, 14, 0.1)), "at step 14"),
}
NOTHING_LEARNED = {
    "a flat loss": (flat(3.7), flat(3.8), {}),
    "ln 2 after a high start": (then(flat(1.4), 1, math.log(2)), then(flat(0.9), 1, math.log(2)), {}),
    "the majority class": (falling(0.6, 0.367, pace=20), falling(0.45, 0.368, pace=20), accuracy(flat(0.88))),
    "a coin toss": (falling(0.72, 0.6), falling(0.74, 0.69, pace=20), accuracy(noisy(flat(0.52), 0.03))),
    "the class shares of many": (falling(3.3, 2.9), falling(3.25, 3.0, pace=20), accuracy(noisy(flat(0.16), 0.03))),
    "guessing after a spike": (then(flat(7), 1, 2.27), noisy(flat(2.35), 0.01), accuracy(noisy(flat(0.11), 0.1))),
    "the commonest of many": (falling(2.8, 2.05), falling(2.75, 2.15, pace=12), accuracy(then(flat(0.1), 3, 0.36))),
    "a regression that finds only the mean": (falling(1.05, 0.9), then(flat(1.02), 1, 1.0), {"metric": "mse"}),
    "the largest of three classes": (then(flat(0.95), 1, 0.8), then(flat(0.83), 1, 0.8), accuracy(flat(0.7))),
    "the majority, by accuracy": (then(flat(0.8), 1, 0.85), flat(0.86), {"metric": "accuracy", "target": 0.8}),
    "guessing among 300": (then(flat(17), 1, 5.7), then(flat(8), 1, 5.71), accuracy(noisy(flat(0.0033), 0.05))),
    "ln 2 with a little weight decay": (then(flat(0.9), 1, 0.695), then(flat(0.8), 1, 0.695), {}),
    "ln 1000 after a warm-up": (then(flat(9), 1, 6.908), then(flat(8), 1, 6.91), {}),
    "a lucky coin toss": (then(flat(1.1), 1, 0.68), then(flat(0.9), 1, 0.68), accuracy(0.57 + WOBBLE)),
    "the majority, larger in validation": (then(flat(0.6), 1, 0.35), then(flat(0.5), 1, 0.37), accuracy(flat(0.88))),
    "the majority, left for noise": (
        falling(0.68, 0.6),
        0.63 + STEPS / 2e3,
        accuracy(then(flat(0.68), 9, 0.66 + WOBBLE)),
    ),
    "the majority, with a bias that settles": (falling(0.6, 0.38), 0.39 - STEPS / 2500, accuracy(flat(0.88))),
    "one word that fills much of a text": (falling(3.1, 2.9), then(flat(3.1), 1, 2.96), accuracy(0.2 + WOBBLE)),
    "memorised, after the mean is found": (falling(1, 0.5), then(flat(1), 1, 0.95), {"metric": "mse"}),
    "memorised in six epochs": (falling(1, 0.35, 6), np.full(6, 1.0), {}),
    "twelve epochs that carry nothing over": (falling(1, 0.7, 12), np.full(12, 1.0), {}),
    "memorised": (falling(0.7, 0.01), noisy(flat(0.71), 0.005), {}),
    "memorised, by accuracy": (falling(0.5, 1), flat(0.5), {"metric": "accuracy"}),
    "no better than the dummy": (RIGHT, falling(0.4, 0.8), {"metric": "accuracy", "dummy": 0.8, "target": 0.7}),
    "chance among ten": (falling(9, 2.3), falling(5, 2.3), {"metric": "log_loss", "context": {"classes": 10}}),
    "recall 0": (TRAIN, VALIDATION, {"secondary": [{"metric": "recall", "validation": flat(0)}], "target": 1}),
}
HEALTHY = {
    "an ordinary run": (TRAIN, VALIDATION, accuracy(RIGHT)),
    "dropout": (falling(0.56, 0.13), falling(0.29, 0.09), {}),
    "a small validation set": (falling(0.3, 0.1), falling(0.3, 0.2), accuracy(flat(0.85), RIGHT)),
    "mixup": (falling(6.8, 2.6), falling(6.2, 0.9), accuracy(RIGHT)),
    "a late fine-tune that gains 1%": (noisy(falling(0.4, 0.39), 0.001), noisy(falling(0.42, 0.4158), 0.0005), {}),
    "the same in a straight line": (0.4 - STEPS / 2e3, 0.42 - STEPS / 4500, {}),
    "learned in the first epoch": (falling(0.45, 0.02, pace=15), noisy(flat(0.2), 0.005), accuracy(flat(0.93))),
    "batch norm that settles": (TRAIN, then(flat(9), 2, VALIDATION), accuracy(then(flat(0.1), 2, RIGHT))),
    "a harder validation period": (falling(1, 0.7), falling(2.2, 1.9), {"metric": "mse"}),
    "a log that starts late": (falling(0.1, 0.08), falling(0.7, 0.68), {"steps": 900 + STEPS}),
    "a training loss that rounds to 0": (falling(1, 0, pace=20).round(4), VALIDATION, {}),
    "equally sure of every row": (falling(0.68, 0.3), falling(0.55, 0.44), accuracy(noisy(flat(0.835), 0.004))),
    "a hard task with low scores": (TRAIN, VALIDATION, beside("bleu", flat(0.015))),
    "precision traded for recall": (TRAIN, VALIDATION, beside("precision", then(flat(1), 5, 0.4))),
    "a language model's fine-tune": (falling(3.4, 2.4), falling(3.3, 3, pace=15), accuracy(falling(0.39, 0.42))),
    "a loss that happens to end near ln 2": (falling(1.6, 0.689, pace=15), falling(1.5, 0.697, pace=15), {}),
    "a weak signal in two classes": (
        falling(0.75, 0.64, pace=15),
        falling(0.72, 0.665, pace=15),
        accuracy(0.58 + WOBBLE),
    ),
    "right but never sure": (falling(0.9, 0.67, pace=15), falling(0.85, 0.69, pace=15), accuracy(0.66 + WOBBLE)),
    "sure of the easy rows": (falling(0.6, 0.33, pace=15), falling(0.5, 0.335, pace=15), accuracy(flat(0.88))),
    "an accuracy that repeats by chance": (
        falling(0.68, 0.44, pace=15),
        falling(0.6, 0.46, pace=15),
        accuracy(np.where(STEPS % 4, 0.835 + WOBBLE, 0.835)),
    ),
    "a loss that moves before the answers do": (0.46 - STEPS / 800, 0.47 - STEPS / 1000, accuracy(flat(0.88))),
    "a language model that was good already": (falling(3.1, 2.8), falling(3.1, 2.95, pace=15), accuracy(0.39 + WOBBLE)),
    "a hard task with many classes": (falling(3.3, 2.6), falling(3.25, 2.7, pace=15), accuracy(0.16 + WOBBLE)),
    "six epochs of a slow start": (falling(1, 0.7, 6), np.full(6, 1.0), {}),
    "noisy evaluations, some far better than the first": (falling(1, 0.3), noisy(flat(0.95), 0.15, seed=6), {}),
    "a validation period that is harder still": (falling(1, 0.7), falling(4.6, 4.2), {"metric": "mse"}),
    "a small set that is finally solved": (TRAIN, then(falling(2, 0.14, pace=8), 17, 0), {}),
    "a last batch that is fitted perfectly": (then(TRAIN, 19, 0), VALIDATION, {}),
    "a regression that gains a tenth at once": (falling(1, 0.5), then(flat(1), 1, 0.9), {"metric": "mse"}),
    "one bad evaluation in the middle": (TRAIN, np.where(STEPS == 9, 500, VALIDATION), {}),
    "a last evaluation that is a little off": (TRAIN, then(VALIDATION, 19, 0.9), {}),
    "an explosion that was not kept": (TRAIN, then(VALIDATION, 19, 500), {"context": {"restores_best": True}}),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_set_up_is_named_and_nothing_is_built_on_it(name):
    train, validation, fields, says = BROKEN[name]
    got = history(train, validation, **fields)
    assert (got.verdict, got.gate.reasons) == ("inconclusive", ["broken_validation"])
    assert (codes(got.actions), got.variance, got.likely, got.prospects) == (["fix_measurement"], None, None, None)
    assert says in got.warnings[0].message


@pytest.mark.parametrize("name", NOTHING_LEARNED)
def test_a_model_that_learned_nothing_fails(name):
    train, validation, fields = NOTHING_LEARNED[name]
    got = history(train, validation, **fields)
    assert "no_learning" in got.gate.reasons
    assert not {"ship", "train_longer", "regularize"} & set(codes(got.actions))


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_run_raises_no_alarm(name):
    train, validation, fields = HEALTHY[name]
    got = history(train, validation, **fields)
    assert (got.gate.reasons, ALARMS & set(codes(got.warnings))) == ([], set())


def test_overconfidence_past_the_loss_of_guessing_is_overfitting():
    got = history(
        falling(0.6, 0.01), falling(0.6, 0.3, pace=20) + STEPS / 25, metric="log_loss", context={"classes": 2}
    )
    assert got.gate.reasons == ["overfitting"]


@pytest.mark.parametrize(
    ("train", "validation", "fields"),
    [
        (falling(0.6, 0.001), falling(0.5, 0.3, pace=20) + STEPS / 2.2 * (STEPS > 3), accuracy(0.9 + WOBBLE)),
        (falling(1, 0.1), 1.9 + STEPS / 15, {"metric": "mse"}),
        (falling(1.1, 0.2), 1.1 + STEPS / 30, accuracy(0.36 + WOBBLE)),
        (falling(0.69, 0.2), 0.7 + STEPS / 30, accuracy(0.42 + WOBBLE)),
    ],
    ids=["very overconfident", "noise in a harder period", "noise in three classes", "noise in two, and bad luck"],
)
def test_a_model_that_fits_noise_is_not_blamed_on_validation(train, validation, fields):
    reasons = history(train, validation, **fields).gate.reasons
    assert reasons in (["overfitting"], ["no_learning"], ["overfitting", "no_learning"])


@pytest.mark.parametrize(
    ("fields", "learned"),
    [
        ({"train": 0.941, "validation": 0.94, "dummy": 0.94, "target": 0.9}, False),
        ({"train": 0.955, "validation": 0.95, "dummy": 0.94, "target": 0.9}, True),
        ({"train": 0.11, "validation": 0.105, "context": {"classes": 10}}, False),
        ({"train": 0.21, "validation": 0.205, "context": {"classes": 10}}, True),
        ({"metric": "balanced_accuracy", "train": 1 / 3, "validation": 1 / 3}, False),
        ({"metric": "balanced_accuracy", "train": 0.41, "validation": 1 / 3}, True),
        ({"metric": "balanced_accuracy", "train": 0.3331, "validation": 0.3335}, False),
        ({"metric": "balanced_accuracy", "train": 0.2504, "validation": 0.2497}, True),
        ({"metric": "auc", "train": 0.5, "validation": 0.5, "dummy": 0.5, "n_validation": 20}, False),
        ({"metric": "auc", "train": 0.5, "validation": 0.5, "dummy": 0.5, "n_validation": 8}, True),
        ({"metric": "auc", "train": 0.99, "validation": 0.52, "context": {"model_family": "random_forest"}}, False),
        ({"metric": "auc", "train": 0.53, "validation": 0.52}, True),
        ({"metric": "auc", "train": 0.51, "validation": 0.508, "target": 0.505}, True),
        ({"train": 0.94, "validation": 0.94, "secondary": [{"metric": "f1", "validation": [0, 0, 0]}]}, False),
        ({"train": 0.94, "validation": 0.94, "secondary": [{"metric": "f1", "validation": [0, 0.1, 0]}]}, True),
        ({"train": 0.94, "validation": 0.94, "secondary": [{"metric": "auc", "validation": 0.5}]}, False),
    ],
)
def test_scores_at_chance(fields, learned):
    assert ("no_learning" not in scores(**{"metric": "accuracy"} | fields).gate.reasons) == learned


@pytest.mark.parametrize("factor", [2, 4, 32, 1 / 2, 1 / 8, 1 / 500])
def test_a_loss_on_another_scale_is_judged_by_its_trend_alone(factor):
    got = history(noisy(factor * VALIDATION, 0.01), VALIDATION, best_possible=0.2)
    assert (got.gate.passed, got.variance, "not_comparable" in codes(got.warnings)) == (True, None, True)
    assert "regularize" not in codes(got.actions)


@pytest.mark.parametrize("factor", [4, 1 / 4])
def test_a_loss_on_another_scale_does_not_hide_overfitting(factor):
    got = history(factor * falling(2.1, 0.3), VALIDATION + np.maximum(STEPS - 8, 0) / 20)
    assert (got.verdict, "not_comparable" in codes(got.warnings)) == ("overfitting", True)


@pytest.mark.parametrize(
    ("train", "validation", "first"),
    [
        ([1, 0.6, 9, math.nan], [1, 0.7, 12, math.nan], "lower_learning_rate"),
        ([None] * 4, [None] * 4, "lower_learning_rate"),
        ([1, 0.6, 0.5, 4, 90], [1, 0.7, 0.6, 5, 99], "lower_learning_rate"),
        (then(falling(0.69, 0.5), 14, 0.68), then(falling(0.69, 0.52), 14, 0.69), "lower_learning_rate"),
        (TRAIN, then(VALIDATION, 17, math.nan), "fix_measurement"),
        (TRAIN, then(VALIDATION, 19, 500), "stop_early"),
        (TRAIN, then(VALIDATION, 19, 1.7), "stop_early"),
    ],
)
def test_a_run_that_blew_up(train, validation, first):
    got = history(train, validation)
    assert (got.trend, got.gate.reasons, got.actions[0].code) == ("diverged", ["diverged"], first)


def test_training_that_gets_worse_too_is_not_overfitting():
    setback = 1 + 0.04 * np.maximum(STEPS - 13, 0)
    got = history(TRAIN * setback**2, VALIDATION * setback**2)
    assert (got.trend, got.verdict, got.actions[0].code) == ("turned_up", "inconclusive", "lower_learning_rate")


@pytest.mark.parametrize(("points", "is_logged"), [(43, True), (43, False), (41, True)])
def test_a_warm_restart_is_neither_overfitting_nor_divergence(points, is_logged):
    phase = np.arange(points) % 10
    bump, rates = 1.9 - phase / 10, 0.05 * (1 + np.cos(np.pi * phase / 10))
    losses = falling(1, 0.5, points) * bump, falling(1, 0.55, points) * bump
    got = history(*losses, learning_rate=rates if is_logged else None)
    assert (got.gate.passed, got.actions[0].title) == (True, "Finish the cycle, or use the checkpoint of step 39")
