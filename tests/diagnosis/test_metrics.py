from typing import get_args

import numpy as np
import pytest
from pytest import approx

from fitdoctor import InputError
from fitdoctor.diagnosis.actions import AGAINST_BIAS, AGAINST_VARIANCE
from fitdoctor.schemas.codes import ModelFamily
from tests.diagnosis.asking import codes, scores

SPELLINGS = {
    "percent": ("error_rate", lambda points: points, 1),
    "fraction": ("Error Rate", lambda points: points / 100, 0.01),
    "accuracy": ("ACC", lambda points: 100 - points, 1),
    "words": ("accuracy", lambda points: f"{points} in 100 wrong", 0.01),
    "counts": ("error_rate", lambda points: {"correct": (100 - points) * 10**7, "total": 10**9}, 0.01),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("numbers", "cell", "verdict", "sizes", "first"),
    [
        ((24, 26, 3), "C1", "underfitting", (21, 2), "increase_capacity"),
        ((15, 18, 2), "C1", "underfitting", (13, 3), "increase_capacity"),
        ((5, 20, 4), "C2", "overfitting", (1, 15), "regularize"),
        ((4, 12, 2), "C2", "overfitting", (2, 8), "regularize"),
        ((15, 30, 2), "C3", "both", (13, 15), "increase_capacity"),
        ((18, 29, 10), "C3", "both", (8, 11), "regularize"),
        ((3, 4, 2), "C4", "good_fit", (1, 1), "ship"),
        ((0, 20, 2), "C5", "overfitting", (0, 20), "regularize"),
        ((12, 9, 4), "C6", "underfitting", (8, 0), "fix_measurement"),
    ],
)
def test_the_cells(spelling, numbers, cell, verdict, sizes, first):
    metric, write, unit = SPELLINGS[spelling]
    got = scores(*map(write, numbers), metric)
    assert (got.cell, got.verdict, got.actions[0].code, got.gate.passed) == (cell, verdict, first, cell == "C4")
    assert (got.bias, got.variance) == approx([size * unit for size in sizes])
    assert ("C8" in got.cells) == (spelling in ("words", "counts"))


def test_the_summary_has_the_callers_numbers():
    assert scores(24, 26, 3).summary == (
        "Training error rate (24%) is 21 points worse than the best possible (3%), and validation (26%) is only "
        "2 points worse than training. The model underfits: use a larger or more flexible model."
    )


def test_without_a_reference_the_numbers_cannot_tell():
    got = scores(6, 8)
    assert (got.cell, got.verdict, got.bias, got.dominant) == ("C7", "inconclusive", None, None)
    assert (got.bias_at_most, got.flips_at, got.actions[0].code, got.gate.passed) == (
        6,
        4,
        "estimate_best_possible",
        True,
    )


@pytest.mark.parametrize(
    ("numbers", "fields", "reasons"),
    [
        ((1, 20), {}, ["overfitting"]),
        ((0.1, 2, 0.1), {}, ["overfitting"]),
        ((0, 19), {"context": {"model_family": "random_forest"}}, []),
        ((1, 20), {"target": 21}, []),
        ((3, 4, 2), {"target": 3.5}, ["underfitting", "target_missed"]),
        ((5, 20, 4), {"allow": ["overfitting"]}, []),
        ((5, 20, 4), {"tolerance": 16}, []),
        ((6, 8), {"fail_on": ["inconclusive"]}, ["inconclusive"]),
        ((5, 15, 4), {"n_train": 100, "n_validation": 20}, []),
        ((2, 2, 10), {}, ["possible_leakage"]),
        ((3, 4, 2), {"context": {"test": 12}}, ["test_gap"]),
        ((3, 4, 2), {"context": {"retention": {"before": 10, "after": 25}}}, ["forgetting"]),
        ((0.51, 0.5), {"metric": "roc_auc"}, ["underfitting", "no_learning"]),
    ],
)
def test_the_gate(numbers, fields, reasons):
    got = scores(*numbers, **fields)
    assert (got.gate.passed, got.gate.reasons) == (not reasons, reasons)
    assert not reasons or "ship" not in codes(got.actions)


@pytest.mark.parametrize(
    ("numbers", "fields", "warning"),
    [
        ((0, 9, 2), {}, "zero_train_error"),
        ((1, 9, 2), {}, "below_noise_floor"),
        ((12, 9), {}, "validation_below_train"),
        ((6, 8, 0), {}, "best_possible_assumed"),
        ((6, 10), {"n_validation": 20}, "small_validation_set"),
        ((6, 10), {"n_validation": 20, "context": {"candidates_tried": 40}}, "validation_reused"),
        ((6, 8), {"context": {"time_ordered": True, "split": "random"}}, "random_split_of_time_series"),
        (([6, None, 7], [8, 9, float("nan")]), {}, "failed_points"),
    ],
)
def test_warnings(numbers, fields, warning):
    assert warning in codes(scores(*numbers, **fields).warnings)
    assert warning not in codes(scores(3, 4, 2).warnings)


def test_sampling_noise_fails_few_healthy_models_and_hides_few_overfit_ones():
    rng = np.random.default_rng(0)

    def failures(train, validation, rows):
        drawn = rng.binomial(rows, [train, validation], (300, 2)) / rows
        return np.mean([not scores(*pair, 0.1, n_train=rows[0], n_validation=rows[1]).gate.passed for pair in drawn])

    assert failures(0.1, 0.11, [100, 30]) < 0.05
    assert failures(0.05, 0.3, [1000, 300]) > 0.95


@pytest.mark.parametrize(("rows", "folds"), [(40, 1), (400, 1), (None, 2), (None, 3), (None, 5), (None, 20)])
def test_a_95_percent_interval_holds_the_true_bias_that_often(rows, folds):
    rng, truth = np.random.default_rng(0), 0.3
    drawn = rng.binomial(rows, truth, 1000) / rows if rows else rng.normal(truth, 0.02, (1000, folds))
    intervals = [scores(train, 0.5, 0.01, n_train=rows).bias_interval for train in drawn]
    assert np.mean([each.low <= truth - 0.01 <= each.high for each in intervals]) == approx(0.95, abs=0.02)


@pytest.mark.parametrize("family", get_args(ModelFamily))
def test_advice_fits_the_family_and_never_contradicts_itself(family):
    for numbers in ((24, 26, 3), (5, 20, 4), (15, 30, 2), (0, 30, 2), (18, 29, 10)):
        got = scores(*numbers, context={"model_family": family})
        advised, text = codes(got.actions), " ".join(action.title for action in got.actions)
        assert ("dropout" not in text and "network" not in text) or family in ("neural_network", "fine_tune")
        assert advised[0] in {"underfitting": AGAINST_BIAS, "overfitting": AGAINST_VARIANCE}.get(got.verdict, advised)
        assert not {"increase_capacity", "reduce_capacity"} <= set(advised)
        assert not set(advised) & set(codes(got.avoid))


def test_a_forests_gap_is_mostly_bias_and_the_plain_sizes_stay():
    got = scores(14, 30, 10, context={"model_family": "random_forest"})
    assert (got.bias, got.variance, got.dominant, got.actions[0].code) == (4, 16, "variance", "increase_capacity")
    assert got.corrected.bias > got.corrected.variance


@pytest.mark.parametrize(
    ("numbers", "fields", "cause"),
    [
        ((0.9, 85), {"metric": "accuracy"}, "looks like a fraction"),
        ((120, 85), {"metric": "accuracy"}, "better than a perfect"),
        ((-1, -2), {"metric": "mse"}, "neg_mse"),
        ((1, 2), {"metric": "vibes"}, "higher_is_better"),
        ((True, 2), {}, "train: write a number"),
        ((float("nan"), 2), {}, "train: send a finite number"),
        (([None], 2), {}, "every fold failed"),
        ((0.24, 26, 0.03), {}, "looks like a fraction"),
        (("41/40", 0.5), {"metric": "accuracy"}, "not a share"),
        (
            (1, 2, {"metric": "mse", "best_possible": 1, "low": 0.9, "high": 1.1}),
            {"metric": "mae"},
            "estimate is in mse",
        ),
        ((1, 2), {"baseline": 0}, "best_possible"),
        ((1, 2), {"model_family": "svm"}, "context.model_family"),
    ],
)
def test_scores_that_make_no_sense(numbers, fields, cause):
    with pytest.raises(InputError, match=cause):
        scores(*numbers, **fields)


@pytest.mark.parametrize(
    ("fields", "fine", "faulty"),
    [
        ({"metric": "mse", "train": 10, "best_possible": 10}, 11.4, 11.6),
        ({"train": 5, "best_possible": 5}, 6.4, 6.6),
        ({"train": 2, "best_possible": 2}, 2.9, 3.1),
        ({"metric": "psnr", "train": 30, "best_possible": 30}, 29.5, 29.3),
    ],
)
def test_where_a_gap_stops_being_small(fields, fine, faulty):
    assert [scores(validation=each, **fields).verdict for each in (fine, faulty)] == ["good_fit", "overfitting"]


def test_near_a_perfect_rate_half_a_point_is_small():
    assert [scores(0, each).verdict for each in (0.0049, 0.0051)] == ["good_fit", "overfitting"]


def test_a_minor_share_of_the_avoidable_error_is_small():
    assert [scores(22, each, 2).verdict for each in (28, 29)] == ["underfitting", "both"]


def test_a_bare_count_is_a_score_with_its_sample_size():
    counted = scores({"correct": 39, "total": 40}, {"correct": 143, "total": 200}, metric="accuracy")
    written = scores("39/40", "143 of 200", metric="accuracy")
    assert (written.train, written.variance_interval) == (0.975, counted.variance_interval)


def test_a_training_error_that_may_be_a_fraction_is_pointed_out():
    assert "not_comparable" in codes(scores(0.24, 26).warnings)
    assert "not_comparable" not in codes(scores(0.05, 26).warnings)


@pytest.mark.parametrize("fields", [{"best_possible": 0.97}, {"target": 0.9}])
def test_swapped_scores_are_no_good_fit(fields):
    got = scores(0.85, 0.95, metric="accuracy", **fields)
    assert (got.verdict, got.gate.passed, codes(got.actions)) == ("inconclusive", True, ["fix_measurement"])
    assert "swapped" in got.summary
    with_dropout = scores(0.85, 0.95, metric="accuracy", context={"train_time_regularization": True}, **fields)
    assert with_dropout.verdict == "good_fit"


def test_a_target_that_was_given_is_not_asked_for():
    got = scores(0.975, 0.715, metric="accuracy", n_train=40, n_validation=200, target=0.75)
    assert "estimate_best_possible" in codes(got.actions)
    assert not any("a target" in action.title + action.reason for action in got.actions)


def test_with_evidence_for_its_family_a_cure_comes_before_the_question():
    got = scores(20, 22, context={"model_family": "random_forest"})
    assert codes(got.actions)[0] == "increase_capacity"
    assert "fitdoctor floor" in next(each.reason for each in got.actions if each.code == "estimate_best_possible")


@pytest.mark.parametrize(
    ("metric", "floor", "best", "dummy"),
    [
        ("mse", "mse", 0.04, 0.25),
        ("neg_mean_squared_error", "mse", -0.04, -0.25),
        ("rmse", "mse", 0.2, 0.5),
        ("r2", "mse", 0.84, 0),
        ("accuracy", "error_rate", 0.96, 0.75),
    ],
)
def test_a_floor_is_taken_in_the_requests_own_metric(metric, floor, best, dummy):
    estimate = {"metric": floor, "best_possible": 0.04, "low": 0.03, "high": 0.05, "dummy": 0.25, "reached": 0.045}
    got = scores(best, best, estimate, metric)
    assert (got.best_possible, got.dummy, got.verdict) == (approx(best), approx(dummy), "good_fit")


def test_a_finding_must_hold_over_the_whole_interval_of_a_floor():
    def against(low, high, score):
        return scores(score, score, {"best_possible": 10, "low": low, "high": high}, "mse")

    assert (against(9.9, 10.1, 13).verdict, against(7, 12, 13).verdict) == ("underfitting", "inconclusive")
    assert (against(9.9, 10.1, 8).gate.reasons, against(7, 12, 8).gate.reasons) == (["possible_leakage"], [])
    interval = against(7, 12, 13).bias_interval
    assert (interval.low, interval.high) == (1, 6)


def test_without_a_training_score_the_target_is_still_judged():
    assert scores(None, [9, 10, 11], target=12).verdict == "good_fit"
    missed = scores(None, [9, 10, 11], target=5)
    assert (missed.gate.reasons, missed.variance) == (["target_missed"], None)
