"""Which rows are points of a history, which training value each gets, and how a run ends."""

import json
import math

import pytest

from fitdoctor import InputError
from tests.readers.support import read, request, table

NAN = "nan"


def sparse(*rows, counter="step"):
    """Rows of (step, training loss, validation loss), in which None is a blank."""
    steps, train, held_out = zip(*rows, strict=True)
    return table(**{counter: steps, "loss": train, "val_loss": held_out})


def shown(points):
    return [NAN if point is not None and math.isnan(point) else point for point in points]


TWO = [(1, 3, None), (1, None, 3.5), (2, 2, None), (2, None, 2.5)]
DENSE = [(1, 3, 3.5), (2, 2, 2.5)]


@pytest.mark.parametrize(
    ("rows", "validation"),
    [
        # Training blew up before the next validation, and that is the model which the user has.
        ([*TWO, (3, NAN, None)], [3.5, 2.5, NAN]),
        ([*TWO, (3, "inf", None), (4, 1, None)], [3.5, 2.5]),
        ([*TWO, (2, NAN, None)], [3.5, 2.5]),
        ([*TWO, (None, NAN, None)], [3.5, 2.5]),
        ([*TWO, (3, 1, None), (4, 1, None)], [3.5, 2.5]),
        ([*DENSE, (3, None, None), (4, None, None)], [3.5, 2.5, NAN, NAN]),
        ([*DENSE, (3, 1, None), (4, 1, None)], [3.5, 2.5, NAN, NAN]),
        # The file was written before this epoch's validation.
        ([*DENSE, (3, 1, None)], [3.5, 2.5]),
        ([(1, 3, 3.5), (2, 2, None), (3, 1, None)], [3.5]),
        ([(1, 3, None), (2, 2, 2.5), (3, None, None)], [2.5]),
    ],
)
def test_how_a_run_ends(rows, validation):
    assert shown(request(sparse(*rows)).validation) == validation


def test_rows_that_were_only_numbered_or_hold_a_final_test_are_no_failure():
    run = {"epoch": [1, 2, 3, 4], "loss": [3, 2, None, None], "val_loss": [3.5, 2.5, None, None]}
    assert request(table(**run, val_acc=[0.1, 0.2, None, None])).validation == [3.5, 2.5]
    assert request(table(**run, test_loss=[None, None, 2.6, 2.6])).validation == [3.5, 2.5]
    assert shown(request(table(**run, val_acc=[0.1, 0.2, 0.1, 0.1])).validation) == [3.5, 2.5, NAN, NAN]


@pytest.mark.parametrize(
    ("logged", "points"),
    [
        ([NAN, 5, NAN, 4, NAN, 3, NAN, 2], [5, 4, 3, 2]),
        ([0, 5, 0, 4, 0, 3, 0, 2, 0], [5, 4, 3, 2]),
        ([NAN, 5, NAN, 4, NAN, 3], [5, 4, 3]),
        ([NAN, 5, NAN, NAN, 4, NAN, 3, NAN, 2], [5, 4, 3, 2]),
        # Too few, or too unsteady, to be a rhythm.
        ([5, NAN, 4, NAN, NAN, 3], [5, NAN, 4, NAN, NAN, 3]),
        ([5, 4, NAN, 3, 2], [5, 4, NAN, 3, 2]),
        ([5, 0, 4, 0, 3, 0, 0, 2, 0, 1], [5, 0, 4, 0, 3, 0, 0, 2, 0, 1]),
        ([NAN, 5, NAN, 4, NAN, 3, NAN, NAN], [5, 4, 3, NAN, NAN]),
    ],
)
def test_fillers_between_measurements(logged, points):
    assert shown(request(table(epoch=range(len(logged)), val_loss=logged)).validation) == points


def test_appended_runs_each_keep_their_own_training_values():
    first = [(5, 9, None), (10, 7, None), (10, None, 8.5), (15, 5, None), (20, 3, None), (20, None, 4.5)]
    second = [(step, train and train + 10, held and held + 10) for step, train, held in first]
    history = request(sparse(*first, *second))
    assert (history.train, history.steps) == ([18, 14], [10, 20])


def test_batches_are_averaged_where_validation_shares_the_last_ones_row():
    rows = [(1, 4, None), (1, 2, 3.5), (2, 2, None), (2, 1, 2.5)]
    assert request(sparse(*rows, counter="epoch")).train == [3, 1.5]


def test_an_epochs_score_is_not_blurred_by_earlier_epochs():
    for rows in ([(1, 4, None), (2, 3, 3.5), (3, 2, None), (4, 1, 2.5)], [(1, 4, None), (2, 3, None), (2, None, 3.5)]):
        assert request(sparse(*rows, counter="epoch")).train[0] == 3
        assert request(sparse(*rows)).train[0] == 3.5


def test_training_counted_in_batches_beside_validation_counted_in_epochs():
    rows = [(100, 4, None), (200, 2, None), (1, None, 3.5), (300, 2, None), (400, 1, None), (2, None, 2.5)]
    assert request(sparse(*rows)).train == [3, 1.5]
    assert request(sparse((1, None, 3.5), (100, 4, None), (2, None, 2.5), (200, 2, None))).train == [4, 2]
    apart = {"loss": [[100, 4], [200, 2], [300, 2], [400, 1]], "val_loss": [[1, 3.5], [2, 2.5]]}
    assert request(json.dumps(apart)).train == [3, 1.5]


def test_a_failed_batch_counts_only_if_nothing_came_after_it():
    rows = [(1, NAN, None), (2, 3, None), (2, None, 3.5), (3, 2, None), (4, NAN, None), (4, None, 2.5)]
    assert shown(request(sparse(*rows)).train) == [3, NAN]


def test_several_validations_in_each_epoch_are_spread_over_it():
    rows = [(1, 4, 4), (1, 3, 3), (2, 2, 2), (2, 1, 1)]
    assert request(sparse(*rows, counter="epoch")).steps == [1, 1.5, 2, 2.5]


def test_a_model_that_is_scored_twice_is_one_point():
    reading = read(sparse(*TWO, (3, 1, None), (3, None, 2.75), (3, None, 2.75)))
    assert (reading.observation.validation, reading.observation.kept_step) == ([3.5, 2.5, 2.75], None)
    assert "1 evaluation" in reading.source.repairs[0]


def test_a_loss_that_recurs_while_training_goes_on_is_no_restored_checkpoint():
    history = request(sparse(*TWO, (3, 1, None), (3, None, 2.75), (4, 1, None), (4, None, 2.5)))
    assert (len(history.validation), history.kept_step) == (4, None)
    assert request(sparse(*TWO, (3, 1, None), (3, None, 2.75), (3, None, 2.5), (4, 1, None))).kept_step is None


def test_a_second_metric_in_rows_of_its_own_ignores_a_closing_evaluation():
    rows = [{"step": step, name: value} for step in (1, 2) for name, value in (("val_loss", 1), ("val_acc", step / 4))]
    closed = request(json.dumps([*rows, {"step": 2, "val_acc": 0.9}]))
    assert closed.secondaries[0].validation == [0.25, 0.5]


def test_each_seed_keeps_its_own_further_series():
    rates = [0.1, 0.2, 0.3, 0.4]
    history = request(table(seed=[1, 1, 2, 2], epoch=[1, 2, 1, 2], val_loss=[4, 3, 2, 1], val_acc=rates, lr=[1, 2] * 2))
    assert (history.secondaries[0].validation, history.learning_rate) == ([[0.1, 0.3], [0.2, 0.4]], [1, 2])


def test_points_of_a_tracker_are_put_in_the_order_of_their_clock():
    rows = [("val_loss", 1, 2, 40), ("val_loss", 9, 1, 10), ("val_loss", 8, 2, 20), ("val_loss", 7, 1, 30)]
    text = table(**dict(zip(("key", "value", "step", "timestamp"), zip(*rows, strict=True), strict=True)))
    assert [request(text, run=run).validation for run in "12"] == [[9, 8], [7, 1]]


def test_a_trainer_that_trains_on_after_a_summary_loses_nothing():
    def trained(*steps):
        rows = [row for step in steps for row in ({"step": step, "loss": 9 - step}, {"step": step, "eval_loss": step})]
        return [*rows, {"step": steps[-1], "train_loss": 7.25}]

    history = request(json.dumps({"log_history": trained(1, 2) + trained(3, 4)[:-1]}))
    assert (history.validation, history.train) == ([1, 2, 3, 4], [8, 7, 6, 5])


def test_a_counter_that_is_blank_wherever_validation_was_taken():
    with pytest.raises(InputError, match='x_column: "step" has no numbers'):
        read(sparse((1, 3, None), (None, None, 3.5)), x_column="step")
