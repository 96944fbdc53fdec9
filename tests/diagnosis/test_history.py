import itertools
import math

import numpy as np
import pytest
from scipy.signal import lfilter

from fitdoctor import InputError
from fitdoctor.schemas.metric import find_metric
from fitdoctor.stats.log_curve import LogCurve
from fitdoctor.stats.scale import Scale
from tests.diagnosis.asking import accuracy, codes, falling, history, noisy

LOSS = Scale(find_metric("loss"), None)
EPOCHS = np.arange(40)
TRAIN = 0.1 + 1.5 * np.exp(-EPOCHS / 8)
LEVEL = 0.5 + np.exp(-EPOCHS / 3)
RISING = LEVEL + 0.008 * EPOCHS


@pytest.mark.parametrize(
    ("train", "validation", "trend", "verdict", "first"),
    [
        (TRAIN, RISING, "turned_up", "overfitting", "stop_early"),
        (TRAIN, np.r_[0.6, 0.35, 0.42, [0.48] * 37], "turned_up", "overfitting", "stop_early"),
        (TRAIN, TRAIN + 0.05, "improving", "inconclusive", "raise_learning_rate"),
        (TRAIN, LEVEL, "plateau", "inconclusive", "increase_capacity"),
        (TRAIN, np.where(EPOCHS == 5, np.inf, LEVEL), "plateau", "inconclusive", "regularize"),
        ([0.693] * 9, [0.694] * 9, "plateau", "underfitting", "fix_measurement"),
        ([0.6, 0.3, 0.1], [0.5, 0.55, 0.63], "turned_up", "overfitting", "stop_early"),
        ([0.6, 0.3, 0.1], [0.5, 0.55, 0.62], "too_short", "inconclusive", "stop_early"),
        ([1.7, 1.4, 0.9, 0.6], [1.7, 1.6, 1.55, 1.65], "too_short", "inconclusive", "stop_early"),
        ([2.3, 1.8, 1.7, 1.6], [1.4, 1.15, 1.06, 1.02], "improving", "inconclusive", "train_longer"),
        ([1, 0.5], [1, 0.8], "too_short", "inconclusive", "train_longer"),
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
    assert "cross_validate" in codes(got.actions)


def test_the_best_point_and_a_restored_checkpoint():
    best = int(RISING.argmin())
    got = history(TRAIN, RISING, steps=100 * EPOCHS, context={"restores_best": True})
    assert (got.best.x, got.judged_at, got.validation, got.gate.passed) == (100 * best, 100 * best, RISING[best], True)


@pytest.mark.parametrize(
    ("steps", "kept"),
    [([0, 1, 2, 3, 0, 1], [0, 1]), ([0, 0, 1, 2, 3, 4], [0, 1, 2, 3, 4]), ([0, 1, 2, 3, 2, 3], [0, 1, 2, 3])],
)
def test_a_restart_replaces_what_it_repeats(steps, kept):
    got = history(TRAIN[steps], LEVEL[steps], steps=steps)
    assert (got.curve.x, "restarted" in codes(got.warnings)) == (kept, True)


def test_a_counter_that_starts_again_under_the_same_weights_is_one_run():
    got = history(TRAIN, RISING, steps=[*range(10, 380, 10), 10, 20, 30])
    assert (got.curve.x, got.verdict) == (list(range(10, 410, 10)), "overfitting")


def test_several_points_in_every_epoch_are_no_restart():
    assert "restarted" not in codes(history(TRAIN, LEVEL, steps=EPOCHS // 2).warnings)


@pytest.mark.parametrize(
    ("validation", "fields", "warning"),
    [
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


def bend(start, change):
    """Level, and then a straight line that changes it by this share."""
    return falling(1.5, 0.5, 40, pace=40) * (1 + change * np.maximum(EPOCHS - start, 0) / (39 - start))


@pytest.mark.parametrize(
    ("validation", "trend"),
    [
        (bend(20, 0.038), "plateau"),
        (bend(20, 0.043), "turned_up"),
        (bend(13, -0.035), "plateau"),
        (bend(13, -0.043), "improving"),
    ],
)
def test_where_a_trend_begins(validation, trend):
    assert history(TRAIN, validation).trend == trend


def test_a_tolerance_sets_the_least_rise():
    assert [history(TRAIN, bend(20, 0.2), tolerance=each).trend for each in (0.09, 0.11)] == ["turned_up", "plateau"]


def test_scores_that_improve_every_time_have_not_levelled_off():
    assert history(None, [0.53, 0.78, 0.82, 0.854, 0.857, 0.872], metric="accuracy").trend == "improving"


@pytest.mark.parametrize(("points", "memory"), [(8, 0), (8, 0.5), (20, 0.5), (40, 0.5)])
def test_short_or_wandering_noise_rarely_fakes_a_turning_point_and_rarely_hides_one(points, memory):
    rng, time = np.random.default_rng(0), np.linspace(0, 1, points)

    def turns(rise, runs):
        draws = lfilter([math.sqrt(1 - memory**2)], [1, -memory], rng.normal(0, 0.05, (runs, points)))
        curves = (0.5 + np.exp(-12 * time) + rise * time) * np.exp(draws)
        return np.mean([LogCurve(LOSS, curve).trend() == "turned_up" for curve in curves])

    assert turns(0, 500) < 0.04
    assert turns(0.3, 100) > 0.8


def test_the_task_metric_is_in_the_summary():
    assert "accuracy is 0.33" in history(TRAIN, LEVEL, **accuracy(falling(0.1, 0.33, 40, pace=40))).summary


def test_a_rising_loss_is_no_reason_to_stop_while_the_task_metric_improves():
    got = history(TRAIN, RISING, **accuracy(0.6 + EPOCHS / 200))
    assert (got.trend, got.gate.passed, "overconfidence" in codes(got.warnings)) == ("turned_up", True, True)
    assert (got.actions[0].code, "stop_early" in codes(got.avoid)) == ("train_longer", True)
    assert history(TRAIN, RISING, **accuracy(falling(0.6, 0.8, 40, pace=20))).gate.passed
    assert history(TRAIN, RISING, **accuracy(falling(0.6, 0.8, 40, pace=20) - EPOCHS / 2000)).verdict == "overfitting"


def test_a_task_metric_that_turns_down_outranks_a_level_loss():
    got = history(TRAIN, LEVEL, **accuracy(0.85 - np.abs(EPOCHS - 15) / 200))
    assert (got.verdict, got.actions[0].title) == ("overfitting", "Stop at step 15, or restore that checkpoint")


def test_the_place_to_stop_is_where_the_task_metric_is_best():
    got = history(TRAIN, RISING, **accuracy(0.85 - np.abs(EPOCHS - 24) / 200))
    assert got.actions[0].title.startswith("Stop at step 24, where accuracy was best")


def test_a_part_that_turns_up_is_named_and_passes():
    parts = [{"name": "box", "validation": TRAIN}, {"name": "objectness", "validation": RISING / 20}]
    got = history(TRAIN, TRAIN + RISING / 20, parts=parts)
    (warning,) = (each for each in got.warnings if each.code == "part_turned_up")
    assert (got.gate.passed, "objectness" in warning.message, "box" in warning.message) == (True, True, False)


def test_each_evaluation_set_is_judged():
    got = history(TRAIN, LEVEL, other_sets=[{"name": "news", "validation": RISING}])
    assert (got.verdict, got.series[0].trend, "on news" in got.summary) == ("overfitting", "turned_up", True)


@pytest.mark.parametrize(
    ("test", "fails"), [(1.2 * LEVEL, False), (1.4 * LEVEL, True), (LEVEL + 0.1 * (EPOCHS > 3), True)]
)
def test_a_test_series_fails_for_a_gap_that_chance_does_not_explain(test, fails):
    assert ("test_gap" in history(TRAIN, LEVEL, test=test).gate.reasons) == fails


@pytest.mark.parametrize(
    ("seeds", "reasons"),
    [
        ([bend(10, 0.06), bend(10, 0.06), bend(10, -0.2)], ["overfitting"]),
        ([bend(10, 0.06), LEVEL, LEVEL], []),
        ([np.where(EPOCHS > 30, np.nan, LEVEL), LEVEL, LEVEL], ["diverged"]),
        ([[*0.6 * LEVEL[:25], *[None] * 15], LEVEL, LEVEL], []),
    ],
)
def test_seeds_are_all_judged_in_any_order(seeds, reasons):
    answers = [
        history(TRAIN, [list(point) for point in zip(*order, strict=True)]) for order in itertools.permutations(seeds)
    ]
    assert answers[0].gate.reasons == reasons
    assert len({(got.headline, got.validation) for got in answers}) == 1


def test_no_training_score_is_borrowed_from_a_later_step():
    got = history([None] * 20 + list(TRAIN[20:]), RISING)
    assert (got.best.train, "training went" in got.summary, "failed_points" in codes(got.warnings)) == (
        None,
        False,
        False,
    )


def test_without_training_scores_the_answer_says_what_they_would_add():
    got = history(None, RISING)
    assert (got.verdict, got.variance) == ("overfitting", None)
    assert "Logging one would show" in got.warnings[0].message


@pytest.mark.parametrize(("kept", "judged", "verdict"), [(14, 14, "inconclusive"), (35.5, 35, "overfitting")])
def test_the_checkpoint_that_was_kept_is_judged(kept, judged, verdict):
    got = history(TRAIN, RISING, kept_step=kept)
    assert (got.judged_at, got.validation, got.verdict) == (judged, RISING[judged], verdict)


def test_a_checkpoint_from_before_the_first_evaluation_is_refused():
    with pytest.raises(InputError, match="kept_step: -1 comes before"):
        history(TRAIN, RISING, kept_step=-1)


def test_boosting_gets_the_same_way_to_turn_whichever_round_is_kept():
    validation = noisy(falling(0.53, 0.44, 40, pace=15) + EPOCHS / 4000, 0.001)
    for restores_best in (False, True):
        context = {"model_family": "gradient_boosting", "restores_best": restores_best}
        got = history(falling(0.5, 0.18, 40, pace=3), validation, target=0.42, context=context)
        assert (got.verdict, "increase_capacity" in codes(got.actions)) == ("overfitting", False)
