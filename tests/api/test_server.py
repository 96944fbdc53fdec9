import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import psutil
import pytest

from fitdoctor.api.sample_requests import LOG
from tests.api.checks import METRICS, RUN, log_lines, padded, unfinished_post
from tests.api.test_status import samples
from tests.serving import DEADLINE, FITDOCTOR, Service, wait_until

pytestmark = pytest.mark.slow

LONG_JOB = {
    "source": {"kind": "function", "expression": "x", "noise_sd": 1, "n_train": 20},
    "model": {"family": "polynomial", "values": [1]},
}


def family_of(service):
    return psutil.Process(service.process.pid).children(recursive=True)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def job_worker(service):
    with suppress(psutil.NoSuchProcess):
        children = psutil.Process(service.process.pid).children()
        return next((child for child in children if "worker" in child.cmdline()), None)


def is_listening(service):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", service.port)) == 0


def test_it_listens_on_loopback_alone(api):
    connections = psutil.Process(api.process.pid).net_connections()
    assert [tuple(one.laddr) for one in connections if one.status == "LISTEN"] == [("127.0.0.1", api.port)]


def test_a_port_in_use_is_said_plainly(api, tmp_path):
    command = [sys.executable, "-m", "fitdoctor", "serve", "--no-worker", "--port", str(api.port)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE)
    assert ended.returncode == 2
    assert f"Cannot listen on 127.0.0.1:{api.port}" in ended.stderr


def test_the_images_probe_finds_the_service(api):
    environment = {**os.environ, "FITDOCTOR_HOST": "0.0.0.0", "FITDOCTOR_PORT": str(api.port)}
    assert subprocess.run([sys.executable, "-m", "fitdoctor.api.probe"], env=environment).returncode == 0


def test_sigterm_finishes_requests_and_answers_those_who_wait_for_a_job(tmp_path):
    with Service(tmp_path, "--no-worker") as service, ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(service.post, "/v1/decompose/jobs?wait=60", json=LONG_JOB)
        with unfinished_post(service, 200, padded(199)) as upload:
            wait_until(lambda: samples(service, "fitdoctor_jobs_queued")[0].value == 1)
            service.process.terminate()
            wait_until(lambda: not is_listening(service))
            upload.send(b" ")
            assert upload.getresponse().status == 200
        assert waiting.result().json()["status"] == "queued"
        assert service.process.wait(DEADLINE) == 0
        assert {line["level"] for line in log_lines(service)} == {"info"}


def test_the_worker_is_replaced_when_it_dies_and_ends_with_the_service(tmp_path):
    with Service(tmp_path) as service:
        first = job_worker(service)
        first.kill()
        wait_until(lambda: job_worker(service) not in (None, first))
        family = family_of(service)
        assert service.stop() == 0
        wait_until(lambda: all(map(has_ended, family)))


def test_a_log_is_still_diagnosed_after_every_helper_was_killed(tmp_path):
    with Service(tmp_path, "--no-worker") as service:
        before = service.post("/v1/diagnose/file", content=LOG).json()
        helpers = [child for child in family_of(service) if "spawn_main" in " ".join(child.cmdline())]
        assert helpers
        for helper in helpers:
            helper.kill()
        assert service.post("/v1/diagnose/file", content=LOG).json() == before


def http_processes(service):
    wait_until(lambda: sum(line["message"] == "Ready" for line in log_lines(service)) == 2)
    return [psutil.Process(line["pid"]) for line in log_lines(service) if line["message"] == "Ready"]


def ports_of_callers(process):
    return {connection.raddr.port for connection in process.net_connections() if connection.raddr}


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the processes share one socket")
def test_several_processes_share_a_burst_count_as_one_and_end_with_a_killed_parent(tmp_path):
    with Service(tmp_path, "--no-worker", "--workers", "2") as service, ExitStack() as stack:
        first, second = http_processes(service)
        # As when the second is a moment slower to wake.
        second.suspend()
        wait_until(lambda: second.status() == psutil.STATUS_STOPPED)
        earlier = ports_of_callers(first)
        burst = [stack.enter_context(unfinished_post(service, 200, padded(200))) for _ in range(40)]
        ports = {connection.sock.getsockname()[1] for connection in burst}
        # Once the first has taken a later connection, it has taken all of the burst that it can.
        latecomer = partial(socket.create_connection, ("127.0.0.1", service.port))
        wait_until(lambda: stack.enter_context(latecomer()) and ports_of_callers(first) - ports - earlier)
        second.resume()
        assert {connection.getresponse().status for connection in burst} == {200}
        assert ports & ports_of_callers(first)
        assert ports & ports_of_callers(second)
        wait_until(lambda: sum(line.get("route") == METRICS for line in log_lines(service)) == len(burst))
        counts = samples(service, "fitdoctor_requests_total")
        assert [count.value for count in counts if count.labels["route"] == METRICS] == [len(burst)]

        assert service.post("/v1/diagnose/file", content=LOG).is_success
        family = family_of(service)
        service.process.kill()
        wait_until(lambda: all(map(has_ended, family)))


def test_several_processes_keep_their_port_while_they_are_replaced(tmp_path):
    with Service(tmp_path, "--no-worker", "--workers", "2") as service:
        doomed = http_processes(service)
        service.process.send_signal(signal.SIGSTOP)
        for process in doomed:
            process.kill()
        command = [*FITDOCTOR, "serve", "--no-worker", "--workers", "2", "--port", str(service.port)]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE)
        assert "Cannot listen" in ended.stderr
        service.process.send_signal(signal.SIGCONT)
        wait_until(lambda: sum(line["message"] == "Ready" for line in log_lines(service)) == 4)
        assert service.post(METRICS, json=RUN).is_success
        assert service.stop() == 0
