"""Which workers are alive, and how much there is for them to do."""

from dataclasses import dataclass

import sqlalchemy as sa

from fitdoctor.jobs.database import Database
from fitdoctor.jobs.settings import JobSettings
from fitdoctor.jobs.tables import IS_ALIVE, IS_OPEN, NOW, RELEASE, jobs, workers


@dataclass(frozen=True)
class JobsHealth:
    database: bool
    workers: int = 0
    queued: int = 0
    running: int = 0


@dataclass(frozen=True)
class Member:
    id: str
    release: str
    processes: int


class Roster:
    def __init__(self, database: Database) -> None:
        self._database = database

    def renew(self, worker_id: str, settings: JobSettings) -> bool:
        """A heartbeat. False means that the worker is not on the roster."""
        renewal = workers.update().where(workers.c.id == worker_id).values(alive_until=NOW + settings.worker_timeout)
        with self._database.transaction() as connection:
            return bool(connection.execute(renewal).rowcount)

    def join(self, worker_id: str, settings: JobSettings) -> None:
        row = {"id": worker_id, "release": RELEASE, "processes": settings.job_processes}
        with self._database.transaction() as connection:
            connection.execute(workers.delete().where(~IS_ALIVE))
            connection.execute(workers.insert().values(**row, alive_until=NOW + settings.worker_timeout))

    def leave(self, worker_id: str) -> None:
        self._database.execute(workers.delete().where(workers.c.id == worker_id))

    def alive(self) -> list[Member]:
        query = sa.select(workers.c.id, workers.c.release, workers.c.processes).where(IS_ALIVE)
        return [Member(*row) for row in self._database.execute(query)]

    def health(self) -> JobsHealth:
        query = sa.select(jobs.c.status, sa.func.count().label("jobs")).where(IS_OPEN).group_by(jobs.c.status)
        counts = {row.status: row.jobs for row in self._database.execute(query)}
        return JobsHealth(database=True, workers=len(self.alive()), **counts)
