"""Somebody deletes the files of an SQLite database that is in use."""

import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from fitdoctor.jobs.database import Database
from fitdoctor.jobs.errors import JobsUnavailableError
from fitdoctor.jobs.settings import JobSettings
from fitdoctor.jobs.store import Store
from fitdoctor.jobs.submission import Submission
from tests.jobs.support import JOBS, SMALL, finished
from tests.serving import Service, wait_until

JOB = Submission(b"a private table", 1)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "data" / "jobs.sqlite"


@pytest.fixture
def store(file):
    settings = JobSettings(database_url=f"sqlite:///{file}")
    database = Database(settings)
    yield Store(database, settings)
    database.engine.dispose()


def ids_on_disk(file):
    """As they would be found after a crash."""
    copy = shutil.copytree(file.parent, file.parent.with_name("copy"), ignore=shutil.ignore_patterns("*-shm"))
    with closing(sqlite3.connect(copy / file.name)) as database:
        return {row[0] for row in database.execute("SELECT id FROM fitdoctor_jobs")}


def delete(file, pattern):
    for path in list(file.parent.glob(pattern)):
        path.unlink()


@pytest.mark.parametrize("pattern", ["jobs.sqlite", "*", "*-wal", "*-shm"])
def test_no_job_is_acknowledged_unless_it_is_on_disk(store, file, pattern):
    earlier = store.add(JOB)
    delete(file, pattern)
    with pytest.raises(JobsUnavailableError):
        store.add(JOB)
    later = store.add(JOB)
    kept = ids_on_disk(file)
    assert later.id in kept
    assert (earlier.id in kept) == pattern.startswith("*-")


def test_the_files_are_private_even_when_their_folder_has_to_be_made_again(store, file):
    store.add(JOB)
    shutil.rmtree(file.parent)
    with pytest.raises(JobsUnavailableError):
        store.open_ids()
    store.add(JOB)
    assert {stat.S_IMODE(path.stat().st_mode) for path in file.parent.iterdir()} == {0o600}


@pytest.mark.slow
def test_the_service_and_its_worker_start_a_new_file(tmp_path, file):
    def run_a_job():
        accepted = wait_until(lambda: api.post(JOBS, json=SMALL).headers.get("location"))
        return finished(api, accepted)

    with Service(tmp_path, FITDOCTOR_DATABASE_URL=f"sqlite:///{file}") as api:
        for pattern in ("jobs.sqlite", "*"):
            lost = run_a_job()
            delete(file, pattern)
            wait_until(lambda: api.get("/ready").json()["status"] == "ok")
            assert api.get(f"{JOBS}/{lost['id']}").status_code == 404
        job = run_a_job()
        assert job["status"] == "succeeded"
        assert ids_on_disk(file) == {job["id"]}
    assert "was deleted or replaced" in api.log.read_text()
