"""The shapes that a learning rate far too low or too high gives, and sound runs that look much like them."""

import numpy as np
import pytest

from tests.diagnosis.asking import accuracy, falling, history, noisy

STEPS = np.arange(20)
TRAIN, VALIDATION = falling(2.2, 0.3), falling(2.0, 0.45)
ZIGZAG = (-1.0) ** STEPS
CLASSIFIER = {"metric": "log_loss", **accuracy(0.55 + np.sin(STEPS) / 50)}
RAISE, LOWER = "Raise the learning rate from 0.02 to 0.2", "Lower the learning rate from 0.02 to 0.002"


def alike(train, **fields):
    return train, 1.01 * train, fields


def after(first, train, **fields):
    """The first epoch's mean is high, and validation comes too late to see it."""
    return np.r_[first, train[1:]], np.r_[1.3 * train[1], 1.05 * train[1:]], fields


def under_decay(start, gain):
    """A rate that decays to 0 in a straight line makes a parabola of the loss."""
    return start * (1 - gain * (1 - np.linspace(1, 0, 20) ** 2))


TOO_LOW = {
    "a straight line": alike(2.3 - STEPS / 100),
    "hardly a slope": alike(2.31 - STEPS / 1e4),
    "a fifth gained, and no bend yet": alike(2.3 - STEPS / 40),
    "eight epochs": alike(2.3 - STEPS[:8] / 100),
    "a slight bend": alike(falling(2.3, 1.6, pace=0.8)),
    "a decaying schedule": alike(under_decay(2.3, 0.07)),
    "two classes, from ln 2": alike(0.69 - STEPS / 500, **CLASSIFIER),
}
TOO_HIGH = {
    "a peak far above the start": (np.r_[0.9, 40, 9, TRAIN[3:]], np.r_[30, 20, 4, VALIDATION[3:]], {}),
    "a peak of twice the start": (np.r_[2.3, 4.6, TRAIN[2:]], np.r_[2.4, 5, VALIDATION[2:]], {}),
    "a huge first epoch": after(900, falling(3, 1)),
    "a first epoch that kills the units": after(15, falling(1.02, 1), metric="mse"),
    "a cross-entropy beyond any vocabulary": after(20, falling(1.2, 0.5), **CLASSIFIER),
    "a classifier that overshoots and stalls": after(2.5, falling(1.37, 1.2), **CLASSIFIER),
    "an overshoot that takes a few epochs to settle": after(2.6, falling(1.9, 1.2, pace=10), **CLASSIFIER),
    "noise at a poor level": (noisy(np.full(20, 1.8), 0.1), noisy(np.full(20, 1.85), 0.1, seed=1), {}),
    "noise that validation half shares": (1.8 + 0.1 * ZIGZAG, 1.85 + 0.045 * ZIGZAG, {}),
    "a slight tremor at the start's level": alike(1.8 + 0.0055 * ZIGZAG),
}
SOUND = {
    "a straight line that gains much": alike(2.3 - STEPS / 25),
    "five epochs of a straight line": alike(2.3 - STEPS[:5] / 100),
    "a small gain that levels off": alike(falling(2.3, 2.1)),
    "a clear bend": alike(falling(2.3, 1.8, pace=1.8)),
    "a fair gain under a decaying schedule": alike(under_decay(2.3, 0.15)),
    "a classifier that was trained before": alike(0.3 - STEPS / 2e3, **accuracy(0.9 + STEPS / 5e3)),
    "a bump at the end of the warm-up": (np.r_[2.3, 2.9, TRAIN[2:]], np.r_[2.4, 5, VALIDATION[2:]], {}),
    "a spike that validation never saw": (np.r_[2.3, 7, TRAIN[2:]], VALIDATION, {}),
    "raw targets": (np.r_[220, 60, falling(25, 6, 18)], np.r_[100, 40, falling(22, 6, 18)], {}),
    "raw targets whose mean is found at once": after(800, falling(5, 2), metric="mse"),
    "a fast start that goes on converging": after(900, 4 * 0.92**STEPS, metric="mse"),
    "a regression that is solved in one epoch": after(7, falling(1.02, 1), metric="mse"),
    "a language model from scratch": after(10.8, falling(6, 4), **CLASSIFIER),
    "a classifier that learns in one epoch": after(0.65, falling(0.305, 0.3), **CLASSIFIER),
    "a classifier that goes on gaining": after(2.5, falling(1.55, 1.2), **CLASSIFIER),
    "small batches": (1.3 + 0.1 * ZIGZAG, falling(1.4, 1.3, pace=20) + 0.02 * ZIGZAG, {}),
    "ordinary noise": (noisy(TRAIN, 0.05), noisy(VALIDATION, 0.05, seed=1), {}),
    "rounding on a plateau": after(2.2, 1.8 + 0.0025 * ZIGZAG),
}


def diagnosed(train, validation, fields):
    return history(train, validation, learning_rate=0.02, context={"model_family": "neural_network"}, **fields)


@pytest.mark.parametrize("name", TOO_LOW | TOO_HIGH)
def test_a_rate_that_is_far_off_is_corrected_first(name):
    got = diagnosed(*(TOO_LOW | TOO_HIGH)[name])
    assert (got.actions[0].title, got.verdict == "overfitting") == (RAISE if name in TOO_LOW else LOWER, False)
    assert "give that shape" in got.actions[0].reason


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_rate_is_not_blamed(name):
    assert not [action for action in diagnosed(*SOUND[name]).actions if "give that shape" in action.reason]
