"""Pretrained models, plans and logs with no validation. Each fault stands beside its healthy twin."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from fitdoctor import History, InputError, Metrics, compare_logs, diagnose, diagnose_log, render

TUNED = {"model_family": "fine_tune"}
NAN = math.nan


def ask(**fields):
    return diagnose(History(**{"metric": "loss"} | fields))


def tuned(validation, task, name="f1", **fields):
    epochs = list(range(1, len(validation) + 1))
    fields = {"train": [0.5 / epoch for epoch in epochs], "planned_steps": epochs[-1], "context": TUNED} | fields
    secondary = {"metric": name, "validation": task}
    return ask(validation=validation, secondary=secondary, steps=epochs, step_name="epoch", **fields)


def batches(levels, noise=0.03):
    return (np.array(levels) * np.random.default_rng(0).lognormal(0, noise, len(levels))).tolist()


FALLING = (0.7 + np.exp(-np.arange(200) / 50)).tolist()
RISING_LOSS = [0.52, 0.56, 0.64, 0.78, 0.86]


def first(answer):
    return answer.actions[0].code


def codes(answer):
    return [warning.code for warning in answer.warnings]


@pytest.mark.parametrize(
    ("task", "keep", "passes"),
    [
        ([0.7, 0.75, 0.77, 0.78, 0.8], 5, True),
        ([0.7, 0.8, 0.79, 0.798, 0.795], 2, True),
        ([0.7, 0.8, 0.77, 0.74, 0.72], 2, False),
    ],
)
def test_the_task_chooses_the_checkpoint_and_outranks_a_rising_loss(task, keep, passes):
    got = tuned(RISING_LOSS, task)
    assert (got.keep.x, got.keep.metric, got.keep.validation, got.best.x) == (keep, "f1", 0.8, 1)
    assert got.gate.passed == passes
    assert keep == 5 or f"epoch {keep}" in got.actions[0].title


def test_f1_chooses_where_accuracy_is_logged_beside_it():
    series = [
        {"metric": "accuracy", "validation": [0.98, 0.99, 0.985]},
        {"metric": "f1", "validation": [0.7, 0.8, 0.9]},
    ]
    assert ask(validation=[0.3, 0.2, 0.25], secondary=series).keep.x == 2


def test_a_validation_loss_above_training_from_the_start_is_ordinary_where_the_task_works():
    loss, train = [1.25, 1.42, 1.57, 1.6], [0.3, 0.2, 0.15, 0.09]
    assert tuned(loss, [0.4, 0.39, 0.38, 0.37], "wer", train=train).gate.passed
    assert tuned(loss, [0.3, 0.31, 0.3, 0.32], "accuracy", train=train).gate.reasons == ["broken_validation"]


def test_a_word_error_rate_above_1_is_no_percentage():
    assert "no_learning" in tuned([4, 3.2, 3.1, 3], [1, 1.02, 1.07, 1.01], "wer").gate.reasons
    assert tuned([0.4, 0.2, 0.1, 0.09], [4.5, 3, 2.4, 2.2], "wer").series[0].unit == "percent"


@pytest.mark.parametrize("evaluations", [1, 2, 3])
def test_a_short_run_that_finished_gets_an_answer(evaluations):
    got = tuned([0.5, 0.45, 0.42][:evaluations], [0.7, 0.75, 0.8][:evaluations])
    assert (got.progress.state, got.gate.passed, "early" in got.headline) == ("finished", True, False)


def test_a_run_that_is_short_of_its_plan_is_left_to_finish_and_forecast_to_its_end():
    got = ask(validation=FALLING[:100:10], steps=list(range(10, 101, 10)), planned_steps=846)
    assert (got.progress.state, got.actions[0].title, got.forecast[0].step) == ("running", "Let it finish", 846)
    assert first(tuned(RISING_LOSS, [0.8, 0.77, 0.74, 0.72, 0.7], planned_steps=10)) == "stop_early"


@pytest.mark.parametrize(("logged", "state", "planned"), [(10, "finished", 100), (5, "running", 100)])
def test_a_linear_schedule_gives_the_rate_that_was_set_and_the_plan(logged, state, planned):
    steps = np.arange(10, 101, 10)[:logged]
    got = ask(train=[*FALLING[: logged - 1], NAN], steps=steps, learning_rate=2e-4 * (1 - steps / 100))
    assert (got.progress.state, got.progress.planned) == (state, approx(planned))
    assert any("from 0.0002 to" in action.title for action in got.actions)


@pytest.mark.parametrize(
    ("fields", "family"),
    [
        ({"settings": {"base_model": "bert-base-uncased"}}, "fine_tune"),
        ({"settings": {"lora_alpha": 16}}, "fine_tune"),
        ({"settings": {"learning_rate": 2e-5, "epochs": 3}}, "fine_tune"),
        ({"settings": {"learning_rate": 1e-3, "epochs": 3}}, "neural_network"),
        ({"settings": {"learning_rate": 2e-5, "epochs": 3}, "train": [10.9, 6, 5, 4.5, 4.2]}, "neural_network"),
    ],
)
def test_the_family_is_read_from_the_settings(fields, family):
    got = ask(validation=[5, 4.6, 4.4, 4.3, 4.25], **fields)
    assert (got.model_family, "width" in got.model_dump_json()) == (family, False)


def test_a_frozen_adapter_has_learned_nothing_and_a_slow_one_has():
    assert tuned([1.4833] * 4, [0.68] * 4, "rouge").gate.reasons == ["underfitting", "no_learning"]
    assert tuned([1.4833, 1.479, 1.477, 1.476], [0.68] * 4, "rouge").gate.passed


def test_a_fine_tune_that_was_wrecked_before_its_first_evaluation_has_diverged():
    fields = {"validation": [None, None, None, 6.6, None, None, None, 6.0], "context": TUNED}
    assert ask(train=[4.6, 6, 6.5, 6.6, 6.4, 6.3, 6.2, 6.2], **fields).verdict == "diverged"
    assert ask(train=[7.6, 7, 6.5, 6.6, 6.4, 6.3, 6.2, 6.2], **fields).gate.passed


@pytest.mark.parametrize(
    ("fields", "reason", "says"),
    [
        ({"train": [0.0] * 20}, "no_learning", "mask"),
        ({"train": [2.3, 2.0, 1.9] + [0.0] * 20}, "diverged", "precision"),
        ({"train": [2.3, 2.0] + [NAN] * 5}, "diverged", "NaN from step 2"),
        ({"train": batches(FALLING[:140] + [6] * 60)}, "diverged", "step 139"),
        ({"train": batches([1.5] * 30), "logged": {"grad_norm": [0] * 30}}, "no_learning", "trainable"),
        ({"train": [3.1, 2.4] + [2.3026] * 20}, "no_learning", "10 classes"),
        ({"train": batches(FALLING), "logged": {"grad_norm": [0] + [1] * 199}}, None, "Evaluate"),
        ({"train": batches([*FALLING[:140], 6, 4, 2, 1, *FALLING[144:]])}, None, "sound"),
        ({"train": [2.3, 2.0, NAN, 1.8, 1.7, 1.6]}, None, "sound"),
        ({"train": [0.9, 0.3, 0.05, 0.004, 0.0001, 0, 0, 0, 0]}, None, "sound"),
        ({"train": batches([0.1] * 300, noise=1), "context": {"objective": "denoising"}}, None, "noise"),
    ],
)
def test_training_alone(fields, reason, says):
    got = ask(**fields)
    assert (got.gate.reasons[-1:], "no_validation" in codes(got)) == ([reason] if reason else [], True)
    assert says in render(got, "markdown")
    assert render(got, "html")
    as_file = pd.DataFrame({"step": range(len(fields["train"])), "loss": fields["train"], **fields.get("logged", {})})
    assert diagnose_log(as_file.to_csv(index=False, na_rep="nan")).gate.reasons == got.gate.reasons


@pytest.mark.parametrize(
    ("levels", "memorises"), [(np.repeat([1.5, 1.1, 0.7], 40), True), (np.linspace(1.5, 0.7, 120), False)]
)
def test_steps_down_at_each_epoch_are_memorisation(levels, memorises):
    got = ask(train=batches(levels), logged={"epoch": np.arange(1, 121) / 40})
    assert ("memoris" in got.headline, got.gate.passed) == (memorises, True)


def test_only_a_single_pass_stands_in_for_validation():
    def log(epochs, level=0):
        frame = {"step": range(1, 201), "epoch": np.arange(1, 201) * epochs / 200, "loss": np.add(FALLING, level)}
        return pd.DataFrame(frame).to_csv(index=False)

    assert [diagnose_log(log(1), target=target).gate.reasons for target in (0.8, 0.5)] == [[], ["target_missed"]]
    assert diagnose_log(log(3), target=0.8).gate.reasons == ["incomplete"]
    assert compare_logs(log(1), log(1, 0.5)).gate.reasons == ["got_worse"]
    with pytest.raises(InputError, match="no validation scores"):
        compare_logs(log(3), log(3))


@pytest.mark.parametrize(("rate", "action"), [(2e-5, "fix_measurement"), (0.5, "lower_learning_rate")])
def test_nan_from_the_first_step_names_both_causes(rate, action):
    got = ask(train=[NAN] * 4, validation=[NAN] * 4, learning_rate=rate)
    assert (first(got), {each.code for each in got.actions}) == (action, {"fix_measurement", "lower_learning_rate"})


@pytest.mark.parametrize(("loss", "is_impossible"), [([-3e4, -1e5, -3e5, -9e5], True), ([0.9, 0.8, 0.7, 0.6], False)])
def test_a_dice_above_1_beside_a_negative_loss_is_impossible(loss, is_impossible):
    got = ask(metric="dice", validation=[1.884, 1.886, 1.887, 1.887], train=loss, train_metric="loss")
    assert ("impossible_score" in got.gate.reasons) == is_impossible


@pytest.mark.parametrize(("start", "end", "leaks"), [(10.8, 0.002, True), (10.8, 3.1, False), (8.4, 0.002, False)])
def test_a_next_token_loss_near_0_is_a_leak(start, end, leaks):
    loss = np.geomspace(start, end, 12)
    got = ask(train=loss, validation=loss * 1.02, target=4)
    assert (first(got) == "check_leakage", "ship" in got.headline) == (leaks, not leaks)


@pytest.mark.parametrize(
    ("score", "fields", "advice"),
    [(0.999, {}, ["check_leakage"]), (0.99, {}, ["ship"]), (0.999, {"best_possible": 0.9995}, ["ship"])],
)
def test_a_nearly_perfect_score_on_a_table_is_checked_first(score, fields, advice):
    forest = {"context": {"model_family": "random_forest"}, "target": 0.95}
    got = diagnose(Metrics(metric="accuracy", train=1, validation=score, **forest, **fields))
    assert [each.code for each in got.actions if each.code in ("ship", "check_leakage")] == advice


def test_a_regression_that_may_have_learned_only_the_mean_is_not_called_tuned():
    def resting(start, level):
        return ask(metric="mse", train=[start, *batches([level] * 19, 0.001)], validation=[start, *[1.05 * level] * 19])

    assert "no_learning" in resting(1.3, 1).gate.reasons
    assert "only the mean" in resting(300, 84).headline
    assert "mean" not in ask(metric="mse", train=FALLING, validation=FALLING).headline


@pytest.mark.parametrize(
    ("name", "passes", "action"),
    [
        ("sft-four-epochs", True, None),
        ("sft-training-only", True, None),
        ("sft-huge-rate", True, "lower_learning_rate"),
        ("sft-frozen", False, "fix_measurement"),
        ("sft-labels-masked", False, "fix_measurement"),
    ],
)
def test_real_runs_of_trl(name, passes, action):
    (log,) = (Path(__file__).parents[1] / "readers/logs/trl").glob(f"{name}*")
    got = diagnose_log(log)
    assert (got.objective, got.gate.passed) == ("next_token", passes)
    assert first(got) == action if action else first(got) != "lower_learning_rate"


def test_a_fine_tune_that_its_rate_kept_at_chance_has_the_odds_of_another_rate():
    logged = {"train": [1.7909, 1.7906, 1.7825, 1.7675], "validation": [1.7919, 1.7885, 1.7861, 1.7853]}
    logged["secondary"] = {"metric": "accuracy", "validation": [0.1875, 0.1823, 0.1875, 0.1927]}
    context = TUNED | {"adapter": False}
    got = ask(**logged, steps=[6, 12, 18, 24], context=context, settings={"learning_rate": 3e-5})
    odds = {each.action: each.p_helps for each in got.prospects}
    assert ("no_learning" in got.gate.reasons, got.next_run.action) == (True, "raise_learning_rate")
    assert odds["raise_learning_rate"] > odds["lower_learning_rate"]
    assert ("twice the steps" in got.next_run.reason) == ("times the steps" in got.next_run.change)


@pytest.mark.parametrize(("first_loss", "is_tuned"), [(1.8, True), (10.8, False)])
def test_a_class_of_transformers_is_taken_for_pretrained_unless_its_loss_starts_untrained(first_loss, is_tuned):
    losses = (0.2 + (first_loss - 0.2) * 0.6 ** np.arange(12)).tolist()
    settings = {"architectures": "BertForSequenceClassification", "hidden_size": 384, "lr": 2e-4, "epochs": 12}
    answer = ask(train=losses, validation=[loss + 0.05 for loss in losses], settings=settings)
    assert ("fine-tuned" in answer.evidence.basis and "pretrained models" in answer.evidence.basis) == is_tuned
    assert not is_tuned or not answer.next_run or answer.next_run.settings["hidden_size"] == 384
