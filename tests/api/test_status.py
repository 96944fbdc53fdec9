import asyncio
import math
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from fitdoctor.api.app import create_app
from fitdoctor.settings import Settings
from tests.api.checks import METRICS, RUN
from tests.serving import Service

pytestmark = pytest.mark.slow


def samples(service, name):
    families = text_string_to_metric_families(service.get("/metrics").text)
    return [sample for family in families for sample in family.samples if sample.name == name]


def test_a_ready_service_has_its_worker(api):
    assert api.get("/health").json() == {"status": "ok"}
    assert api.get("/ready").json() == {"status": "ok", "database": True, "job_workers": 1}
    assert [sample.value for sample in samples(api, "fitdoctor_job_workers")] == [1]


def test_a_worker_that_is_slow_to_start_holds_up_readiness_only_for_a_while(tmp_path):
    api = create_app(Settings(database_url=f"sqlite:///{tmp_path}/jobs.sqlite"), awaits_worker=True)

    async def answers():
        async with api.router.lifespan_context(api), httpx.AsyncClient(transport=httpx.ASGITransport(api)) as client:
            early, api.state.awaits_worker_until = api.state.awaits_worker_until, math.inf
            first = await client.get("http://localhost/ready")
            api.state.awaits_worker_until = early - 60
            return first.status_code, (await client.get("http://localhost/ready")).json()["status"]

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(asyncio.run, answers()).result() == (503, "degraded")


def test_diagnosis_stays_in_service_without_a_database(tmp_path):
    (tmp_path / "file").touch()
    with Service(tmp_path, FITDOCTOR_DATABASE_URL=f"sqlite:///{tmp_path}/file/jobs.sqlite") as service:
        assert service.get("/ready").json() == {"status": "degraded", "database": False, "job_workers": 0}
        assert service.post(METRICS, json=RUN).is_success
        assert [sample.value for sample in samples(service, "fitdoctor_database_up")] == [0]


def test_callers_cannot_add_labels(api):
    api.get("/made-up")
    api.get("/v1/decompose/jobs/made-up")
    api.request("PROPFIND", "/health")
    labels = [sample.labels for sample in samples(api, "fitdoctor_requests_total")]
    assert {"method": "GET", "route": "other", "status": "404"} in labels
    assert {"method": "other", "route": "/health", "status": "405"} in labels
    assert "made-up" not in str(labels)


def test_the_catalogue_gives_the_limits_in_force(guarded):
    assert guarded.get("/v1/catalog").json()["limits"]["max_body_bytes"] == 3_000_000


def test_the_docs_page_loads_only_from_the_service_under_its_prefix(guarded):
    page = guarded.get("/docs").text
    addresses = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", page)
    assert len(addresses) == 4
    for address in addresses:
        assert address.startswith("/fit/")
        assert guarded.get(address.removeprefix("/fit")).is_success
    assert guarded.get("/openapi.json").json()["servers"] == [{"url": "/fit"}]
