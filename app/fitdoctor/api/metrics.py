"""Prometheus metrics. Every label has a fixed set of values, whatever callers send."""

import os
from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from fitdoctor.jobs.roster import JobsHealth

# From a plain diagnosis to a held ?wait=.
_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)


class ServiceMetrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        # With several HTTP processes each writes to files in this folder, and whichever is scraped adds them up.
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        if shared:
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        else:
            ProcessCollector(registry=self._registry)
        own = None if shared else self._registry
        requests = Counter("fitdoctor_requests", "Requests answered.", ["method", "route", "status"], registry=own)
        seconds = Histogram(
            "fitdoctor_request_seconds", "Time to answer.", ["method", "route"], buckets=_SECONDS, registry=own
        )
        self._requests = cache(requests.labels)
        self._seconds = cache(seconds.labels)

    def record(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests(method, route, status).inc()
        self._seconds(method, route).observe(seconds)

    def exposition(self, jobs: JobsHealth) -> bytes:
        return generate_latest(self._registry) + generate_latest(_JobGauges(jobs))


class _JobGauges(Collector):
    """Read from the database at each scrape, so that every process and replica reports the same."""

    def __init__(self, jobs: JobsHealth) -> None:
        self._jobs = jobs

    def collect(self) -> Iterator[Metric]:
        jobs = self._jobs
        yield GaugeMetricFamily("fitdoctor_database_up", "Whether the job database answers.", int(jobs.database))
        if jobs.database:
            yield GaugeMetricFamily("fitdoctor_job_workers", "Live job workers.", jobs.workers)
            yield GaugeMetricFamily("fitdoctor_jobs_queued", "Jobs that wait for a worker.", jobs.queued)
            yield GaugeMetricFamily("fitdoctor_jobs_running", "Jobs that are running.", jobs.running)
