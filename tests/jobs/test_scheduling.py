"""One service with one computing process, so that whatever holds that process holds up all else."""

from datetime import datetime

import pytest

from tests.jobs.support import JOBS, SMALL, endless_job, finished, job_of, rows, start_worker, submit
from tests.serving import Service, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("scheduling"), FITDOCTOR_MAX_JOBS="3") as service:
        yield service


def test_a_small_job_overtakes_a_large_one(api):
    large = submit(api, job_of(64))
    wait_until(lambda: api.get(large).json()["status"] == "running")
    assert finished(api, submit(api, SMALL))["status"] == "succeeded"
    assert api.delete(large).json()["progress"] < 0.5


def test_equal_jobs_run_one_after_another(api):
    first, second = [finished(api, address) for address in [submit(api, job_of(3)), submit(api, job_of(3))]]
    assert first["result"] == second["result"]
    assert datetime.fromisoformat(first["finished_at"]) <= datetime.fromisoformat(second["started_at"])


def test_a_full_queue_refuses_and_a_cancel_frees_both_place_and_process(api):
    endless = submit(api, endless_job())
    wait_until(lambda: api.get(endless).json()["status"] == "running")
    behind = [submit(api, SMALL), submit(api, SMALL)]
    refusal = api.post(JOBS, json=SMALL)
    assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "10")

    assert api.delete(endless).json()["status"] == "cancelled"
    behind.append(submit(api, SMALL))
    assert [finished(api, address)["status"] for address in behind] == ["succeeded"] * 3


def test_a_job_times_out_and_then_expires(tmp_path, sqlite_url):
    worker = start_worker(
        tmp_path / "worker.log", sqlite_url, FITDOCTOR_JOB_TIME_LIMIT="0.5", FITDOCTOR_JOB_RETENTION="3"
    )
    with worker, Service(tmp_path, "--no-worker", FITDOCTOR_JOB_RETENTION="3") as api:
        job = api.post(JOBS, json=endless_job(), params={"wait": 60}).json()
        assert job["status"] == "timed_out"
        assert "0.5 seconds" in job["error"]
        wait_until(lambda: not rows(sqlite_url, "SELECT 1 FROM fitdoctor_jobs UNION SELECT 1 FROM workflow_status"))
        assert api.get(f"{JOBS}/{job['id']}").status_code == 404


def test_a_job_with_no_hope_is_refused_and_one_with_no_worker_gives_up(tmp_path):
    with Service(tmp_path, "--no-worker", FITDOCTOR_JOB_TIME_LIMIT="1") as api:
        refusal = api.post(JOBS, json=job_of(64))
        assert refusal.status_code == 422
        assert "FITDOCTOR_JOB_TIME_LIMIT" in refusal.json()["detail"]
        job = api.post(JOBS, json=SMALL, params={"wait": 60}).json()
        assert job["status"] == "timed_out"
        assert "fitdoctor worker" in job["error"]
