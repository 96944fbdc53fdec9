"""The service under load, on loopback. Needs wrk. Run it at the top of the checkout: python -m benchmarks.service"""

import json
import math
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from fastapi import FastAPI

from fitdoctor.api.sample_requests import REQUESTS
from fitdoctor.diagnosis import diagnose
from fitdoctor.schemas.observations import Metrics
from tests.serving import Service, free_port, wait_until

METRICS = "/v1/diagnose/metrics"
RUN = REQUESTS["metrics"]
ROUNDS, ROUND_SECONDS = 5, 3
MEMORY_REQUESTS = 200_000
LOAD_SECONDS = 30
LONG_JOB = {
    "source": {"kind": "function", "expression": "sin(2*pi*x)", "noise_sd": 0.2, "n_train": 200},
    "model": {"family": "gradient_boosting", "values": [10, 100]},
    "trials": 5_000,
}
# Each request has other scores, so that no cache can answer it.
SCRIPT = """
local body = '{"metric": "error_rate", "train": %.4f, "validation": %.4f, "best_possible": 0.03}'
function request()
  return wrk.format("POST", nil, nil, body:format(0.2 + math.random() / 25, 0.25 + math.random() / 50))
end
"""

bare = FastAPI()


@bare.post(METRICS)
async def constant():
    return {"ok": True}


@contextmanager
def bare_server():
    """A route that reads nothing and logs nothing, on the same server."""
    port = free_port()
    options = ["--port", str(port), "--log-level", "warning", "--no-proxy-headers", "--no-server-header"]
    url = f"http://127.0.0.1:{port}"

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.post(url + METRICS, trust_env=False).is_success

    with subprocess.Popen([sys.executable, "-m", "uvicorn", "benchmarks.service:bare", *options]) as process:
        try:
            wait_until(is_up)
            yield url, psutil.Process(process.pid)
        finally:
            process.terminate()


def hammer(url, server, script):
    """One round of wrk: requests answered, requests a second, and the server's CPU microseconds for each."""
    before = sum(server.cpu_times()[:2])
    command = ["wrk", "-t1", "-c32", f"-d{ROUND_SECONDS}s", "-s", script, url + METRICS]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in output, output
    count = int(re.search(r"(\d+) requests in", output)[1])
    rate = float(re.search(r"Requests/sec:\s+([\d.]+)", output)[1])
    return count, rate, (sum(server.cpu_times()[:2]) - before) / count * 1e6


def throughput(service, script):
    with bare_server() as peer:
        servers = {"bare FastAPI route": peer, METRICS: (service.url, psutil.Process(service.process.pid))}
        rounds = [[hammer(*server, script) for server in servers.values()] for _ in range(ROUNDS)]
    for name, results in zip(servers, zip(*rounds, strict=True), strict=True):
        _, rate, cpu = map(statistics.median, zip(*results, strict=True))
        print(f"{name}: {rate:,.0f} requests a second, {cpu:.0f} us of CPU each")
    print(f"ratio: {statistics.median(ours[1] / theirs[1] for theirs, ours in rounds):.2f}")
    run = Metrics(**RUN)
    print(f"diagnose() alone: {min(timeit.repeat(lambda: diagnose(run), number=1000)) * 1000:.0f} us")


def memory(service, script):
    server = psutil.Process(service.process.pid)
    before, answered = server.memory_info().rss, 0
    while answered < MEMORY_REQUESTS:
        answered += hammer(service.url, server, script)[0]
    print(f"memory: {before / 1e6:.1f} MB, and {server.memory_info().rss / 1e6:.1f} MB after {answered:,} requests")


def megabytes(process):
    """Of a process and all that it started, with shared pages counted once."""
    total = 0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += member.memory_full_info().pss
    return total / 1e6


def large_requests():
    points = [(step, 1 / math.log(step + 2), 0.1 + 1 / math.log(step + 2)) for step in range(1_000_000)]
    steps, train, validation = zip(*points, strict=True)
    history = json.dumps({"metric": "loss", "steps": steps, "train": train, "validation": validation})
    log = "step,loss,val_loss\n" + "".join("{},{},{}\n".format(*point) for point in points)
    return [("/v1/diagnose/history", history.encode()), ("/v1/diagnose/file", log.encode())]


def under_load(service):
    server = psutil.Process(service.process.pid)
    print(f"memory of all processes, idle: {megabytes(server):.0f} MB")
    uploads = large_requests()
    for path, body in uploads * 2:
        seconds = service.post(path, content=body).raise_for_status().elapsed.total_seconds()
        print(f"{path}, a million steps in {len(body) / 1e6:.0f} MB: {seconds:.1f} s")
    stop = threading.Event()

    def keep_sending(path, body):
        while not stop.is_set():
            service.post(path, content=body).raise_for_status()

    job = service.post("/v1/decompose/jobs", json=LONG_JOB).raise_for_status().headers["location"]
    load = [*uploads * 4, (METRICS + "?format=svg", json.dumps(RUN))]
    waits, sizes = [], []
    with ThreadPoolExecutor(len(load)) as threads:
        senders = [threads.submit(keep_sending, *request) for request in load]
        psutil.cpu_percent()
        deadline = time.monotonic() + LOAD_SECONDS
        while time.monotonic() < deadline:
            waits.append(service.get("/health").raise_for_status().elapsed.total_seconds() * 1000)
            if len(waits) % 10 == 0:
                sizes.append(megabytes(server))
            time.sleep(0.02)
        busy, status = psutil.cpu_percent(), service.get(job).json()["status"]
        stop.set()
    for sender in senders:
        sender.result()
    print(f"under a job ({status}), eight such uploads at once and charts, with the cores {busy:.0f}% busy:")
    median, p99 = statistics.median(waits), statistics.quantiles(waits, n=100)[-1]
    print(f"  /health: median {median:.1f} ms, 99th percentile {p99:.0f} ms, worst {max(waits):.0f} ms")
    print(f"  memory of all processes, at most: {max(sizes):.0f} MB")


def main():
    with tempfile.TemporaryDirectory() as folder, Service(folder, FITDOCTOR_JOB_PROCESSES="2") as service:
        script = Path(folder) / "post.lua"
        script.write_text(SCRIPT)
        throughput(service, script)
        memory(service, script)
        under_load(service)


if __name__ == "__main__":
    main()
