import multiprocessing
import signal

import numpy as np
import psutil
import pytest

from fitdoctor.jobs.processes import Child, PoolClosed
from fitdoctor.jobs.submission import Submission
from fitdoctor.jobs.worker.child import ChildFault
from fitdoctor.jobs.worker.pool import ComputePool
from fitdoctor.schemas.experiment import DecompositionRequest
from tests.jobs.support import SMALL, endless_job
from tests.serving import DEADLINE, wait_until

pytestmark = pytest.mark.slow


class Requests:
    def __init__(self):
        self.bodies = {"small": SMALL, "endless": endless_job()}
        self.asked = []
        self.meanwhile = lambda: True

    def request(self, job_id):
        self.asked.append(job_id)
        return Submission.of(DecompositionRequest(**self.bodies[job_id])).request if job_id in self.bodies else b"{}"

    def is_wanted(self, job_id):
        return self.meanwhile()


def computing():
    (process,) = (child for child in multiprocessing.active_children() if child.name == "fitdoctor-compute")
    return process


def serve_after_one_death(connection):
    connection.send(True)
    if not (mark := connection.recv()).exists():
        mark.touch()
        signal.raise_signal(signal.SIGKILL)
    connection.send("answered")


@pytest.fixture
def requests():
    return Requests()


@pytest.fixture
def pool(requests):
    pool = ComputePool(1, requests)
    yield pool
    pool.close()


def test_a_process_is_sent_a_request_once_and_outlives_faults(pool, requests):
    piece = pool.run("small", 0)
    assert b'"points"' in pool.run("small", [piece])
    assert requests.asked == ["small"]

    refusal = pool.run("malformed", 0)
    assert ("source" in refusal.message, refusal.trace) == (True, None)
    fault = pool.run("small", [b'"private"'])
    assert "fitdoctor itself failed" in fault.message
    assert "private" not in fault.message + fault.trace
    assert pool.run("small", 0) == piece


def test_an_idle_process_lets_go_of_the_last_jobs_data(pool, requests):
    table = np.random.default_rng(0).normal(size=(40_000, 26))
    source = {"kind": "dataset", "x": table[:, 1:].tolist(), "y": table[:, 0].tolist()}
    requests.bodies["large"] = {"source": source, "model": {"family": "ridge", "values": [1]}, "trials": 2}
    requests.bodies["its start"] = {**requests.bodies["large"], "source": {k: v[:99] for k, v in source.items()}}
    pool.run("its start", 0)
    process = psutil.Process(computing().pid)
    before = process.memory_info().rss
    piece = pool.run("large", 0)
    held = process.memory_info().rss - before
    assert held > table.nbytes
    wait_until(lambda: process.memory_info().rss - before < held / 2)
    assert pool.run("large", 0) == piece
    assert requests.asked == ["its start", "large", "large"]


def test_the_process_of_an_unwanted_job_is_killed(pool, requests):
    process = computing()
    requests.meanwhile = lambda: False
    assert pool.run("endless", 0) is None
    assert not process.is_alive()
    assert computing() is not process


def test_one_death_is_borne_and_a_second_fails_the_job(pool, requests):
    computing().kill()
    assert isinstance(pool.run("small", 0), bytes)
    requests.meanwhile = lambda: computing().kill() or True
    fault = pool.run("endless", 0)
    assert isinstance(fault, ChildFault)
    assert "died twice" in fault.message


def test_a_death_while_idle_is_not_held_against_the_next_question(tmp_path):
    child = Child("fitdoctor-compute", serve_after_one_death, 0)
    try:
        child.wait_until_ready()
        idle = computing()
        idle.kill()
        idle.join()
        assert child.ask(tmp_path / "died", DEADLINE) == "answered"
    finally:
        child.close()


def test_closing_gives_a_piece_no_outcome(pool):
    pool.close()
    with pytest.raises(PoolClosed):
        pool.run("small", 0)
