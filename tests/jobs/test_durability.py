"""Real processes are killed in the middle of a job, and the numbers are those of an undisturbed run."""

import signal

import pytest

from tests.jobs.support import (
    endless_job,
    finished,
    group_is_gone,
    job_of,
    rows,
    start_worker,
    submit,
    undisturbed_points,
)
from tests.serving import Service, wait_until

pytestmark = pytest.mark.slow

PIECES = 10
SOON_MISSED = {"FITDOCTOR_WORKER_TIMEOUT": "3"}


def test_a_job_on_sqlite_resumes_after_sigkill(tmp_path):
    with Service(tmp_path, **SOON_MISSED) as api:
        address = submit(api, job_of(PIECES))
        progress = wait_until(lambda: api.get(address).json()["progress"])
        api.process.kill()
        wait_until(lambda: group_is_gone(api.process))
    with Service(tmp_path, **SOON_MISSED) as api:
        assert api.get(address).json()["progress"] >= progress
        assert finished(api, address)["result"]["points"] == undisturbed_points(PIECES)


def test_a_stopped_worker_hands_its_piece_over_and_that_is_no_recovery(tmp_path, sqlite_url):
    def holders():
        return rows(sqlite_url, "SELECT executor_id, recovery_attempts FROM workflow_status WHERE status = 'PENDING'")

    seen = set()
    with Service(tmp_path, "--no-worker") as api:
        address = submit(api, endless_job())
        for name in ("first", "second"):
            with start_worker(tmp_path / f"{name}.log", sqlite_url, FITDOCTOR_WORKER_TIMEOUT="3600") as worker:
                wait_until(lambda: api.get(address).json()["status"] == "running")
                seen.update(wait_until(holders))
                assert worker.end(signal.SIGTERM) == 0
                wait_until(lambda worker=worker: group_is_gone(worker.process))
                assert '"level":"error"' not in worker.log.read_text()
            assert holders() == []
        assert api.get(address).json()["status"] == "running"
    # DBOS counts a piece's first start as its first attempt.
    assert [attempts for _, attempts in seen] == [1, 1]
