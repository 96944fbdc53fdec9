"""A file fills the whole request: every series, seed and run."""

import itertools
import json
import math
import random

import pytest

from fitdoctor import FileOptions, InputError, diagnose_log, render
from fitdoctor.logs import read_experiment
from fitdoctor.readers import export_path
from tests.readers.support import read, request, table

EPOCHS, TRAIN, HELD = [1, 2, 3, 4], [2.0, 1.0, 0.5, 0.4], [2.1, 1.2, 0.9, 1.0]
RUN = {"epoch": EPOCHS, "loss": TRAIN, "val_loss": HELD}


def shifted(scores, by):
    return [score + by for score in scores]


def test_every_series_finds_its_field():
    rates, f1, accuracy = [0.1, 0.1, 0.01, 0.01], [0.1, 0.2, 0.3, 0.4], [0.5, 0.6, 0.7, 0.8]
    text = table(**RUN, val_f1=f1, acc=shifted(accuracy, 0.125), val_acc=accuracy, lr=rates, test_loss=shifted(HELD, 1))
    reading = read(text)
    history = reading.observation
    assert [(s.metric, s.validation, s.train) for s in history.secondaries] == [
        ("accuracy", accuracy, shifted(accuracy, 0.125)),
        ("f1", f1, None),
    ]
    assert (history.learning_rate, history.test) == (rates, shifted(HELD, 1))
    assert (reading.source.secondary_column, reading.source.metrics) == ("val_acc", ["loss", "f1", "accuracy"])
    assert reading.source.other_columns == ["acc", "val_f1", "test_loss", "lr"]


def test_the_loss_comes_last_beside_another_metric():
    history = request(table(**RUN, val_f1=[0.1] * 4, val_acc=[0.5] * 4), metric="f1")
    assert [series.metric for series in history.secondaries] == ["accuracy", "loss"]


@pytest.mark.parametrize("name", ["lr", "learning_rate", "LearningRate", "lr-Adam", "train/learning_rate"])
def test_a_constant_learning_rate_is_one_number(name):
    assert request(table(**RUN, **{"lr-Adam-momentum": [0.9] * 4, name: [0.003] * 4})).learning_rate == 0.003


@pytest.mark.parametrize(
    ("name", "values"), [("val_map", [-1, 0.2, 0.3, 0.4]), ("val_acc", [50, 60, 70, 140]), ("val_mse", [1, 1, 1, -1])]
)
def test_a_column_that_its_metric_cannot_take_is_left_out(name, values):
    reading = read(table(**RUN, **{name: values}))
    assert reading.observation.secondary is None
    assert name in reading.source.repairs[0]


def test_the_recall_of_each_class_is_not_the_recall():
    assert request(table(**RUN, val_recall_cat=[0] * 4, val_recall_dog=[1] * 4)).secondary is None


def test_a_training_rate_in_another_unit_is_left_out():
    (accuracy,) = request(table(**RUN, acc=[0.5, 0.6, 0.7, 0.8], val_acc=[50, 60, 70, 75])).secondaries
    assert (accuracy.validation[-1], accuracy.train) == (75, None)


def test_a_closing_test_score_is_no_series():
    history = request(table(**RUN, test_loss=[None, None, None, 1.05]))
    assert (history.test, history.context.test) == (None, 1.05)


def test_losses_are_parts_only_if_they_add_up():
    steps, first, second = range(6), [3, 2, 1.5, 1.2, 1.1, 1], [0.2, 0.5, 0.3, 0.9, 0.4, 1.6]
    total = [a + 0.5 * b for a, b in zip(first, second, strict=True)]
    parts = {"epoch": steps, "loss": total, "val_recon_loss": first, "val_kl_loss": second}
    summed = request(table(**parts, val_loss=total))
    assert [(part.name, part.validation) for part in summed.parts] == [("recon_loss", first), ("kl_loss", second)]
    unrelated = request(table(**parts, val_loss=[2, 2.5, 1, 3, 0.5, 2]))
    assert (unrelated.parts, unrelated.other_sets) == (None, None)


def test_several_validation_sets_are_each_judged_unless_one_is_named():
    text = table(epoch=EPOCHS, loss=TRAIN, val_news_loss=HELD, val_code_loss=shifted(HELD, 1))
    history = request(text)
    assert (history.validation, history.train, history.train_metric) == (HELD, TRAIN, None)
    assert [(other.name, other.validation) for other in history.other_sets] == [("val_code_loss", shifted(HELD, 1))]
    assert request(text, validation_column="val_code_loss").other_sets is None


def test_each_set_keeps_its_own_metrics():
    sets = {"a": (HELD, 0.5), "b": (shifted(HELD, 1), 0.25)}
    rows = [
        {"step": step, f"eval_{name}_loss": loss[step], f"eval_{name}_accuracy": rate, f"eval_{name}_runtime": 1}
        for step in range(4)
        for name, (loss, rate) in sets.items()
    ]
    history = request(json.dumps({"log_history": rows}), validation_column="eval_b_loss")
    assert history.secondaries[0].validation == [0.25] * 4


SEEDS = {7: HELD, 42: shifted(HELD, 1), 100: shifted(HELD, 2)[:3]}
SEEDED = [(seed, *row) for seed, held in SEEDS.items() for row in zip(EPOCHS, TRAIN, held, strict=False)]


def lines(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def by_seed(history):
    return sorted([score for score in seed if score is not None] for seed in zip(*history.validation, strict=True))


@pytest.mark.parametrize("order", range(6))
def test_seeds_in_any_order_give_one_request(order):
    rows = [SEEDED[::-1], sorted(SEEDED, key=lambda row: row[1])][order:] or [random.Random(order).sample(SEEDED, 11)]
    history = request(lines("seed,epoch,loss,val_loss", rows[0]))
    assert history == request(lines("seed,epoch,loss,val_loss", SEEDED))
    assert (history.steps, history.step_name, by_seed(history)) == (EPOCHS, "epoch", list(SEEDS.values()))


@pytest.mark.parametrize(
    "log",
    [
        lines("fold,epoch,loss,val_loss", SEEDED),
        lines("run,epoch,loss,val_loss", [(f"resnet-seed{seed}", *row) for seed, *row in SEEDED]),
        lines("run,seed,epoch,loss,val_loss", [(f"name{row[0]}", *row) for row in SEEDED]),
        lines("seed,epoch,split,loss", [(s, e, *side) for s, e, t, v in SEEDED for side in (("train", t), ("val", v))]),
        table(epoch=EPOCHS, **{f"val_loss_seed{seed}": [*held, None][:4] for seed, held in SEEDS.items()}),
        json.dumps({f"fold_{seed}": {"loss": TRAIN[: len(held)], "val_loss": held} for seed, held in SEEDS.items()}),
        table(
            Step=EPOCHS,
            **{f"seed{s} - val/loss{band}": [*h, None][:4] for s, h in SEEDS.items() for band in ("", "__MIN")},
        ),
    ],
    ids=["folds", "named runs", "a run per seed", "long", "wide", "nested", "wandb"],
)
def test_seeds_however_they_are_laid_out(log):
    reading = read(log)
    assert (by_seed(reading.observation), reading.source.runs) == (list(SEEDS.values()), [])


def test_one_row_per_fold_is_one_score_even_with_an_epoch():
    scores = request("fold,epoch,train_acc,val_acc\n0,11,0.9,0.8\n1,12,0.91,0.82\n2,15,0.92,0.81\n")
    assert (scores.kind, scores.validation) == ("metrics", [0.8, 0.82, 0.81])


def test_folds_with_several_metrics_and_no_training_score():
    scores = request("fit_time,score_time,test_accuracy,test_recall\n1,1,0.94,0\n2,2,0.95,0\n")
    assert (scores.train, scores.secondary[0].metric, scores.secondary[0].validation) == (None, "recall", [0, 0])


FIRST, SECOND = list(zip(EPOCHS, TRAIN, HELD, strict=True)), list(zip(EPOCHS, TRAIN, shifted(HELD, 1), strict=True))
NAMED = [("small", *row) for row in FIRST] + [("large", *row) for row in SECOND]
SEVERAL = {
    "appended": (lines("epoch,loss,val_loss", FIRST + SECOND), ["1", "2"]),
    "named": (lines("run,epoch,loss,val_loss", NAMED), ["small", "large"]),
    "mixed": (lines("model,epoch,loss,val_loss", sorted(NAMED, key=lambda row: row[1])), ["small", "large"]),
    "by parameter": (
        lines("lr,epoch,loss,val_loss", [({"small": 0.1, "large": 0.2}[name], *row) for name, *row in NAMED]),
        ["lr=0.1", "lr=0.2"],
    ),
    "nested": (
        json.dumps(
            {"small": {"loss": TRAIN, "val_loss": HELD}, "large": {"loss": TRAIN, "val_loss": shifted(HELD, 1)}}
        ),
        ["small", "large"],
    ),
}


@pytest.mark.parametrize(("log", "names"), SEVERAL.values(), ids=SEVERAL)
def test_several_runs_are_listed_and_the_last_is_judged(log, names):
    last = read(log)
    assert [(run.name, run.points, run.last) for run in last.source.runs] == [(names[0], 4, 1), (names[1], 4, 2)]
    assert (last.source.run, last.observation.validation[-4:]) == (names[1], shifted(HELD, 1))
    for asked in (names[0], names[0].upper(), "1"):
        assert request(log, run=asked).validation == HELD
    assert request(log, run="2").validation == shifted(HELD, 1)
    runs = read_experiment(log, FileOptions()).runs
    assert [each.runs[0].validation_points.scores.tolist() for each in runs] == [HELD, shifted(HELD, 1)]
    with pytest.raises(InputError, match=f'run: .*"{names[0]}", "{names[1]}"'):
        read(log, run="3")


def test_a_column_is_still_named_with_its_run():
    assert request(SEVERAL["mixed"][0], validation_column="small - val_loss").validation == HELD


@pytest.mark.parametrize(
    "later", [[(1, 0.35, 1.1), (2, 0.3, 1.2)], [(3, 0.5, 0.9), (4, 0.4, 1), (5, 0.3, 1.1)]], ids=["from 1", "from 3"]
)
def test_a_resumed_run_is_one_run(later):
    assert read(lines("epoch,loss,val_loss", FIRST + later)).source.runs == []


def test_a_schedule_or_a_new_job_name_starts_no_run():
    reading = read(table(**RUN, lr=[0.1, 0.1, 0.01, 0.01], run_id=["a", "a", "b", "b"]))
    assert (reading.source.runs, reading.observation.validation) == ([], HELD)


def test_a_later_run_without_validation_is_mentioned():
    reading = read(json.dumps({"first": {"loss": TRAIN, "val_loss": HELD}, "second": {"loss": TRAIN}}))
    assert reading.observation.validation == HELD
    assert 'in 1 run: "second"' in reading.source.repairs[-1]


def test_a_folder_of_runs_has_no_last_one(tmp_path):
    for name, rows in (("a", FIRST), ("b", SECOND)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "log.csv").write_text(lines("epoch,loss,val_loss", rows))
    with pytest.raises(InputError, match=r'"a/log.csv", "b/log.csv"\. Name one in run'):
        read(tmp_path)
    assert request(tmp_path, run="a/log.csv").validation == HELD
    assert [run.name for run in read(tmp_path, run="1").source.runs] == ["a/log.csv", "b/log.csv"]
    (tmp_path / "b/log.csv").write_text(table(epoch=EPOCHS, loss=TRAIN))
    with pytest.raises(InputError, match="several logs"):
        read(tmp_path)


@pytest.mark.parametrize("label", ["Total", "mean", "Average", "best", "FINAL", "Grand total"])
def test_a_summary_row_is_no_point(label):
    for first, names in (("epoch", EPOCHS), ("", [""] * 4), ("note", ["a", "a", "a", "b"])):
        text = lines(f"{first},loss,val_loss", [*zip(names, TRAIN, HELD, strict=True), (label, 3.9, 5.2)])
        assert request(text).validation == HELD
    folds = request(lines("fold,train_mse,val_mse", [*FIRST, (label, 1, 1)]))
    assert folds.validation == HELD


def test_a_setting_named_like_a_summary_stays():
    assert request("variant,train_acc,val_acc\nmean,0.9,0.8\nmax,0.9,0.7\ncls,0.9,0.6\n").values == [
        "mean",
        "max",
        "cls",
    ]


@pytest.mark.parametrize("counter", ["step", "epoch", "seconds"])
def test_no_training_value_is_borrowed_from_a_later_row(counter):
    rows = [(0, "", 3.0), (10, 2.0, ""), (10, "", 2.1), (20, 1.0, ""), (20, "", 1.2), (30, 0.5, "")]
    assert request(lines(f"{counter},loss,val_loss", rows)).train == [None, 2, 1]


def test_training_that_is_logged_late_leaves_the_early_points_empty():
    history = request(table(step=[10, 20, 30, 40], loss=[None, None, None, 0.4], val_loss=HELD))
    assert history.train == [None, None, None, 0.4]


def test_validation_that_stops_early_takes_no_later_training():
    rows = [(10, "", 3), (15, 1.0, ""), (20, "", 2), (1000, 0.5, "")]
    assert request(lines("step,loss,val_loss", rows)).train == [None, 1]


def test_training_per_batch_is_averaged():
    rows = [(5, 3, ""), (10, 1, ""), (10, "", 2.1), (15, 1, ""), (20, 0.5, ""), (20, "", 1.2)]
    assert request(lines("step,loss,val_loss", rows)).train == [2, 0.75]


def test_validation_alone_is_a_history():
    for text in (table(epoch=EPOCHS, val_loss=HELD), table(val_loss=HELD), json.dumps({"val_loss": HELD})):
        history = request(text)
        assert (history.kind, history.train, history.validation) == ("history", None, HELD)


def test_validation_that_is_all_nan_is_passed_on():
    assert all(map(math.isnan, request(table(epoch=EPOCHS, loss=TRAIN, val_loss=["nan"] * 4)).validation))


def test_a_search_gives_each_parameter():
    grid = list(itertools.product([2, 8], ["gini", "entropy"]))
    rows = [(*setting, 5, 0.5 + place / 8) for place, setting in enumerate(grid)]
    sweep = request(lines("param_depth,param_criterion,param_fixed,mean_test_score", rows))
    assert sweep.settings == {"depth": [2, 2, 8, 8], "criterion": ["gini", "entropy"] * 2}
    assert (sweep.train, sweep.values[0]) == (None, "depth=2, criterion=gini")


def test_the_source_shows_a_line_and_what_was_taken_from_it():
    source = read("Epoch;Seconds;Train loss;Val loss\n1;12;2,5;\n2;24;1,5;1,75\n3;36;1,0;1,25\n").source
    assert (source.line, source.taken) == ("2;24;1,5;1,75", {"Epoch": 2, "Train loss": 1.5, "Val loss": 1.75})
    source = read('{"step": 1, "loss": 2}\n{"step": 1, "eval_loss": NaN}\n{"step": 2, "eval_loss": 1}\n').source
    assert (source.line, source.taken) == ('{"step":1,"eval_loss":NaN}', {"step": 1, "eval_loss": None})


def test_a_row_of_sums_with_no_label_is_no_point():
    assert request(table(loss=[*TRAIN, sum(TRAIN)], val_loss=[*HELD, sum(HELD)])).validation == HELD
    assert request(table(loss=[*TRAIN, 0.3], val_loss=[*HELD, sum(HELD)])).validation[-1] == sum(HELD)


def test_a_closing_copy_of_the_best_row_is_no_restart():
    assert request(lines("epoch,loss,val_loss", [*FIRST, FIRST[2]])).steps == EPOCHS
    assert request(lines("epoch,loss,val_loss", [*FIRST, (3, 0.5, 0.91)])).validation == [*HELD[:2], 0.91]


def test_rows_in_another_order_are_one_run():
    reading = read(lines("epoch,loss,val_loss", FIRST[::-1]))
    assert (reading.observation.validation, reading.observation.train, reading.source.runs) == (HELD, TRAIN, [])


def test_a_new_run_after_a_high_first_loss_is_no_resumed_one():
    rows = [(1, 100, 3), (2, 1, 1.1), (3, 0.5, 0.6), (1, 8, 2.9), (2, 1, 1.2), (3, 0.5, 0.7)]
    assert len(read(lines("epoch,loss,val_loss", rows)).source.runs) == 2


@pytest.mark.parametrize(("column", "values"), [("lr", [0.001, 0.01, 0.1]), ("version", ["v1", "v2", "v3"])])
def test_candidates_with_several_seeds_are_a_sweep_with_folds(column, values):
    rows = [(seed, value, seed + place) for seed in (1, 2) for place, value in enumerate(values)]
    sweep = request(lines(f"seed,{column},val_mse", rows))
    assert (sweep.values, sweep.validation) == (values, [[1, 2], [2, 3], [3, 4]])


def test_lists_of_lists_are_seeds_unless_sizes_number_them():
    seeds = list(SEEDS.values())
    assert by_seed(request(json.dumps({"val_loss": seeds}))) == seeds
    folds = {"train_sizes": [10, 20], "train_mse": [TRAIN, TRAIN], "val_mse": [HELD, shifted(HELD, 1)]}
    assert request(json.dumps(folds)).validation == folds["val_mse"]


@pytest.mark.parametrize(("name", "is_set"), [("val2_loss", True), ("val_ood_loss", True), ("val_ema_loss", False)])
def test_a_second_set_beside_the_plain_one(name, is_set):
    assert bool(request(table(**RUN, **{name: shifted(HELD, 1)})).other_sets) == is_set


def test_a_loss_that_comes_only_in_parts_is_summed_unless_they_are_rivals():
    def parts(*names):
        scores = {f"train_{name}_loss": TRAIN for name in names}
        return table(epoch=EPOCHS, **scores, **{f"val_{name}_loss": shifted(HELD, by) for by, name in enumerate(names)})

    history = request(parts("recon", "kl"))
    assert (history.train, [part.name for part in history.parts]) == ([4, 2, 1, 0.8], ["recon_loss", "kl_loss"])
    with pytest.raises(InputError, match="validation_column"):
        read(parts("gen", "disc"))


def test_a_table_of_versions_keeps_its_test_column():
    sweep = request("prompt_version,dev_accuracy,test_accuracy\nv1,0.6,0.5\nv2,0.7,0.4\n")
    assert (sweep.values, sweep.validation, sweep.test) == (["v1", "v2"], [0.6, 0.7], [0.5, 0.4])


def test_predictions_in_a_folder_count_only_where_there_is_no_log(tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("split,label,prediction\n" + "val,secret,secret\nval,dog,secret\n" * 5)
    assert [run.name for run in read(tmp_path, run="1").source.runs] == ["a.csv", "b.csv"]
    with pytest.raises(InputError, match="several logs"):
        read(tmp_path)
    assert read(tmp_path, run="b.csv").source.format == "examples"
    (tmp_path / "log.csv").write_text(table(**RUN))
    assert b"secret" not in export_path(tmp_path)
    assert request(tmp_path).validation == HELD


def test_a_rate_that_cycles_within_each_epoch_starts_no_run():
    rows = [row for e, t, v in FIRST for row in ((e, 0.1, t, ""), (e, 0.01, t, v))]
    reading = read(lines("epoch,lr,loss,val_loss", rows))
    assert (reading.source.runs, reading.observation.train) == ([], TRAIN)


def test_a_run_that_changes_its_optimizer_or_is_resumed_under_a_new_name_is_one_run():
    assert request(table(**RUN, optimizer=["adam", "adam", "sgd", "sgd"])).validation == HELD
    rows = [("a", *row) for row in FIRST] + [("b", 3, 0.5, 0.9), ("b", 4, 0.4, 1), ("b", 5, 0.3, 1.1)]
    assert request(lines("run_id,epoch,loss,val_loss", rows)).steps == [*EPOCHS, 5]


def test_a_named_run_that_has_no_evaluations_yet_is_not_mixed_in():
    rows = [("a", *row) for row in FIRST] + [("b", 1, 9, ""), ("b", 2, 8, "")]
    reading = read(lines("run,epoch,loss,val_loss", rows))
    assert (reading.observation.train, 'in 1 run: "b"' in reading.source.repairs[-1]) == (TRAIN, True)


def test_columns_that_only_look_like_seeds():
    assert request(table(**RUN, seed=[17, 4, 99, 3])).steps == EPOCHS
    rows = [row for e, t, v in FIRST for row in ((e, "train", t, ""), (e, "val", "", v))]
    assert request(lines("epoch,split,train_loss,val_loss", rows)).train == TRAIN


def test_a_checkpoint_and_a_closing_test_belong_to_the_last_run():
    rows = [row for e, t, v in FIRST + SECOND for row in ((e, t, "", ""), (e, "", v, ""))]
    text = lines("step,loss,val_loss,test_loss", [*rows, (4, "", SECOND[2][2], ""), (4, "", "", 2.5)])
    last, first = request(text), request(text, run="1")
    assert (last.kept_step, last.context.test, first.kept_step, first.context.test) == (3, 2.5, None, None)


def test_each_choice_among_runs_and_sets_is_told():
    assert read(SEVERAL["named"][0]).source.repairs == ['Judged the last of 2 runs, "large". Set run to pick another.']
    assert read(SEVERAL["named"][0], run="large").source.line == "large,1,2.0,3.1"
    assert '"val2_loss"' in read(table(**RUN, val2_loss=shifted(HELD, 1))).source.repairs[0]


def test_the_trainers_name_for_a_set_is_no_part_of_the_metric():
    rows = [row for e, t, v in FIRST for row in ({"loss": t}, {"eval_time_mse_loss": v, "eval_time_mse_runtime": 1})]
    history = request(json.dumps({"log_history": rows}))
    assert (history.metric, history.train, history.train_metric) == ("loss", TRAIN, None)


def test_a_counter_with_blanks_gives_each_row_its_own_step():
    history = request(table(step=[1, None, 3, 4, 5, 6], val_loss=[6, None, 4, 3, None, None], lr=[1] * 6))
    assert history.steps == [1, 3, 4]


def test_a_folder_of_seeds_is_one_run(tmp_path):
    for seed, last in enumerate((0.5, 0.6, 0.7)):
        (tmp_path / f"seed{seed}.csv").write_text(f"epoch,loss,val_loss\n1,1,1.1\n2,0.7,0.8\n3,0.4,{last}\n")
    got = diagnose_log(tmp_path)
    assert (got.validation, len(got.curve.seeds)) == (0.6, 3)
    assert diagnose_log(tmp_path, run="seed2.csv").validation == 0.7


def trainer_folder(folder, rate, floor, steps=(100, 200, 300, 400)):
    """With a straight decay, whose first logged rate is well under the one that was set."""
    history = [
        {
            "step": step,
            "loss": floor + 20 / step,
            "learning_rate": rate * (401 - step) / 400,
            "eval_loss": floor + 25 / step,
        }
        for step in steps
    ]
    (own := folder / f"checkpoint-{steps[-1]}").mkdir(parents=True)
    (own / "trainer_state.json").write_text(json.dumps({"log_history": history, "max_steps": 400}))


def test_a_folder_of_trainer_runs_is_an_experiment_by_their_logged_rates(tmp_path):
    trainer_folder(tmp_path / "first", 1e-5, 0.5)
    trainer_folder(tmp_path / "second", 3e-5, 0.4)
    diagnosis = diagnose_log(tmp_path)
    assert [[*run.settings.values()] for run in diagnosis.experiment.runs] == [[1e-5], [3e-5]]
    assert "start from second;" in render(diagnosis, "text")
    assert diagnose_log(tmp_path, run="first").validation == 0.5625


def test_runs_that_nothing_orders_are_judged_together_when_the_best_is_asked_for(tmp_path):
    trainer_folder(tmp_path / "a", 1e-5, 0.4)
    trainer_folder(tmp_path / "b", 1e-5, 0.5)
    with pytest.raises(InputError, match="set run to best"):
        diagnose_log(tmp_path)
    assert diagnose_log(tmp_path, run="best").validation == 0.4625


def test_a_metric_may_be_named_by_its_column():
    assert diagnose_log(b"epoch,val_loss,val_acc\n1,2,0.5\n2,1,0.6\n", metric="val_acc").metric == "accuracy"


def test_a_rate_is_no_target_for_a_loss():
    with pytest.raises(InputError, match="target: this is a rate"):
        diagnose_log(b"epoch,val_loss\n1,0.9\n2,0.8\n", metric="loss", target="95%")


def test_a_short_training_loss_that_falls_at_each_point_is_improving():
    assert diagnose_log(b"epoch,loss\n1,1\n2,.8\n3,.6\n4,.5\n5,.45\n").trend == "improving"


SPEECH = b"epoch,loss,eval_loss,eval_wer\n1,2,1.5,60\n2,1,0.9,35\n3,0.7,0.6,25\n"


def test_a_loss_is_never_taken_for_a_rate():
    with pytest.raises(InputError, match='no validation column measures "cer"'):
        diagnose_log(SPEECH, metric="cer")


def test_a_small_target_beside_error_rates_in_percent_may_be_a_fraction():
    with pytest.raises(InputError, match="looks like a fraction"):
        diagnose_log(SPEECH, metric="wer", target=0.3)
    assert diagnose_log(SPEECH, metric="wer", target="0.3%").target == 0.3


def test_a_target_for_a_log_with_no_validation_asks_for_one():
    diagnosis = diagnose_log(b"epoch,loss\n1,1\n2,.8\n3,.6\n4,.5\n5,.45\n", target=0.5)
    assert (diagnosis.gate.reasons, diagnosis.actions[0].title) == (["incomplete"], "Evaluate on held-out data")


def test_a_run_whose_best_checkpoint_was_restored_is_over():
    epochs = (
        f"Epoch {n}/30\n3/3 - 0s - loss: {1 / n:.4f} - val_loss: {0.5 + abs(n - 3) / 20:.4f}\n" for n in range(1, 9)
    )
    diagnosis = diagnose_log("".join(epochs) + "7/7 - 0s - 11ms/step - loss: 0.5000\n")
    assert (diagnosis.progress.state, diagnosis.judged_at, diagnosis.stop) == ("stopped_early", 3, None)
