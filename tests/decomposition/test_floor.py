"""The floor, on tables whose noise is known. benchmarks/floor.py measures how often its interval covers."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from fitdoctor import Examples, Floor, InputError, Metrics, decompose_table, diagnose, estimate_floor, render
from fitdoctor.decomposition.floor.design import MODEL_COUNT, Design
from fitdoctor.decomposition.floor.excess import FloorEvidence, estimate
from fitdoctor.decomposition.floor.models import MODELS, Sample, linear
from fitdoctor.decomposition.floor.trees import Growth, forest, to_bins
from fitdoctor.decomposition.tables import floor_request
from fitdoctor.decomposition.work import open_work, read_request
from fitdoctor.reports import MEDIA_TYPES
from fitdoctor.schemas.tabular import FloorOptions

pytestmark = pytest.mark.slow

ROWS = 400
A, B, C, NOISE = np.random.default_rng(0).normal(size=(4, ROWS))
CHANCE = np.random.default_rng(1).random(ROWS)
CITY = np.arange(ROWS) % 3
TABLE = {"a": A, "b": B, "c": C, "<city>": np.array(["Oslo", "Lima", "Pune"])[CITY], "y": A * B + CITY + NOISE / 2}


@pytest.fixture(scope="module")
def floor():
    return estimate_floor(TABLE, "y")


def codes(result):
    return [warning.code for warning in result.warnings]


def test_the_noise_of_a_numeric_target(floor):
    assert floor.best_possible == approx(np.mean(NOISE**2) / 4, rel=0.2)
    assert floor.low < 0.25 < floor.high < 0.4
    assert floor.best_possible < floor.reached <= floor.models[0].error
    assert (floor.metric, floor.n_test, floor.dummy) == ("mse", ROWS, approx(TABLE["y"].var(), rel=0.02))


@pytest.mark.parametrize("classes", [2, 4])
def test_labels_that_are_wrong_a_known_share_of_the_time(classes):
    right = (A > 0) + 2 * (B > 0) * (classes == 4)
    labels = np.where(CHANCE < 0.2, (right + 1) % classes, right)
    floor = estimate_floor({"a": A, "b": B, "y": [f"class {label}" for label in labels]}, "y")
    assert (floor.metric, floor.best_possible) == ("error_rate", approx(np.mean(CHANCE < 0.2), abs=0.03))
    assert floor.low < 0.2 < floor.high


TRUTH = expit(3 * A - 3)
IS_FRAUD = CHANCE < TRUTH


@pytest.fixture(scope="module")
def rare():
    return estimate_floor({"a": A, "b": B, "y": np.where(IS_FRAUD, "fraud", "legit")}, "y", metric="AUC")


def of(floor, name):
    return next(each for each in floor.metrics if each.metric == name)


@pytest.mark.parametrize(
    ("name", "true_score"),
    [
        ("roc_auc", metrics.roc_auc_score(IS_FRAUD, TRUTH)),
        ("average_precision", metrics.average_precision_score(IS_FRAUD, TRUTH)),
        ("f1", metrics.f1_score(IS_FRAUD, TRUTH > 0.35)),
        ("f1_macro", metrics.f1_score(IS_FRAUD, TRUTH > 0.35, average="macro")),
        ("neg_log_loss", -metrics.log_loss(IS_FRAUD, TRUTH)),
    ],
)
def test_one_floor_serves_a_diagnosis_in_each_metric_of_classes(rare, name, true_score):
    own, sign = of(rare, name.removeprefix("neg_")), np.sign(true_score)
    assert own.low < abs(true_score) < own.high
    assert sign * own.best_possible >= sign * own.reached > sign * own.dummy
    stored = rare.model_dump(mode="json")
    diagnosis = diagnose(Metrics(metric=name, train=0.6 * sign, validation=0.6 * sign, best_possible=stored))
    assert diagnosis.best_possible == approx(sign * own.best_possible)


def test_the_metric_that_was_asked_for_leads(rare):
    assert (rare.metric, rare.best_possible, rare.dummy) == ("roc_auc", of(rare, "roc_auc").best_possible, 0.5)
    assert render(rare, "text").startswith(f"Best possible AUC: {rare.best_possible:.3g}")
    assert rare.notes[-1] == 'Average precision and F1 are those of the class "fraud".'
    in_percent = diagnose(Metrics(metric="accuracy", train=80, validation=79, best_possible=rare))
    assert in_percent.best_possible == approx(100 - 100 * of(rare, "error_rate").best_possible)


def test_examples_take_the_floor_of_their_own_average(rare):
    examples = Examples(label=IS_FRAUD, prediction=A > 0, metric="f1_macro", best_possible=rare)
    assert diagnose(examples).best_possible == approx(of(rare, "f1_macro").best_possible)


def test_the_absolute_error_is_that_of_the_median():
    skewed = -np.log(CHANCE)
    floor = estimate_floor({"a": A, "y": A + skewed**2}, "y", metric="neg_mean_absolute_error")
    assert (floor.metric, floor.best_possible) == ("mae", approx(np.abs(skewed**2 - np.log(2) ** 2).mean(), rel=0.08))
    assert of(floor, "rmse").high == approx(of(floor, "mse").high ** 0.5)


def test_a_floor_without_the_metric_says_what_to_do(floor):
    old = Floor.model_validate(floor.model_dump(exclude={"metrics"}))
    with pytest.raises(InputError, match="Run `fitdoctor floor` again, which gives mae too"):
        diagnose(Metrics(metric="mae", train=1, validation=1, best_possible=old))
    with pytest.raises(InputError, match="is in mse, rmse, r2, mae, and the scores are in AUC"):
        diagnose(Metrics(metric="auc", train=0.8, validation=0.8, best_possible=floor))


def test_a_leak_is_named_and_a_date_is_none():
    days, growing = np.datetime64("2020-01-01") + np.arange(ROWS), np.arange(ROWS) + NOISE
    table = {"day": days, "a": A, "b": B, "billed": 2 * growing, "y": growing}
    leak, order = estimate_floor(table, "y").warnings
    assert (leak.code, order.code) == ("possible_leakage", "random_split_of_time_series")
    assert leak.message.startswith('"billed" gives the target away')
    assert codes(decompose_table(table, "y", "ridge", [1], trials=2, time="day", ignore=["billed"])) == []


def test_a_target_without_noise_may_have_a_floor_of_nothing():
    floor = estimate_floor({"a": A, "b": B, "y": np.abs(A) * (B > 0)}, "y")
    assert floor.low == 0
    assert floor.best_possible < 0.05 * floor.dummy


def test_a_column_that_restates_the_target_is_pointed_out():
    floor = estimate_floor({"a": A, "y": 2 * A}, "y")
    assert (floor.high, codes(floor)) == (approx(0, abs=1e-6), ["possible_leakage"])


def test_copies_of_pure_noise_leave_the_floor_at_the_dummy():
    floor = estimate_floor({name: np.tile(cells, 3) for name, cells in {"a": A, "b": B, "y": NOISE}.items()}, "y")
    assert (floor.best_possible, codes(floor)) == (approx(NOISE.var(), rel=0.04), ["duplicate_rows", "no_learning"])


def test_what_only_a_group_knows_is_noise_for_a_new_group():
    patient = np.arange(ROWS) % 80
    table = {"patient": patient, "height": A[patient], "weight": B[patient], "y": C[patient] + NOISE / 10}
    floor = estimate_floor(table, "y", groups="patient")
    assert (floor.split, floor.best_possible) == ("group", approx(C[:80].var(), rel=0.2))


def test_a_split_by_time_cannot_fill_in_between_later_rows():
    shuffled = np.random.default_rng(2).permutation(ROWS)
    walk = {"day": shuffled, "y": np.cumsum(A)[shuffled]}
    at_random, by_time = estimate_floor(walk, "y"), estimate_floor(walk, "y", time="day")
    assert (by_time.split, by_time.n_test) == ("time", ROWS // 2)
    assert by_time.low > at_random.high


@pytest.mark.parametrize("options", [{}, {"holdout": "latest"}, {"groups": "group"}])
def test_no_fit_sees_a_row_that_it_predicts(options):
    table = {"a": np.tile(A, 2), "group": np.tile(np.arange(ROWS) // 5, 2), "y": np.tile(B, 2)}
    table = {name: cells[np.argsort(table["group"], kind="stable")] for name, cells in table.items()}
    design = Design(floor_request(table, FloorOptions(target="y", **options))[0])
    for train, test in design.fits:
        assert not np.isin(table["a"][test], table["a"][train]).any()
        assert "groups" not in options or not np.isin(table["group"][test], table["group"][train]).any()
        assert "holdout" not in options or train.max() < test.min()
    for each in design.rounds:
        whole, first, second = (design.fits[fit].train for fit in each.fits)
        assert sorted([*first, *second]) == whole.tolist()


def test_units_do_not_matter(floor):
    scaled = estimate_floor(TABLE | {"a": 1e6 + 1e3 * A, "y": 1e-6 * TABLE["y"]}, "y")
    assert scaled.best_possible == approx(1e-12 * floor.best_possible, rel=0.02)


def test_stored_pieces_in_any_order_give_the_same_floor(floor):
    stored = floor_request(TABLE, FloorOptions(target="y"))[0].model_dump_json().encode()
    work = open_work(read_request(stored))
    assert work.fold([work.run_piece(position) for position in reversed(range(work.size.pieces))]) == floor


def test_a_floor_settles_a_diagnosis(floor):
    scores = {"metric": "mse", "train": 1.2, "validation": 1.25}
    assert diagnose(Metrics(**scores)).verdict == "inconclusive"
    assert diagnose(Metrics(**scores, best_possible=floor)).verdict == "underfitting"


def test_a_decomposition_tells_bias_from_the_estimated_noise(floor):
    estimated, given = (
        decompose_table(TABLE, "y", "ridge", [1], holdout="k_fold", best_possible=best) for best in ("estimate", floor)
    )
    assert estimated.best.bias_squared == approx(given.best.bias_squared) == approx(np.var(A * B), rel=0.15)
    assert (estimated.floor.high, estimated.diagnosis.verdict) == (floor.high, "underfitting")
    assert "The noise is an estimate" in estimated.summary


@pytest.mark.parametrize("format", [format for format in MEDIA_TYPES if format != "json"])
def test_every_report_gives_the_floor_and_its_interval(floor, format):
    report = render(floor, format)
    assert all(floor.written(error) in report for error in (floor.best_possible, floor.low, floor.high))
    assert format == "text" or "<city>" not in report.replace("\\<", "")


@pytest.mark.parametrize(
    "table",
    [
        {"a": np.ones(40), "y": A[:40]},
        {"a": A[:30], "y": ["rare"] + ["common"] * 29},
        {"a": [None] * 39 + [1], "b": ["p"] * 39 + ["q"], "y": np.r_[np.zeros(39), 0.5]},
        {"a": 1e29 * A[:40], "b": 1e-200 * B[:40], "y": 1e-100 * C[:40]},
        {**dict(enumerate(np.random.default_rng(0).normal(size=(300, 30)))), "y": A[:30]},
    ],
)
def test_odd_tables_still_get_an_interval(table):
    floor = estimate_floor(table, "y")
    assert 0 <= floor.low <= floor.best_possible <= floor.reached <= floor.dummy
    assert floor.best_possible <= floor.high < np.inf


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ({"a": A[:29], "y": B[:29]}, {}, "at least 30 distinct rows"),
        ({"a": A, "y": np.ones(ROWS)}, {}, "same target"),
        ({"a": A, "y": np.arange(ROWS) % 101}, {"loss": "zero_one"}, "101 classes"),
        (TABLE, {"groups": "<city>"}, "only 3 groups"),
        (TABLE, {"time": "a", "holdout": "random"}, "keep one"),
        (TABLE, {"metric": "auc"}, "does not suit a target of numbers"),
        (TABLE, {"metric": "bleu"}, "choose one of mse"),
        (TABLE, {"group": "a"}, "Did you mean groups"),
    ],
)
def test_what_has_no_floor_names_the_cause(table, options, cause):
    with pytest.raises(InputError, match=cause):
        estimate_floor(table, "y", **options)


def test_the_design_has_a_piece_for_every_model():
    assert len(MODELS) == MODEL_COUNT


def test_a_tree_is_scikit_learns():
    x, y = np.round(3 * np.c_[A, B, C]), A * B + NOISE
    growth = Growth(depth=4, leaf_rows=5, columns=3, is_random=False, sample=1.0, shrinkage=0.0)
    ours = forest(to_bins(np.r_[x, x], ROWS), y[:, None], growth, 1, np.random.default_rng(0))
    assert ours[:, 0] == approx(DecisionTreeRegressor(max_depth=4, min_samples_leaf=5).fit(x, y).predict(x))


def test_the_logistic_model_is_scikit_learns():
    x, y = np.c_[A, B], expit(2 * A) > CHANCE
    *_, ours = linear(Sample(np.r_[x, x], y[:, None].astype(float), is_labelled=True, seed=0))
    assert ours[:, 0] == approx(LogisticRegression(C=50).fit(x, y).predict_proba(x)[:, 1], abs=0.005)


def test_less_is_taken_off_a_large_table_and_the_interval_ends_near_what_was_reached():
    small = FloorEvidence(1, 1, 0.01, 1, movement=0.04, bend=1, fitted_rows=1_600, is_labelled=False)
    few, many = estimate(small), estimate(small._replace(fitted_rows=80_000))
    assert few.best_possible < 0.8 < 0.9 < many.best_possible < many.high < 1.02
