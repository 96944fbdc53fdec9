import pytest

from fitdoctor import FileOptions
from fitdoctor.readers import log_bytes, read_log
from fitdoctor.schemas.log import Event
from fitdoctor.schemas.omissions import omissions
from tests.readers.printed.test_databases import restore, run_id, run_sql
from tests.readers.support import table

ENDINGS = [
    ("RUNNING", 1, []),
    ("FINISHED", 3, [Event("finished")]),
    ("FAILED", 4, [Event("crashed", note="MLflow marks it as FAILED")]),
    ("KILLED", 5, [Event("crashed", note="MLflow marks it as KILLED")]),
]


def logs(log, **options):
    return read_log(log_bytes(log, FileOptions(**options)), FileOptions(**options))


def run_folder(folder, status, names=("loss", "val_loss")):
    (folder / "metrics").mkdir(parents=True)
    (folder / "meta.yaml").write_text(f"run_id: {folder.name}\nstatus: {status}\nuser_id: somebody\n")
    for name in names:
        (folder / "metrics" / name).write_text("".join(f"190000000000{n} 0.{9 - n} {n}\n" for n in range(5)))
    return folder


@pytest.mark.parametrize(("status", "number", "events"), ENDINGS)
def test_how_mlflow_says_that_a_run_ended(tmp_path, status, number, events):
    database = run_sql(restore("mlflow", tmp_path), f"UPDATE runs SET status = '{status}' WHERE name = 'deep'")
    folder = run_folder(tmp_path / "a1", number)
    assert logs(database, run="deep")[0].events == logs(folder)[0].events == events
    assert b"somebody" not in log_bytes(folder, FileOptions())


@pytest.mark.parametrize("options", [{}, {"validation_column": "val_loss"}])
@pytest.mark.parametrize(("status", "last"), [("FAILED", "deep"), ("FINISHED", "diverged")])
def test_a_run_that_failed_before_its_first_metric_is_kept(tmp_path, options, status, last):
    path = restore("mlflow", tmp_path)
    own = f"run_uuid = '{run_id(path, 'deep')}'"
    run_sql(path, f"DELETE FROM latest_metrics WHERE {own}; UPDATE runs SET status = '{status}' WHERE {own}")
    assert logs(path, **options)[-1].name == last


def test_such_a_run_in_a_folder(tmp_path):
    run_folder(tmp_path / "a1", 3)
    run_folder(tmp_path / "b2", 4, names=())
    assert [[event.kind for event in log.events] for log in logs(tmp_path)] == [["finished"], ["crashed"]]


@pytest.mark.parametrize(("status", "left"), [("FINISHED", []), ("FAILED", [1]), ("crashed", [1])])
def test_a_table_of_runs_leaves_out_those_that_failed(status, left):
    (log,) = logs(table(run_id="abc", status=["FINISHED", "FINISHED", status], depth=[1, 2, 3], val_loss=[3, 2, 1]))
    assert ([each.number for each in omissions(log.repairs)], len(log.series[0])) == (left, 3 - len(left))


def test_histories_with_the_status_of_each_run():
    rows = table(run_id="aaabbb", state=["finished"] * 3 + ["failed"] * 3, epoch=[1, 2, 3] * 2, val_loss=[3, 2, 1] * 2)
    assert [[event.kind for event in log.events] for log in logs(rows)] == [[], ["crashed"]]
