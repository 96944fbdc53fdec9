"""What did not reach the gate is counted, and never counts toward a pass. Each case has its healthy twin."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate

from fitdoctor import Examples, Metrics, compare_logs, diagnose, diagnose_log, render

FALL = [round(math.exp(-epoch / 3), 4) for epoch in range(12)]
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 9, in <module>\nMemoryError: out of memory\n'


def table(**columns):
    frame = pd.DataFrame(columns)
    return frame.assign(epoch=frame.index + 1).to_csv(index=False)


def log(level=0.3, epochs=12):
    return table(
        loss=[level + fall for fall in FALL[:epochs]], val_loss=[level + 0.05 + fall for fall in FALL[:epochs]]
    )


def printed(level=0.3):
    return "".join(
        f"epoch {n + 1} loss: {level + f:.4f} val_loss: {level + 0.05 + f:.4f}\n" for n, f in enumerate(FALL)
    )


def folder(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    return path


def counts(answer):
    return [(each.what, each.count) for each in answer.left_out]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"seed0.csv": log(), "seed1.csv": ""}, "incomplete"),
        ({"seed0.csv": log(), "seed1.csv": "epoch,loss,val_loss\n"}, "incomplete"),
        ({"seed0.csv": log(), "seed1.csv": table(loss=FALL)}, "incomplete"),
        ({"seed0.csv": log(), "seed1.csv": log(epochs=1)}, "incomplete"),
        ({"seed0.csv": log(), "seed1.csv": log(epochs=3)}, "incomplete"),
        ({"run1.csv": log(), "run2.csv": ""}, "incomplete"),
        ({"seed0/log.csv": log(), "seed1/config.yaml": "lr: 1"}, "incomplete"),
        ({"seed0/log.csv": log(), "seed1/log.csv": table(loss=FALL)}, "incomplete"),
        ({"seed0.log": printed(), "seed1.log": TRACEBACK}, "crashed"),
        ({"seed0.log": printed(), "seed1.log": printed(0.301) + TRACEBACK}, "crashed"),
        ({"metrics.csv": log(), "job-7.err": TRACEBACK}, "crashed"),
        ({"seed0.csv": log(), "seed1.csv": log()}, None),
        ({"rank0.log": printed(), "rank1.log": "Using device cuda:1\n"}, None),
        ({"metrics.csv": log(), "stderr.log": "", "config.json": "{}"}, None),
        ({"metrics.csv": log(), "job-7.err": TRACEBACK, "job-8.out": printed()}, None),
    ],
)
def test_a_seed_that_was_lost_fails_both_commands(files, reason, tmp_path):
    runs = folder(tmp_path, files)
    for answer in (diagnose_log(runs), compare_logs([log(0.299), log(0.301)], runs)):
        assert answer.gate.reasons == ([reason] if reason else [])
        assert not reason or reason in [each.code for each in answer.warnings]


def test_a_seed_that_the_baseline_lost_is_listed_and_passes(tmp_path):
    got = compare_logs(folder(tmp_path, {"seed0.csv": log(), "seed1.csv": ""}), log())
    assert (got.gate.passed, counts(got)) == (True, [("runs", 1)])


def test_logs_that_are_alike_are_still_separate_seeds(tmp_path):
    assert compare_logs(log(), folder(tmp_path, {"run1.csv": log(), "run2.csv": log()})).after.count == 2


@pytest.mark.parametrize("text", [TRACEBACK, printed() + TRACEBACK])
def test_a_crash_is_named_in_every_report(text):
    got = diagnose_log(text, target=1)
    assert (got.gate.reasons, got.progress.state, got.actions[0].code) == (["crashed"], "crashed", "fix_measurement")
    assert all("out of memory" in render(got, format) for format in ("text", "markdown", "html", "junit"))


def test_an_older_run_does_not_stand_in_for_one_without_scores():
    runs = json.dumps({"first": {"loss": FALL, "val_loss": FALL}, "second": {"lr": [1, 1], "val_loss": ["x", "y"]}})
    assert diagnose_log(runs).gate.reasons == ["incomplete"]
    assert diagnose_log(runs, run="first").gate.passed


@pytest.mark.parametrize(("cut", "passes"), [(1, True), (4, False)])
def test_broken_lines_are_counted(cut, passes):
    lines = [
        json.dumps({"epoch": epoch, "loss": fall + 0.3, "val_loss": fall + 0.35}) for epoch, fall in enumerate(FALL)
    ]
    got = diagnose_log("\n".join([*lines[:-cut], *(line[:20] for line in lines[-cut:])]))
    assert (got.gate.passed, counts(got)) == (passes, [("lines", cut)])


@pytest.mark.parametrize(("lost", "passes"), [(2, True), (50, False)])
def test_predictions_that_are_no_numbers_are_counted(lost, passes):
    label = np.arange(100.0)
    got = diagnose(Examples(label=label, prediction=np.where(label < lost, np.nan, label + 0.5), target=1))
    assert (got.gate.passed, counts(got)) == (passes, [("examples", lost)])


def test_a_fold_that_failed_is_incomplete():
    assert diagnose(Metrics(metric="accuracy", train=None, validation=[0.9, None, 0.91, 0.9, 0.9])).gate.reasons == [
        "incomplete"
    ]


def test_a_metric_that_nothing_knows_is_listed():
    got = diagnose_log(table(loss=FALL, val_loss=FALL, val_sparkle=FALL[::-1]))
    assert (got.gate.passed, counts(got)) == (True, [("metrics", 1)])
    assert "val_sparkle" in render(got, "text")


@pytest.mark.parametrize(
    "columns",
    [
        {"loss": [0.66, 0.62, 0.58, 0.68, 0.694, 0.693], "val_loss": [0.64, 0.61, 0.59, 0.7, 0.693, 0.694]},
        {"val_loss": [1.2, 0.8, 0.6, 2.31, 2.303, 2.303]},
        {"val_accuracy": [0.6, 0.8, 0.85, 0.1, 0.1, 0.1]},
        {"loss": [0.3, 0.25, 0.22, 0.33, 0.34, 0.34], "val_auc": [0.7, 0.78, 0.8, 0.5, 0.5, 0.5]},
    ],
)
def test_a_run_that_fell_back_to_chance_has_diverged(columns):
    assert diagnose_log(table(**columns)).verdict == "diverged"
    healed = {name: [*values[:4], values[2], values[2]] for name, values in columns.items()}
    assert diagnose_log(table(**healed)).verdict != "diverged"


def test_a_loss_that_overfits_its_way_to_ln_2_has_not_diverged():
    got = diagnose_log(table(loss=[0.6, 0.4, 0.3, 0.2, 0.1, 0.05], val_loss=[0.55, 0.5, 0.55, 0.62, 0.69, 0.695]))
    assert got.verdict == "overfitting"


@pytest.mark.parametrize(("level", "is_a_guess"), [(math.log(27), True), (math.log(27.4), False)])
def test_a_loss_may_rest_at_the_logarithm_of_any_number_of_classes(level, is_a_guess):
    got = diagnose_log(table(loss=[4.9, *[round(level, 4)] * 19], val_loss=[4.3, *[round(level, 4)] * 19]))
    assert ("no_learning" in got.gate.reasons) == is_a_guess


def test_the_default_output_of_cross_validate_is_folds():
    result = cross_validate(LogisticRegression(max_iter=500), *load_iris(return_X_y=True))
    for form in (
        result,
        pd.DataFrame(result).to_csv(),
        pd.DataFrame(result).round(1).assign(test_score=result["test_score"]),
    ):
        got = diagnose_log(form)
        assert (got.kind, got.validation, got.gate.passed) == (
            "metrics",
            pytest.approx(result["test_score"].mean()),
            True,
        )
        assert compare_logs(form, form).method == "paired_folds"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("val_accuracy\n0.91\n0.92\n0.9\n0.915\n", "metrics"),
        ("accuracy\n0.90\n0.91\n0.92\n", "metrics"),
        ("seed,f1\n1,0.91\n2,0.92\n3,0.9\n", "metrics"),
        ("step,train_roc_auc,val_roc_auc\n0,0.9,0.88\n", "metrics"),
        ("val_accuracy\n0.6\n0.8\n0.85\n0.84\n", "history"),
        ("val_loss\n0.9\n0.6\n0.5\n0.55\n0.7\n", "history"),
        ("epoch,val_accuracy\n1,0.91\n2,0.92\n3,0.9\n", "history"),
        ("loss,val_loss\n0.7,0.7\n0.7,0.71\n0.71,0.7\n0.7,0.7\n", "history"),
    ],
)
def test_rows_are_seeds_only_where_nothing_shows_a_course(text, kind):
    assert diagnose_log(text).kind == kind
