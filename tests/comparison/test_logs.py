import io
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from fitdoctor import compare_logs
from fitdoctor.reports import render
from fitdoctor.schemas.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
MAIN, NARROW = EXAMPLES / "seeds/main", EXAMPLES / "seeds/narrow"
JITTER = (-0.002, 0, 0.002)


def log(train, validation, epochs=20, breaks_at=math.inf):
    falls = [(epoch, math.exp(-epoch / 2) if epoch < breaks_at else math.nan) for epoch in range(1, epochs + 1)]
    return "epoch,loss,val_loss\n" + "".join(f"{n},{train + fall},{validation + fall}\n" for n, fall in falls)


def seeds(train, validation):
    return [log(train + jitter, validation - jitter) for jitter in JITTER]


def test_folders_of_seeds_are_compared_by_the_tasks_own_metric():
    last = [[pd.read_csv(path).iloc[-1] for path in folder.iterdir()] for folder in (MAIN, NARROW)]
    old, new = (pd.DataFrame(rows).mean() for rows in last)
    got = compare_logs(MAIN, NARROW)
    assert (got.metric, got.outcome, got.moved, got.before.count) == ("accuracy", "worse", "training", 3)
    assert got.difference == approx(new.val_accuracy - old.val_accuracy)
    assert [(each.name, each.role) for each in got.changes] == [
        ("accuracy", "training"),
        ("gap", "gap"),
        ("loss", "metric"),
    ]
    assert compare_logs(MAIN, NARROW, metric="loss").difference == got.changes[-1].difference
    assert "| Validation accuracy |" in render(got, "markdown")


@pytest.mark.parametrize(
    ("after", "moved", "gap"), [((0.4, 0.45), "training", 0), ((0.3, 0.45), "gap", 0.1), ((0.35, 0.45), "both", 0.05)]
)
def test_it_says_which_gap_moved(after, moved, gap):
    got = compare_logs(seeds(0.3, 0.35), seeds(*after))
    assert (got.moved, got.difference, got.changes[1].difference) == (moved, approx(0.1), approx(gap, abs=1e-8))


@pytest.mark.parametrize(
    ("bad", "why"),
    [(log(0.3, 0.35, breaks_at=8), "diverged"), (log(0.3, 0.35, epochs=3), "unfinished"), (log(1.5, 1.6), "collapsed")],
)
def test_a_run_that_broke_is_named_and_left_out(bad, why):
    got = compare_logs(seeds(0.3, 0.35), {"a": log(0.3, 0.349), "b": bad, "c": log(0.3, 0.351)})
    assert [run.broken for run in got.after.runs] == [None, why, None]
    assert (got.difference, got.gate.passed) == (approx(0, abs=1e-8), False)
    assert got.headline == "1 of 3 new runs broke"


def test_a_new_run_that_diverged_fails():
    got = compare_logs(log(0.3, 0.35), log(0.3, 0.35, breaks_at=8))
    assert (got.gate.reasons, got.difference) == (["diverged"], None)


def test_seeds_in_one_file_are_runs_of_their_own():
    def joined(logs):
        frames = [pd.read_csv(io.StringIO(text)).assign(seed=seed) for seed, text in enumerate(logs)]
        return pd.concat(frames).to_csv(index=False)

    apart, together = (
        compare_logs(seeds(0.3, 0.35), seeds(0.3, 0.4)),
        compare_logs(joined(seeds(0.3, 0.35)), joined(seeds(0.3, 0.4))),
    )
    assert (together.low, together.high, together.after.count) == (apart.low, apart.high, 3)


def test_folds_are_paired_by_their_names():
    levels = dict(enumerate([0.3, 0.5, 0.4, 0.6]))
    before = {f"fold{fold}.csv": log(level, level) for fold, level in levels.items()}
    after = {f"fold{fold}.csv": log(level, level + 0.02 + fold / 1e3) for fold, level in reversed(levels.items())}
    assert [compare_logs(before, after, paired=paired).outcome for paired in (None, False)] == ["worse", "unclear"]


def test_a_fold_that_failed_takes_its_partner_with_it():
    def folds(scores):
        return json.dumps({"metric": "accuracy", "train": 0.95, "validation": scores})

    got = compare_logs(folds([0.7, 0.8, 0.9, 0.6, 0.75]), folds([0.69, None, 0.891, 0.589, 0.74]))
    assert (got.method, got.after.broken, got.difference) == ("paired_folds", 1, approx(-0.01))


def test_percent_on_one_side_and_fractions_on_the_other(tmp_path):
    for path in MAIN.iterdir():
        frame = pd.read_csv(path)
        frame[["accuracy", "val_accuracy"]] *= 100
        frame.to_csv(tmp_path / path.name, index=False)
    assert compare_logs(tmp_path, MAIN).difference == approx(0, abs=1e-9)


def versions():
    table = pd.read_csv(EXAMPLES / "prompts.csv")
    return [table[table.prompt_version == name].drop(columns="prompt_version") for name in ("v2", "v3")]


def test_two_tables_of_examples_are_paired_by_id():
    before, after = versions()
    got = compare_logs(before.to_csv(index=False), after.sample(frac=1, random_state=0).to_csv(index=False))
    assert (got.outcome, got.broke, got.fixed, got.moved, got.after.count) == ("worse", 14, 1, "gap", 130)


def test_two_tables_of_predictions_by_a_metric_that_is_no_mean():
    rng = np.random.default_rng(0)
    label = rng.integers(0, 2, 2_000)
    shared = rng.normal(size=2_000)
    tables = [pd.DataFrame({"y_true": label, "y_score": shared + signal * label}) for signal in (1, 0.95)]
    texts = [table.to_csv(index=False) for table in tables]
    assert [compare_logs(*texts, paired=paired).outcome for paired in (None, False)] == ["worse", "unclear"]


def test_a_folder_of_predictions_for_each_seed(tmp_path):
    for side, table in zip(("before", "after"), versions(), strict=True):
        (tmp_path / side).mkdir()
        for seed in range(3):
            table[: len(table) - seed].to_csv(tmp_path / side / f"seed{seed}.csv", index=False)
    got = compare_logs(tmp_path / "before", tmp_path / "after")
    assert (got.over, got.after.count, got.outcome) == ("seeds", 3, "worse")


def test_predictions_beside_the_logs_are_not_a_run(tmp_path):
    shutil.copytree(MAIN, tmp_path, dirs_exist_ok=True)
    shutil.copy(EXAMPLES / "prompts.csv", tmp_path / "a.csv")
    assert compare_logs(tmp_path, MAIN).before.count == 3


@pytest.mark.parametrize(
    ("after", "options", "message"),
    [
        ([], {}, "after: there is no log"),
        ({"notes.txt": "Nothing\nto see\n"}, {}, "notes.txt: "),
        (log(0.3, 0.35).replace("loss", "mae"), {}, "scored differently"),
        (log(0.3, 0.35), {"paired": True}, "3 and 1"),
    ],
)
def test_bad_input_names_its_cause(after, options, message):
    with pytest.raises(InputError, match=message):
        compare_logs(seeds(0.3, 0.35), after, **options)
