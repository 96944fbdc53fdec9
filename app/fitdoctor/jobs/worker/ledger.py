"""Which pieces of each job are enqueued, and which are done. Every write may safely be made twice."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import sqlalchemy as sa

from fitdoctor.jobs.database import Database
from fitdoctor.jobs.tables import FORMAT, IS_OPEN, NOW, RELEASE, jobs, pieces, requests

_IS_OURS = IS_OPEN & (jobs.c.planned_by == RELEASE)
_IS_THIS = _IS_OURS & (jobs.c.id == sa.bindparam("job"))
_TALLIES = sa.select(jobs.c.id, jobs.c.pieces, jobs.c.enqueued, jobs.c.done).where(_IS_OURS).order_by(jobs.c.created_at)


class Tally(NamedTuple):
    id: str
    pieces: int
    enqueued: int
    done: int


class Ledger:
    """Sees only the open jobs that this release planned, so work on any other job has no effect."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def tallies(self) -> list[Tally]:
        return [Tally(*row) for row in self._database.execute(_TALLIES)]

    def is_wanted(self, job_id: str) -> bool:
        return bool(self._database.execute(sa.select(jobs.c.id).where(_IS_THIS), job=job_id))

    def extend(self, job: Tally, enqueued: int, enqueue: Callable[[sa.Connection], None]) -> None:
        """Enqueue more pieces and count them in one transaction, unless another worker has just done so."""
        claim = jobs.update().where(_IS_THIS, jobs.c.enqueued == job.enqueued).values(enqueued=enqueued)
        with self._database.transaction() as connection:
            if connection.execute(claim, {"job": job.id}).rowcount:
                enqueue(connection)

    def start(self, job_id: str, time_limit: float) -> bool:
        """Mark the job as running, and tell whether it is still wanted."""
        start = jobs.update().where(_IS_THIS, jobs.c.status == "queued")
        self._database.execute(start.values(status="running", started_at=NOW, deadline=NOW + time_limit), job=job_id)
        return self.is_wanted(job_id)

    def request(self, job_id: str) -> bytes | None:
        found = self._database.execute(sa.select(requests.c.body).where(requests.c.job_id == job_id))
        return found[0].body if found else None

    def record(self, job_id: str, position: int, output: bytes) -> list[bytes] | None:
        """Keep a piece. Once all are there, return them in order."""
        of_job = pieces.c.job_id == job_id
        # The update changes nothing. It locks the job, so that exactly one piece is the last.
        lock = jobs.update().where(_IS_THIS).values(done=jobs.c.done).returning(jobs.c.pieces, jobs.c.done)
        with self._database.transaction() as connection:
            if (job := connection.execute(lock, {"job": job_id}).first()) is None:
                return None
            done = job.done
            if connection.scalar(sa.select(pieces.c.position).where(of_job, pieces.c.position == position)) is None:
                done += 1
                connection.execute(pieces.insert(), {"job_id": job_id, "position": position, "output": output})
                connection.execute(jobs.update().where(jobs.c.id == job_id).values(done=done))
            if done < job.pieces:
                return None
            return list(connection.scalars(sa.select(pieces.c.output).where(of_job).order_by(pieces.c.position)))

    def stranded(self, releases: Collection[str]) -> list[str]:
        """The open jobs that none of these releases planned, and that this one can read."""
        query = sa.select(jobs.c.id).where(IS_OPEN, jobs.c.planned_by.not_in(releases), jobs.c.format <= FORMAT)
        return [row.id for row in self._database.execute(query)]

    def adopt(self, job_id: str, piece_count: int) -> None:
        """Queue another release's job afresh, as one of this release."""
        afresh = {"status": "queued", "enqueued": 0, "done": 0, "started_at": None, "deadline": None}
        claim = jobs.update().where(jobs.c.id == job_id, IS_OPEN, jobs.c.planned_by != RELEASE)
        ours = {"format": FORMAT, "planned_by": RELEASE, "pieces": piece_count}
        with self._database.transaction() as connection:
            if connection.execute(claim.values(**afresh, **ours)).rowcount:
                connection.execute(pieces.delete().where(pieces.c.job_id == job_id))
