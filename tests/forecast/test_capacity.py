"""Which way to turn capacity from scores alone, and how sure the answer sounds."""

import math
from itertools import product

import pytest
from pytest import approx

from fitdoctor.diagnosis.actions import AGAINST_BIAS, AGAINST_VARIANCE
from fitdoctor.forecast.capacity import Reach, Rule, Scores, corrected_split, shipped_rule
from tests.diagnosis.asking import codes, scores

FAMILIES = list(shipped_rule().optimism)
MORE, LESS = {"increase_capacity", "reduce_regularization"}, {"reduce_capacity", "regularize"}


def of(family, *numbers, **fields):
    return scores(*numbers, context={"model_family": family}, **fields)


def rule(helps=0.0, hurts=0.0, blind=0.0):
    informed = Reach(0.5, 0.05, {turn: {"constant": [helps, hurts]} for turn in ("up", "down")})
    return Rule({"svm": 0.75}, 0.0, informed, Reach(0.7, 0.05, {"up": {"constant": [blind, 0.0]}}), {})


def test_the_odds_are_those_measured_with_a_baseline_or_without_one():
    fitted = rule(helps=math.log(7), hurts=math.log(2), blind=math.log(2))
    informed, blind = (fitted.split(Scores("svm", 9, 10, best, False)) for best in (5, None))
    assert (informed.odds, informed.is_long_shot) == (approx((0.7, 0.2)), False)
    assert (blind.odds, blind.is_long_shot) == (approx((0.5, 0.25)), False)


@pytest.mark.parametrize(("to_one", "turn"), [(1.4, None), (1.6, "up")])
def test_without_a_baseline_near_even_odds_advise_neither_way(to_one, turn):
    assert rule(blind=math.log(to_one)).split(Scores("svm", 9, 10, None, False)).turn == turn


@pytest.mark.parametrize(("best", "turn"), [(7.4, "up"), (7.6, None), (8.4, None), (8.6, "down")])
def test_near_even_is_neither_way_and_has_no_odds(best, turn):
    split = rule().split(Scores("svm", 6, 10, best, False))
    assert (split.turn, split.odds is None) == (turn, turn is None)


@pytest.mark.parametrize("metric", ["error_rate", "mse", "log_loss"])
def test_a_booster_with_a_wide_gap_and_no_baseline_is_not_told_to_grow(metric):
    assert not MORE & set(codes(of("gradient_boosting", 0.20, 0.31, metric=metric).actions))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fault_of_size_0_is_neither_named_nor_cured(family):
    for metric, size in product(("error_rate", "mse"), (0.12, 0.16, 0.2)):
        for reference in ({"best_possible": size}, {"target": size}):
            no_bias = of(family, size, 0.31, metric=metric, **reference)
            assert (no_bias.verdict, no_bias.actions[0].code in AGAINST_BIAS) == ("overfitting", False)
            assert not MORE & set(codes(no_bias.actions))
        no_variance = of(family, 0.31, 0.31, size, metric=metric)
        assert (no_variance.verdict, no_variance.actions[0].code in AGAINST_VARIANCE) == ("underfitting", False)


@pytest.mark.parametrize(("family", "best"), [*product(FAMILIES, [0.1]), ("random_forest", None)])
def test_a_guess_reads_as_one_and_gives_its_odds(family, best):
    guess = next(each for each in of(family, 0.3, 0.31, best).actions if each.code in MORE)
    helps, hurts = corrected_split(Scores(family, 0.3, 0.31, best, True)).odds
    assert guess.title.startswith("Try ")
    assert f"helped in {helps:.0%} of real cases like this, and hurt in {hurts:.0%}." in guess.reason


@pytest.mark.parametrize(("helps", "is_next"), [(1.0, True), (-1.0, False)])
def test_only_a_step_that_is_likelier_to_help_than_to_hurt_is_the_next_run(monkeypatch, helps, is_next):
    monkeypatch.setattr("fitdoctor.forecast.capacity.shipped_rule", lambda: rule(helps))
    got = of("svm", 0, 30, 10, metric="mse")
    guess = next(each for each in got.actions if each.code in LESS)
    assert (got.next_run and got.next_run.reason) == (guess.reason if is_next else None)


def test_a_wide_gap_with_no_baseline_also_gets_a_guess_with_odds():
    got = of("decision_tree", 0, 30, metric="mse")
    helps = corrected_split(Scores("decision_tree", 0, 30, None, False)).odds.helps
    assert got.headline == "Overfitting: try less depth, or larger leaves"
    assert f"helped in {helps:.0%} of real cases" in got.next_run.reason
