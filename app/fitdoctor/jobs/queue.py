"""Jobs as a replica of the service sees them. It computes nothing and keeps nothing, so any replica can answer."""

import asyncio
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Self, TypeVar

from fitdoctor.jobs.database import Database
from fitdoctor.jobs.errors import JobNotFoundError, JobsUnavailableError
from fitdoctor.jobs.roster import JobsHealth, Roster
from fitdoctor.jobs.settings import JobSettings
from fitdoctor.jobs.store import Store
from fitdoctor.jobs.submission import Submission
from fitdoctor.jobs.sweeper import Sweeper
from fitdoctor.jobs.waiters import Waiters
from fitdoctor.schemas.job import Job

T = TypeVar("T")

# A longer wait is cut to this, which is as long as common proxies keep a silent connection.
MAX_WAIT_SECONDS = 60
# The database has threads of its own, so that a slow one cannot take those that diagnoses need.
_THREADS = 4
_PATIENCE_SECONDS = 30
# Below the few seconds after which a probe gives up.
_HEALTH_PATIENCE_SECONDS = 2
_SWEEP_SECONDS = 2


class JobQueue:
    """An async context manager, which opens whether or not the database is up."""

    def __init__(self, settings: JobSettings) -> None:
        self._database = Database(settings)
        self._store = Store(self._database, settings)
        self._sweeper = Sweeper(self._store, settings)
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="jobs")
        self._waiters = Waiters(lambda: self._call(self._store.open_ids))

    async def __aenter__(self) -> Self:
        self._tasks = [asyncio.create_task(self._waiters.watch()), asyncio.create_task(self._keep_sweeping())]
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await asyncio.to_thread(self._threads.shutdown, cancel_futures=True)
        self._database.engine.dispose()

    async def submit(self, submission: Submission, wait: float = 0, key: str | None = None) -> Job:
        job = await self._call(lambda: self._store.add(submission, key))
        try:
            return await self._after_waiting(job, wait)
        except JobsUnavailableError:
            # The job is stored, and an error here would lose its id.
            return job
        except JobNotFoundError:
            raise JobsUnavailableError("The database lost this job while it ran") from None

    async def get(self, job_id: str, wait: float = 0) -> Job:
        job_id = _canonical(job_id)
        return await self._after_waiting(await self._call(lambda: self._store.get(job_id)), wait)

    async def cancel(self, job_id: str) -> Job:
        """A job that has already finished stays as it is."""
        job = await self.get(job_id)
        await self._call(lambda: self._store.finish(job.id, "cancelled"))
        return await self.get(job.id)

    async def health(self) -> JobsHealth:
        try:
            return await self._call(Roster(self._database).health, _HEALTH_PATIENCE_SECONDS)
        except JobsUnavailableError:
            return JobsHealth(database=False)

    def release_waiters(self) -> None:
        """Answer the requests that are waiting, so that they do not hold up a shutdown."""
        self._waiters.release()

    async def _keep_sweeping(self) -> None:
        while True:
            with suppress(JobsUnavailableError):
                await self._call(self._sweeper.run)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _after_waiting(self, job: Job, wait: float) -> Job:
        if job.finished or wait <= 0:
            return job
        await self._waiters.wait(job.id, min(wait, MAX_WAIT_SECONDS))
        return await self.get(job.id)

    async def _call(self, function: Callable[[], T], patience: float = _PATIENCE_SECONDS) -> T:
        try:
            async with asyncio.timeout(patience):
                return await asyncio.wrap_future(self._threads.submit(function))
        except TimeoutError:
            raise JobsUnavailableError from None


def _canonical(job_id: str) -> str:
    try:
        return str(uuid.UUID(job_id))
    except ValueError:
        raise JobNotFoundError from None
