"""A kind of route for endpoints that take the request whole and give a response."""

import asyncio
from collections.abc import Callable
from typing import Any

from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.types import Receive, Scope, Send


def operation_id(route: APIRoute) -> str:
    return route.name


class PlainRoute(APIRoute):
    """Has no parameters to inject, and so leaves out a step that takes a third as long as a diagnosis."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        options["generate_unique_id_function"] = operation_id
        super().__init__(path, endpoint, **options)

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] in (self.methods or ()):
            # Requests that came together take each step together, and find its code in the processor's cache.
            await asyncio.sleep(0)
            response = await self.endpoint(Request(scope, receive))
            await asyncio.sleep(0)
            await response(scope, receive, send)
        else:
            await super().handle(scope, receive, send)
