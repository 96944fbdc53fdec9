"""Which metric is judged, and which one a target belongs to."""

import json

import pytest
from sklearn.metrics import get_scorer_names

from fitdoctor import InputError
from fitdoctor.schemas.metric import find_metric
from tests.readers.support import read, request, table

RUN = {"epoch": [1, 2, 3, 4], "loss": [1.9, 1.0, 0.6, 0.4], "val_loss": [2.0, 1.1, 0.7, 0.5]}
WITH_ACCURACY = table(**RUN, val_accuracy=[0.4, 0.7, 0.8, 0.85])
IN_PERCENT = table(**RUN, val_accuracy=[40, 70, 80, 85])


@pytest.mark.parametrize(
    ("log", "given", "metric", "value"),
    [
        (WITH_ACCURACY, {"target": "95%"}, "accuracy", "95%"),
        (WITH_ACCURACY, {"target": "9 in 10 right"}, "accuracy", "9 in 10 right"),
        (WITH_ACCURACY, {"target": 95}, "accuracy", 0.95),
        (IN_PERCENT, {"target": 95}, "accuracy", 95),
        # The accuracy was above this from the start, so nobody aims for it.
        (WITH_ACCURACY, {"target": 0.3}, "loss", 0.3),
        # Both readings are reached, and the nearer one is taken.
        (WITH_ACCURACY, {"target": 0.55}, "loss", 0.55),
        (WITH_ACCURACY, {"target": 0.84}, "accuracy", 0.84),
        (IN_PERCENT, {"target": 0.84}, "accuracy", 84),
        (WITH_ACCURACY, {"target": 0.95, "metric": "loss"}, "loss", 0.95),
        (WITH_ACCURACY, {"target": 0.95, "validation_column": "val_loss"}, "loss", 0.95),
        (WITH_ACCURACY, {"target": 0.95, "higher_is_better": True}, "accuracy", 0.95),
        (WITH_ACCURACY, {"best_possible": 0.98}, "accuracy", 0.98),
        (WITH_ACCURACY, {"best_possible": 0.1}, "loss", 0.1),
        (WITH_ACCURACY, {"dummy": "40%"}, "accuracy", "40%"),
        (table(**RUN), {"target": 0.95}, "loss", 0.95),
        (table(**RUN, val_wer=[0.6, 0.3, 0.2, 0.15]), {"target": "10%"}, "wer", "10%"),
    ],
)
def test_a_number_is_bound_to_the_metric_that_it_fits(log, given, metric, value):
    history = request(log, **given)
    assert (history.metric, getattr(history, next(iter(given)))) == (metric, value)


@pytest.mark.parametrize("log", [WITH_ACCURACY, IN_PERCENT])
@pytest.mark.parametrize("target", [0.95, 0.45])
def test_readings_that_disagree_are_refused_with_the_choices(log, target):
    with pytest.raises(InputError, match=r"as loss it is .* as accuracy it is .* Set metric"):
        read(log, target=target)


def test_rates_that_disagree_are_refused():
    with pytest.raises(InputError, match=r"as accuracy it is reached, at 0\.85; as f1 it is missed, at 0\.6"):
        read(table(**RUN, val_acc=[0.4, 0.7, 0.8, 0.85], val_f1=[0.2, 0.4, 0.5, 0.6]), target="80%")


def test_a_percentage_is_never_a_loss():
    with pytest.raises(InputError, match="only metrics are loss"):
        read(table(**RUN), target="95%")


def test_a_floor_goes_to_the_metric_that_it_can_be_turned_into():
    floor = {"metric": "error_rate", "best_possible": 0.1, "low": 0.08, "high": 0.12}
    assert request(WITH_ACCURACY, best_possible=floor).metric == "accuracy"


def test_the_metric_that_chose_the_checkpoint_settles_only_a_miss():
    losses, accuracies = RUN["val_loss"], [0.4, 0.7, 0.8, 0.85]
    rows = [{"step": step, "eval_loss": losses[step], "eval_accuracy": accuracies[step]} for step in range(4)]
    state = json.dumps({"log_history": rows, "best_metric": 0.5, "best_model_checkpoint": "checkpoint-3"})
    assert request(state, target=0.45).metric == "loss"
    with pytest.raises(InputError, match="disagree"):
        read(state, target=0.95)


DETECTION = table(
    epoch=[1, 2],
    **{
        "train/box_loss": [2, 1],
        "val/box_loss": [2, 1],
        "metrics/mAP50(B)": [0.5, 0.7],
        "metrics/mAP50-95(B)": [0.2, 0.4],
    },
)


@pytest.mark.parametrize(
    ("asked", "last"), [("mAP50", 0.7), ("mAP@0.5", 0.7), ("mAP50-95", 0.4), ("mAP_0.5:0.95", 0.4), ("map", 0.4)]
)
def test_map50_is_not_map50_95(asked, last):
    assert request(DETECTION, metric=asked).validation[-1] == last


def test_average_precision_is_not_map():
    text = table(**RUN, val_map=[0.1] * 4, val_average_precision=[0.2] * 4)
    assert request(text, metric="average_precision").validation == [0.2] * 4
    with pytest.raises(InputError, match='one of "loss", "map"'):
        read(table(**RUN, val_map=[0.1] * 4), metric="average_precision")


def test_each_listed_metric_can_be_asked_for():
    names = ["val_f1_macro", "val_f1_micro", "val_top5_acc", "val_acc", "val_robust_loss", "val_mAP50", "val_R²"]
    text = table(**RUN, **{name: [place / 10] * 4 for place, name in enumerate(names, 1)})
    listed = read(text).source.metrics
    assert [read(text, metric=label).source.validation_column for label in listed] == ["val_loss", *names]
    assert all(find_metric(request(text, metric=label).metric) for label in listed)


@pytest.mark.parametrize("scorer", get_scorer_names())
def test_every_scorer_of_scikit_learn(scorer):
    sign = -1 if scorer.startswith("neg_") else 1
    scores = {f"mean_{side}_{scorer}": [sign * 0.5, sign * 0.6] for side in ("train", "test")}
    sweep = request(table(param_C=[1, 2], **scores))
    assert find_metric(sweep.metric) == find_metric(scorer)
    assert (find_metric(scorer).higher_is_better, sweep.train) == (True, sweep.validation)


def test_a_target_is_not_passed_as_a_loss_beside_a_bare_accuracy():
    text = table(**RUN, accuracy=[0.4, 0.7, 0.8, 0.85])
    with pytest.raises(InputError, match="validation_column"):
        read(text, target=0.95)
    assert request(text, target=0.45).metric == request(text, target=0.55).metric == "loss"


def test_a_score_with_no_name_takes_a_percentage():
    assert request("param_C,mean_test_score\n1,0.8\n2,0.9\n", target="95%").unit == "fraction"


def test_a_target_is_held_against_the_model_that_is_kept():
    turned = table(epoch=[1, 2, 3], val_loss=[1.0, 0.5, 0.9], val_acc=[0.3, 0.7, 0.8])
    with pytest.raises(InputError, match="as loss it is missed"):
        read(turned, target=0.6)
    assert request(turned, target=0.6, context={"restores_best": True}).metric == "loss"


def test_a_share_of_wrong_answers_is_turned_around_for_an_accuracy():
    text = table(**RUN, val_acc=[0.4, 0.7, 0.8, 0.85], val_top5=[0.7, 0.9, 0.96, 0.99])
    with pytest.raises(InputError, match=r"as accuracy it is missed.*as top5 it is reached"):
        read(text, target="1 in 10 wrong")


def test_the_answer_says_when_a_target_changed_the_metric_or_its_unit():
    def is_told(log, target):
        return any("Took target" in repair for repair in read(log, target=target).source.repairs)

    only_accuracy = table(epoch=[1, 2], val_acc=[0.5, 0.6])
    assert [is_told(WITH_ACCURACY, "95%"), is_told(WITH_ACCURACY, 0.3)] == [True, False]
    assert [is_told(only_accuracy, 95), is_told(only_accuracy, 0.95)] == [True, False]
    assert request(table(epoch=[1, 2], val_loss=[50, 30]), target=0.5).target == 0.5


def test_a_target_is_held_against_the_mean_of_the_folds():
    folds = table(fold=[0, 1, 2], val_mse=[0.2, 0.2, 0.2], val_r2=[0.4, 0.5, 0.9])
    with pytest.raises(InputError, match=r"as r2 it is missed, at 0\.6"):
        read(folds, target=0.8)


def test_a_number_past_a_perfect_score_belongs_to_another_metric():
    text = table(epoch=[1, 2], val_r2=[0.4, 0.5], val_loss=[0.5, -0.5])
    assert request(text, target=5).metric == "loss"


def test_a_learning_curve_in_two_metrics_is_judged_in_one():
    scores = {f"{side}_{metric}": [0.5, 0.6] for side in ("train", "val") for metric in ("acc", "f1")}
    curve = request(table(size=[10, 20], **scores))
    assert (curve.kind, curve.metric) == ("learning-curve", "accuracy")
