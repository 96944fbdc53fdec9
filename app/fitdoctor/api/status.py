"""What the service says of itself: probes, metrics and the catalogue."""

import asyncio
import math
import time
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.exceptions import HTTPException

from fitdoctor import decomposition, readers
from fitdoctor.api.declarations import problems
from fitdoctor.diagnosis.catalog import catalog
from fitdoctor.jobs.queue import MAX_WAIT_SECONDS
from fitdoctor.schemas.base import Frozen
from fitdoctor.schemas.catalog import Catalog
from fitdoctor.settings import Settings

router = APIRouter(tags=["service"])


class Health(Frozen):
    status: Literal["ok"]


class Readiness(Frozen):
    status: Literal["ok", "degraded"]
    """Degraded: diagnosis works, but jobs lack their database or a worker."""
    database: bool
    job_workers: int


@router.get("/health")
async def health() -> Health:
    """The process is alive. Nothing else is looked at."""
    return Health(status="ok")


@router.get("/ready", responses={503: problems(503)[503]})
async def ready(request: Request) -> Readiness:
    """The service can take requests. It stays so while the database is down, as diagnosis needs none."""
    state = request.app.state
    jobs = await state.jobs.health()
    if jobs.database and not jobs.workers and time.monotonic() < state.awaits_worker_until:
        raise HTTPException(503, "The job worker is still starting. Try again shortly.", {"Retry-After": "1"})
    # Only the start is waited for: a worker that dies later must not take diagnosis out of service.
    state.awaits_worker_until = -math.inf
    status = "ok" if jobs.database and jobs.workers else "degraded"
    return Readiness(status=status, database=jobs.database, job_workers=jobs.workers)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Metrics for Prometheus."""
    state = request.app.state
    exposition = await asyncio.to_thread(state.metrics.exposition, await state.jobs.health())
    return Response(exposition, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/v1/catalog", responses=problems())
async def read_catalog(request: Request) -> Catalog:
    """The metrics and codes that the service knows, and its limits as it is set up."""
    settings: Settings = request.app.state.settings
    known = catalog()
    limits = {
        **known.limits,
        **readers.LIMITS,
        **decomposition.LIMITS,
        "max_body_bytes": settings.max_body_bytes,
        "request_time_limit_seconds": settings.request_time_limit,
        "max_jobs": settings.max_jobs,
        "max_wait_seconds": MAX_WAIT_SECONDS,
        "job_time_limit_seconds": settings.job_time_limit,
        "job_retention_seconds": settings.job_retention,
    }
    return known.model_copy(update={"limits": limits})
