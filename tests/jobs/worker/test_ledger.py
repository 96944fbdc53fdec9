from concurrent.futures import ThreadPoolExecutor

import pytest

from fitdoctor.jobs import tables
from fitdoctor.jobs.store import Store
from fitdoctor.jobs.submission import Submission
from fitdoctor.jobs.worker.ledger import Ledger, Tally


@pytest.fixture
def store(database, settings):
    return Store(database, settings)


@pytest.fixture
def ledger(database):
    return Ledger(database)


def test_a_piece_that_ran_twice_counts_once(store, ledger):
    job = store.add(Submission(b"{}", 2))
    assert ledger.record(job.id, 1, b"second") is None
    assert ledger.record(job.id, 1, b"second") is None
    assert ledger.record(job.id, 0, b"first") == [b"first", b"second"]
    assert store.get(job.id).progress < 1
    # A worker that died before it had folded: its piece runs again, and folds then.
    assert ledger.record(job.id, 0, b"first") == [b"first", b"second"]


def test_of_pieces_that_end_together_exactly_one_is_the_last(store, ledger):
    job = store.add(Submission(b"{}", 12))
    with ThreadPoolExecutor(12) as threads:
        outcomes = threads.map(lambda position: ledger.record(job.id, position, bytes([position])), range(12))
    assert list(filter(None, outcomes)) == [[bytes([position]) for position in range(12)]]


def test_two_workers_do_not_enqueue_the_same_pieces(store, ledger):
    job = store.add(Submission(b"{}", 9))
    (tally,) = ledger.tallies()
    enqueued_by = []
    ledger.extend(tally, 4, lambda _: enqueued_by.append("first"))
    ledger.extend(tally, 4, lambda _: enqueued_by.append("second"))
    assert enqueued_by == ["first"]
    assert ledger.tallies() == [Tally(job.id, 9, 4, 0)]


def test_the_time_limit_runs_from_the_first_piece(store, ledger):
    job = store.add(Submission(b"{}", 2))
    assert ledger.start(job.id, 3600)
    started = store.get(job.id)
    assert ledger.start(job.id, -1)
    assert store.get(job.id) == started
    assert started.status == "running"


def test_nothing_revives_a_cancelled_job(store, ledger):
    job = store.add(Submission(b"{}", 1))
    store.finish(job.id, "cancelled")
    assert not ledger.start(job.id, 3600)
    assert ledger.record(job.id, 0, b"late") is None
    assert store.get(job.id).status == "cancelled"


def test_another_releases_job_is_left_to_it_and_then_begun_again(store, ledger, database):
    job = store.add(Submission(b"{}", 2))
    ledger.record(job.id, 0, b"old")
    with database.transaction() as connection:
        connection.execute(tables.jobs.update().values(planned_by="0.0.1"))
    assert ledger.tallies() == ledger.stranded({tables.RELEASE, "0.0.1"}) == []
    assert ledger.stranded({tables.RELEASE}) == [job.id]
    ledger.adopt(job.id, 1)
    assert ledger.record(job.id, 0, b"new") == [b"new"]
