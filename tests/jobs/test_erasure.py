"""What a job no longer needs is in none of SQLite's files, while the service still has them open."""

import sqlite3
import subprocess
from contextlib import closing

import pytest
import sqlalchemy as sa

from fitdoctor.jobs.database import Database
from fitdoctor.jobs.settings import JobSettings
from fitdoctor.jobs.store import Store
from fitdoctor.jobs.submission import Submission
from fitdoctor.jobs.tables import requests
from fitdoctor.jobs.worker.ledger import Ledger
from tests.jobs.support import finished, start_worker
from tests.serving import Service, wait_until

ROW = b"Ada Lovelace,36,"


@pytest.fixture
def settings(sqlite_url):
    return JobSettings(database_url=sqlite_url)


@pytest.fixture
def store(database, settings):
    return Store(database, settings)


@pytest.fixture
def holders(tmp_path):
    """The database's files that hold a text. Another process reads them: closing one here would drop our locks."""

    def search(text=ROW):
        files = sorted(path.name for path in tmp_path.glob("jobs.sqlite*"))
        found = subprocess.run(["grep", "-alF", text, *files], cwd=tmp_path, capture_output=True, text=True)
        assert not found.stderr
        return found.stdout.split()

    return search


# The larger table is past the size at which SQLite itself copies the log into the main file.
@pytest.mark.parametrize("rows", [10, 400_000])
@pytest.mark.parametrize("status", ["succeeded", "failed", "cancelled", "timed_out"])
def test_a_request_and_its_pieces_go_when_the_job_ends(store, database, holders, status, rows):
    job = store.add(Submission(ROW * rows, 2))
    Ledger(database).record(job.id, 0, ROW)
    assert holders()
    store.finish(job.id, status)
    assert not holders()


def test_a_result_goes_when_the_job_expires(database, settings, holders):
    store = Store(database, settings.model_copy(update={"job_retention": 0}))
    store.finish(store.add(Submission(b"{}", 1)).id, "succeeded", result=ROW.decode() * 1000)
    assert holders()
    store.sweep()
    assert not holders()


def test_no_row_is_in_the_pages_that_sqlite_rearranges(store, database, tmp_path):
    """Among many jobs, it leaves parts of them in those pages' unused space."""
    ended, running = store.add(Submission(ROW, 1)), store.add(Submission(ROW * 230, 2))
    store.finish(ended.id, "succeeded", result=ROW.decode())
    Ledger(database).record(running.id, 0, ROW)
    database.erase(deleted=True)
    roots = database.execute(sa.text("SELECT rootpage FROM sqlite_master WHERE type = 'table'"))
    [(size,)] = database.execute(sa.text("PRAGMA page_size"))
    content = (tmp_path / "jobs.sqlite").read_bytes()
    assert ROW in content
    assert not [page for (page,) in roots if ROW in content[(page - 1) * size : page * size]]


def test_a_reader_only_puts_it_off_until_the_next_sweep(store, holders, tmp_path):
    job = store.add(Submission(ROW, 1))
    with closing(sqlite3.connect(tmp_path / "jobs.sqlite")) as backup:
        backup.executescript("BEGIN; SELECT * FROM fitdoctor_requests")
        store.finish(job.id, "cancelled")
        assert (store.get(job.id).status, bool(holders())) == ("cancelled", True)
    store.sweep()
    assert not holders()


def test_the_first_sweep_takes_what_a_killed_process_left(store, database, settings, holders):
    store.add(Submission(ROW, 1))
    database.execute(requests.delete())
    assert holders()
    restarted = Database(settings)
    Store(restarted, settings).sweep()
    assert not holders()
    restarted.engine.dispose()


@pytest.mark.slow
def test_an_uploaded_table_goes_once_a_worker_has_finished_with_it(tmp_path, holders):
    table = "a,b,y\n" + "".join(f"{row}.7654321,{row % 7},{row % 5}.5\n" for row in range(200))
    with Service(tmp_path, "--no-worker") as api:
        address = api.post("/v1/decompose/file?target=y&family=ridge&values=1", content=table).headers["location"]
        assert holders(".7654321")
        with start_worker(tmp_path / "worker.log", f"sqlite:///{tmp_path}/jobs.sqlite"):
            assert finished(api, address)["status"] == "succeeded"
            wait_until(lambda: not holders(".7654321"))
