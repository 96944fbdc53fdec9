"""A short way to the busiest endpoints, which take the request whole and give a response."""

import asyncio
from collections.abc import Iterable

from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send


def operation_id(route: APIRoute) -> str:
    return route.name


class DirectRoutes:
    """Calls these routes' endpoints itself. They have fixed paths and no parameters to inject, and FastAPI's matching
    and injection would take half as long as a diagnosis. FastAPI still documents them, and refuses other methods.
    """

    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self._app = app
        self._routes = {
            (method, route.path): route
            for route in routes
            if isinstance(route, APIRoute)
            for method in route.methods or ()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (route := self._routes.get((scope["method"], own_path(scope)))):
            scope["route"] = route
            # Requests that came together take each step together, and find its code in the processor's cache.
            await asyncio.sleep(0)
            response = await route.endpoint(Request(scope, receive))
            await asyncio.sleep(0)
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, send)


def own_path(scope: Scope) -> str:
    """The path without the prefix that a proxy serves it under."""
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))
