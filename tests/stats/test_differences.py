import numpy as np
import pytest
from pytest import approx
from scipy import stats

from fitdoctor.stats import differences
from fitdoctor.stats.intervals import examples_interval, skewed_interval, wilson_interval

BEFORE, AFTER = np.array([0.21, 0.25, 0.22, 0.28, 0.24]), np.array([0.26, 0.27, 0.22, 0.35, 0.25])


def test_runs_get_welchs_interval():
    found = differences.between_runs(BEFORE, AFTER[:4])
    assert (found.low, found.high) == approx(stats.ttest_ind(AFTER[:4], BEFORE, equal_var=False).confidence_interval())


def test_a_single_run_borrows_the_spread_of_the_other_side():
    found = differences.between_runs(BEFORE, AFTER[:1])
    assert (found.low, found.high) == approx(stats.ttest_ind(AFTER[:1], BEFORE).confidence_interval())


def test_pairs_get_students_interval_and_folds_a_wider_one():
    pairs = differences.between_paired_runs(BEFORE, AFTER)
    folds = differences.between_paired_runs(BEFORE, AFTER, widening=differences.shared_rows(len(BEFORE), None))
    assert (pairs.low, pairs.high) == approx(stats.ttest_rel(AFTER, BEFORE).confidence_interval())
    assert (folds.high - folds.low) / (pairs.high - pairs.low) == approx(1.5)


def test_erratic_runs_that_are_all_far_worse_are_worse():
    steady = np.array([0.030, 0.031, 0.029])
    assert differences.between_runs(steady, np.array([0.1, 0.4, 0.2])).outcome == "worse"
    assert differences.between_runs(steady, np.array([0.033, 0.4, 0.2])).outcome == "unclear"
    assert differences.between_runs(1 - steady, np.array([0.9, 0.6, 0.8])).outcome == "better"


def test_the_same_scores_in_another_order_did_not_change():
    scores = np.full(3, 0.1) + 0.2
    assert differences.between_runs(scores, np.full(4, 0.3)).outcome == "unclear"


@pytest.mark.parametrize(("broke", "fixed"), [(5, 0), (6, 0), (7, 1), (9, 1), (14, 1), (14, 6), (17, 6), (0, 0)])
def test_passes_on_the_same_examples_agree_with_mcnemars_exact_test(broke, fixed):
    before = np.r_[np.zeros(broke), np.ones(fixed), np.zeros(200)]
    after = np.r_[np.ones(broke), np.zeros(fixed), np.zeros(200)]
    exact = stats.binom.sf(broke - 1, broke + fixed, 0.5) <= 0.025
    assert (differences.between_paired_examples(before, after).outcome == "worse") == exact


def test_passes_on_different_examples_get_newcombes_interval():
    """His first worked example: 56 of 70 against 48 of 80."""
    found = differences.between_examples((np.arange(80) < 48) * 1.0, (np.arange(70) < 56) * 1.0)
    assert (found.low, found.high) == approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize("failed", [0, 3, 40])
def test_a_share_gets_wilsons_interval(failed):
    expected = stats.binomtest(failed, 40).proportion_ci(method="wilson")
    assert wilson_interval(failed / 40, 40)[1:] == approx(expected)
    assert examples_interval((np.arange(40) < failed) * 1.0)[1:] == approx(expected)


def test_intervals_hold_under_heavy_tails_where_students_does_not():
    samples, truth = np.random.default_rng(0).lognormal(0, 1.5, (600, 200)), np.exp(1.5**2 / 2)
    low, high = stats.ttest_1samp(samples, truth, axis=1).confidence_interval()
    covered = np.mean([found.low <= truth <= found.high for found in map(skewed_interval, samples)])
    assert covered >= 0.94 > 0.91 > np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize("factor", [1e-9, -1, 1e90])
def test_the_skewed_interval_has_no_unit(factor):
    values = np.random.default_rng(1).exponential(size=50)
    assert sorted(end / factor for end in skewed_interval(values * factor)) == approx(sorted(skewed_interval(values)))


def test_the_count_to_detect_matches_the_tables_of_power():
    """Cohen gives 26 a side for 0.8 standard deviations, and 64 for 0.5."""
    found = differences.with_known_spread(BEFORE, AFTER, spread=1.0)
    assert [np.ceil(found.count_to_detect(size)) for size in (0.8, 0.5)] == [26, 64]


def test_repeating_folds_keeps_nadeau_and_bengios_floor():
    assert differences.shared_rows(100, 10) ** 2 / 100 == approx(1 / 100 + 1 / 9)
    assert differences.shared_rows(100, None) == differences.shared_rows(100, 5)
