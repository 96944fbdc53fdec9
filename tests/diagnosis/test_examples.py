import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

from fitdoctor.diagnosis import diagnose
from fitdoctor.logs import diagnose_log
from fitdoctor.reports import MEDIA_TYPES, render
from fitdoctor.runs.example_table import Evaluation
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.examples import Examples


def ask(**fields):
    return diagnose(validate(Examples, fields))


def codes(diagnosis):
    return [warning.code for warning in diagnosis.warnings]


def classified(classes, rows=300):
    rng = np.random.default_rng(classes)
    label = rng.choice(classes, rows, p=np.arange(classes, 0, -1) / sum(range(classes + 1)))
    # Rounded, so that many tie.
    odds = np.exp(rng.normal(size=(rows, classes)).round() + 1.5 * np.eye(classes)[label])
    probability = odds / odds.sum(axis=1, keepdims=True)
    return label, probability.argmax(axis=1), probability


TWO, FOUR = classified(2), classified(4)
REFERENCE = {
    "accuracy": lambda y, guess, p, **weights: metrics.accuracy_score(y, guess, **weights),
    "balanced_accuracy": lambda y, guess, p, **weights: metrics.balanced_accuracy_score(y, guess, **weights),
    "f1_macro": lambda y, guess, p, **weights: metrics.f1_score(y, guess, average="macro", **weights),
    "f1_weighted": lambda y, guess, p, **weights: metrics.f1_score(y, guess, average="weighted", **weights),
    "precision_macro": lambda y, guess, p, **weights: metrics.precision_score(y, guess, average="macro", **weights),
    "recall_micro": lambda y, guess, p, **weights: metrics.recall_score(y, guess, average="micro", **weights),
    "mcc": lambda y, guess, p, **weights: metrics.matthews_corrcoef(y, guess, **weights),
    "kappa": lambda y, guess, p, **weights: metrics.cohen_kappa_score(y, guess, **weights),
    "log_loss": lambda y, guess, p, **weights: metrics.log_loss(y, p, **weights),
    "neg_log_loss": lambda y, guess, p, **weights: -metrics.log_loss(y, p, **weights),
    "brier": lambda y, guess, p, **weights: metrics.brier_score_loss(y, p, **weights),
}
OF_TWO = {
    "f1": lambda y, guess, p, **weights: metrics.f1_score(y, guess, **weights),
    "precision": lambda y, guess, p, **weights: metrics.precision_score(y, guess, **weights),
    "recall": lambda y, guess, p, **weights: metrics.recall_score(y, guess, **weights),
    "specificity": lambda y, guess, p, **weights: metrics.recall_score(y, guess, pos_label=0, **weights),
    "roc_auc": lambda y, guess, p, **weights: metrics.roc_auc_score(y, p[:, 1], **weights),
    "average_precision": lambda y, guess, p, **weights: metrics.average_precision_score(y, p[:, 1], **weights),
}
OF_FOUR = {
    "roc_auc_ovr": lambda y, guess, p, **weights: metrics.roc_auc_score(y, p, multi_class="ovr", **weights),
    "roc_auc_ovr_weighted": lambda y, guess, p, **weights: metrics.roc_auc_score(
        y, p, multi_class="ovr", average="weighted", **weights
    ),
}
CASES = [
    pytest.param(table, name, reference, id=f"{name} of {table[2].shape[1]}")
    for table, own in ((TWO, OF_TWO), (FOUR, OF_FOUR))
    for name, reference in (REFERENCE | own).items()
]


@pytest.mark.parametrize(("table", "metric", "reference"), CASES)
def test_metrics_of_classes_and_each_examples_part_in_them_are_scikit_learns(table, metric, reference):
    label, prediction, probability = table
    evaluation = Evaluation(Examples(metric=metric, label=label, prediction=prediction, probability=probability))
    part, score = evaluation.versions[0].validation, reference(*table)
    assert part.estimate.score == approx(score)
    for row in range(0, 300, 43):
        weights = np.ones(300) + 1e-5 * (np.arange(300) == row)
        influence = 300 * (reference(*table, sample_weight=weights) - score) / 1e-5
        assert evaluation.scale.score(part.errors[row]) - score == approx(influence, abs=1e-3)


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("mse", metrics.mean_squared_error),
        (None, metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("mape", metrics.mean_absolute_percentage_error),
        ("r2", metrics.r2_score),
        ("rmsle", metrics.root_mean_squared_log_error),
    ],
)
def test_metrics_of_numbers_and_their_dummy_are_scikit_learns(metric, reference):
    rng = np.random.default_rng(0)
    label = rng.uniform(5, 20, 400)
    prediction = label + rng.normal(size=400)
    got = ask(metric=metric, label=label, prediction=prediction, split=["train"] * 300 + ["test"] * 100)
    assert (got.train, got.validation) == approx([reference(label[at], prediction[at]) for at in np.s_[:300, 300:]])
    assert got.dummy == approx(reference(label[300:], np.full(100, label[:300].mean())))
    assert got.scores[1].low < got.validation < got.scores[1].high
    assert [(each.split, each.rows) for each in got.scores[:2]] == [("train", 300), ("validation", 100)]


def test_a_constant_answer_has_learned_nothing():
    got = ask(label=(["no"] * 47 + ["yes"] * 3) * 10, prediction=["no"] * 500)
    assert (got.dummy, got.gate.passed) == (approx(0.94), False)
    assert "no_learning" in codes(got)


def test_a_model_that_finds_the_rare_class_is_not_failed_for_its_accuracy():
    label = np.arange(2_000) < 100
    got = ask(label=label, prediction=(np.arange(2_000) > 10) & (np.arange(2_000) < 300))
    assert (got.metric, got.gate.passed) == ("balanced_accuracy", True)


def test_probabilities_are_told_from_classes_and_from_amounts():
    label, prediction, probability = TWO
    auc = metrics.roc_auc_score(label, probability[:, 1])
    confidence = probability.max(axis=1)
    assert ask(label=label, prediction=probability[:, 1]).validation == approx(auc)
    assert ask(label=label, prediction=np.log(probability[:, 1] / probability[:, 0])).validation == approx(
        auc, abs=0.01
    )
    assert ask(label=label, prediction=prediction, probability=confidence, metric="auc").validation == approx(
        auc, abs=0.01
    )
    assert ask(label=FOUR[0], prediction=FOUR[0] + 0.5).metric == "rmse"
    assert ask(label=np.arange(300, 400), prediction=np.arange(301, 401)).metric == "rmse"


def test_classes_are_named_in_any_order_and_spelling():
    label, _, probability = FOUR
    names = np.array(["owl", "cat", "emu", "dog"])
    got = ask(metric="log_loss", label=np.char.upper(names[label]), probability=probability, classes=names)
    assert got.validation == approx(metrics.log_loss(label, probability))
    assert ask(label=[True, False, True], prediction=[1, 0, 0.0]).validation == approx(2 / 3)
    spam = {"label": ["spam", "spam", "ham", "ham"], "prediction": ["spam", "ham", "ham", "ham"], "metric": "recall"}
    assert [ask(**spam).validation, ask(**spam, positive="ham").validation] == [0.5, 1]


def test_a_blank_class_is_wrong_and_a_missing_number_is_reported():
    assert ask(label=["a", "b", "a", None], prediction=["a", "b", None, "a"]).validation == approx(2 / 3)
    got = ask(label=[1.5, 2.5, 9.5], prediction=[1.0, np.nan, 9.0])
    assert got.validation == approx(0.5)
    assert "failed_points" in codes(got)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"score": ["pass", "FAIL", "Pass", "pass"]}, ("accuracy", 0.75)),
        ({"score": [1, 0, 1, 1], "metric": "error_rate"}, ("error_rate", 0.25)),
        ({"score": [1, 0, 1, 1], "unit": "percent"}, ("accuracy", 75)),
        ({"score": [5, 4, 4, 2]}, ("score", 3.75)),
        ({"score": [0.5, 0.25], "metric": "loss"}, ("loss", 0.375)),
        ({"score": [50, 80], "metric": "bleu"}, ("bleu", 65)),
    ],
)
def test_examples_that_come_with_their_score(fields, expected):
    got = ask(**fields)
    assert (got.metric, got.validation) == expected


def test_repeated_tries_at_one_example_count_as_one():
    passes = np.arange(50) < 40
    once, often = ask(score=passes), ask(score=np.repeat(passes, 8), example_id=np.repeat(np.arange(50), 8))
    assert often.scores == once.scores


def test_a_test_set_far_behind_validation_fails():
    got = ask(score=np.r_[np.arange(500) < 450, np.arange(500) < 300], split=["dev"] * 500 + ["test"] * 500)
    assert "test_gap" in got.gate.reasons


def prompts(order=slice(None), **fields):
    rows = np.arange(200)
    held_out = {"v9": rows < 130, "v10": rows < 156, "v11": (rows >= 14) & (rows < 157)}
    tuned = [np.arange(40) < passed for passed in (27, 33, 39)]
    table = {
        "version": np.repeat(list(held_out), 240),
        "split": np.tile(["tuned on"] * 40 + ["held-out"] * 200, 3),
        "example_id": np.tile(np.arange(240), 3),
        "score": np.concatenate([np.r_[each, rest] for each, rest in zip(tuned, held_out.values(), strict=True)]),
    }
    return ask(**{name: cells[order] for name, cells in table.items()} | fields)


@pytest.mark.parametrize("fields", [{}, {"order": np.random.default_rng(0).permutation(720)}, {"example_id": None}])
def test_versions_are_compared_on_the_same_examples(fields):
    got = prompts(**fields)
    assert [(run.name, run.is_best, run.broke, run.fixed) for run in got.runs] == [
        *(("v9", False, None, None), ("v10", True, 0, 26), ("v11", False, 14, 1))
    ]
    assert (got.runs[-1].difference, got.gap) == approx((-0.065, 0.975 - 0.715))
    assert "got_worse" in got.gate.reasons
    assert "v11 broke 14 examples and fixed 1" in got.summary
    assert got.actions[0].title == "Go back to v10"


def test_on_different_examples_the_same_drop_is_within_noise():
    assert prompts(example_id=np.arange(720)).runs[-1].outcome == "unclear"


def test_examples_that_one_version_lacks_do_not_count_against_it():
    ids = np.r_[np.arange(200), np.arange(300)]
    got = ask(version=["a"] * 200 + ["b"] * 300, example_id=ids, score=ids < 180)
    assert (got.runs[-1].difference, got.runs[-1].broke) == (0, 0)


def sliced(in_training, rows=6_000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"region": pd.Categorical(rng.choice(list("nsew"), rows)), "age": rng.integers(18, 90, rows)})
    is_train, label = np.arange(rows) < rows / 2, rng.integers(0, 2, rows)
    wrong = rng.random(rows) < np.where(frame.region == "e", np.where(is_train, in_training, 0.4), 0.1)
    return {"label": label, "prediction": label ^ wrong, "split": np.where(is_train, "train", "val"), "columns": frame}


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
@pytest.mark.parametrize(("in_training", "cause"), [(0.4, "bias"), (0.1, "variance"), (0.19, "both")])
def test_a_slice_says_whether_training_is_bad_there_too(metric, in_training, cause):
    table = sliced(in_training)
    (found,) = ask(metric=metric, **table).slices
    inside = (table["columns"].region == "e") & (table["split"] == "val")
    reference = (REFERENCE | OF_TWO)[metric](table["label"][inside], table["prediction"][inside], None)
    assert (found.column, found.value, found.rows, found.cause) == ("region", "e", inside.sum(), cause)
    assert found.low < found.validation == approx(reference)


@pytest.mark.parametrize("format", MEDIA_TYPES)
def test_reports_show_the_slice_and_keep_its_name_as_text(format):
    table = sliced(0.4)
    report = render(ask(**table | {"columns": {"<b>place": table["columns"].region}}), format)
    assert "place" in report
    assert format in ("json", "text") or "<b>" not in report


def test_a_request_survives_json():
    request = Examples(label=["a", None, "b"], prediction=["a", "b", "b"], columns={"x": [1.5, np.nan, 2]})
    assert diagnose(Examples.model_validate_json(request.model_dump_json())) == diagnose(request)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"label": [1, 0]}, "either label with a prediction"),
        ({"label": [1, 0], "prediction": [1]}, "label has 2 entries and prediction has 1"),
        ({"score": []}, "is empty"),
        ({"score": [[1], [0]]}, "each entry must be"),
        ({"score": ["pass", "meh"]}, '"meh" in row 2'),
        ({"score": [1, 0], "split": ["train", "fold 2"]}, '"fold 2" is not known'),
        ({"score": [1, 0], "split": ["train", "train"]}, "No held-out example"),
        ({"score": [None, None]}, "No held-out example"),
        ({"label": ["cat", "dog"], "prediction": [0, 1]}, "same class names"),
        ({"label": [0, 1], "prediction": [0, 1], "metric": "roc_auc"}, "cannot be computed"),
        ({"label": [0, 1], "prediction": [0, 1], "positive": "spam"}, "no class"),
        ({"label": [1, "n/b", 3, 4], "prediction": [1.5, 2, 3, 4]}, '"n/b" in row 2'),
        ({"label": [0, 1, 2], "probability": [[0.5, 0.5]] * 3}, "2 probabilities"),
        ({"label": [2.5, 2.5], "prediction": [1, 2], "metric": "r2"}, "not defined"),
    ],
)
def test_bad_input_names_its_cause(fields, message):
    with pytest.raises(InputError, match=message):
        ask(**fields)


@pytest.mark.parametrize(("metric", "low"), [("recall", 0.61), ("balanced_accuracy", 0.86), ("roc_auc", 0.82)])
def test_a_perfect_score_on_six_positives_is_not_sure(metric, low):
    label = np.arange(1_000) < 6
    assert ask(metric=metric, label=label, prediction=label, probability=label * 0.9).scores[0].low == approx(
        low, abs=0.01
    )


def threshold_advice(metric, shift, seed=0):
    """A logistic truth with a rare class, whose log odds the model overstates by `shift`."""
    rng = np.random.default_rng(seed)
    odds = np.exp(1.5 * rng.normal(size=3_000) - 3)
    label, said = rng.random(3_000) < odds / (1 + odds), odds * np.exp(shift)
    probability = said / (1 + said)
    actions = ask(label=label, probability=probability, metric=metric).actions
    return label, probability, next((each for each in actions if each.code == "move_threshold"), None)


@pytest.mark.parametrize(("metric", "shift"), [("f1", 0), ("balanced_accuracy", 0), ("accuracy", 2)])
def test_the_advised_threshold_is_as_good_as_any(metric, shift):
    label, probability, advice = threshold_advice(metric, shift)
    scorer, threshold = getattr(metrics, f"{metric}_score"), advice.title.split()[-1]
    best = max(scorer(label, probability >= each) for each in np.linspace(0.02, 0.98, 49))
    assert scorer(label, probability >= float(threshold)) == approx(best, abs=0.01)
    assert threshold in advice.reason


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "recall"])
def test_no_threshold_is_advised_where_none_would_honestly_help(metric):
    assert [threshold_advice(metric, 0, seed)[2] for seed in range(5)] == [None] * 5


def test_the_next_run_starts_from_the_version_to_go_back_to():
    rows = (f"{n},{name},{int(n % 20 < good)}\n" for name, good in (("v1", 17), ("v2", 12)) for n in range(200))
    assert diagnose_log("id,version,correct\n" + "".join(rows)).next_run.start_from == "v1"
