"""The sentences and the ranking that follow from a forecast. Its figures are set here, so no refit moves them."""

from dataclasses import replace

import pytest

from fitdoctor.forecast import run_forecast
from tests.diagnosis.asking import codes, falling, history, noisy

LEVEL = noisy(falling(0.9, 0.4, pace=12), 0.004)
USELESS = {"gain": -0.05, "p_helps": 0.05, "p_hurts": 0.7}
LONG_SHOT = {"gain": 0.015, "p_helps": 0.35}
SURE = {"gain": 0.1, "p_helps": 0.9}


@pytest.fixture
def answer(monkeypatch):
    real = run_forecast.forecast_run

    def ask(likely, familiar=True, **figures):
        def set_to(prospect, gain, p_helps, p_hurts=0.0, merit=None):
            error, merit = LEVEL.min() * (1 - gain), gain if merit is None else merit
            return run_forecast.ChangeOutlook(
                *prospect[:2], error, 0.9 * error, 1.1 * error, p_helps, p_hurts, gain, merit
            )

        def forecast(run):
            found = real(run)
            prospects = [set_to(each, **figures.get(each.action, USELESS)) for each in found.prospects]
            return replace(found, prospects=prospects, likely={likely: 0.7}, familiar=familiar)

        monkeypatch.setattr(run_forecast, "forecast_run", forecast)
        return history(0.9 * LEVEL, LEVEL, step_name="epoch", context={"model_family": "neural_network"})

    return ask


def test_the_headline_quotes_the_first_change(answer):
    got = answer("underfitting", train_longer=SURE)
    assert got.headline == "Probably undertrained (90%): try twice the epochs"
    assert got.next_run.reason.startswith("Twice the epochs should take the best loss from 0.40 to about 0.36")


def test_an_unfamiliar_run_is_spoken_of_less_surely(answer):
    assert answer("underfitting", familiar=False, increase_capacity=SURE).headline.startswith("Possibly held back")


def test_a_long_shot_does_not_hide_what_more_data_would_give(answer):
    got = answer("good_fit", regularize=LONG_SHOT, get_more_data=SURE)
    assert codes(got.actions)[:2] == ["regularize", "get_more_data"]
    assert got.headline == "Little left to gain from tuning: try 0.2 more dropout"


def test_a_good_fit_may_still_gain_from_another_rate(answer):
    headline = answer("good_fit", lower_learning_rate=SURE).headline
    assert headline == "Probably held back by a high learning rate (90%): try a third of the learning rate"


def test_a_safe_change_comes_before_a_risky_one_of_more_gain(answer):
    risky = {"gain": 0.11, "p_helps": 0.6, "p_hurts": 0.35, "merit": 0.09}
    got = answer("underfitting", train_longer=SURE, raise_learning_rate=risky)
    assert codes(got.actions)[:2] == ["train_longer", "raise_learning_rate"]


def test_what_is_to_be_avoided_says_whether_it_harms_or_only_wastes_a_run(answer):
    got = answer("good_fit", train_longer={"gain": 0.001, "p_helps": 0.02})
    reasons = {action.code: action.reason for action in got.avoid}
    assert reasons["train_longer"].endswith("That is unlikely to be worth a run.")
    assert reasons["regularize"].endswith("The chance that it rises as much is 70%.")
    assert reasons["get_more_data"].startswith("Twice the rows for as many epochs should")
