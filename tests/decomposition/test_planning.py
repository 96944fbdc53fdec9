"""The size of a job, and what is prepared before it."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core import event
from sklearn.neighbors import KNeighborsRegressor

from fitdoctor.decomposition import decompose, plan
from fitdoctor.decomposition.families import HYPERPARAMETERS
from fitdoctor.decomposition.work import compile_kernels
from fitdoctor.schemas.errors import validate
from fitdoctor.schemas.experiment import DecompositionRequest


def request(x, y, family, values, **fields):
    source = {"kind": "dataset", "x": x, "y": y, **fields.pop("source", {})}
    return validate(DecompositionRequest, {"source": source, "model": {"family": family, "values": values}, **fields})


@pytest.mark.parametrize("family", HYPERPARAMETERS)
def test_the_estimate_grows_with_rows_trials_and_folds(family):
    def seconds(rows=200, **fields):
        x = np.random.default_rng(0).normal(size=(rows, 4))
        return plan(request(x, np.arange(rows) % 2, family, [1, 2], loss="zero_one", **fields)).seconds

    folds = {"holdout": {"scheme": "k_fold"}}
    assert 0 < seconds() < min(seconds(rows=2_000), seconds(trials=2_000), seconds(source=folds))


def test_one_hot_columns_cost_a_forest_less_than_as_many_measurements():
    rng = np.random.default_rng(0)
    tables = np.eye(40)[rng.integers(40, size=300)], rng.normal(size=(300, 40))
    sparse, dense = (plan(request(x, rng.normal(size=300), "random_forest", [1])).seconds for x in tables)
    assert sparse < dense / 2


def test_the_training_error_of_neighbours_on_a_long_table_is_near_that_on_all_its_rows():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(12_000, 2)), rng.normal(size=12_000)
    held_out = {"x_test": x[:50] + 0.1, "y_test": y[:50]}
    result = decompose(request(x, y, "nearest_neighbors", [3], trials=2, source=held_out))
    exact = np.mean((KNeighborsRegressor(3).fit(x, y).predict(x) - y) ** 2)
    assert (result.best.train_error, result.refit.n_train) == (pytest.approx(exact, rel=0.05), 12_050)


@pytest.mark.slow
def test_warming_up_never_compiles(tmp_path):
    program = "from fitdoctor.decomposition.work import warm_up; warm_up()"
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.slow
@pytest.mark.parametrize("family", HYPERPARAMETERS)
def test_no_job_compiles_after_the_kernels_were(family):
    compile_kernels()
    x = np.random.default_rng(0).normal(size=(60, 8))
    labels = request(
        x, np.arange(60) % 3, family, [1, 2], loss="zero_one", trials=600 if family == "nearest_neighbors" else 3
    )
    asked = [labels]
    if family != "logistic":
        asked += [request(x, x[:, 0], family, [1], trials=130), request(x[:, 0], x[:, 1], family, [2], trials=2)]
        for design in ("grid", "uniform"):
            source = {"kind": "function", "expression": "x", "noise_sd": 1, "n_train": 9, "design": design}
            asked.append(DecompositionRequest(source=source, model={"family": family, "values": [1, 2]}, trials=70))
    with event.install_recorder("numba:compile") as recorder:
        for each in asked:
            decompose(each)
    assert not [happened.data for _, happened in recorder.buffer]
