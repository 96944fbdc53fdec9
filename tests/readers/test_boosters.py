"""The round that a booster kept. The texts follow what CatBoost 1.2, LightGBM 4 and XGBoost 3 print."""

import json
from types import SimpleNamespace

import pytest
from pytest import approx

from fitdoctor import diagnose_log

SHRINK = "Shrink model to first 41 iterations.\n"


def train(n):
    return 0.7 / (1 + n / 8)


def held_out(n, best=40):
    return 0.4 + (0.3 * (1 - n / best) ** 2 if n < best else 0.002 * (n - best))


def catboost(ending=SHRINK, first=None):
    def sets(n):
        return f"test: {first(n):.7f}\ttest1: {held_out(n):.7f}" if first else f"test: {held_out(n):.7f}"

    rows = (
        f"{n}:\tlearn: {train(n):.7f}\t{sets(n)}\tbest: {held_out(min(n, 40)):.7f} ({min(n, 40)})\ttotal: 2ms\n"
        for n in (0, 100, 200, 299)
    )
    return f"{''.join(rows)}\nbestTest = 0.4\nbestIteration = 40\n\n{ending}"


def lightgbm(best, rounds, ending="Early stopping, best iteration is:"):
    def line(n):
        return f"[{n}]\ttraining's l2: {train(n):.6f}\tvalid_1's l2: {held_out(n, best):.6f}\n"

    return f"{''.join(map(line, rounds))}{ending}\n{line(best)}"


def results(length, best=12, names=("validation_0", "validation_1"), metric="logloss"):
    rounds = range(length)
    return {names[0]: {metric: [*map(train, rounds)]}, names[1]: {metric: [held_out(n, best) for n in rounds]}}


def advised(got):
    return {action.code for action in got.actions} & {"train_longer", "stop_early"}


def test_catboost_keeps_its_best_only_where_it_shrinks():
    kept, whole = (diagnose_log(catboost(ending), target=0.41) for ending in (SHRINK, ""))
    assert (kept.judged_at, kept.best.validation, kept.gate.passed) == (40, 0.4, True)
    assert (whole.judged_at, whole.gate.passed) == (299, False)


def test_catboost_may_keep_more_than_its_best():
    got = diagnose_log(catboost("Shrink model to first 201 iterations. (min iterations for best model = 200)\n"))
    assert got.judged_at == 200


def test_catboost_stopped_by_its_detector():
    text = catboost().replace("\nbestTest", "Stopped by overfitting detector  (259 iterations wait)\n\nbestTest")
    assert (diagnose_log(text).progress.state, advised(diagnose_log(text))) == ("stopped_early", set())
    assert advised(diagnose_log(text.removesuffix(SHRINK))) == {"stop_early"}


@pytest.mark.parametrize(("first", "others"), [(train, []), (lambda n: held_out(n) + 0.1, ["test"])])
def test_catboost_watches_its_last_set(first, others):
    got = diagnose_log(catboost(first=first), target=0.3)
    assert (got.source.validation_column, got.source.other_columns, got.gate.passed) == ("test1", others, False)
    curves = {"learn": train, "validation_0": first, "validation_1": held_out}
    got = diagnose_log({name: {"RMSE": [*map(curve, range(60))]} for name, curve in curves.items()})
    assert (got.source.validation_column, len(got.source.other_columns)) == ("validation_1/RMSE", len(others))
    assert got.judged_at == 40


@pytest.mark.parametrize("best", [7, 40, 45, 83])
def test_lightgbm_is_judged_at_the_round_that_it_prints_last(best):
    got = diagnose_log(lightgbm(best, (20, 40, 60, 80)))
    assert (got.judged_at, got.best.validation, got.progress.state) == (best, approx(0.4), "stopped_early")
    assert not advised(got)


def test_lightgbm_that_prints_only_its_best_round():
    got = diagnose_log(lightgbm(45, ()), target=0.41)
    assert (got.judged_at, got.gate.passed, advised(got)) == (45, True, set())


def test_lightgbm_that_ran_out_of_rounds_may_go_on():
    got = diagnose_log(lightgbm(60, (20, 40, 60), "Did not meet early stopping. Best iteration is:"))
    assert (got.judged_at, advised(got)) == (60, {"train_longer"})


def test_each_of_several_fits_keeps_its_own_round():
    text = lightgbm(45, range(5, 70, 5)) + lightgbm(33, range(5, 60, 5))
    assert [diagnose_log(text, run=run).judged_at for run in "12"] == [45, 33]


@pytest.mark.parametrize(
    ("names", "metric", "first"), [(("train", "eval"), "logloss", 0), (("training", "valid_1"), "l2", 1)]
)
def test_results_that_end_a_usual_patience_after_their_best(names, metric, first):
    got = diagnose_log(results(23, 12, names, metric))
    assert (got.judged_at, got.progress.state, advised(got)) == (12 + first, "stopped_early", set())
    for length, best in ((24, 12), (50, 39)):
        assert diagnose_log(results(length, best, names, metric)).judged_at == length - 1 + first


def test_xgboost_prints_nothing_when_it_stops():
    rows = (f"[{n}]\tvalidation_0-rmse:{train(n):.5f}\tvalidation_1-rmse:{held_out(n):.5f}\n" for n in range(61))
    assert diagnose_log("".join(rows)).judged_at == 40


@pytest.mark.parametrize(
    ("attributes", "judged", "state"),
    [
        ({"best_iteration": 12, "n_estimators": None}, 12, "stopped_early"),
        ({"best_iteration": 12, "n_estimators": 23}, 12, "finished"),
        ({"best_iteration": 12, "booster": "gblinear"}, 22, "finished"),
        ({"best_iteration_": 0, "n_estimators": 23}, 22, "finished"),
    ],
)
def test_an_estimator_knows_its_round(attributes, judged, state):
    got = diagnose_log(SimpleNamespace(evals_result_=results(23), **attributes))
    assert (got.judged_at, got.progress.state) == (judged, state)


@pytest.mark.parametrize("trees", [13, 30])
def test_a_catboost_estimator_has_the_trees_that_it_kept(trees):
    model = SimpleNamespace(evals_result_=results(30, 12, ("learn", "validation"), "RMSE"), tree_count_=trees)
    model.get_params = model.get_all_params = lambda: {"iterations": 30}
    assert diagnose_log(model).judged_at == trees - 1


@pytest.mark.parametrize("kept", ["best", 10**400, -3, None])
def test_a_best_iteration_that_is_no_round(kept):
    assert diagnose_log(json.dumps({"evals_result": results(23), "best_iteration": kept})).judged_at == 22
