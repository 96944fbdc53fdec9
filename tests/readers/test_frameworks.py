"""Logs that the real libraries wrote, against the series that they held in memory."""

import json
from pathlib import Path

import pytest

from fitdoctor import FileOptions, diagnose_log
from fitdoctor.logs import read_request as read_log
from fitdoctor.readers import export_path

LOGS = Path(__file__).with_name("logs")
EXAMPLES = LOGS.parents[2] / "examples"
EXPECTED = json.loads((LOGS / "expected.json").read_text())
PANDAS = [
    "pandas.csv",
    "pandas-lines.jsonl",
    *(f"pandas-{it}.json" for it in ("columns", "index", "records", "split", "table")),
]


def contents(name):
    return export_path(LOGS / name) if (LOGS / name).is_dir() else (LOGS / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "run", "format"),
    [
        *((name, "keras", "keras") for name in ["keras-history.json", *PANDAS]),
        ("keras-board", "keras", "tensorboard"),
        ("scalars-board", "keras", "tensorboard"),
        ("mlflow-run", "keras", "mlflow"),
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
    reading = read_log(contents(name), FileOptions())
    assert reading.source.format == format
    assert reading.observation.train == pytest.approx(EXPECTED[run]["loss"], rel=1e-6)
    assert reading.observation.validation == pytest.approx(EXPECTED[run]["val_loss"], rel=1e-6)


@pytest.mark.parametrize("name", ["search-depth.csv", "search-depth.json"])
def test_a_search_is_a_sweep(name):
    got = diagnose_log(contents(name))
    assert (got.kind, got.parameter, got.perfect) == ("sweep", "max_depth", 1)
    assert [point.x for point in got.points] == [1, 2, 4, 8, None]
    assert [point.validation for point in got.points] == pytest.approx(EXPECTED["search"]["val_loss"])


def test_a_search_whose_headers_were_retyped():
    got = diagnose_log(b"Param Max Depth,Mean Train Score,Mean Test Score\n2,0.8,0.75\n9,1,0.7\n")
    assert (got.source.format, got.parameter, got.best.x) == ("scikit-learn", "Max Depth", 2)


def test_the_metric_picks_among_a_searchs_scorers():
    got = diagnose_log(contents("search-two-scorers.csv"), FileOptions(metric="f1"))
    assert (got.source.validation_column, got.summary.startswith("criterion=")) == ("mean_test_f1", True)


def test_a_searchs_parameters_tell_that_its_gap_is_normal():
    got = diagnose_log(b"param_n_estimators,mean_train_score,mean_test_score\n100,1,0.9\n200,1,0.901\n")
    assert got.gate.passed
    assert "random_forest" in got.source.repairs[0]


def test_accuracy_stands_beside_the_loss_and_steps_have_their_name():
    got = diagnose_log((EXAMPLES / "keras.csv").read_bytes())
    assert (got.source.secondary_column, got.actions[0].title) == (
        "val_accuracy",
        "Stop at epoch 3, or restore that checkpoint",
    )


def test_ultralytics_loss_parts_are_summed():
    header = "   epoch,  train/box_loss,  train/cls_loss,metrics/mAP50-95(B),    val/box_loss,    val/cls_loss\n"
    history = read_log((header + "  1, 2, 3, 0.1, 4, 5\n  2, 1, 2, 0.2, 3, 4\n").encode(), FileOptions()).observation
    assert (history.train, history.validation, history.secondaries[0].validation) == ([5, 3], [9, 7], [0.1, 0.2])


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
    reading = read_log(text.encode(), FileOptions())
    history = reading.observation
    assert (reading.source.format, history.steps, history.train, history.validation) == (
        format,
        [1, 2],
        [3, 2],
        [4, 3.5],
    )
