"""Processes for work that would stall the event loop. Threads would not do: JSON, pydantic and charts hold the GIL."""

import asyncio
import multiprocessing
import os
from collections.abc import Callable
from typing import Any, TypeVar

from pebble import ProcessExpired, ProcessPool
from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_limits

from fitdoctor.api.logs import configure_logging, request_id
from fitdoctor.api.problems import Problem, problem_of
from fitdoctor.jobs.orphans import when_orphaned
from fitdoctor.settings import LogLevel

Result = TypeVar("Result")

# Behind the event loop, and ahead of jobs: somebody is waiting for this work.
_NICENESS = 5


class Pool:
    """Starts its processes on first use, and replaces any that dies or overruns."""

    def __init__(self, processes: int, time_limit: float, log_level: LogLevel) -> None:
        self._time_limit = time_limit
        self._processes = ProcessPool(
            processes,
            initializer=_prepare,
            initargs=(log_level,),
            context=multiprocessing.get_context("spawn"),
        )

    async def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        task = self._processes.schedule(_call, (request_id.get(), function, arguments), timeout=self._time_limit)
        try:
            outcome: Result | Problem = await asyncio.wrap_future(task)
        except TimeoutError:
            detail = f"This request takes more than the limit of {self._time_limit:g} seconds. Send less at once."
            raise HTTPException(422, detail) from None
        except ProcessExpired:
            detail = "The process for this request was killed, perhaps for lack of memory. Try again, or send less."
            raise HTTPException(503, detail, {"Retry-After": "1"}) from None
        if isinstance(outcome, Problem):
            raise HTTPException(outcome.status, outcome.detail)
        return outcome

    def close(self) -> None:
        self._processes.stop()  # type: ignore[no-untyped-call]
        self._processes.join()


def _prepare(log_level: LogLevel) -> None:
    when_orphaned(lambda: os._exit(1))
    configure_logging(log_level)
    threadpool_limits(1)
    if hasattr(os, "nice"):
        os.nice(_NICENESS)


def _call(request: str | None, function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result | Problem:
    request_id.set(request)
    try:
        return function(*arguments)
    except Exception as error:
        return problem_of(error)
