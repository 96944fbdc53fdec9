"""A validation loss that turns up: overfitting, overconfidence, or steps that are too large."""

import numpy as np
import pytest

from tests.diagnosis.asking import accuracy, codes, falling, history, noisy

STEPS = np.arange(20)


def test_a_gap_that_opens_is_overfitting_however_unsteady_training_is():
    got = history(noisy(np.ones(20), 0.05), noisy(0.8 + STEPS / 40, 0.03, seed=1))
    assert (got.verdict, codes(got.actions)[:2]) == ("overfitting", ["stop_early", "lower_learning_rate"])


def test_three_evaluations_can_show_overconfidence():
    answers = [history([0.6, 0.3, 0.1], [0.4, 0.5, 0.6], **accuracy([0.85, 0.87, last])) for last in (0.89, 0.86)]
    assert [got.gate.passed for got in answers] == [True, False]


@pytest.mark.parametrize(("rise", "verdict"), [(0.08, "inconclusive"), (0.17, "overfitting")])
def test_under_steps_that_are_too_large_only_a_clear_gap_is_overfitting(rise, verdict):
    train = noisy(np.full(20, 1.25), 0.005, seed=1)
    got = history(train, noisy(1.0 * (1 + rise * STEPS / 19), 0.005))
    assert (got.trend, got.verdict, "lower_learning_rate" in codes(got.actions)) == ("turned_up", verdict, True)


@pytest.mark.parametrize(("gain_per_epoch", "first"), [(0.0006, "train_longer"), (0.0003, "stop_early")])
def test_a_rising_loss_is_no_reason_to_stop_while_accuracy_creeps_up(gain_per_epoch, first):
    validation = falling(0.6, 0.4, pace=30) + STEPS / 100
    right = falling(0.7, 0.82, pace=12) + gain_per_epoch * STEPS
    assert history(falling(0.7, 0.05), validation, **accuracy(right)).actions[0].code == first
