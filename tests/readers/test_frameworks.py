"""Logs that the real libraries wrote, against the series that they held in memory."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from fitdoctor import FileOptions, diagnose_log
from tests.readers.support import EXAMPLES, LOGS, read, request, table

EXPECTED = json.loads((LOGS / "expected.json").read_text())
PANDAS = [
    "pandas.csv",
    "pandas-lines.jsonl",
    *(f"pandas-{it}.json" for it in ("columns", "index", "records", "split", "table")),
]


@pytest.mark.parametrize(
    ("name", "run", "format"),
    [
        *((name, "keras", "keras") for name in ["keras-history.json", *PANDAS]),
        ("keras-board", "keras", "tensorboard"),
        ("scalars-board", "keras", "tensorboard"),
        ("tutorial-board", "keras", "tensorboard"),
        ("mlflow-run", "keras", "mlflow"),
        ("mlflow-export.csv", "keras", "mlflow"),
        ("keras-every-third.json", "keras-every-third", "keras"),
        ("keras-every-third.csv", "keras-every-third", "keras"),
        ("lightning-steps.csv", "lightning-steps", "lightning"),
        ("lightning-steps-board", "lightning-steps", "tensorboard"),
        ("lightning.csv", "lightning", "lightning"),
        ("lightning-board/events.out.tfevents.1", "lightning", "tensorboard"),
        (EXAMPLES / "trainer_state.json", "transformers", "huggingface"),
        ("transformers-board", "transformers", "tensorboard"),
        ("xgboost.json", "xgboost", "xgboost"),
        ("xgboost-cv.csv", "xgboost-cv", "xgboost"),
        ("lightgbm.json", "lightgbm", "lightgbm"),
        ("catboost-evals.json", "catboost", "catboost"),
        ("catboost_info", "catboost", "catboost"),
    ],
    ids=lambda value: Path(value).name,
)
def test_histories(name, run, format):
    reading = read(LOGS / name)
    assert reading.source.format == format
    assert reading.observation.train == pytest.approx(EXPECTED[run]["loss"], rel=1e-6)
    assert reading.observation.validation == pytest.approx(EXPECTED[run]["val_loss"], rel=1e-6)


@pytest.mark.parametrize("name", ["search-depth.csv", "search-depth.json"])
def test_a_search_is_a_sweep(name):
    got = diagnose_log(LOGS / name)
    assert (got.kind, got.parameter, got.perfect) == ("sweep", "max_depth", 1)
    assert [point.x for point in got.points] == [1, 2, 4, 8, None]
    assert [point.validation for point in got.points] == pytest.approx(EXPECTED["search"]["val_loss"])


def test_a_search_whose_headers_were_retyped():
    got = diagnose_log(b"Param Max Depth,Mean Train Score,Mean Test Score\n2,0.8,0.75\n9,1,0.7\n")
    assert (got.source.format, got.parameter, got.best.x) == ("scikit-learn", "Max Depth", 2)


def test_the_metric_picks_among_a_searchs_scorers():
    got = diagnose_log(LOGS / "search-two-scorers.csv", FileOptions(metric="f1"))
    assert (got.source.validation_column, got.summary.startswith("criterion=")) == ("mean_test_f1", True)


def test_a_searchs_parameters_tell_that_its_gap_is_normal():
    got = diagnose_log(b"param_n_estimators,mean_train_score,mean_test_score\n100,1,0.9\n200,1,0.901\n")
    assert got.gate.passed
    assert "random_forest" in got.source.repairs[0]


def test_accuracy_stands_beside_the_loss_and_steps_have_their_name():
    got = diagnose_log((EXAMPLES / "keras.csv").read_bytes())
    assert (got.source.secondary_column, got.actions[0].title) == (
        "val_accuracy",
        "Stop at epoch 21, where accuracy was best, or restore that checkpoint",
    )


@pytest.mark.parametrize("name", ["keras-every-third.json", "keras-every-third.csv"])
def test_keras_validation_freq_keeps_the_epochs(name):
    assert request(LOGS / name).steps == [2, 5, 8, 11]


@pytest.mark.parametrize("name", ["lightning-steps.csv", "lightning-steps-board"])
def test_lightnings_learning_rate(name):
    assert request(LOGS / name).learning_rate == pytest.approx(EXPECTED["lightning-steps"]["lr"])


@pytest.mark.parametrize("ending", ["loaded", "not-loaded", "not-saved"])
def test_the_kept_checkpoint_is_the_model_that_the_trainer_holds(ending):
    history = request(LOGS / f"trainer-{ending}.json")
    kept = -1 if history.kept_step is None else history.steps.index(history.kept_step)
    assert history.validation[kept] == EXPECTED[f"trainer-{ending}"]["final"]
    assert (history.validation[kept] == min(history.validation), len(history.steps)) == (ending == "loaded", 8)


def test_a_checkpoint_with_no_closing_evaluation_is_believed_unless_the_user_objects():
    state = json.loads((LOGS / "trainer-not-saved.json").read_text())
    del state["log_history"][-1]
    reading = read(json.dumps(state))
    assert reading.observation.kept_step == int(state["best_model_checkpoint"].rpartition("-")[2])
    assert "restores_best" in reading.source.repairs[-2] + reading.source.repairs[-1]
    assert request(json.dumps(state), context={"restores_best": False}).kept_step is None


def test_a_closing_evaluation_alone_shows_which_checkpoint_was_loaded():
    state = json.loads((LOGS / "trainer-loaded.json").read_text())
    (kept,) = {row["epoch"] for row in state["log_history"] if row["step"] == state["best_global_step"]}
    assert request(json.dumps(state["log_history"])).kept_step == kept
    plain = "step,loss,val_loss\n1,3,\n1,,2.5\n2,2,\n2,,1.234\n3,1,\n3,,1.5\n3,,1.234\n"
    assert (request(plain).kept_step, request(plain).validation) == (2, [2.5, 1.234, 1.5])


def test_the_trainers_closing_loss_is_no_point():
    rows = [
        {"step": 1, "eval_loss": 2},
        {"step": 2, "eval_loss": 1},
        {"step": 2, "train_loss": 1.5, "train_runtime": 9},
    ]
    assert request(json.dumps({"log_history": rows})).train is None


BOOSTED = json.loads((LOGS / "boosting-metrics.json").read_text())


@pytest.mark.parametrize("case", BOOSTED)
def test_every_boosting_metric_finds_the_round_that_its_library_does(case):
    results, train, best = BOOSTED[case].values()
    got = diagnose_log(json.dumps(results))
    (held_out,) = set(results) - {train}
    assert (got.source.format, got.source.validation_column.partition("/")[0]) == (case.split()[0], held_out)
    scores = results[held_out][got.source.validation_column.partition("/")[2]]
    first = int(case.startswith("lightgbm"))
    if case == "lightgbm r2":
        # LightGBM's own early stopping takes a lower R² for the better one.
        best = scores.index(max(scores)) + first
    assert scores[got.best.x - first] == scores[best - first] == got.best.validation


def test_lightgbm_numbers_only_held_out_sets():
    falling, trained = [0.6, 0.5, 0.45, 0.44], [0.6, 0.3, 0.1, 0.05]
    held_out = request(json.dumps({"valid_0": {"l2": falling}, "valid_1": {"l2": [0.7, 0.6, 0.55, 0.54]}}))
    assert (held_out.train, held_out.validation, held_out.other_sets[0].name) == (None, falling, "valid_1/l2")
    # Unless it was handed a copy of its training data.
    assert request(json.dumps({"valid_0": {"l2": trained}, "valid_1": {"l2": falling}})).train == trained


def test_xgboost_sets_that_both_turn_up_are_both_held_out():
    sets = {"validation_0": {"rmse": [3, 2, 2.5]}, "validation_1": {"rmse": [3, 1, 1.5]}}
    history = request(json.dumps(sets))
    assert (history.train, history.validation, len(history.other_sets)) == (None, [3, 2, 2.5], 1)


@pytest.mark.parametrize("names", [("dtrain", "dvalid"), ("train", "eval"), ("dtrain", "dtest"), ("fit", "watch")])
def test_xgboost_sets_by_their_usual_names(names):
    history = request(json.dumps({names[1]: {"logloss": [0.6, 0.5, 0.55]}, names[0]: {"logloss": [0.6, 0.4, 0.2]}}))
    assert (history.train[-1], history.validation[-1], history.context.model_family) == (0.2, 0.55, "gradient_boosting")


def test_catboost_keeps_the_best_iteration_of_its_eval_metric():
    auc = json.loads((LOGS / "catboost-evals.json").read_text())["validation"]["AUC"]
    history = request(LOGS / "catboost_info")
    assert (history.kept_step, history.secondaries[0].metric) == (auc.index(max(auc)), "roc_auc")
    assert request(LOGS / "catboost-evals.json").context.restores_best
    assert not request(LOGS / "xgboost.json").context.restores_best


def test_catboosts_file_gives_the_direction_of_a_metric_of_ones_own():
    metrics = [{"name": "Profit", "best_value": "Max"}]
    meta = {"learn_sets": ["learn"], "test_sets": ["test"], "learn_metrics": metrics, "test_metrics": metrics}
    rounds = [{"iteration": place, "learn": [place], "test": [score]} for place, score in enumerate([1, 3, 2])]
    history = request(json.dumps({"meta": meta, "iterations": rounds}))
    assert (history.metric, history.higher_is_better, history.kept_step) == ("profit", True, 1)


def results(name):
    with (LOGS / name).open() as file:
        rows = list(csv.DictReader(file, skipinitialspace=True))
    return {column: [float(row[column]) for row in rows] for column in rows[0]}


def test_ultralytics_detection():
    logged, history = results("ultralytics-detect.csv"), request(LOGS / "ultralytics-detect.csv")
    parts = ["box_loss", "cls_loss", "dfl_loss"]
    assert history.validation == pytest.approx(np.sum([logged[f"val/{part}"] for part in parts], axis=0))
    assert [(part.name, part.train) for part in history.parts] == [(part, logged[f"train/{part}"]) for part in parts]
    assert [series.metric for series in history.secondaries] == ["map", "map50", "precision", "recall"]
    assert history.learning_rate == logged["lr/pg1"]


@pytest.mark.parametrize("side", ["train", "val"])
def test_ultralytics_leaves_a_part_that_is_always_zero_out_of_both_sums(side):
    parts = {f"{side}/{part}_loss": [2, 1] for side in ("train", "val") for part in ("box", "cls", "sem")}
    history = request(table(epoch=[1, 2], **parts | {f"{side}/sem_loss": [0, 0], "metrics/mAP50(B)": [0.1, 0.2]}))
    assert (history.train, history.validation, len(history.parts)) == ([4, 2], [4, 2], 2)


def test_an_old_ultralytics_classifiers_losses_cannot_be_compared():
    assert request(LOGS / "ultralytics-classify-8.3.0.csv").train_metric
    assert not request(LOGS / "ultralytics-classify.csv").train_metric
    later = {"epoch": [1, 2], "time": [1, 2], "train/loss": [2, 0.1], "val/loss": [2.3, 1.47], "lr/pg0": [0.1, 0.1]}
    assert request(table(**later, **{"metrics/accuracy_top1": [0.1, 0.99]})).train_metric
    assert not request(table(**later, **{"metrics/accuracy_top1": [0.1, 0.6]})).train_metric


@pytest.mark.parametrize(
    ("format", "text"),
    [
        (
            "wandb",
            '"Step","a - train/loss","a - train/loss__MIN","a - train/loss__MAX","a - val/loss"\n'
            '"1","3","3","3","4"\n"2","2","2","2","3.5"\n',
        ),
        (
            "mlflow",
            "run_id,key,value,step,timestamp\nr,loss,3,1,10\nr,loss,2,2,20\nr,val_loss,4,1,11\nr,val_loss,3.5,2,21\n",
        ),
    ],
)
def test_trackers_exports(format, text):
    reading = read(text)
    history = reading.observation
    assert (reading.source.format, history.steps, history.train, history.validation) == (
        format,
        [1, 2],
        [3, 2],
        [4, 3.5],
    )


def test_ultralytics_own_total_is_not_summed_again():
    columns = {f"{side}/{part}": [2, 1] for side in ("train", "val") for part in ("box_loss", "cls_loss", "loss")}
    assert request(table(epoch=[1, 2], **columns, **{"metrics/mAP50(B)": [0.1, 0.2]})).validation == [2, 1]


@pytest.mark.parametrize("losses", [[0.7, 0.1], [2.5, 0.9]])
def test_a_classifiers_loss_that_no_softmax_could_give_is_compared(losses):
    columns = {"train/loss": [2, 0.1], "val/loss": losses, "metrics/accuracy_top1": [0.1, 0.99], "lr/pg0": [0.1, 0.1]}
    assert request(table(epoch=[1, 2], **columns)).train_metric is None


def test_catboost_keeps_no_best_of_a_cross_validation():
    metrics = [{"name": "RMSE", "best_value": "Min"}]
    sides = {side: [f"fold_{fold}_{side}" for fold in (0, 1)] for side in ("learn", "test")}
    meta = {"learn_sets": sides["learn"], "test_sets": sides["test"], "learn_metrics": metrics, "test_metrics": metrics}
    rounds = [
        {"iteration": place, **{name: [score + fold] for names in sides.values() for fold, name in enumerate(names)}}
        for place, score in enumerate([3, 1, 2])
    ]
    history = request(json.dumps({"meta": meta, "iterations": rounds}))
    assert (history.kept_step, history.validation) == (None, [[3, 4], [1, 2], [2, 3]])


def test_a_network_with_an_l1_loss_is_not_lightgbm():
    assert request(table(epoch=[0, 1], **{"train/l1": [2, 1], "val/l1": [3, 2]})).context.model_family is None


@pytest.mark.parametrize(
    ("names", "steps"),
    [
        (("train auc-mean", "valid auc-mean", "valid auc-stdv"), [1, 2]),
        (("train-Logloss-mean", "test-Logloss-mean", "test-Logloss-std"), None),
    ],
    ids=["lightgbm", "catboost"],
)
def test_the_results_of_cv(names, steps):
    history = request(json.dumps(dict(zip(names, ([0.5, 0.75], [0.25, 0.5], [0.01, 0.02]), strict=True))))
    assert (history.train, history.validation, history.steps) == ([0.5, 0.75], [0.25, 0.5], steps or [0, 1])
