import json
from enum import Enum
from types import SimpleNamespace

import pytest

from fitdoctor import InputError, diagnose_log
from tests.readers.printed.test_databases import restore, run_sql
from tests.readers.support import read, table

WIDTHS, SCORES = [10, 20, 30, 40], [0.6, 0.7, 0.8, 0.95]


def left_out(reading):
    return [(each.what, each.number, each.out_of) for each in reading.run.left_out]


def printed(*trials, name=None):
    """Each trial is its value and the best so far, or the words for its failure."""

    def ending(number, trial):
        if isinstance(trial, str):
            return trial
        value = {name: trial[0]} if name else trial[0]
        best = f" Best is trial 0 with value: {trial[1]}." if trial[1] else ""
        return f"finished with value: {value} and parameters: {{'width': {number}}}.{best}"

    return "".join(f"[I 2030-01-01 10:00:00,000] Trial {n} {ending(n, each)}\n" for n, each in enumerate(trials))


@pytest.mark.parametrize(
    ("column", "held", "broken"),
    [
        ("system_attrs_constraints:size", -1e-05, 1e-05),
        ("system_attrs_constraints", '"(0.0, -12.5)"', '"(-1.0, 0.02)"'),
        ("system_attrs_constraints", '"[np.float64(-1e+20), -inf]"', '"[np.float64(3.0)]"'),
    ],
)
def test_a_trial_that_breaks_a_constraint_is_not_the_best(column, held, broken):
    def trials(*cells):
        return table(number=range(4), value_accuracy=SCORES, params_width=WIDTHS, **{column: cells})

    assert diagnose_log(trials(held, held, None, held), target=0.9).gate.passed
    assert not diagnose_log(trials(held, held, None, broken), target=0.9).gate.passed
    assert left_out(read(trials(held, held, None, broken))) == [("trials", 1, 0)]
    with pytest.raises(InputError, match="breaks its constraints"):
        read(trials(*[broken] * 4))


@pytest.mark.parametrize(("key", "value"), [("constraints", [-1.0, 2.0]), ("constraints:size", 2.0)])
def test_the_constraints_of_a_database_and_of_a_study(tmp_path, key, value):
    path = restore("optuna", tmp_path)
    every = len(read(path).observation.validation)
    last = "SELECT max(trial_id) FROM trials WHERE state = 'COMPLETE'"
    run_sql(path, f"INSERT INTO trial_system_attributes VALUES (9999, ({last}), '{key}', '{json.dumps(value)}')")
    assert len(read(path).observation.validation) == every - 1
    names = Enum("names", "MAXIMIZE COMPLETE")
    trials = [
        SimpleNamespace(number=n, state=names.COMPLETE, values=[score], params={"width": n}, system_attrs={})
        for n, score in enumerate(SCORES)
    ]
    trials[-1].system_attrs[key] = value
    study = SimpleNamespace(study_name="a", directions=[names.MAXIMIZE], trials=trials)
    assert read(study).observation.validation == SCORES[:3]


@pytest.mark.parametrize("name", [None, "accuracy", "best_val_accuracy", "train_accuracy", "time"])
def test_the_log_of_a_study_with_constraints_and_failures(name):
    failed = "failed with parameters: {'width': 4} because of the following error: ValueError()."
    reading = read(printed((0.99, None), (0.6, 0.6), (0.7, 0.7), "pruned. ", failed, (0.95, 0.7), name=name))
    assert (reading.observation.validation, left_out(reading)) == ([0.6, 0.7], [("trials", 2, 0)] * 2)
    assert reading.run.request.metric == "accuracy" or reading.observation.higher_is_better


def test_a_log_that_does_not_show_the_direction():
    trials = (0.7, 0.7), (0.6, 0.7), (0.9, 0.7)
    assert read(printed(*trials, name="accuracy")).observation.validation == [0.7, 0.6]
    with pytest.raises(InputError, match="both sides"):
        read(printed(*trials))


def test_an_earlier_study_does_not_stand_in_for_the_last():
    earlier = printed((0.6, 0.6), (0.7, 0.7))
    with pytest.raises(InputError, match="No trial of this study is complete"):
        read(earlier + printed("pruned. ", "pruned. "))
    with pytest.raises(InputError, match="several objectives"):
        read(earlier + printed("finished with values: [0.5, 2.0] and parameters: {'width': 1}."))


def test_trials_that_end_out_of_order_are_one_study():
    first, second, third = printed((0.7, 0.7), (0.6, 0.6), (0.5, 0.7)).splitlines(keepends=True)
    assert len(read(second + first + third).observation.validation) == 3


@pytest.mark.parametrize(
    ("run", "wrong", "right"),
    [
        ("loss", {"metric": "accuracy"}, {"metric": "error_rate"}),
        ("loss", {"higher_is_better": True}, {"higher_is_better": False}),
        ("gain", {"metric": "mse"}, {"higher_is_better": True}),
    ],
)
def test_an_option_cannot_turn_a_study_round(tmp_path, run, wrong, right):
    path = restore("optuna", tmp_path)
    with pytest.raises(InputError, match=r"the study m..imises"):
        read(path, run=run, **wrong)
    assert read(path, run=run, **right).observation.validation


@pytest.mark.parametrize("name", ["mse", "loss", "pinball_loss", "mape"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_scorer_that_is_named_as_a_loss(name, sign):
    errors = [sign * error for error in (5.0, 3.0, 4.0)]
    search = table(param_alpha=[1, 2, 4], **{f"mean_test_{name}": errors, "mean_test_r2": [-0.5, 0.5, 0.1]})
    folds = {
        "fit_time": [0.1, 0.2, 0.3],
        "score_time": [0.3, 0.2, 0.4],
        f"test_{name}": errors,
        f"train_{name}": errors,
    }
    assert [read(log, metric=name).observation.validation for log in (search, folds)] == [[5, 3, 4]] * 2
    assert read(search, metric="r2").observation.validation == [-0.5, 0.5, 0.1]


def test_a_scorer_that_says_it_is_negated_keeps_its_sign():
    search = table(param_alpha=[1, 2], mean_test_neg_mean_squared_error=[-5, -3])
    assert read(search).observation.validation == [-5, -3]


def test_a_halving_search_counts_the_candidates_that_it_dropped():
    rounds = [1, 1, 0, 0, 0, 0, 0]
    scores = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3]
    reading = read(table(iter=rounds, n_resources=rounds, param_k=[1, 2, 1, 2, 3, 4, 5], mean_test_score=scores))
    assert (reading.observation.validation, left_out(reading)) == ([0.9, 0.8], [("trials", 3, 0)])
