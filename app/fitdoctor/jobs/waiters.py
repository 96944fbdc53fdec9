"""Holding requests until their jobs end. However many wait, they share one poll and hold no thread."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from fitdoctor.jobs.errors import JobsUnavailableError

# Polls slow down as the newest wait grows long, so that each is answered within a twentieth of its length.
_PAUSE_SHARE = 1 / 20
_SHORTEST_PAUSE = 0.003
_LONGEST_PAUSE = 0.25


class Waiters:
    def __init__(self, open_ids: Callable[[], Awaitable[set[str]]]) -> None:
        self._open_ids = open_ids
        self._waiting: dict[asyncio.Event, str] = {}
        self._arrival = asyncio.Event()
        self._arrived_at = 0.0
        self._released = False

    async def wait(self, job_id: str, seconds: float) -> None:
        """Return once the job has ended, or the time is up."""
        if self._released:
            return
        ended = asyncio.Event()
        self._waiting[ended] = job_id
        self._arrived_at = time.monotonic()
        self._arrival.set()
        try:
            await _at_most(seconds, ended)
        finally:
            del self._waiting[ended]

    def release(self) -> None:
        """End every wait, now and from now on."""
        self._released = True
        for ended in self._waiting:
            ended.set()

    async def watch(self) -> None:
        while True:
            pause = (time.monotonic() - self._arrived_at) * _PAUSE_SHARE
            await asyncio.sleep(_SHORTEST_PAUSE)
            await _at_most(min(pause, _LONGEST_PAUSE) if self._waiting else None, self._arrival)
            self._arrival.clear()
            # Copied first: a job that is added during the poll is missing from its answer, and has not ended.
            waiting = dict(self._waiting)
            with suppress(JobsUnavailableError):
                still_open = await self._open_ids()
                for ended, job_id in waiting.items():
                    if job_id not in still_open:
                        ended.set()


async def _at_most(seconds: float | None, event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
