"""Numbers as people type them, and as Python prints them."""

import csv

import numpy as np
import pandas as pd
import pytest

from fitdoctor import InputError, compare_logs, diagnose_log
from fitdoctor.readers.typed import read_line

BEFORE, AFTER = [0.912, 0.908, 0.91], [0.895, 0.893, 0.897]
SCORES = {
    "one to a line": lambda scores: "\n".join(map(str, scores)),
    "under a name": lambda scores: "val_accuracy\r\n" + "\r\n".join(map(str, scores)),
    "under two words": lambda scores: "Val Accuracy\n" + "\n".join(map(str, scores)),
    "under a title": lambda scores: 'Results\n""\nval_accuracy\n' + "\n".join(map(str, scores)),
    "in a fence": lambda scores: f"```python\n# Three seeds, 2026\n{scores}\n```",
    "after a name": lambda scores: "val_accuracy: " + ", ".join(map(str, scores)),
    "beside a seed": lambda scores: "\n".join(map("{}\t{}".format, (42, 7, 1337), scores)),
    "beside a seed and a comma": lambda scores: "\n".join(map("{},{}".format, range(3), scores)),
    "beside a named seed": lambda scores: "\n".join(map("Seed {}: {}".format, range(3), scores)),
    "in percent": lambda scores: " ".join(f"{score:.1%}" for score in scores),
    "with decimal commas": lambda scores: "; ".join(map(str, scores)).replace(".", ","),
    "an array": lambda scores: repr(np.array(scores, np.float32)),
    "numpy's numbers": lambda scores: repr(list(np.array(scores))),
    "a list": repr,
    "a notebook's output": lambda scores: f"Out[12]: {np.array(scores)!r}",
    "tensors": lambda scores: "[" + ", ".join(f"tensor({score}, device='cuda:0')" for score in scores) + "]",
    "a tuple": lambda scores: repr(tuple(scores)),
    "by seed": lambda scores: repr(dict(zip((42, 7, 1337), scores, strict=True))),
    "a series": lambda scores: str(pd.Series(scores, name="val_accuracy")),
    "a series with no name": lambda scores: str(pd.Series(scores)),
    "a data frame": lambda scores: str(pd.DataFrame({"val_accuracy": scores})),
}


def compared(before, after, **options):
    return compare_logs([before.encode()], [after.encode()], **options)


@pytest.mark.parametrize("written", SCORES.values(), ids=SCORES)
def test_scores_are_compared_however_they_are_written(written):
    for after in (written(AFTER), repr(AFTER)):
        comparison = compared(written(BEFORE), after, metric="val_accuracy")
        assert (comparison.outcome, comparison.before.count, comparison.after.count) == ("worse", 3, 3)
        assert comparison.difference == pytest.approx(-0.015)


def test_each_seed_may_keep_its_score_in_a_file():
    before, after = ([f"{score}\n".encode() for score in scores] for scores in (BEFORE, AFTER))
    assert compare_logs(before, after, metric="accuracy").difference == pytest.approx(-0.015)


@pytest.mark.parametrize("cell", ["nan", "#N/A", "#na#"])
def test_a_seed_that_broke_is_not_lost_from_a_list(cell):
    assert compared("0.91 0.92 0.90", f"0.91\n{cell}\n0.92", metric="accuracy").after.broken == 1


@pytest.mark.parametrize("cell", ["", "n/a", "crashed"])
@pytest.mark.parametrize("loss", ["", "0.3"])
def test_a_seed_with_no_score_is_not_lost_from_a_table(cell, loss):
    table = "seed,val_accuracy,val_loss\n1,{},{}\n2,0.908,0.3\n3,0.91,0.3\n"
    whole, holed = table.format(0.912, 0.3), table.format(cell, loss)
    assert compared(whole, whole).gate.passed
    for answer in (compared(whole, holed, metric="accuracy"), diagnose_log(holed.encode(), metric="accuracy")):
        assert answer.gate.reasons == ["incomplete"]
        assert 'Found no number in "val_accuracy" for "seed 1".' in [each.why for each in answer.left_out]


@pytest.mark.parametrize("seeds", [(1, 2, 3), (1, 2), (4, 5, 6), (3, 4)])
def test_versions_in_one_table_need_not_share_their_seeds(seeds):
    rows = [*map("old,{},{}".format, (1, 2, 3), BEFORE), *map("new,{},{}".format, seeds, AFTER)]
    comparison = compare_logs(["\n".join(["version,seed,val_acc", *rows]).encode()])
    assert (comparison.before.count, comparison.after.count) == (3, len(seeds))
    assert comparison.difference == pytest.approx(np.mean(AFTER[: len(seeds)]) - 0.91)


@pytest.mark.parametrize("score", ["val_acc", "accuracy"])
@pytest.mark.parametrize(("name", "named"), [("version", None), ("model", None), ("arm", "arm")])
def test_a_table_of_seeds_is_compared_by_any_column_of_versions(name, named, score):
    rows = [*map("old,{},{}".format, range(3), BEFORE), *map("new,{},{}".format, range(3), AFTER)]
    comparison = compare_logs(["\n".join([f"{name},seed,{score}", *rows]).encode()], version_column=named)
    assert (comparison.difference, comparison.gate.passed) == (pytest.approx(-0.015), False)


def test_a_version_that_lost_a_seed_is_not_compared():
    with pytest.raises(InputError, match='for "new seed 2"'):
        compare_logs([b"version,seed,val_acc\nold,1,.9\nold,2,.91\nold,3,.9\nnew,1,.9\nnew,2,\nnew,3,.91\n"])


@pytest.mark.parametrize(
    ("before", "after", "metric", "message"),
    [
        ("0.91 0.92", "0.8 0.81", None, "metric: these scores do not say what they measure"),
        ("0.91 0.92", "epoch,loss,val_loss\n1,2,3\n2,1,2", "loss", "scores on both sides, or logs on both"),
        ("[[0.9, 0.8], [0.9, 0.7]]", "0.8 0.81", "accuracy", "lists of lists"),
        ("0, 95", "0.9", "accuracy", "one number or several"),
        ("0.99 0.91\n0.98 0.92", "0.99 0.81\n0.98 0.82", "accuracy", "These numbers have no names"),
        ("1 2.91 2 2.92 3 2.90", "1 3.11 2 3.12 3 3.10", "loss", "could be a seed"),
        ("0.91\n0.01", "0.85\n0.01", "accuracy", "a mean and its standard deviation"),
        ("92.1 (0.3)", "85.0 (0.2)", "accuracy", "give only the score of each seed"),
        ("id,is_good\na,True\nb,False\n", "id,is_good\na,True\nb,True\n", None, "score_column|no rows of numbers"),
    ],
)
def test_scores_that_could_mean_two_things_are_refused(before, after, metric, message):
    with pytest.raises(InputError, match=message):
        compared(before, after, metric=metric)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("0,95", [0.95]),
        (".91 .93", [0.91, 0.93]),
        ("0.91,0.93", [0.91, 0.93]),
        ("1,3,9", [1, 3, 9]),
        ("95, 94", [95, 94]),
        ("[0, .95]", [0, 0.95]),
        ("1e-3 50 %", [0.001, 0.5]),
        ("39 / 40", None),
        ("1-8", None),
    ],
)
def test_a_line_is_read(text, numbers):
    assert read_line(text) == numbers


@pytest.mark.parametrize("text", ["0 .95", "0. 95", "0, 95", "0 ,95", "0 95", "1 234", "1,234", "1,2, 3"])
def test_a_line_with_two_readings_is_refused(text):
    with pytest.raises(InputError, match="could be"):
        read_line(text)


SIZES, TRAIN, VALIDATION = [100, 200, 400, 800], [0.99, 0.98, 0.97, 0.96], [0.7, 0.77, 0.82, 0.85]
FRAME = pd.DataFrame({"rows": SIZES, "Training value": TRAIN, "Validation value": VALIDATION})
FOLDS = [np.array(scores)[:, None] + [-0.01, 0.01] for scores in (TRAIN, VALIDATION)]
CURVES = {
    "between commas": FRAME.to_csv(index=False).replace(",", ", "),
    "validation first": FRAME.iloc[:, [0, 2, 1]].to_csv(index=False, sep="\t"),
    "a printed frame": str(FRAME),
    "with a named index": str(FRAME.set_axis(["size", "train_score", "test_score"], axis=1).set_index("size")),
    "in percent": FRAME.to_csv(index=False, float_format="{:.0%}".format),
    "on its side": FRAME.T.to_csv(header=False, sep="\t"),
    "on its side, in quotes": FRAME.T.to_csv(header=False, quoting=csv.QUOTE_ALL),
    "on its side, under a title": "sep=,\nMy curve,,,,\n,,,,\n" + FRAME.T.to_csv(header=False) + ",,,,\n",
    "assignments": f"train_sizes = {SIZES}\ntrain_scores = {FOLDS[0]!r}\nvalid_scores = {FOLDS[1]!r}",
    "with its times": repr((np.array(SIZES), *FOLDS, *FOLDS)),
    "a dictionary": repr({"size": np.array(SIZES), "train": TRAIN, "val": VALIDATION}),
    "what learning_curve returns": repr((np.array(SIZES), *FOLDS)),
}


@pytest.mark.parametrize("text", CURVES.values(), ids=CURVES)
def test_a_curve_is_read_however_it_is_pasted(text):
    diagnosis = diagnose_log(text.encode(), metric="accuracy")
    assert (diagnosis.kind, diagnosis.judged_at) == ("learning-curve", 800)
    assert (diagnosis.train, diagnosis.validation) == pytest.approx((0.96, 0.85))


def test_lists_of_two_lengths_are_named():
    with pytest.raises(InputError, match='"loss" has 3, "val_loss" has 2'):
        diagnose_log(b"loss = [3, 2, 1]\nval_loss = [3, 2]")


def test_two_words_above_two_numbers_are_a_table():
    assert diagnose_log(b"epoch val_loss\n10 0.9\n20 0.5\n30 0.4\n40 0.6\n").best.x == 30


@pytest.mark.parametrize("option", ["score_column", "validation_column"])
def test_a_column_of_passes_is_one_of_examples_under_either_option(option):
    before, after = ("id,is_good\n" + "".join(f"{n},{int(n % 20 < good)}\n" for n in range(200)) for good in (17, 15))
    comparison = compared(before, after, **{option: "is_good"})
    assert (comparison.before.validation, comparison.after.validation) == pytest.approx((0.85, 0.75))
    assert not comparison.gate.passed


def test_one_table_is_compared_by_any_column_of_versions():
    rows = (f"{n},{arm},{int(n % 20 < good)}\n" for arm, good in (("old", 17), ("new", 15)) for n in range(200))
    comparison = compare_logs([("id,arm,correct\n" + "".join(rows)).encode()], version_column="arm")
    assert (comparison.difference, comparison.broke) == (pytest.approx(-0.1), 20)


@pytest.mark.parametrize(("old", "new"), [("before", "after"), ("old", "new"), ("baseline", "v2"), ("main", "my-fix")])
def test_the_older_version_is_known_by_its_name_wherever_it_stands(old, new):
    examples = (f"{n},{name},{int(n % 20 < good)}\n" for name, good in ((new, 12), (old, 16)) for n in range(200))
    seeds = (f"{name},{n},{score}\n" for name, own in ((new, AFTER), (old, BEFORE)) for n, score in enumerate(own))
    for table, fall in (
        ("id,version,correct\n" + "".join(examples), 0.2),
        ("version,seed,val_acc\n" + "".join(seeds), 0.015),
    ):
        comparison = compare_logs([table.encode()])
        assert (comparison.difference, comparison.gate.passed) == (pytest.approx(-fall), False)


def test_shares_of_the_data_are_sizes():
    assert (
        diagnose_log(b"% of data,train,val\n25%,.99,.7\n50%,.98,.8\n100%,.97,.85", metric="f1").kind == "learning-curve"
    )
