"""What happens around every request: its id, its log line and metrics, the guards, and its errors.

These are plain ASGI classes. Starlette's BaseHTTPMiddleware would cost more than a diagnosis does.
"""

import asyncio
import logging
import random
import re
from collections.abc import Callable
from http import HTTPMethod
from time import perf_counter
from typing import NamedTuple

from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fitdoctor.api.access import Access
from fitdoctor.api.diagnose import GATE_HEADER
from fitdoctor.api.logs import request_id, write_lines
from fitdoctor.api.metrics import ServiceMetrics
from fitdoctor.api.problems import problem_response
from fitdoctor.settings import Settings

# A caller's or a proxy's own id is kept, if it looks like one.
_GIVEN_ID = re.compile(rb"[\w.:=-]{1,128}")
_METHODS = frozenset(method.value for method in HTTPMethod)
# Polled all day, so logged only at the debug level or when they fail.
_PROBES = frozenset({"/health", "/ready", "/metrics"})
# A pipe that several processes share keeps a write whole up to 4,096 bytes, which this many lines stay within.
_LINES_AT_ONCE = 12

_log = logging.getLogger(__name__)


def middleware(settings: Settings, metrics: ServiceMetrics) -> list[Middleware]:
    """From the outside in. Other sites are refused before CORS answers, and a listed site can read a 401."""
    access = Access(settings)
    cors = Middleware(
        CORSMiddleware,
        allow_origins=settings.cors_origins,
        allow_methods=["*"],
        allow_headers=["*"],
        allow_private_network=True,
        expose_headers=[GATE_HEADER, "Location", "Retry-After", "X-Request-ID"],
    )
    return [
        Middleware(Record, metrics),
        Middleware(Guard, access.check_site),
        *([cors] if settings.cors_origins else []),
        # A listed site can read an error only if it is answered on this side of CORS.
        *([Middleware(Guard, access.check_key)] if settings.api_key or settings.cors_origins else []),
    ]


class _Answered(NamedTuple):
    request_id: str
    method: str
    route: str
    status: int
    seconds: float


class Record:
    """Gives each request an id, a line in the log and its place in the metrics."""

    def __init__(self, app: ASGIApp, metrics: ServiceMetrics) -> None:
        self._app = app
        self._metrics = metrics
        self._answered: list[_Answered] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        given = dict(scope["headers"]).get(b"x-request-id")
        identity = given.decode() if given and _GIVEN_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"
        request_id.set(identity)
        status = 0

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = (b"x-request-id", identity.encode()), (b"x-content-type-options", b"nosniff")
                message["headers"] = [*message.get("headers", ()), *marks]
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        finally:
            # The route's pattern, never the path: a job's id is all that it takes to read the job.
            route = getattr(scope.get("route"), "path", None) or "other"
            method = scope["method"] if scope["method"] in _METHODS else "other"
            self._note(_Answered(identity, method, route, status, perf_counter() - started))

    def _note(self, request: _Answered) -> None:
        """Requests that are answered in one turn of the event loop are recorded together, right after it."""
        if not self._answered:
            asyncio.get_running_loop().call_soon(self._record)
        self._answered.append(request)
        if len(self._answered) == _LINES_AT_ONCE:
            self._record()

    def _record(self) -> None:
        answered, self._answered = self._answered, []
        for request in answered:
            self._metrics.record(request.method, request.route, request.status, request.seconds)
        write_lines(_line(request, level) for request in answered if _log.isEnabledFor(level := _level(request)))


def _level(request: _Answered) -> int:
    if request.status == 500:
        return logging.ERROR
    return logging.DEBUG if request.route in _PROBES and request.status == 200 else logging.INFO


def _line(request: _Answered, level: int) -> dict[str, object]:
    return {
        "level": logging.getLevelName(level).lower(),
        "message": "request",
        "request_id": request.request_id,
        "method": request.method,
        "route": request.route,
        "status": request.status,
        "milliseconds": round(request.seconds * 1000, 2),
    }


class Guard:
    """Checks each request, and answers its refusal, or any error from further in, as a problem.

    A FastAPI handler for Exception would answer too, but then the error goes on to the server, which hangs up.
    """

    def __init__(self, app: ASGIApp, check: Callable[[Scope], None]) -> None:
        self._app = app
        self._check = check

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            self._check(scope)
            await self._app(scope, receive, send)
        except Exception as error:
            await problem_response(error)(scope, receive, send)
