"""Processes for work that would stall the event loop. Threads would not do: JSON, pydantic and charts hold the GIL."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_limits

from fitdoctor.api.logs import configure_logging, request_id
from fitdoctor.api.problems import Problem, problem_of
from fitdoctor.jobs.processes import ChildDiedError, Children
from fitdoctor.settings import LogLevel

Result = TypeVar("Result")

# Behind the event loop, and ahead of jobs: somebody is waiting for this work.
_NICENESS = 5


class Pool:
    """Replaces any process that dies or overruns. One starts at once, and the others when they are needed."""

    def __init__(self, processes: int, time_limit: float, log_level: LogLevel) -> None:
        self._time_limit = time_limit
        self._helpers = Children(processes, "fitdoctor-helper", partial(_serve, log_level), _NICENESS)
        self._threads = ThreadPoolExecutor(processes, thread_name_prefix="pool")
        self._helpers.all[0].start()

    async def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        call = self._threads.submit(self._ask, (request_id.get(), function, arguments))
        try:
            outcome: Result | Problem = await asyncio.wrap_future(call)
        except TimeoutError:
            detail = f"This request takes more than the limit of {self._time_limit:g} seconds. Send less at once."
            raise HTTPException(422, detail) from None
        except ChildDiedError:
            detail = "The process for this request was killed, perhaps for lack of memory. Try again, or send less."
            raise HTTPException(503, detail, {"Retry-After": "1"}) from None
        if isinstance(outcome, Problem):
            raise HTTPException(outcome.status, outcome.detail)
        return outcome

    def close(self) -> None:
        self._helpers.close()
        self._threads.shutdown(cancel_futures=True)

    def _ask(self, call: object) -> Any:
        with self._helpers.borrow() as helper:
            return helper.ask(call, self._time_limit)


def _serve(log_level: LogLevel, connection: Connection) -> None:
    configure_logging(log_level)
    # Loaded ahead of the first log, which would otherwise wait for it.
    import_module("fitdoctor.api.answers")
    threadpool_limits(1)
    connection.send(True)
    while True:
        connection.send(_call(*connection.recv()))


def _call(request: str | None, function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result | Problem:
    request_id.set(request)
    try:
        return function(*arguments)
    except Exception as error:
        return problem_of(error)
