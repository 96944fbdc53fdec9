"""Whether a run that is short of its plan should end now."""

import math

import numpy as np
import pytest

from fitdoctor import History, diagnose

STEPS = np.arange(1, 31)
FALL = np.exp(-STEPS / 2)
TRAIN, LEVEL, RISING = 0.02 + 2 * FALL, 0.5 + FALL, 0.4 + FALL + STEPS / 40
NAN = math.nan


def stop(validation, train=TRAIN, planned=40, **fields):
    count = len(validation)
    got = diagnose(
        History(
            metric="loss",
            validation=validation,
            train=train[:count],
            steps=STEPS[:count],
            planned_steps=planned,
            **fields,
        )
    )
    assert not got.stop or "Let it finish" not in got.headline
    return got.stop and got.stop.reason


def test_a_run_is_stopped_past_its_best_or_at_rest_and_not_while_it_gains():
    assert [stop(each) for each in (RISING, LEVEL, 0.3 + 2 / np.sqrt(STEPS))] == [
        "past_its_best",
        "little_to_gain",
        None,
    ]


def test_only_a_run_that_is_short_of_its_plan_is_stopped():
    assert [stop(RISING, planned=planned) for planned in (30, None)] == [None, None]


@pytest.mark.parametrize(
    ("ending", "reason"), [([NAN, NAN], "broken"), ([0.6, NAN], None), ([NAN, 0.55], None), ([9, 0.55], None)]
)
def test_nan_must_last(ending, reason):
    losses = [2, 1.2, 0.9, 0.7, *ending]
    assert stop(losses, losses) == reason


def test_a_plateau_before_a_decay_is_no_reason():
    assert stop(LEVEL, settings={"lr_scheduler": "step"}) is None
    assert stop(LEVEL, learning_rate=0.1) is None
    assert stop(LEVEL, learning_rate=0.1, settings={"lr_scheduler": "constant"}) == "little_to_gain"


def test_a_warm_up_is_no_reason():
    assert stop(RISING, learning_rate=STEPS / 1e4) is None


def test_a_task_that_still_improves_is_no_reason():
    assert stop(RISING, secondary={"metric": "accuracy", "validation": 0.7 + STEPS / 200}) is None


def test_a_frozen_run_with_no_validation_is_stopped():
    def frozen(norm):
        return diagnose(History(metric="loss", train=LEVEL, logged={"grad_norm": [norm] * 30}, planned_steps=900)).stop

    assert (frozen(0).reason, frozen(1)) == ("broken", None)
