import gzip
import math
import sqlite3
from contextlib import closing

import pytest
from pytest import approx

from fitdoctor import InputError
from tests.readers.printed.support import EXPECTED, OUTPUTS, read

RUNS, STUDIES = EXPECTED["mlflow-runs"], EXPECTED["optuna-studies"]


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {script}")
    return path


def restore(name, folder):
    return run_sql(folder / f"{name}.db", gzip.decompress((OUTPUTS / f"{name}.sql.gz").read_bytes()).decode())


def run_id(path, name):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT run_uuid FROM runs WHERE name = ?", (name,)).fetchone()[0]


@pytest.fixture
def mlflow(tmp_path):
    (folder := tmp_path / "50% #1?").mkdir()
    return restore("mlflow", folder)


def test_the_last_run_that_is_not_deleted_and_has_scores(mlflow):
    before = mlflow.read_bytes()
    reading = read(mlflow)
    assert (reading.source.format, reading.source.run) == ("mlflow", "deep")
    assert [run.name for run in reading.source.runs] == ["shallow", "diverged", "deep"]
    assert (reading.observation.train, reading.observation.validation) == tuple(map(approx, RUNS["deep"].values()))
    assert (mlflow.read_bytes(), list(mlflow.parent.iterdir())) == (before, [mlflow])


def test_a_run_by_name_number_id_or_folder(mlflow):
    shallow = run_id(mlflow, "shallow")
    (folder := mlflow.parent / "mlruns" / "1" / shallow).mkdir(parents=True)
    readings = [*(read(mlflow, run=run) for run in ("Shallow", "1", shallow, shallow[:8])), read(folder)]
    assert [reading.observation.validation for reading in readings] == [approx(RUNS["shallow"]["validation"])] * 5
    assert {read(above).source.run for above in folder.parents[:3]} == {"deep"}


def test_nan_is_not_read_as_the_zero_that_mlflow_stores(mlflow):
    last = read(mlflow, run="diverged").observation.validation[-1]
    assert last is None or math.isnan(last)


def test_a_name_that_is_unknown_or_repeated(mlflow):
    with pytest.raises(InputError, match=r'"shallow", "diverged", "deep"'):
        read(mlflow, run="wide")
    deep = run_id(mlflow, "deep")
    with pytest.raises(InputError, match=f"2 runs are named.*{deep}"):
        read(run_sql(mlflow, "UPDATE runs SET name = 'deep' WHERE name = 'shallow'"), run="deep")


@pytest.mark.parametrize(("run", "name"), [(None, "loss"), ("gain", "gain")])
def test_a_study_with_its_direction_and_its_choices(tmp_path, run, name):
    search = read(restore("optuna", tmp_path), run=run).observation
    best = search.validation.index((max if search.higher_is_better else min)(search.validation))
    assert (search.validation[best], len(search.validation)) == (STUDIES[name]["value"], 10)
    settings = {key: values[best] for key, values in search.settings.items() if values[best] is not None}
    assert settings == STUDIES[name]["parameters"]


def test_other_databases_are_refused(tmp_path, mlflow):
    with pytest.raises(InputError, match=r'neither.*"users"'):
        read(run_sql(tmp_path / "other.db", "CREATE TABLE users (name)"))
    with pytest.raises(InputError, match="command line"):
        read(mlflow.read_bytes())
    mlflow.write_bytes(mlflow.read_bytes()[:5000])
    with pytest.raises(InputError, match="cannot be read"):
        read(mlflow)
