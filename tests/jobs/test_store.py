from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from fitdoctor.jobs import tables
from fitdoctor.jobs.database import Database
from fitdoctor.jobs.errors import JobNotFoundError, JobsUnavailableError, QueueFullError
from fitdoctor.jobs.roster import Roster
from fitdoctor.jobs.store import Store
from fitdoctor.jobs.submission import Submission
from fitdoctor.jobs.worker.ledger import Ledger
from fitdoctor.schemas.errors import InputError

FOUR_PIECES = Submission(b"{}", 4)


@pytest.fixture
def store(database, settings):
    return Store(database, settings)


def count(database, table):
    with database.transaction() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def change(database, **values):
    with database.transaction() as connection:
        connection.execute(tables.jobs.update().values(**values))


def test_a_new_job_is_queued_on_the_databases_clock(store):
    before = datetime.now(UTC)
    job = store.add(FOUR_PIECES)
    assert (job.status, job.progress, job.expires_at) == ("queued", 0, None)
    assert abs(job.created_at - before) < timedelta(minutes=10)
    assert store.get(job.id) == job


def test_the_first_ending_stands_and_the_users_data_goes(store, database, settings):
    job = store.add(FOUR_PIECES)
    Ledger(database).record(job.id, 0, b"{}")
    store.finish(job.id, "cancelled")
    store.finish(job.id, "failed", error="too late")
    job = store.get(job.id)
    assert (job.status, job.error, job.progress) == ("cancelled", None, 0.25)
    assert (job.expires_at - job.finished_at).total_seconds() == pytest.approx(settings.job_retention)
    assert count(database, tables.requests) == count(database, tables.pieces) == 0


def test_replicas_that_start_and_submit_at_once_keep_to_the_bound(settings):
    bounded = settings.model_copy(update={"max_jobs": 3})

    def is_admitted(_):
        database = Database(bounded)
        try:
            return bool(Store(database, bounded).add(FOUR_PIECES))
        except QueueFullError:
            return False
        finally:
            database.engine.dispose()

    with ThreadPoolExecutor(12) as threads:
        assert sum(threads.map(is_admitted, range(12))) == 3


def test_the_same_key_and_request_give_the_same_job_even_when_the_queue_is_full(database, settings):
    store = Store(database, settings.model_copy(update={"max_jobs": 1}))
    with ThreadPoolExecutor(8) as threads:
        (job_id,) = set(threads.map(lambda _: store.add(FOUR_PIECES, "build-7").id, range(8)))
    store.finish(job_id, "cancelled")
    assert store.add(FOUR_PIECES, "build-7") == store.get(job_id)
    assert store.add(FOUR_PIECES, "build-8").id != job_id


def test_a_key_names_one_request_for_as_long_as_its_job_is_kept(store, database):
    job, other = store.add(FOUR_PIECES, "build-7"), Submission(b"[]", 4)
    with pytest.raises(InputError, match="Idempotency-Key"):
        store.add(other, "build-7")
    store.finish(job.id, "cancelled")
    change(database, expires_at=tables.NOW - 1)
    assert store.add(other, "build-7").id != job.id


def test_a_job_is_refused_where_the_live_workers_could_not_come_near_its_time_limit(database, settings):
    store = Store(database, settings.model_copy(update={"job_time_limit": 10, "job_processes": 2}))
    assert store.add(Submission(b"{}", 8, seconds=60))
    with pytest.raises(InputError, match="about 50 seconds here, far past the time limit of 10"):
        store.add(Submission(b"{}", 8, seconds=100))
    Roster(database).join("large", settings.model_copy(update={"job_processes": 16, "worker_timeout": 600}))
    assert store.add(Submission(b"{}", 8, seconds=100))
    with pytest.raises(InputError, match="about 50 seconds"):
        store.add(Submission(b"{}", 2, seconds=100))


def test_an_overdue_job_times_out_when_read_though_no_worker_is_left(store, database):
    job = store.add(FOUR_PIECES)
    change(database, status="running", started_at=tables.NOW - 61, deadline=tables.NOW - 1, done=2)
    assert store.open_ids() == set()
    job = store.get(job.id)
    assert job.status == "timed_out"
    assert "60 seconds with 50% done" in job.error


def test_a_sweep_ends_an_overdue_job_that_nobody_reads(store, database):
    store.add(FOUR_PIECES)
    change(database, status="running", started_at=tables.NOW - 61, deadline=tables.NOW - 1)
    store.sweep()
    assert count(database, tables.requests) == 0


def test_an_expired_job_is_gone_and_others_stay(store, database):
    old = store.add(FOUR_PIECES)
    store.finish(old.id, "cancelled")
    change(database, expires_at=tables.NOW - 1)
    recent = store.add(FOUR_PIECES)
    store.finish(recent.id, "cancelled")
    store.add(FOUR_PIECES)
    with pytest.raises(JobNotFoundError):
        store.get(old.id)
    store.sweep()
    assert count(database, tables.jobs) == 2


def test_tables_of_format_1_get_their_missing_columns_and_keep_their_jobs(store, database, settings):
    job = store.add(FOUR_PIECES)
    with database.transaction() as connection:
        connection.exec_driver_sql("DROP INDEX ix_fitdoctor_jobs_key_digest")
        for column in ("kind", "key_digest", "request_digest"):
            connection.exec_driver_sql(f"ALTER TABLE fitdoctor_jobs DROP COLUMN {column}")
    upgraded = Database(settings)
    store = Store(upgraded, settings)
    assert store.get(job.id) == job
    assert store.add(FOUR_PIECES, "build-7") == store.add(FOUR_PIECES, "build-7")
    assert len(sa.inspect(upgraded.engine).get_indexes("fitdoctor_jobs")) == len(tables.jobs.indexes)
    upgraded.engine.dispose()


def test_a_job_in_a_later_format_is_not_misread(store, database):
    job = store.add(FOUR_PIECES)
    change(database, format=tables.FORMAT + 1)
    with pytest.raises(JobsUnavailableError, match="newer"):
        store.get(job.id)
