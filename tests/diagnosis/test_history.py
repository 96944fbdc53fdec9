import math

import numpy as np
import pytest

from tests.diagnosis.asking import ask, codes

EPOCHS = np.arange(40)
TRAIN = 0.1 + 1.5 * np.exp(-EPOCHS / 8)
LEVEL = 0.5 + np.exp(-EPOCHS / 3)
RISING = LEVEL + 0.008 * EPOCHS


def history(train, validation, **fields):
    return ask("history", **{"metric": "loss", "train": train, "validation": validation, **fields})


@pytest.mark.parametrize(
    ("train", "validation", "trend", "verdict", "first"),
    [
        (TRAIN, RISING, "turned_up", "overfitting", "stop_early"),
        (TRAIN, np.r_[0.6, 0.35, 0.42, [0.48] * 37], "turned_up", "overfitting", "stop_early"),
        (TRAIN, TRAIN + 0.05, "improving", "inconclusive", "train_longer"),
        (TRAIN, LEVEL, "plateau", "inconclusive", "estimate_best_possible"),
        (TRAIN, np.where(EPOCHS == 5, np.inf, LEVEL), "plateau", "inconclusive", "estimate_best_possible"),
        ([1, 0.6, 9, math.nan], [1, 0.7, 12, math.nan], "diverged", "diverged", "lower_learning_rate"),
        ([1, 0.6, 0.5, 4, 90], [1, 0.7, 0.6, 5, 99], "diverged", "diverged", "lower_learning_rate"),
        ([0.693] * 9, [0.694] * 9, "plateau", "underfitting", "fix_measurement"),
        ([1, 0.5], [1, 1.2], "too_short", "inconclusive", "train_longer"),
        (TRAIN[:12], [0.5, 160, 0.4, 90, 600, 3, 400, 5, 60, 15, 3, 50], "turned_up", "overfitting", "stop_early"),
    ],
)
def test_courses(train, validation, trend, verdict, first):
    got = history(train, validation)
    assert (got.trend, got.verdict, got.actions[0].code) == (trend, verdict, first)
    assert got.gate.passed == (verdict == "inconclusive")


@pytest.mark.parametrize("noise", [0.02, 0.1, 0.3])
def test_noise_is_no_turning_point(noise):
    rng = np.random.default_rng(0)
    trends = [history(TRAIN, LEVEL * rng.lognormal(0, noise, 40)).trend for _ in range(200)]
    assert trends.count("turned_up") <= 4


def test_a_lucky_dip_in_heavy_tailed_noise_is_no_turning_point():
    rng, level = np.random.default_rng(0), 0.5 + np.exp(-np.arange(150) / 12)
    trends = [history(level - 0.1, level * np.exp(0.04 * rng.standard_t(3, 150))).trend for _ in range(200)]
    assert trends.count("turned_up") <= 6


def test_wild_swings_are_not_called_level():
    got = history(TRAIN, LEVEL * np.where(EPOCHS % 3, 1, 2))
    assert "swings widely" in got.summary
    assert "lower_learning_rate" in codes(got.actions)


def test_the_best_point_and_a_restored_checkpoint():
    best = int(RISING.argmin())
    got = history(TRAIN, RISING, steps=100 * EPOCHS, context={"restores_best": True})
    assert (got.best.x, got.judged_at, got.validation, got.gate.passed) == (100 * best, 100 * best, RISING[best], True)


@pytest.mark.parametrize(
    ("steps", "kept"),
    [([0, 1, 2, 3, 0, 1], [0, 1]), ([0, 0, 1, 2, 3, 4], [0, 1, 2, 3, 4]), ([0, 1, 2, 3, 2, 3], [0, 1, 2, 3])],
)
def test_a_restart_replaces_what_it_repeats(steps, kept):
    got = history(TRAIN[:6], LEVEL[:6], steps=steps)
    assert (got.curve.x, "restarted" in codes(got.warnings)) == (kept, True)


def test_several_points_in_every_epoch_are_no_restart():
    assert "restarted" not in codes(history(TRAIN, LEVEL, steps=EPOCHS // 2).warnings)


@pytest.mark.parametrize(
    ("validation", "fields", "warning"),
    [
        (RISING, {"secondary": {"metric": "accuracy", "validation": 0.6 + EPOCHS / 200}}, "overconfidence"),
        (LEVEL, {"train_metric": "nll", "metric": "rmse"}, "not_comparable"),
        (LEVEL + 0.4 * np.exp(-((EPOCHS - 22) ** 2) / 30), {}, "double_descent"),
    ],
)
def test_warnings(validation, fields, warning):
    assert warning in codes(history(TRAIN, validation, **fields).warnings)


def test_a_million_steps_keep_their_exact_best():
    steps = np.arange(1_000_000)
    validation = 0.5 + np.exp(-steps / 50_000) + steps / 2e6
    got = history(validation - steps / 2e6, validation)
    assert (got.trend, got.best.x) == ("turned_up", validation.argmin())
    assert len(got.curve.x) < 500
