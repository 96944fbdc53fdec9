"""Lets a refusal reach a caller who is still sending.

A socket that is closed with data unread resets its connection, and the answer is lost: nginx then says 502. Uvicorn
discards the rest of a body on a connection that it keeps, but closes any other at once.
"""

import asyncio
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

# As nginx's own lingering_time and lingering_timeout.
_LINGER_SECONDS = 30
_SILENCE_SECONDS = 5


class Lingering:
    """Sends the whole answer at once, and ends it only when the rest of the body has been read and dropped."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _will_close(scope):
            await self._app(scope, receive, send)
            return
        unread = True

        async def receive_noting_the_end() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def send_without_ending(message: Message) -> None:
            await send({**message, "more_body": True} if message["type"] == "http.response.body" else message)

        await self._app(scope, receive_noting_the_end, send_without_ending)
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while unread:
                    async with asyncio.timeout(_SILENCE_SECONDS):
                        await receive_noting_the_end()
        await send({"type": "http.response.body"})


def _will_close(scope: Scope) -> bool:
    return scope["http_version"] == "1.0" or b"close" in dict(scope["headers"]).get(b"connection", b"").lower()
