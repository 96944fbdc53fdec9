"""What happens around every request: its id, the guards, its errors, its log line and its metrics."""

import logging
import random
import re
from http import HTTPMethod
from time import perf_counter

from fastapi import FastAPI
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fitdoctor.api import diagnose
from fitdoctor.api.access import Access, RawHeaders
from fitdoctor.api.logs import request_id, write_line
from fitdoctor.api.metrics import Metrics
from fitdoctor.api.problems import problem_response
from fitdoctor.settings import Settings

# A caller's or a proxy's own id is kept, if it looks like one.
_GIVEN_ID = re.compile(rb"[\w.:=-]{1,128}")
_METHODS = frozenset(method.value for method in HTTPMethod)
# Polled all day, so logged only at the debug level or when they fail.
_PROBES = frozenset({"/health", "/ready", "/metrics"})

_log = logging.getLogger(__name__)


class Edge:
    """One plain ASGI layer, as every further one would cost a share of a diagnosis."""

    def __init__(self, app: FastAPI, settings: Settings, metrics: Metrics) -> None:
        self._app = app
        self._access = Access(settings)
        self._metrics = metrics
        # These need nothing of FastAPI's middleware, routing and injection, which take longer than their own work.
        self._direct = {route.path: route for route in diagnose.router.routes if isinstance(route, APIRoute)}
        self._with_cors: ASGIApp = CORSMiddleware(
            self._answer,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=[diagnose.GATE_HEADER, "Location", "Retry-After", "X-Request-ID"],
        )
        self._inner = self._with_cors if settings.cors_origins else self._answer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        headers: RawHeaders = dict(scope["headers"])
        given = headers.get(b"x-request-id")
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
            self._access.check_origin(headers)
        except HTTPException as refusal:
            await problem_response(refusal)(scope, receive, send_marked)
        else:
            await self._inner(scope, receive, send_marked)
        finally:
            self._record(scope, identity, status, perf_counter() - started)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        route = self._direct.get(path) if scope["method"] == "POST" else None
        try:
            if route:
                scope["app"], scope["route"] = self._app, route
            self._access.check_key(path, dict(scope["headers"]))
            response = await route.endpoint(Request(scope, receive)) if route else self._app
        except Exception as error:
            response = problem_response(error)
        await response(scope, receive, send)

    def _record(self, scope: Scope, identity: str, status: int, seconds: float) -> None:
        # The route's pattern, never the path: a job's id is all that it takes to read the job.
        route = getattr(scope.get("route"), "path", None) or "other"
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._metrics.record(method, route, status, seconds)
        level = (
            logging.ERROR if status == 500 else logging.DEBUG if route in _PROBES and status == 200 else logging.INFO
        )
        if _log.isEnabledFor(level):
            write_line(
                {
                    "level": logging.getLevelName(level).lower(),
                    "message": "request",
                    "request_id": identity,
                    "method": method,
                    "route": route,
                    "status": status,
                    "milliseconds": round(seconds * 1000, 2),
                }
            )
