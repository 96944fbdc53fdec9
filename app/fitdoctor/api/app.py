"""The application, put together from its settings."""

import asyncio
import gc
import logging
import os
import signal
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, closing
from functools import cache
from types import FrameType

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware import Middleware

from fitdoctor.api import compare, decompose, diagnose, page, status
from fitdoctor.api.bodies import Bodies
from fitdoctor.api.declarations import complete_document
from fitdoctor.api.errors import answer_errors_as_problems
from fitdoctor.api.logs import configure_logging
from fitdoctor.api.metrics import ServiceMetrics
from fitdoctor.api.middleware import middleware
from fitdoctor.api.pool import Pool
from fitdoctor.api.routing import DirectRoutes, operation_id
from fitdoctor.installation import version
from fitdoctor.jobs.processes import when_orphaned
from fitdoctor.jobs.queue import JobQueue
from fitdoctor.settings import Settings

# A worker that has to compile its kernels may take longer. Its jobs then wait, and diagnosis does not.
_WORKER_START_SECONDS = 10
# More than the requests of one turn of the event loop hold, so that those are not searched for garbage.
_OBJECTS_BEFORE_COLLECTING = 20_000

_log = logging.getLogger(__name__)


def create_api(layers: Sequence[Middleware] = ()) -> FastAPI:
    """The routes and their document, with nothing running behind them."""
    api = FastAPIOffline(
        title="fitdoctor",
        summary="Tells why a model fails and what to do next.",
        version=version(),
        lifespan=_lifespan,
        middleware=layers,
        redoc_url=None,
        # Swagger UI would otherwise have its makers' site validate the document.
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=operation_id,
        # A redirect has an empty body, which `curl -f` in a pipeline takes for success.
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for module in (diagnose, compare, decompose, status, page):
        api.include_router(module.router)
    answer_errors_as_problems(api)
    generate = api.openapi
    api.openapi = cache(lambda: complete_document(generate()))  # type: ignore[method-assign]
    return api


def create_app(settings: Settings, *, awaits_worker: bool = False) -> FastAPI:
    """With awaits_worker, the service gives a job worker a moment to report before it is ready."""
    metrics = ServiceMetrics()
    direct = Middleware(DirectRoutes, [*diagnose.router.routes, *compare.router.routes])
    api = create_api([*middleware(settings, metrics), direct])
    api.state.settings, api.state.metrics = settings, metrics
    api.state.awaits_worker_until = time.monotonic() + awaits_worker * _WORKER_START_SECONDS
    return api


def create_served_app(settings: Settings, awaits_worker: bool) -> FastAPI:
    """For a process that does nothing but serve."""
    configure_logging(settings.log_level)
    when_orphaned(lambda: os.kill(os.getpid(), signal.SIGTERM))
    app = create_app(settings, awaits_worker=awaits_worker)
    # A full collection would otherwise walk every library's objects, and stall all requests meanwhile.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BEFORE_COLLECTING)
    return app


@asynccontextmanager
async def _lifespan(api: FastAPI) -> AsyncIterator[None]:
    settings: Settings = api.state.settings
    # One process more than large bodies may take, so that small logs and charts never wait for those.
    with closing(Pool(settings.large_requests + 1, settings.request_time_limit, settings.log_level)) as pool:
        async with JobQueue(settings) as jobs:
            api.state.pool, api.state.bodies, api.state.jobs = pool, Bodies(settings, pool), jobs
            _before_draining(jobs.release_waiters)
            _log.info("Ready")
            yield


def _before_draining(action: Callable[[], None]) -> None:
    """ASGI tells of a shutdown only after the last request, so this joins the server's own signal handlers."""
    if threading.current_thread() is not threading.main_thread():
        return
    loop = asyncio.get_running_loop()
    servers: dict[int, Callable[[int, FrameType | None], object]] = {
        number: handler for number in (signal.SIGINT, signal.SIGTERM) if callable(handler := signal.getsignal(number))
    }

    def handle(number: int, frame: FrameType | None) -> None:
        loop.call_soon_threadsafe(action)
        servers[number](number, frame)

    for number in servers:
        signal.signal(number, handle)
