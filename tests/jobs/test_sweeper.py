from unittest.mock import patch

import pytest

from fitdoctor.jobs.errors import JobsUnavailableError
from fitdoctor.jobs.roster import Roster
from fitdoctor.jobs.store import Store
from fitdoctor.jobs.submission import Submission
from fitdoctor.jobs.sweeper import Sweeper


@pytest.fixture
def store(database, settings):
    return Store(database, settings)


@pytest.fixture
def status_at(store, settings):
    """Sweeps at a time that is given in worker waits, and tells how a queued job then stands."""
    job, sweeper = store.add(Submission(b"{}", 1)), Sweeper(store, settings)

    def sweep(waits):
        with patch("fitdoctor.jobs.sweeper.monotonic", return_value=waits * settings.worker_wait):
            sweeper.run()
        return store.get(job.id).status

    return sweep


def test_a_job_gives_up_once_no_worker_was_alive_for_the_whole_wait(status_at):
    assert [status_at(waits) for waits in (7, 7.9, 8)] == ["queued", "queued", "timed_out"]


def test_a_job_waits_its_turn_for_as_long_as_a_worker_is_alive(status_at, database, settings):
    roster = Roster(database)
    status_at(0)
    roster.join("busy", settings.model_copy(update={"worker_timeout": 600}))
    assert status_at(5) == "queued"
    roster.leave("busy")
    assert [status_at(waits) for waits in (6, 6.9, 7)] == ["queued", "queued", "timed_out"]


def test_an_outage_does_not_count_as_waiting(status_at, store):
    status_at(0)
    with patch.object(store, "sweep", side_effect=JobsUnavailableError), pytest.raises(JobsUnavailableError):
        status_at(1)
    assert status_at(2) == "queued"
