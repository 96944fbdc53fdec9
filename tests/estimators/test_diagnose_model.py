import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_friedman1
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import KFold, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fitdoctor
from fitdoctor.decomposition.encoding import Features
from fitdoctor.decomposition.leaks import leaking_columns

X, Y = make_friedman1(300, 5, noise=2, random_state=0)
FRAME = pd.DataFrame(X, columns=list("abcde"))


def ask(model, x=X, y=Y, **options):
    return fitdoctor.diagnose_model(model, x, y, **{"cv": 3, "cores": 1} | options)


def codes(listed):
    return [each.code for each in listed]


def test_the_scores_are_those_of_cross_validate_and_the_model_is_left_alone():
    model, cv = make_pipeline(StandardScaler(), Ridge()), KFold(3)
    theirs = cross_validate(model, X, Y, cv=cv, scoring="neg_mean_absolute_error", return_train_score=True)
    shares = []
    got = ask(model, metric="mae", cv=cv, target=0.1, progress=shares.append)
    assert (got.train, got.validation) == approx((-theirs["train_score"].mean(), -theirs["test_score"].mean()))
    assert ([point.x for point in got.points], got.gate.passed) == ([25, 50, 100, 200], False)
    assert (hasattr(model[0], "mean_"), hasattr(model[1], "coef_"), model[1].alpha) == (False, False, 1)
    assert (shares == sorted(shares), shares[-1]) == (True, 1)


def test_the_next_run_was_tried_and_promises_no_more_than_it_gave():
    model, cv = make_pipeline(StandardScaler(), KNeighborsRegressor(1)), KFold(3)
    got = ask(model, metric="neg_mean_squared_error", cv=cv)
    changed = fitdoctor.diagnose_model(model.set_params(**got.next_run.settings), X, Y, metric="mse", cv=cv)
    assert got.validation < got.next_run.validation <= -changed.validation
    assert got.next_run.low < got.next_run.validation < got.next_run.high


def test_cores_and_the_kind_of_table_change_nothing():
    answers = [ask(KNeighborsRegressor(1), x, cores=cores) for x, cores in ((X, 1), (FRAME, 2), (X.tolist(), 1))]
    assert answers[0].next_run.settings["n_neighbors"] > 1
    assert answers[0].next_run == answers[1].next_run == answers[2].next_run


def test_a_right_model_is_shipped_and_a_plainly_wrong_kind_is_named():
    noise = np.random.default_rng(0).normal(size=300)
    right, wrong = ask(Ridge(0.1), y=9 * X[:, :3].sum(1) + noise), ask(Ridge(), y=30 * (X[:, 0] - 0.5) ** 2 + noise)
    assert (right.next_run, right.gate.passed, right.actions[0].code) == (None, True, "ship")
    assert (wrong.actions[0].code, wrong.gate.passed) == ("change_model", False)


def test_a_leak_is_named_unless_the_pipeline_drops_it():
    table = FRAME.assign(refund=2 * Y)
    got = ask(Ridge(), table)
    assert (got.gate.reasons, got.actions[0].code, got.next_run) == (["possible_leakage"], "check_leakage", None)
    assert "refund" in got.headline
    dropped = ask(make_pipeline(make_column_transformer(("passthrough", list("abcde"))), Ridge()), table)
    assert ("possible_leakage" in codes(dropped.warnings), dropped.best_possible < -1) == (False, True)


def test_which_columns_leak():
    label = np.repeat([0.0, 1.0], 100)
    columns = {"noise": X[:200, 0], "constant": 0 * label, "blank": np.where(label, np.nan, X[:200, 1])}
    cells = np.c_[(*columns.values(), label + X[:200, 2] / 2, 1 - label, np.arange(200), label + 2 * X[:200, 3])]
    assert leaking_columns(Features(cells, np.array([0, 0, 0, 0, 2, 200, 0])), label, True) == [2, 3, 4]
    assert leaking_columns(Features(np.c_[Y, 2 * Y], np.zeros(2, int)), Y, False) == []


@pytest.mark.parametrize("cv", [3, KFold(3, shuffle=True, random_state=0)])
def test_copies_do_not_flatter_a_model(cv):
    got = ask(KNeighborsRegressor(1), np.r_[X, X], np.r_[Y, Y], metric="rmse", cv=cv)
    assert ("duplicate_rows" in codes(got.warnings), got.validation > 2) == (True, True)


def test_groups_are_kept_apart_and_missed_where_they_are_not():
    patients = np.arange(300) // 6
    table = FRAME.assign(patient_id=patients)
    told = [ask(LinearRegression(), table, groups=groups) for groups in (None, patients)]
    assert ["group_on_both_sides" in codes(each.warnings) for each in told] == [True, False]


def test_rows_in_time_are_split_by_time_on_request():
    table = FRAME.assign(day=pd.date_range("2024-01-01", periods=300))
    model = make_pipeline(make_column_transformer(("passthrough", list("abcde"))), LinearRegression())
    at_random, by_time = ask(model, table), ask(model, table[::-1], Y[::-1], time="day")
    assert ["random_split_of_time_series" in codes(each.warnings) for each in (at_random, by_time)] == [True, False]
    assert by_time.validation == approx(ask(model, table, time_ordered=True).validation)


@pytest.mark.parametrize(("names", "is_low"), [((0, 1), True), (("ok", "fraud"), False)])
def test_a_rare_class_moves_the_threshold_toward_it(names, is_low):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 3))
    y = np.array(names)[(rng.random(900) < 1 / (1 + np.exp(3 - 0.7 * x.sum(1)))).astype(int)]
    got = ask(LogisticRegression(), x, y, metric="f1")
    assert (got.actions[0].code, got.next_run.threshold < 0.5) == ("move_threshold", is_low)


def test_text_sparse_rows_many_classes_and_an_own_scorer():
    x, y = make_classification(150, 8, n_informative=5, n_classes=3, random_state=0)
    texts = [" ".join(f"w{at}x{round(cell)}" for at, cell in enumerate(row)) for row in x]
    assert ask(make_pipeline(TfidfVectorizer(), LogisticRegression()), texts, y).metric == "accuracy"
    assert ask(LogisticRegression(), sparse.coo_matrix(x), y, metric="auc").validation > 0.7
    own = ask(LinearRegression(), metric=make_scorer(mean_absolute_error, greater_is_better=False))
    assert own.validation == approx(-ask(LinearRegression(), metric="mae").validation)


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"y": Y[1:]}, "one value for each"),
        ({"y": np.r_[np.nan, Y[1:]]}, "blank in 1"),
        ({"metric": "bleu"}, "no scorer"),
        ({"time": "day"}, "no column"),
        ({"cv": [(range(200), range(200, 300))]}, "two splits"),
        ({"x": X[:9], "y": Y[:9]}, "only noise"),
    ],
)
def test_what_cannot_be_judged_is_refused(fields, says):
    with pytest.raises(fitdoctor.InputError, match=says):
        ask(Ridge(), **fields)


@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_two_columns_that_restate_the_target_are_too_good(metric):
    got = ask(Ridge(), FRAME.assign(total=Y + 40 * X[:, 1]), metric=metric)
    assert ("too_good" in codes(got.warnings), got.actions[0].code) == (True, "check_leakage")
    assert "too_good" not in codes(ask(Ridge(), FRAME, metric=metric).warnings)
