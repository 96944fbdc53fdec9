import dataclasses
import tracemalloc

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import Ridge

from fitdoctor.decomposition import decompose, plan
from fitdoctor.decomposition.simulation import Simulation
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.experiment import DecompositionRequest

GRID, NOISE = np.linspace(0, 1, 20), 0.2**2
SINE = {"kind": "function", "expression": "sin(2*pi*x)", "noise_sd": 0.2, "n_train": 20}
ON_GRID = {**SINE, "design": "grid", "x_test": GRID}
_RANDOM = np.random.default_rng(0)
X = _RANDOM.normal(size=(80, 3))
Y = X @ [1, -2, 0] + _RANDOM.normal(0, 0.5, 80)
TABLE = {"kind": "dataset", "x": X, "y": Y}
LABELS = {**TABLE, "y": np.array(["low", "mid", "high"])[np.digitize(Y, [-1, 1])]}


def request(source, family, values, **fields):
    return validate(DecompositionRequest, {"source": source, "model": {"family": family, "values": values}, **fields})


def run(*arguments, **fields):
    return decompose(request(*arguments, **fields))


def test_polynomials_on_a_grid_match_the_closed_form():
    result = run(ON_GRID, "polynomial", [15, 1, 5], trials=4000)
    for degree, point in zip([15, 1, 5], result.points, strict=True):
        truth = np.sin(2 * np.pi * GRID)
        bias_squared = np.mean((np.polynomial.Chebyshev.fit(GRID, truth, degree)(GRID) - truth) ** 2)
        assert point.variance == approx(NOISE * (degree + 1) / 20, abs=4 * point.standard_error.variance)
        assert point.bias_squared == approx(bias_squared, abs=4 * point.standard_error.bias_squared)
        assert point.train_error == approx(bias_squared + NOISE * (1 - (degree + 1) / 20), rel=0.04)
    assert result.best.value == 5
    assert [point.verdict for point in result.diagnosis.points] == ["overfitting", "underfitting", "good_fit"]
    assert result.diagnosis.gate.passed


def test_neighbours_match_the_closed_form_beside_the_toy_model():
    result = run(ON_GRID, "nearest_neighbors", [1, 3, 20], trials=4000)
    assert [point.variance for point in result.points] == approx([NOISE, NOISE / 3, NOISE / 20], rel=0.06)
    assert (result.toy_model.best_k, result.toy_model.simulated_best_k) == (approx(2), 3)


def test_the_drawn_mean_and_spread_are_those_of_the_fit():
    fits = run({**ON_GRID, "expression": "2*x"}, "polynomial", [1], trials=3000).fits
    x = np.array(fits.x)
    assert fits.truth == approx(2 * x)
    assert fits.curves[0].mean == approx(2 * x, abs=0.01)
    assert fits.curves[0].sd == approx(np.sqrt(NOISE / 20 * (1 + (x - 0.5) ** 2 / GRID.var())), rel=0.08)


@pytest.mark.parametrize(
    ("source", "loss", "figures"),
    [
        (SINE, "squared", ["total", "variance", "bias_squared"]),
        ({**LABELS, "x_test": X[:60] + 0.3, "y_test": LABELS["y"][:60]}, "zero_one", ["total", "variance", "bias"]),
    ],
)
def test_standard_errors_match_the_spread_between_seeds(source, loss, figures):
    points = [run(source, "nearest_neighbors", [7], loss=loss, trials=64, seed=seed).best for seed in range(40)]
    for figure in figures:
        claimed = np.sqrt(np.mean([getattr(point.standard_error, figure) ** 2 for point in points]))
        assert claimed == approx(np.std([getattr(point, figure) for point in points], ddof=1), rel=0.35)


@pytest.mark.parametrize(
    "asked",
    [
        request(SINE, "polynomial", [1, 4], trials=1300),
        request({**TABLE, "holdout": {"scheme": "k_fold"}}, "decision_tree", [2, 9]),
        request(LABELS, "nearest_neighbors", [1, 5], loss="zero_one"),
    ],
)
def test_the_same_numbers_however_the_trials_are_cut(asked):
    whole = decompose(asked)
    for pieces in (1, 5, 64):
        planned = dataclasses.replace(plan(asked), pieces=pieces)
        assert Simulation(planned).fold([Simulation(planned).run_piece(at) for at in range(pieces)]) == whole
    simulation = Simulation(dataclasses.replace(plan(asked), batch=1, pieces=1))
    one_by_one = simulation.fold([simulation.run_piece(0)])
    assert one_by_one.best.variance == approx(whole.best.variance, rel=1e-9)


def test_a_value_keeps_its_figures_whatever_else_is_asked():
    alone, among = (run(TABLE, "decision_tree", values).points[0] for values in ([5], [5, 2, 30, 5]))
    assert (alone.total, alone.variance) == approx((among.total, among.variance), rel=1e-12)


def test_memory_does_not_grow_with_trials():
    def peak(trials):
        tracemalloc.start()
        decompose(request({**TABLE, "holdout": {"fraction": 0.5}}, "ridge", np.arange(20.0), trials=trials), cores=1)
        held = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return held

    peak(2)
    assert peak(200_000) < 1.1 * peak(50_000)


def test_a_time_series_is_judged_on_its_latest_rows_and_refitted_on_all_before_its_test():
    holdout = {"scheme": "latest", "fraction": 0.25, "test_fraction": 0.25}
    result = run({**TABLE, "holdout": holdout}, "ridge", [1, 1000])

    def error(rows, scored):
        return np.mean((Ridge(1).fit(X[:rows], Y[:rows]).predict(X[scored]) - Y[scored]) ** 2)

    assert (result.best.value, result.n_train, result.n_test, result.holdout) == (1, 45, 15, "latest")
    assert (result.best.train_error, result.best.validation_error) == approx(
        (error(45, slice(45)), error(45, slice(45, 60)))
    )
    assert (result.refit.n_train, result.refit.test_error) == (60, approx(error(60, slice(60, 80))))


def test_as_many_folds_as_rows_is_leave_one_out():
    result = run({**TABLE, "holdout": {"scheme": "k_fold", "folds": 80}}, "polynomial", [1], trials=4)
    design = np.c_[np.ones(80), X]
    hat = design @ np.linalg.pinv(design)
    assert result.best.validation_error == approx(np.mean(((Y - hat @ Y) / (1 - np.diag(hat))) ** 2))


def test_a_random_holdout_keeps_the_mix_of_labels():
    source = plan(request({**TABLE, "y": ["rare"] * 8 + ["usual"] * 72}, "svm", [1], loss="zero_one")).source
    assert list(np.bincount(source.targets.astype(int))) == [2, 18]


@pytest.mark.parametrize(("family", "value"), [("svm", 10), ("ridge", 1), ("decision_tree", 4), ("polynomial", 2)])
def test_the_units_of_y_only_scale_the_figures(family, value):
    plain, scaled = (run({**TABLE, "y": y}, family, [value], trials=10).best for y in (Y, 1e6 * Y + 1e9))
    assert (scaled.total, scaled.variance) == approx((1e12 * plain.total, 1e12 * plain.variance), rel=0.01)


@pytest.mark.parametrize(
    ("family", "stiff", "loose"), [("random_forest", 40, 1), ("logistic", 1e-4, 10), ("svm", 0.01, 10), ("mlp", 1, 16)]
)
def test_the_families_of_scikit_learn_learn_text_labels(family, stiff, loose):
    result = run(LABELS, family, [stiff, loose], loss="zero_one", trials=3)
    assert result.points[1].total < min(result.points[0].total, 0.4)
    assert result.points[0].total == approx(result.points[0].bias + result.points[0].net_variance)


def test_known_noise_splits_the_bias_and_too_much_of_it_is_named():
    fair, overstated = (run({**TABLE, "noise_variance": noise}, "ridge", [300]) for noise in (0.25, 50))
    assert fair.best.bias_squared == approx(fair.best.bias_squared_plus_noise - 0.25)
    assert (fair.warnings, fair.diagnosis.best_possible, fair.diagnosis.gate.passed) == ([], 0.25, False)
    assert (overstated.best.bias_squared, overstated.warnings[0].code) == (0, "below_noise_floor")


def test_rank_deficient_bootstraps_are_reported():
    result = run({"kind": "dataset", "x": X[:12, 0], "y": Y[:12]}, "polynomial", [1, 8])
    assert [point.rank_deficient_share > 0.9 for point in result.points] == [False, True]
    assert "degree 8" in result.warnings[0].message


def test_of_exact_fits_the_simplest_is_best():
    assert run({**SINE, "expression": "1 + x^2", "noise_sd": 0}, "polynomial", [6, 4, 2, 1]).best.value == 2


@pytest.mark.parametrize(
    ("source", "family", "values", "fields", "cause"),
    [
        (SINE, "polynomial", [1.5], {}, r"values\[0\]: degree must be a whole number"),
        (SINE, "ridge", [1, -1], {}, r"values\[1\]: alpha"),
        (SINE, "nearest_neighbors", [21], {}, "more than the 20 training rows"),
        (SINE, "svm", [1], {"loss": "zero_one"}, "loss: a function"),
        (
            {**SINE, "n_train": 999},
            "random_forest",
            [1],
            {"trials": 10**7},
            r"trials: .* limit of 14,400\. Ask for at most",
        ),
        (TABLE, "polynomial", [100], {}, "limit"),
        (TABLE, "logistic", [1], {}, "zero_one"),
        (TABLE, "svm", [1], {"loss": "zero_one"}, "measurements"),
        (LABELS, "ridge", [1], {}, "zero_one"),
        ({**TABLE, "y": [1] * 80}, "svm", [1], {"loss": "zero_one"}, "same label"),
        ({**TABLE, "y": [1, "1"] * 40}, "svm", [1], {"loss": "zero_one"}, "some labels are text"),
        ({**TABLE, "x_test": [1, 2], "y_test": [1, 2]}, "ridge", [1], {}, "x_test"),
        ({**TABLE, "holdout": {"scheme": "k_fold", "folds": 81}}, "ridge", [1], {}, "folds"),
        ({"kind": "dataset", "x": [1, 2], "y": [1, 2]}, "ridge", [1], {}, "more rows"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_trial(source, family, values, fields, cause):
    with pytest.raises(InputError, match=cause):
        plan(request(source, family, values, **fields))


def test_predictions_that_overflow_are_an_error_and_no_figure():
    with pytest.raises(InputError, match="too large"):
        run({**SINE, "x_test": [1e29]}, "polynomial", [15])
