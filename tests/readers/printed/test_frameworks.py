"""Files of MMEngine and Optuna are the libraries' own. The others have the fields that their source writes."""

import pandas as pd
import pytest
from pytest import approx

from fitdoctor import InputError, diagnose_log
from tests.readers.printed.support import EXPECTED, OUTPUTS, json_lines, read
from tests.readers.printed.test_styles import HELD, TRAIN

POINTS = list(enumerate(zip(TRAIN, HELD, strict=True), 1))


def llama_factory():
    def row(step, **scores):
        return {"current_steps": step, "total_steps": 90, **scores, "epoch": step / 30, "percentage": step / 0.9}

    rows = [(row(10 * n, loss=t, accuracy=0.6, lr=1e-4), row(10 * n, eval_loss=v)) for n, (t, v) in POINTS]
    return json_lines([*(row for pair in rows for row in pair), row(90)])


def detectron2(*sets, **more):
    rows = []
    for n, (t, _) in POINTS:
        rows.append({"data_time": 0.01, "eta_seconds": 9.0, "fast_rcnn/cls_accuracy": 0.9, "iteration": 20 * n - 1})
        rows[-1] |= {"loss_cls": t / 2, "loss_box_reg": t / 2, "lr": 1e-4, "total_loss": t}
        scores = {"bbox/AP": n / 10, "bbox/AP50": 50.0 + n, "bbox/AP-cat": 3.0, "bbox/APs": float("nan"), **more}
        rows[-1] |= {f"{name}{key}": value for name in sets or [""] for key, value in scores.items()}
    return json_lines(rows)


def ray_result(trial, iteration, **fields):
    auto = {"timestamp": 1700000000, "done": False, "training_iteration": iteration, "trial_id": f"a1b2c_{trial:05}"}
    return (
        fields | auto | {"time_this_iter_s": 0.1, "time_total_s": iteration / 10, "iterations_since_restore": iteration}
    )


def test_llama_factory():
    reading = read(llama_factory())
    history = reading.observation
    assert (reading.source.format, history.steps[:2]) == ("llama-factory", [10, 20])
    assert (history.train, history.validation, history.secondary) == (TRAIN, HELD, None)


@pytest.mark.parametrize(("name", "steps"), [("mmengine-epochs", 1), ("mmengine-iterations", 8)])
def test_mmengine(name, steps):
    reading = read(OUTPUTS / f"{name}.json")
    history = reading.observation
    assert (reading.source.format, history.metric, history.train_metric) == ("mmengine", "accuracy", "loss")
    assert history.validation == approx(EXPECTED[name]["validation"])
    assert history.steps == [steps * n for n in range(1, 7)]


@pytest.mark.parametrize(
    ("trained", "evaluated", "column"),
    [
        ({"acc": 95.0}, {"coco/bbox_mAP": 0.3, "coco/bbox_mAP_50": 0.5, "coco/bbox_mAP_s": -1.0}, "coco/bbox_mAP"),
        ({"acc": 95.0}, {"coco/bbox_mAP": 0.3, "coco/segm_mAP": 0.2}, "coco/segm_mAP"),
        ({"decode.acc_seg": 80.0}, {"aAcc": 90.0, "mIoU": 40.0, "mAcc": 55.0}, "mIoU"),
        ({}, {"loss": 0.5}, "loss (validation)"),
    ],
)
def test_mmengine_tasks_are_judged_by_their_own_score(trained, evaluated, column):
    rows = []
    for n, (t, _) in POINTS:
        rows.append({"lr": 0.1, "data_time": 0.1, "loss": t, **trained, "epoch": n, "iter": 50 * n, "step": 50 * n})
        rows.append({**evaluated, "data_time": 0.1, "time": 0.2, "step": n})
    source = read(json_lines(rows)).source
    assert (source.validation_column, source.train_column, source.x_column) == (column, "loss", "epoch")


def test_detectron2_is_judged_by_its_average_precision_in_percent():
    reading = read(detectron2())
    history = reading.observation
    assert (reading.source.format, history.metric, history.train) == ("detectron2", "map", TRAIN)
    # All are below 1, and still percentages.
    assert history.validation[-1] == approx(0.009)


@pytest.mark.parametrize(
    ("text", "column"),
    [
        (detectron2(**{"segm/AP": 20.0}), "segm/AP"),
        (detectron2(validation_loss=0.5), "validation_loss"),
        (detectron2("coco_2017_val/", "other/"), "coco_2017_val/bbox/AP"),
    ],
    ids=["masks", "a hook", "two sets"],
)
def test_detectron2_with_more(text, column):
    assert read(text).source.validation_column == column


def test_optunas_trials_need_their_direction():
    with pytest.raises(InputError, match="higher_is_better"):
        diagnose_log(OUTPUTS / "optuna-trials.csv")
    reading = read(OUTPUTS / "optuna-trials.csv", higher_is_better=False)
    assert min(reading.observation.validation) == approx(EXPECTED["optuna-studies"]["loss"]["value"])
    assert "Left out 2 trials" in " ".join(reading.source.repairs)


def test_a_named_objective_gives_its_direction():
    trials = pd.read_csv(OUTPUTS / "optuna-trials.csv").rename(columns={"value": "value_log_loss"})
    assert read(trials.assign(params_val_split=0.2, user_attrs_test_loss=0.1)).observation.metric == "log_loss"


def test_of_two_objectives_one_is_named():
    trials = "number,values_0,values_1,params_depth,state\n0,0.3,5,2,COMPLETE\n1,0.2,9,4,COMPLETE\n2,0.4,7,8,COMPLETE\n"
    with pytest.raises(InputError, match="validation_column"):
        read(trials, higher_is_better=False)
    assert read(trials, higher_is_better=False, validation_column="values_1").observation.validation == [5, 9, 7]


@pytest.mark.parametrize("held_out", ["loss", "val_loss"])
def test_one_trial_of_ray_tune(held_out):
    rows = [
        ray_result(0, n, train_loss=t, **{held_out: v}, config={"lr": 0.1, "val_size": 0.2}) for n, (t, v) in POINTS
    ]
    for log in (json_lines(rows), pd.DataFrame(rows).drop(columns="config").to_csv(index=False)):
        reading = read(log)
        assert (reading.source.format, reading.source.x_column) == ("ray-tune", "training_iteration")
        assert (reading.observation.train, reading.observation.validation) == (TRAIN, HELD)


def test_the_trials_of_ray_tune_are_a_search():
    rows = [ray_result(n, 1 + n % 2, loss=v, **{"config/depth": n, "config/lr": 0.1}) for n, (_, v) in POINTS]
    reading = read(pd.DataFrame(rows).rename(columns=str.upper))
    assert (reading.observation.values, reading.observation.validation) == (list(range(1, 10)), HELD)
    assert "stopped early" in " ".join(reading.source.repairs)
