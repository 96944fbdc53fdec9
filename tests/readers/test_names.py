"""What headers say: the side and the metric of a column, and what the rows stand for."""

import json

import pytest

from fitdoctor import InputError
from fitdoctor.readers.names import meaning_of
from tests.readers.support import read, request, table

TRAIN, HELD = [0.9, 0.5, 0.25], [1.0, 0.75, 0.8]


@pytest.mark.parametrize(
    ("name", "side", "quantity"),
    [
        ("eval_train_loss", "train", "loss"),
        ("train_eval_loss", "train", "loss"),
        ("train/val_loss", "validation", "loss"),
        ("ValAcc", "validation", "accuracy"),
        ("test_sparse_categorical_accuracy", "test", "accuracy"),
        ("val_dice_loss", "validation", "dice loss"),
        ("val_f1_macro", "validation", "f1macro"),
        ("dvalid-rmse", "validation", "rmse"),
    ],
)
def test_a_names_side_and_quantity(name, side, quantity):
    assert (meaning_of(name).side, meaning_of(name).quantity, meaning_of(name).is_score) == (side, quantity, True)


@pytest.mark.parametrize("name", ["best_val_loss", "val_loss_std", "eval_runtime", "train_size", "val_step", "depth"])
def test_names_of_no_score(name):
    assert not meaning_of(name).is_score


@pytest.mark.parametrize(
    ("columns", "kind", "x_column"),
    [
        ({"jahr": [1, 2, 3]}, "history", "jahr"),
        ({"penalty": [0.1, 1, 10]}, "sweep", "penalty"),
        ({"penalty": [1, 2, 4]}, "sweep", "penalty"),
        ({"wobble": [0.12345, 0.23456, 0.34567]}, "history", None),
        ({"wobble": [3, 1, 2]}, "history", None),
        ({"seconds": [10, 20, 30]}, "history", None),
        ({"lr": [0.1, 0.09, 0.08]}, "history", None),
        ({"lr": [0.1, 0.01, 0.001]}, "sweep", "lr"),
        ({"fraction": [0.1, 0.5, 1], "n_samples": [10, 50, 100]}, "learning-curve", "n_samples"),
        ({"max_depth": [2, 4, None], "alpha": [1, 1, 1]}, "sweep", "max_depth"),
        ({"max_depth": [2, 2, None]}, "sweep", "max_depth"),
        ({"epochs": [50, 50, 20], "dropout": [0.1, 0.2, 0.3]}, "sweep", "dropout"),
        ({"epoch": [1, 1, 2], "step": [10, 20, 30]}, "history", "step"),
        ({"step": [10, 20, 30], "epoch": [1, 2, 3]}, "history", "epoch"),
        ({"epoch": ["Epoch 1", "2/3", "3 of 3"]}, "history", "epoch"),
        ({"fold": [0, 1, 2], "epoch": [1, 5, 9]}, "metrics", "fold"),
    ],
)
def test_what_the_rows_stand_for(columns, kind, x_column):
    reading = read(table(**columns, train_mse=TRAIN, val_mse=HELD))
    assert (reading.observation.kind, reading.source.x_column) == (kind, x_column)


def test_one_row_is_a_score_unless_it_is_part_of_a_curve():
    scores = request("train_acc,val_acc,test_acc\n0.9,0.8,0.7\n")
    assert (scores.kind, scores.train, scores.validation, scores.context.test) == ("metrics", 0.9, 0.8, 0.7)
    assert request("epoch,loss,val_loss\n1,2,3\n").kind == "history"
    assert request(json.dumps({"loss": TRAIN, "val_loss": [0.8]})).steps == [2]


@pytest.mark.parametrize(
    ("named", "is_comparable"),
    [
        (("train_box_loss", "val_loss"), True),
        (("train_box_loss", "val_rank_loss"), False),
        (("train_acc", "val_loss"), False),
        (("y1", "val_loss"), True),
    ],
)
def test_columns_that_the_user_pairs_are_compared_if_their_names_allow(named, is_comparable):
    text = table(epoch=[1, 2, 3], **dict(zip(named, (TRAIN, HELD), strict=True)))
    history = request(text, train_column=named[0], validation_column=named[1])
    assert (history.train, history.train_metric is None) == (TRAIN, is_comparable)


def test_one_named_column_finds_its_partner():
    text = table(epoch=[1, 2, 3], loss=TRAIN, val_loss=HELD, acc=[0.1, 0.2, 0.3], val_acc=[0.1, 0.2, 0.2])
    assert read(text, train_column="acc").source.validation_column == "val_acc"
    assert read(text, validation_column="val_acc").source.train_column == "acc"
    assert request("My run\nt,p,q\n1,2,3\n2,1,2\n", train_column="p", validation_column="q", metric="mse").train == [
        2,
        1,
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"train_column": "val_loss", "validation_column": "val_loss"}, "the same column"),
        ({"validation_column": "note"}, '"note" holds text'),
        ({"validation_column": "nowhere"}, 'no column is named "nowhere"'),
        ({"metric": "accuracy"}, 'no validation column measures "accuracy"'),
        ({}, '"train_loss", "training_loss". Name one in train_column'),
    ],
)
def test_columns_that_cannot_be_paired(options, cause):
    with pytest.raises(InputError, match=cause):
        read(table(train_loss=TRAIN, training_loss=HELD, val_loss=HELD, note="abc"), **options)


@pytest.mark.parametrize(
    ("name", "scores", "fields"),
    [
        ("val_error", [0.3, 0.2], {"metric": "error_rate"}),
        ("val_error", [3, 2], {"metric": "loss"}),
        ("val_error", [0.3, -0.2], {"metric": "loss"}),
        ("Val error (%)", [3, 2], {"metric": "error_rate", "unit": "percent"}),
        ("val_acc", [30, 20], {"metric": "accuracy", "unit": None}),
        ("val_score", [-3, -2], {"metric": "neg_loss"}),
        ("val_score", [-3, 0.5], {"metric": "score", "unit": "fraction"}),
        ("val_score", [3, 2], {"metric": "score", "unit": None, "higher_is_better": True}),
    ],
)
def test_vague_names_are_read_from_their_values(name, scores, fields):
    assert request(table(epoch=[1, 2], **{name: scores})).model_dump(include=set(fields)) == fields


def test_the_users_name_for_the_metric_is_kept():
    assert request(table(epoch=[1, 2, 3], val_loss=HELD), metric="mse").metric == "mse"
    assert request(table(epoch=[1, 2, 3], val_acc=HELD), metric="Accuracy").metric == "Accuracy"


def test_a_test_column_stands_in_and_is_then_no_third_set():
    reading = read(table(epoch=[1, 2, 3], loss=TRAIN, test_loss=HELD))
    assert (reading.observation.test, reading.source.repairs) == (None, ['Took "test_loss" as the validation series.'])


def test_fastai_takes_its_metrics_on_the_validation_set():
    history = request(table(epoch=[0, 1, 2], train_loss=TRAIN, valid_loss=HELD, accuracy=[0.5, 0.6, 0.7]))
    assert history.secondaries[0].validation == [0.5, 0.6, 0.7]


def test_a_halving_search_is_judged_by_its_last_round():
    sweep = request(table(iter=[0, 0, 1], n_resources=[9, 9, 27], param_C=[1, 2, 2], mean_test_score=[0.9, 0.6, 0.7]))
    assert (sweep.values, sweep.validation) == ([2], [0.7])


def test_names_under_merged_cells():
    history = request(",Training,,Validation,\nepoch,loss,acc,loss,acc\n1,2,0.5,3,0.4\n2,1,0.6,2,0.5\n")
    assert (history.train, history.validation) == ([2, 1], [3, 2])


def test_an_appended_run_may_order_its_columns_otherwise():
    assert request("epoch,loss,val_loss\n1,2,3\n2,1,2\nepoch,val_loss,loss\n1,5,4\n2,4,3\n", run="2").train == [4, 3]


@pytest.mark.parametrize(
    "document",
    [
        {"1": {"loss": 2, "val_loss": 3}, "2": {"loss": 1, "val_loss": 2}},
        {"epoch_1": {"loss": [2], "val_loss": [3]}, "epoch_2": {"loss": [1], "val_loss": [2]}},
        {"loss": [[1, 2], [2, 1]], "val_loss": [[1, 3], [2, 2]]},
        {
            "train": [{"epoch": 1, "loss": 2}, {"epoch": 2, "loss": 1}],
            "val": [{"epoch": 1, "loss": 3}, {"epoch": 2, "loss": 2}],
        },
        {"layers": [64], "history": {"epoch": [1, 2], "loss": [2, 1], "val_loss": [3, 2]}},
    ],
)
def test_json_in_other_shapes(document):
    history = request(json.dumps(document))
    assert (history.steps, history.train, history.validation) == ([1, 2], [2, 1], [3, 2])
