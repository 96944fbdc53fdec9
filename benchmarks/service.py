"""The service under load, on loopback. Needs wrk, and a machine that is otherwise idle.

At the top of the checkout: python -m benchmarks.service [PART ...]. Each part takes about a minute at most.
"""

import argparse
import json
import math
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil
from fastapi import FastAPI

from fitdoctor.api.sample_requests import REQUESTS
from fitdoctor.decomposition.work import compile_kernels
from fitdoctor.diagnosis import diagnose
from fitdoctor.schemas.observations import Metrics
from tests.api.checks import log_lines
from tests.jobs.support import JOBS, finished, start_worker
from tests.serving import Service, free_port, wait_until

METRICS = "/v1/diagnose/metrics"
RUN = REQUESTS["metrics"]
ROUNDS, ROUND_SECONDS = 7, 2
MEMORY_REQUESTS = 200_000
LOAD_SECONDS = 30
LONG_JOB = {
    "source": {"kind": "function", "expression": "sin(2*pi*x)", "noise_sd": 0.2, "n_train": 200},
    "model": {"family": "gradient_boosting", "values": [10, 100]},
    "trials": 100_000,
}
JOB_ROUNDS = 3
# What a worker is given at once. One job has to be cut up to be shared, and many have to get through the queue.
JOB_LOADS = {"one job": [{**LONG_JOB, "trials": 2_500}], "20 jobs": [{**LONG_JOB, "trials": 40}] * 20}
# The scores vary, so that no small cache can answer. The requests are written beforehand, as wrk shares the cores.
SCRIPT = """
local body = '{"metric": "error_rate", "train": %.4f, "validation": %.4f, "best_possible": 0.03}'
local requests, sent = {}, 0
function init()
  for i = 1, 20000 do
    requests[i] = wrk.format("POST", nil, nil, body:format(0.2 + math.random() / 25, 0.25 + math.random() / 50))
  end
end
function request()
  sent = sent % #requests + 1
  return requests[sent]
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


def processor_seconds(*programs):
    """Used so far by each of these processes, and by each that they started."""
    family = [member for program in programs for member in (program, *program.children(recursive=True))]
    return {member.pid: sum(member.cpu_times()[:2]) for member in family}


def used_since(before, *programs):
    return [seconds - before.get(pid, 0) for pid, seconds in processor_seconds(*programs).items()]


class Round(NamedTuple):
    requests: int
    rate: float
    per_processor_second: float
    server_cores: float
    wrk_cores: float
    busiest_share: float


def hammer(url, server):
    """One round of wrk."""
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        print(SCRIPT, file=script, flush=True)
        command = ["wrk", "-t1", "-c32", f"-d{ROUND_SECONDS}s", "-s", script.name, url + METRICS]
        before, wrk_before = processor_seconds(server), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    used, wrk = used_since(before, server), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - wrk_before
    assert "Non-2xx" not in output, output
    count = int(re.search(r"(\d+) requests in", output)[1])
    rate = float(re.search(r"Requests/sec:\s+([\d.]+)", output)[1])
    seconds = count / rate
    return Round(count, rate, count / sum(used), sum(used) / seconds, wrk / seconds, max(used) / sum(used))


def race(servers):
    """Two servers take turns under wrk. Gives each one's rounds, and prints the second's speed against the first's."""
    rounds = [[hammer(*server) for server in servers.values()] for _ in range(ROUNDS)]
    results = list(zip(*rounds, strict=True))
    for name, own in zip(servers, results, strict=True):
        usual = Round(*map(statistics.median, zip(*own, strict=True)))
        print(
            f"{name}: {usual.rate:,.0f} requests a second, and {usual.per_processor_second:,.0f} a processor-second; "
            f"the server used {usual.server_cores:.2f} cores and wrk {usual.wrk_cores:.2f}"
        )
    print_ratio("ratio", [second.rate / first.rate for first, second in rounds])
    print_ratio("per processor-second", [b.per_processor_second / a.per_processor_second for a, b in rounds])
    return results


def print_ratio(name, ratios):
    print(f"{name}: {statistics.median(ratios):.2f} (from {min(ratios):.2f} to {max(ratios):.2f})")


def target(service):
    return service.url, psutil.Process(service.process.pid)


def throughput(folder):
    with Service(folder, "--no-worker") as service, bare_server() as peer:
        wait_until_idle(target(service)[1])
        race({"bare FastAPI route": peer, METRICS: target(service)})
    run = Metrics(**RUN)
    print(f"diagnose() alone: {min(timeit.repeat(lambda: diagnose(run), number=1000)) * 1000:.0f} us")


def http_processes(folder):
    with Service(folder, "--no-worker") as one, Service(folder, "--no-worker", FITDOCTOR_WORKERS="2") as two:
        wait_until(lambda: [line["message"] for line in log_lines(two)].count("Ready") == 2)
        wait_until_idle(target(one)[1], target(two)[1])
        _, rounds = race({"one HTTP process": target(one), "two HTTP processes": target(two)})
    print("the busier process's share in each round:", *(f"{each.busiest_share:.0%}" for each in rounds))


def wait_until_idle(*programs):
    """Helper processes go on loading their libraries after the service is ready."""

    def is_idle():
        before = processor_seconds(*programs)
        time.sleep(0.5)
        return sum(used_since(before, *programs)) < 0.05

    wait_until(is_idle)


@contextmanager
def service_with_workers(folder, count):
    """Each worker has one computing process. Gives the service, and all the programs."""
    url = f"sqlite:///{folder}/{count}.sqlite"
    with Service(folder, "--no-worker", FITDOCTOR_DATABASE_URL=url) as service, ExitStack() as stack:
        workers = [stack.enter_context(start_worker(folder / "workers.log", url)) for _ in range(count)]
        wait_until(lambda: service.get("/ready").json()["job_workers"] == count)
        yield service, [psutil.Process(program.process.pid) for program in (service, *workers)]


def run_jobs(service, programs, jobs):
    """Seconds until all of them have ended, and the processor-seconds that went into that."""
    before, started = processor_seconds(*programs), time.perf_counter()
    for address in [service.post(JOBS, json=job).raise_for_status().headers["location"] for job in jobs]:
        assert finished(service, address)["status"] == "succeeded"
    return time.perf_counter() - started, sum(used_since(before, *programs))


def job_workers(folder):
    compile_kernels()
    with service_with_workers(folder, 1) as one, service_with_workers(folder, 2) as two:
        wait_until_idle(*one[1], *two[1])
        for load, jobs in JOB_LOADS.items():
            rounds = [(run_jobs(*one, jobs), run_jobs(*two, jobs)) for _ in range(JOB_ROUNDS)]
            for name, own in zip(("one worker", "two workers"), zip(*rounds, strict=True), strict=True):
                seconds, used = map(statistics.median, zip(*own, strict=True))
                print(f"{load}, {name}: {seconds:.2f} s, and {used:.2f} processor-seconds")
            print_ratio("ratio", [first[0] / second[0] for first, second in rounds])
            print_ratio("per processor-second", [first[1] / second[1] for first, second in rounds])


def memory(folder):
    with Service(folder, FITDOCTOR_JOB_PROCESSES="2") as service:
        url, server = target(service)
        hammer(url, server)
        before, answered = server.memory_info().rss, 0
        while answered < MEMORY_REQUESTS:
            answered += hammer(url, server).requests
        after = server.memory_info().rss
    print(f"memory: {before / 1e6:.1f} MB, and {after / 1e6:.1f} MB after {answered:,} requests")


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


def full_load(folder):
    with Service(folder, FITDOCTOR_JOB_PROCESSES="2") as service:
        wait_until_idle(target(service)[1])
        under_load(service)


PARTS = {part.__name__: part for part in (throughput, http_processes, job_workers, memory, full_load)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    names = parser.parse_args().parts or PARTS
    if unknown := [name for name in names if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; choose from {', '.join(PARTS)}")
    for name in names:
        print(f"== {name}")
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))


if __name__ == "__main__":
    main()
