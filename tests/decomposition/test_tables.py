"""Mixed columns, honest splits and the choice of a loss."""

import numpy as np
import pytest
from pytest import approx

from fitdoctor import DecompositionRequest, InputError, decompose, decompose_table, render
from fitdoctor.decomposition.copies import find_originals
from fitdoctor.decomposition.families import HYPERPARAMETERS
from fitdoctor.decomposition.planning import plan
from fitdoctor.decomposition.sources import Dataset
from fitdoctor.decomposition.tables import decomposition_request
from fitdoctor.schemas.experiment import DatasetSource
from fitdoctor.schemas.tabular import TableOptions


def dataset(loss="squared", **fields):
    return Dataset(DatasetSource(kind="dataset", **fields), loss, seed=0)


def codes(items):
    return [item.code for item in items]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_encodings_learn_only_from_the_training_rows():
    x = {"size": [1, None, 3, 8], "city": ["b", "a", "b", None]}
    table = dataset(x=x, y=[0] * 4, x_test={"city": ["c", "a"], "size": [None, 99]}, y_test=[0, 0])
    split = table.split(table.parts.folds[0])
    assert split.x.T.tolist() == [
        [1, 3, 3, 8, 3, 99],
        [0, 1, 0, 0, 1, 0],
        [1, 0, 1, 0, 0, 0],
        [0, 0, 0, 1, 0, 0],
        [0, 1, 0, 0, 0, 1],
    ]


@pytest.mark.parametrize(("family", "value"), [("polynomial", 1), ("ridge", 0.01), ("nearest_neighbors", 5)])
def test_categories_blanks_dates_and_money_are_modelled(rng, family, value):
    city, size = rng.integers(3, size=300), rng.normal(size=300)
    table = {
        "sold": np.datetime64("2025-01-01") + rng.integers(365, size=300),
        "city": np.array(["Oslo", "Lima", "Pune"])[city],
        "size": np.where(rng.random(300) < 0.1, np.nan, size),
        "price": [f"${price:,.2f}" for price in 1000 + 5 * city**2 + size],
    }
    result = decompose_table(table, "price", family, [value], trials=4, holdout="k_fold")
    assert result.best.validation_error < 0.05 * result.diagnosis.dummy
    assert result.warnings == []
    assert all(f'"{name}"' in render(result, "text") for name in table)


@pytest.mark.parametrize("holdout", [{}, {"scheme": "k_fold"}, {"scheme": "latest"}])
def test_groups_and_copies_stay_on_one_side(rng, holdout):
    copied = np.sort(rng.integers(150, size=300))
    x, y = rng.normal(size=(2, 150))[:, copied]
    groups = np.arange(300) // 4
    parts = dataset(x=x, y=y, groups=groups, holdout={**holdout, "test_fraction": 0.2}).parts
    for train, test in (*parts.folds, parts.refit):
        assert len(test) > 20
        assert not set(groups[train]) & set(groups[test])
        assert not set(x[train]) & set(x[test])
        assert holdout.get("scheme") != "latest" or train.max() < test.min()


@pytest.mark.parametrize(("columns", "loss"), [(1, "squared"), (1, "zero_one"), (3, "zero_one")])
def test_a_neighbour_cannot_look_up_a_copy(rng, columns, loss):
    x, y = rng.normal(size=(columns, 300)), rng.normal(size=300) if loss == "squared" else rng.integers(2, size=300)
    table = {"id": range(900), **dict(zip("abc", np.tile(x, 3), strict=False)), "y": np.tile(y, 3)}
    result = decompose_table(table, "y", "nearest_neighbors", [1], trials=2, holdout="k_fold")
    assert result.best.validation_error == approx(2 if loss == "squared" else 0.5, rel=0.2)
    assert "600 repeated rows" in result.notes[-1]
    assert codes(result.warnings) == ["duplicate_rows"]
    assert "no_learning" in result.diagnosis.gate.reasons


@pytest.mark.parametrize("flipped", [0, 0.2])
@pytest.mark.parametrize("redundant", [1, 6])
def test_coarse_rows_that_repeat_by_chance_are_no_copies(rng, flipped, redundant):
    x = rng.integers(2, size=(400, 3)).astype(float)
    y = (x.sum(axis=1) + (rng.random(400) < flipped)) % 2
    assert find_originals(np.tile(x, redundant), y, is_labelled=True).tolist() == list(range(400))


def test_a_group_that_gives_away_the_target_no_longer_helps(rng):
    patient = np.arange(400) % 40
    table = {"patient": patient, "a": patient + rng.normal(0, 0.01, 400), "y": rng.normal(size=40)[patient]}
    leaky, honest = (
        decompose_table(table, "y", "nearest_neighbors", [1], trials=2, holdout="k_fold", **options).best
        for options in ({}, {"groups": "patient"})
    )
    assert (leaky.validation_error, honest.validation_error > 1) == (0, True)


def test_copies_across_a_split_of_ones_own_are_reported(rng):
    x, y = rng.normal(size=(2, 50))
    source = {"kind": "dataset", "x": x[:40], "y": y[:40], "x_test": x[33:], "y_test": y[33:]}
    request = DecompositionRequest(source=source, model={"family": "ridge", "values": [1]}, trials=2)
    (warning,) = decompose(request).warnings
    assert (warning.code, "7 rows" in warning.message) == ("possible_leakage", True)


def test_the_advice_does_not_doubt_a_split_that_was_made_for_the_user():
    for seed in range(12):
        x, noise = np.random.default_rng(seed).random((2, 200))
        result = decompose_table({"x": x, "y": 3 * x + noise}, "y", "ridge", [0.01, 1, 100], trials=2)
        assert "fix_measurement" not in codes(result.diagnosis.actions)


@pytest.mark.parametrize(
    ("values", "options", "loss", "said"),
    [
        ([0, 1], {}, "zero_one", "set loss to squared"),
        ([0, 1], {"loss": "squared"}, "squared", ""),
        ([0, 1, 2], {}, "squared", "set loss to zero_one"),
        ([0, 1, 2], {"family": "logistic"}, "zero_one", "as classes"),
        ([0.5, 1], {}, "squared", ""),
        (["a", "b"], {}, "zero_one", ""),
    ],
)
def test_the_loss_that_was_chosen_is_said(values, options, loss, said):
    table = {"x": range(30), "y": np.resize(values, 30)}
    result = decompose_table(table, "y", values=[1], trials=2, **{"family": "ridge"} | options)
    assert (result.loss, len(result.notes)) == (loss, bool(said))
    assert said in "".join(result.notes)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"groups": [1, 2] * 4, "holdout": {"scheme": "latest"}}, "either by time or by groups"),
        ({"groups": [1, 2] * 4, "holdout": {"scheme": "k_fold"}}, "2 groups of rows cannot make 5 folds"),
        ({"groups": [1] * 8}, "more groups"),
        ({"x_test": {"b": [1]}, "y_test": [1]}, 'has "a", "b"'),
        ({"x_test": {"a": ["one"]}, "y_test": [1]}, "text in one"),
        ({"x_test": [1], "y_test": [1]}, "as x is written"),
    ],
)
def test_a_split_that_cannot_be_made_names_the_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        dataset(x={"a": list(range(8))}, y=list(range(8)), **fields)


def test_any_number_of_cores_gives_the_same_numbers(rng):
    x, y = rng.normal(size=(2, 300))
    shares = []
    one, three = (
        decompose_table(
            {"x": x, "y": y}, "y", "decision_tree", [2, 9], trials=3000, cores=cores, progress=shares.append
        )
        for cores in (1, 3)
    )
    assert one == three
    assert shares[0] < shares[-1] == 1


def wide_table(rows, features):
    x = np.random.default_rng(0).normal(size=(rows, features))
    return {f"x{place}": column for place, column in enumerate(x.T)} | {"y": x[:, 0] * x[:, 1] + x[:, 2]}


def test_a_table_needs_only_its_target():
    result = decompose_table(wide_table(120, 4), "y", trials=5, cores=1)
    assert (result.family, result.trials) == ("gradient_boosting", 5)
    assert result.best.value > result.points[0].value


@pytest.mark.parametrize("family", sorted(HYPERPARAMETERS.keys() - {"logistic"}))
@pytest.mark.parametrize("shape", [(20, 3), (3000, 60)])
def test_the_usual_values_are_cut_to_what_the_table_allows(family, shape):
    request, _ = decomposition_request(wide_table(*shape), TableOptions(target="y", family=family))
    assert plan(request).seconds <= 60
    assert set(request.model.values) <= set(HYPERPARAMETERS[family].usual)
    assert 20 <= request.trials <= 200
