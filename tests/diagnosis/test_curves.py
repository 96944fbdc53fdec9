"""Sweeps, learning curves and sequences of runs."""

import pytest
from pytest import approx
from sklearn.datasets import load_digits, make_classification
from sklearn.model_selection import learning_curve, validation_curve
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from fitdoctor import InputError
from tests.diagnosis.asking import ask, codes

U = {"metric": "mse", "train": [9, 4, 2, 1, 0.2], "validation": [9.5, 4.6, 3, 4.5, 9]}
SIZES = [100, 200, 400, 800, 1600]
FALLING = {"sizes": SIZES, "train": [0.01, 0.015, 0.02, 0.03, 0.04], "validation": [0.42, 0.33, 0.26, 0.21, 0.17]}
FLAT = {"sizes": SIZES, "train": [0.22, 0.245, 0.255, 0.258, 0.259], "validation": [0.3, 0.275, 0.266, 0.262, 0.261]}


def curve(shape, **fields):
    return ask("learning-curve", **{"metric": "error_rate", **shape, **fields})


@pytest.mark.parametrize(("values", "parameter"), [([1, 2, 3, 4, 5], "depth"), ([100, 10, 1, 0.1, 0.01], "alpha")])
def test_each_value_is_judged_against_the_best_whichever_way_the_knob_runs(values, parameter):
    got = ask("sweep", **U, values=values, parameter=parameter)
    assert [point.verdict for point in got.points] == ["underfitting"] * 2 + ["good_fit"] + ["overfitting"] * 2
    assert (got.best.x, got.gate.passed) == (values[2], True)
    in_use = ask("sweep", **U, values=values, parameter=parameter, current=values[4])
    assert (in_use.verdict, in_use.actions[0].title) == ("overfitting", f"Set {parameter} = {values[2]}")


@pytest.mark.parametrize(
    ("validation", "warning"), [([9.5, 4.6, 3, 2, 1], "best_at_edge"), ([9.5, 4.6, 12, 4, 3], "double_descent")]
)
def test_warnings_of_a_sweep(validation, warning):
    assert warning in codes(ask("sweep", **U | {"validation": validation}, values=SIZES, parameter="width").warnings)


def test_no_double_descent_is_claimed_where_the_last_value_is_the_worst():
    got = ask("sweep", **U | {"validation": [9.5, 4.6, 12, 4, 13]}, values=SIZES, parameter="width")
    assert "double_descent" not in codes(got.warnings)


@pytest.mark.parametrize("fields", [{}, {"best_possible": 0.01}, {"target": 2}])
def test_the_best_row_agrees_with_the_verdict(fields):
    got = ask("sweep", **U | {"validation": [9.5, 4.6, 3, 2, 1]}, values=SIZES, parameter="width", **fields)
    assert got.points[-1].verdict == got.verdict


@pytest.mark.parametrize(
    ("parameter", "code"),
    [("depth", "reduce_capacity"), *((name, "regularize") for name in ("alpha", "svc__C", "reg_lambda", "dropout"))],
)
def test_a_penalty_is_called_one(parameter, code):
    assert ask("sweep", **U, values=SIZES, parameter=parameter, current=1600).actions[0].code == code


@pytest.mark.parametrize(("validation", "verdict"), [(3.14, "good_fit"), (3.16, "overfitting")])
def test_two_values_are_told_apart_at_half_the_tolerance(validation, verdict):
    scores = {"train": [9, 4, 2, 1, 0.2], "validation": [9.5, 4.6, 2.93, validation, 9]}
    assert ask("sweep", **U | scores, values=SIZES, parameter="depth").points[3].verdict == verdict


def test_a_current_value_that_was_not_tried():
    with pytest.raises(InputError, match="current: 7 is not among"):
        ask("sweep", **U, values=SIZES, parameter="width", current=7)


def test_the_arrays_of_validation_curve():
    x, y = make_classification(3000, n_informative=6, flip_y=0.2, random_state=0)
    depths, model = [1, 2, 4, 6, 12, 30], DecisionTreeClassifier(random_state=0)
    train, validation = validation_curve(model, x, y, param_name="max_depth", param_range=depths)
    got = ask("sweep", metric="accuracy", parameter="max_depth", values=depths, train=train, validation=validation)
    assert got.best.x == depths[validation.mean(axis=1).argmax()]
    assert (got.points[0].verdict, got.points[-1].verdict) == ("underfitting", "overfitting")


def test_a_forecast_from_the_start_of_learning_curve_covers_its_end():
    sizes, train, validation = learning_curve(
        KNeighborsClassifier(),
        *load_digits(return_X_y=True),
        train_sizes=[40, 80, 160, 320, 1280],
        shuffle=True,
        random_state=0,
    )
    got = ask("learning-curve", metric="accuracy", sizes=sizes[:4], train=train[:4], validation=validation[:4])
    assert [ahead.size for ahead in got.forecast] == [640, 1280, 3200]
    assert validation[3].mean() < got.forecast[1].low < validation[4].mean() < got.forecast[1].high


def test_the_forecast_decides_on_more_data():
    falling, flat = curve(FALLING, best_possible=0.03), curve(FLAT, best_possible=0.03)
    assert (falling.verdict, falling.actions[0].code, "C10" in falling.cells) == ("overfitting", "get_more_data", True)
    assert "a gain of" in falling.actions[0].reason
    assert (flat.verdict, "get_more_data" in codes(flat.avoid)) == ("underfitting", True)


def test_the_size_for_a_target_agrees_with_the_forecast():
    needed = curve(FALLING, target=0.13).size_for_target
    assert 1600 < needed.low < needed.size
    assert curve(FALLING, forecast_sizes=[needed.size]).forecast[0].validation == approx(0.13, abs=1e-4)
    assert curve(FALLING, target=0.2).size_for_target.size == 1600
    assert curve(FLAT, target=0.1).size_for_target.size is None


def test_no_forecast_beats_the_best_possible_and_a_far_one_says_so():
    got = curve(FALLING, best_possible=0.15, forecast_sizes=[1e6])
    assert (got.forecast[0].low, got.forecast[0].tested, "far_forecast" in codes(got.warnings)) == (0.15, False, True)


def test_two_sizes_give_no_forecast():
    assert curve({name: series[:2] for name, series in FALLING.items()}).forecast == []


def test_runs_say_which_gap_moved_and_a_step_back_fails():
    runs = [{"train": train, "validation": validation} for train, validation in ((15, 18), (4, 12), (3, 4))]
    got = ask("iterations", metric="error_rate", best_possible=2, runs=runs)
    assert [run.cell for run in got.runs] == ["C1", "C2", "C4"]
    assert "training got 11 points better" in got.runs[1].change
    assert got.gate.passed
    assert ask("iterations", metric="error_rate", runs=runs[::-1]).gate.reasons == ["got_worse"]
