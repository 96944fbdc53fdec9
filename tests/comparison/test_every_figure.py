"""Each way in which a further metric, set or slice fails the gate, beside its healthy twin."""

import numpy as np
import pandas as pd
import pytest

from fitdoctor import CompareRequest, InputError, compare, compare_logs, diagnose_log, diagnose_logs, render

RISE = 1 - np.exp(-np.arange(1, 11) / 2)


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def seeds(**ends):
    """Three runs whose rates rise to these ends, and whose losses fall to them."""

    def run(jitter):
        ends_with_loss = {"loss": 0.3, "val_loss": 0.35} | ends
        curves = {name: end + 1 - RISE if "loss" in name else end * RISE for name, end in ends_with_loss.items()}
        return csv(epoch=range(1, 11), **{name: curve + jitter for name, curve in curves.items()})

    return {f"seed{seed}.csv": run(jitter) for seed, jitter in enumerate((-0.002, 0, 0.002))}


def failing(comparison):
    return [each.name for each in comparison.changes if each.fails_gate]


def both_commands(before, after):
    listed = {f"{side}/{name}": log for side, logs in (("a", before), ("b", after)) for name, log in logs.items()}
    comparison = compare_logs(before, after)
    assert diagnose_logs(listed).gate.reasons == comparison.gate.reasons
    return comparison


@pytest.mark.parametrize("name", ["val_f1", "val_roc_auc", "test_accuracy", "val_recall_cat"])
def test_any_metric_of_the_task_fails_and_is_named(name):
    before = {"val_accuracy": 0.9, "val_recall_dog": 0.8, name: 0.8}
    got = both_commands(seeds(**before), seeds(**before | {name: 0.65}))
    assert (got.gate.reasons, failing(got)) == (
        ["got_worse"],
        [name.removeprefix("val_") if "cat" not in name else name],
    )
    assert name.removeprefix("val_") in got.headline
    assert both_commands(seeds(**before), seeds(**before | {name: 0.799})).gate.passed


def test_the_loss_is_shown_and_does_not_fail():
    got = both_commands(seeds(val_accuracy=0.9), seeds(val_accuracy=0.9, loss=0.7, val_loss=0.75))
    assert (got.gate.passed, got.changes[-1].name, got.changes[-1].outcome) == (True, "loss", "worse")


def test_a_chosen_metric_decides_alone_and_max_drop_holds_for_each():
    sides = seeds(val_accuracy=0.9, val_f1=0.8), seeds(val_accuracy=0.9, val_f1=0.76)
    assert compare_logs(*sides, metric="accuracy").gate.passed
    assert [compare_logs(*sides, max_drop=drop).gate.passed for drop in ("3%", 0.03, "5%", 0.05)] == [0, 0, 1, 1]


def test_precision_may_be_traded_for_recall_where_f1_holds():
    before = seeds(val_f1=0.72, val_precision=0.9, val_recall=0.6)
    assert compare_logs(before, seeds(val_f1=0.75, val_precision=0.75, val_recall=0.75)).gate.passed
    assert not compare_logs(before, seeds(val_f1=0.72, val_precision=0.75, val_recall=0.6)).gate.passed


def test_each_evaluation_set_is_compared_and_held_to_the_target():
    before, after = seeds(val_ood_loss=0.5), seeds(val_ood_loss=0.9)
    assert failing(both_commands(before, after)) == ["val_ood_loss"]
    assert diagnose_log(before["seed1.csv"], target=0.6).gate.passed
    assert "target_missed" in diagnose_log(after["seed1.csv"], target=0.6).gate.reasons


def test_a_metric_that_vanished_is_incomplete_and_a_new_one_is_listed():
    poor, rich = seeds(), seeds(val_accuracy=0.9)
    assert both_commands(rich, poor).gate.reasons == ["incomplete"]
    got = both_commands(poor, rich)
    assert (got.gate.passed, [(each.what, each.count) for each in got.left_out]) == (True, [("metrics", 1)])
    assert compare_logs(rich, poor, allow=["incomplete"]).gate.passed


@pytest.mark.parametrize(
    ("after", "collapsed"),
    [([0.1, 0.12, 0.9], 2), ([0.91, 0.5], 1), ([0.99, 0.91, 0.92], 0), ([0.9, 0.88, 0.92], 0)],
)
def test_collapsed_seeds_do_not_hide_in_their_own_spread(after, collapsed):
    got = compare(CompareRequest(metric="accuracy", before=[0.91, 0.92, 0.915], after=after))
    assert (got.after.broken, got.gate.passed) == (collapsed, not collapsed)


def test_seeds_of_an_erratic_task_have_not_collapsed():
    assert compare(CompareRequest(metric="accuracy", before=[0.9, 0.7, 0.8], after=[0.62, 0.9, 0.85])).gate.passed


def test_repeated_folds_are_not_more_data():
    rng = np.random.default_rng(0)
    before = rng.normal(0.8, 0.03, 50)
    change = rng.normal(0, 0.02, 50)
    scores = {"metric": "accuracy", "before": before, "after": before + change - change.mean() - 0.012, "paired": True}
    assert compare(CompareRequest(**scores)).over == "folds"
    assert [compare(CompareRequest(**scores, folds=folds)).gate.passed for folds in (None, 5, 50)] == [1, 1, 0]


TOPICS = np.repeat(["refunds", "orders", "returns", "other"], 30)


def marks(passed, **columns):
    return csv(id=[f"q{row}" for row in range(len(passed))], passed=np.array(passed, int), **columns)


def test_a_slice_that_broke_fails_and_its_examples_are_listed():
    before, after = (marks(lost != TOPICS, topic=TOPICS) for lost in ("other", "refunds"))
    got = compare_logs(before, after)
    assert (got.difference, got.gate.reasons, failing(got)) == (0, ["got_worse"], ["topic is refunds"])
    assert sorted(got.broke_examples) == sorted(f"q{row}" for row in range(30))
    assert "q0" in render(got, "markdown")
    assert diagnose_logs([before, after]).gate.reasons == ["got_worse"]
    assert not compare_logs(before, after, paired=False).gate.passed


def test_examples_that_change_places_in_every_slice_pass():
    before, after = (marks(np.arange(120) % 4 != turn, topic=TOPICS) for turn in (0, 1))
    assert compare_logs(before, after).gate.passed


def test_f1_of_predictions_is_compared_beside_a_level_accuracy():
    label = (np.arange(1000) < 100).astype(int)
    before, after = (np.isin(np.arange(1000), rows).astype(int) for rows in (range(20, 160), range(15)))
    got = compare_logs(csv(label=label, prediction=before), csv(label=label, prediction=after), metric=None)
    assert not got.gate.passed
    assert "f1" in [got.metric, *failing(got)]


@pytest.mark.parametrize(("kept", "passes"), [(20, False), (180, False), (195, True)])
@pytest.mark.parametrize("has_ids", [True, False])
def test_a_tenth_of_the_examples_may_not_be_missing(kept, passes, has_ids):
    whole = np.arange(200) % 5 > 0
    got = compare_logs(*(marks(each) if has_ids else csv(passed=each.astype(int)) for each in (whole, whole[:kept])))
    assert (got.gate.passed, got.left_out[-1].count) == (passes, 200 - kept)


def test_one_table_is_compared_by_its_last_two_versions_and_never_with_itself():
    table = csv(id=[*range(60)] * 2, version=["v9"] * 60 + ["v10"] * 60, passed=[1] * 90 + [0] * 30)
    assert compare_logs(table).difference == compare_logs(table, table).difference == -0.5
    with pytest.raises(InputError, match="a column of versions"):
        compare_logs(marks([1, 0] * 20))


def test_each_prompt_of_two_evaluations_is_compared():
    def evaluation(first):
        return csv(id=[*range(40)] * 2, version=["short"] * 40 + ["long"] * 40, passed=first + [1, 1, 1, 0] * 10)

    assert failing(compare_logs(evaluation([1] * 40), evaluation([0] * 40))) == ["version is short"]
    assert compare_logs(evaluation([1] * 40), evaluation([1] * 39 + [0])).gate.passed
