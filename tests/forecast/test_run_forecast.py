from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pytest import approx

from fitdoctor.forecast.run_forecast import CHANGES, LoggedRun, forecast_run

STEPS = np.arange(1.0, 25)
JITTER = 1 + 0.004 * np.random.default_rng(0).normal(size=len(STEPS))
FALLING = LoggedRun(STEPS, (0.3 + STEPS**-0.5) * JITTER, 0.27 + (STEPS - 0.5) ** -0.5, family="network")
TURNED = LoggedRun(
    STEPS, (0.4 + 0.5 * np.exp(-STEPS / 2) + 0.012 * STEPS) * JITTER, 0.03 + np.exp(-STEPS / 5), family="network"
)


def by_action(run):
    return {prospect.action: prospect for prospect in forecast_run(run).prospects}


def figures(forecast):
    return np.array([prospect[2:] for prospect in sorted(forecast.prospects)])


def test_a_falling_run_is_carried_on():
    forecast = forecast_run(FALLING)
    (ahead,) = forecast.at([48])
    truth = 0.3 + 48**-0.5
    assert ahead.error == approx(truth, abs=0.4 * (FALLING.validation.min() - truth))
    assert ahead.low < truth < ahead.high
    assert ahead.p_helps > 0.9
    assert forecast.likely["underfitting"] > 0.8
    assert forecast.familiar
    assert by_action(FALLING)["lower_learning_rate"].expected_gain < 0


def test_a_run_that_turned_up_gains_from_data_and_not_from_steps():
    prospects = by_action(TURNED)
    assert prospects["train_longer"].error == approx(TURNED.validation.min())
    assert prospects["train_longer"].p_helps < 0.05
    assert prospects["get_more_data"].p_helps > 0.7
    assert prospects["regularize"].expected_gain > 0


@pytest.mark.parametrize("family", ["network", "boosting"])
def test_each_family_has_its_own_changes_and_longer_is_the_forecast(family):
    forecast = forecast_run(replace(FALLING, family=family))
    assert {prospect.action: prospect.change for prospect in forecast.prospects} == CHANGES[family]
    longer = next(prospect for prospect in forecast.prospects if prospect.action == "train_longer")
    assert longer[2:6] == approx(forecast.at([48])[0][1:5])


def test_without_a_family_or_a_training_series_there_is_still_a_forecast():
    forecast = forecast_run(LoggedRun(STEPS, FALLING.validation))
    assert forecast.prospects == []
    assert forecast.at([48])[0].error == approx(0.3 + 48**-0.5, rel=0.07)


def test_five_points_are_the_fewest():
    assert forecast_run(LoggedRun(STEPS[:4], FALLING.validation[:4])) is None
    assert forecast_run(LoggedRun(STEPS[:5], FALLING.validation[:5])).at([10])[0].p_helps > 0.8


@pytest.mark.parametrize("factor", [1e-80, 1e-3, 1e80])
def test_units_change_nothing(factor):
    scaled = forecast_run(LoggedRun(500 * STEPS, factor * FALLING.validation, factor * FALLING.train, family="network"))
    plain = forecast_run(FALLING)
    assert figures(scaled) / [factor, factor, factor, 1, 1, 1, 1] == approx(figures(plain), abs=1e-4)
    assert scaled.at([500 * 70])[0].error / factor == approx(plain.at([70])[0].error, rel=1e-4)


@pytest.mark.parametrize("shift", [0.52, 0.6, 2])
def test_a_negative_loss_goes_on_falling(shift):
    (ahead,) = forecast_run(LoggedRun(STEPS, FALLING.validation - shift, FALLING.train - shift)).at([48])
    assert ahead.low < 0.3 + 48**-0.5 - shift < ahead.high
    assert ahead.error < FALLING.validation.min() - shift - 0.02


def test_a_perfect_score_leaves_nothing_to_gain():
    forecast = forecast_run(LoggedRun(STEPS, np.maximum(0.5 - STEPS / 20, 0), is_rate=True, family="network"))
    assert {(each.error, each.p_helps, each.expected_gain) for each in forecast.prospects} == {(0, 0, 0)}
    assert forecast.likely["good_fit"] == 1


def test_a_schedule_that_ran_out_gains_only_from_a_longer_one():
    rates = 1e-3 * (1 - STEPS / STEPS[-1])
    done = np.cumsum(rates) * 1e3
    forecast = forecast_run(
        LoggedRun(STEPS, 0.3 + done**-0.5, 0.27 + done**-0.5, learning_rate=rates, family="network")
    )
    best = 0.3 + done[-1] ** -0.5
    assert forecast.schedule_ended
    assert forecast.at([48])[0][1:5] == approx((best, best, best, 0))
    assert forecast.step_for(0.9 * best) == (None, None, None, 0)
    longer = next(prospect for prospect in forecast.prospects if prospect.action == "train_longer")
    assert "schedule stretched" in longer.change
    assert longer.error < 0.98 * best


@pytest.mark.parametrize("rates", [np.full(24, 1e-3), np.linspace(0, 1, 24), np.linspace(1, 0.5, 24), np.zeros(24)])
def test_other_schedules_have_not_run_out(rates):
    forecast = forecast_run(replace(FALLING, learning_rate=rates))
    assert not forecast.schedule_ended
    assert forecast.at([48])[0].p_helps > 0.7


def test_inside_the_log_it_gives_what_was_seen():
    forecast, seen = forecast_run(TURNED), TURNED.validation
    assert forecast.at([3.5])[0][1:5] == (seen[2], seen[2], seen[2], 0)
    assert forecast.step_for(seen[2]) == (3, 3, 3, 1)


def test_a_target_is_reached_where_the_forecast_meets_it():
    forecast = forecast_run(FALLING)
    near, far = forecast.step_for(0.47), forecast.step_for(0.02)
    assert forecast.at([near.step])[0].error == approx(0.47)
    assert 24 < near.low < 0.17**-2 < (near.high or np.inf)
    assert near.probability > 0.8
    assert (far.step, far.high) == (None, None)
    assert far.probability < 0.05


def test_a_long_log_reads_as_a_short_one_of_the_same_shape():
    steps = np.linspace(1, 24, 100_000)
    (ahead,) = forecast_run(LoggedRun(steps, 0.3 + steps**-0.5, 0.27 + steps**-0.5)).at([48])
    assert ahead.error == approx(0.3 + 48**-0.5, rel=0.07)


def test_a_run_unlike_any_real_one_is_called_unfamiliar():
    wild = np.exp(3 * np.sin(STEPS**2))
    assert not forecast_run(LoggedRun(STEPS, wild, 50 * wild[::-1], family="boosting")).familiar


NUMBERS = st.floats(-1e100, 1e100) | st.floats(0, 1) | st.sampled_from([0.0, 1.0, 5e-324])


# Shrinking so many floats takes minutes.
@settings(phases=[Phase.generate])
@given(
    st.lists(st.tuples(st.floats(1e-3, 1e6), NUMBERS, NUMBERS, st.floats(0, 1), NUMBERS), min_size=5, max_size=12),
    st.sampled_from([-50, 0, 1e9]),
    st.sampled_from([None, "network", "boosting"]),
    st.tuples(st.booleans(), st.booleans(), st.booleans()),
)
def test_all_answers_agree_on_any_log(points, start, family, given_series):
    spacing, validation, *others = np.array(points).T
    train, secondary, rates = (series if wanted else None for series, wanted in zip(others, given_series, strict=True))
    steps = start + np.cumsum(spacing)
    forecast = forecast_run(LoggedRun(steps, validation, train, False, secondary, rates, family))
    ahead = np.array(forecast.at(steps[-1] + np.geomspace(1e-3, 1e15, 30)))
    _, error, low, high, p_helps, _ = ahead.T
    slack = 1e-12 * np.abs(ahead[:, 1:4]).max()
    assert np.isfinite(ahead).all()
    assert ((low <= error + slack) & (error <= high + slack) & (high <= validation.min() + slack)).all()
    assert (np.diff(error) <= slack).all()
    assert (np.diff(p_helps) >= -1e-12).all()
    assert sum(forecast.likely.values()) == approx(1)
    for prospect in forecast.prospects:
        assert prospect.low <= prospect.error <= prospect.high
        assert 0 <= prospect.p_helps <= 1 - prospect.p_hurts + 1e-12
    crossing = forecast.step_for(validation.min() - 0.1 * abs(validation.min()))
    assert 0 <= crossing.probability <= 1
    assert crossing.step is None or np.isfinite(crossing.step)


def test_all_that_ships_is_under_two_megabytes():
    shipped = [file for file in files("fitdoctor.forecast").iterdir() if file.name.endswith((".npz", ".json"))]
    assert sum(len(file.read_bytes()) for file in shipped) < 2 * 10**6
