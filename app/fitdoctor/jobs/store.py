"""A job's record, from its submission to its deletion."""

import uuid
from datetime import UTC, datetime
from hashlib import sha256

import sqlalchemy as sa

from fitdoctor.jobs.database import Database, take_turn
from fitdoctor.jobs.errors import JobNotFoundError, JobsUnavailableError, QueueFullError
from fitdoctor.jobs.settings import JobSettings
from fitdoctor.jobs.submission import Submission
from fitdoctor.jobs.tables import (
    FORMAT,
    IS_ALIVE,
    IS_OPEN,
    IS_OVERDUE,
    IS_UNFINISHED,
    NOW,
    RELEASE,
    jobs,
    pieces,
    requests,
    workers,
)
from fitdoctor.schemas.decomposition import Decomposition
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.floor import Floor
from fitdoctor.schemas.job import Job, JobKind, JobStatus, UploadedTable

# The pieces have yet to be folded, so only success is shown as complete.
_MOST_PROGRESS_UNFINISHED = 0.99
# A job is refused where its estimate is this many times its time limit. A faster machine would not make that up.
_HOPELESS_OVERRUN = 3
_TO_FIT_THE_LIMIT = "Ask for fewer trials or values, send fewer rows, or raise FITDOCTOR_JOB_TIME_LIMIT."
_RESULTS: dict[JobKind, type[Decomposition | Floor]] = {"decomposition": Decomposition, "floor": Floor}
_TIMES = ("created_at", "started_at", "finished_at", "expires_at")

_COUNT_OPEN = sa.select(sa.func.count()).where(IS_OPEN)
_OPEN_IDS = sa.select(jobs.c.id).where(IS_OPEN)
_UNATTENDED_IDS = _OPEN_IDS.where(jobs.c.planned_by.not_in(sa.select(workers.c.release).where(IS_ALIVE)))
_PROCESSES = sa.select(sa.func.sum(workers.c.processes)).where(IS_ALIVE)
_IS_KEPT = jobs.c.expires_at.is_(None) | (jobs.c.expires_at > NOW)
_READ = sa.select(jobs, IS_OVERDUE.label("overdue")).where(jobs.c.id == sa.bindparam("job_id"), _IS_KEPT)
_READ_BY_KEY = sa.select(jobs.c.id, jobs.c.request_digest).where(
    jobs.c.key_digest == sa.bindparam("key_digest"), _IS_KEPT
)


class Store:
    def __init__(self, database: Database, settings: JobSettings) -> None:
        self._database = database
        self._settings = settings

    def add(self, submission: Submission, key: str | None = None) -> Job:
        """With the idempotency key and the request of a job that is still kept, this is that job."""
        digests = {"key_digest": _digest(key.encode()), "request_digest": _digest(submission.request)} if key else {}
        with self._database.transaction() as connection:
            take_turn(connection)
            if not key or (earlier := connection.execute(_READ_BY_KEY, digests).first()) is None:
                self._admit(connection, submission)
                return _insert(connection, submission, digests)
        if earlier.request_digest != digests["request_digest"]:
            raise InputError("Idempotency-Key: this key came before with another request. Give each job its own key.")
        return self.get(earlier.id)

    def get(self, job_id: str) -> Job:
        if not (found := self._database.execute(_READ, job_id=job_id)):
            raise JobNotFoundError
        row = found[0]._mapping
        if row["overdue"]:
            # Done by whoever reads, so that the limit holds even when no worker is left.
            self._time_out(row)
            return self.get(job_id)
        return _to_job(row)

    def open_ids(self) -> set[str]:
        return {row.id for row in self._database.execute(_OPEN_IDS)}

    def unattended_ids(self) -> set[str]:
        """The open jobs that no live worker can run."""
        return {row.id for row in self._database.execute(_UNATTENDED_IDS)}

    def finish(self, job_id: str, status: JobStatus, *, result: str | None = None, error: str | None = None) -> None:
        """The first ending stands: a job that has already finished is left as it is."""
        ending = {"status": status, "result": result, "error": error}
        times = {"finished_at": NOW, "expires_at": NOW + self._settings.job_retention}
        with self._database.transaction() as connection:
            connection.execute(jobs.update().where(jobs.c.id == job_id, IS_UNFINISHED).values(**ending, **times))
            deletions = [table.delete().where(table.c.job_id == job_id) for table in (requests, pieces)]
            deleted = sum(connection.execute(deletion).rowcount for deletion in deletions)
        self._database.erase(deleted=deleted > 0)

    def sweep(self) -> None:
        """End the jobs that are past their time limit, and delete those that have expired."""
        with self._database.transaction() as connection:
            overdue = connection.execute(sa.select(jobs).where(IS_OVERDUE)).mappings().all()
            expired = connection.execute(jobs.delete().where(jobs.c.expires_at <= NOW)).rowcount
        self._database.erase(deleted=expired > 0)
        for row in overdue:
            self._time_out(row)

    def _admit(self, connection: sa.Connection, submission: Submission) -> None:
        limit = self._settings.job_time_limit
        if submission.seconds > _HOPELESS_OVERRUN * limit:
            processes = min(connection.scalar(_PROCESSES) or self._settings.job_processes, submission.pieces)
            if (seconds := submission.seconds / processes) > _HOPELESS_OVERRUN * limit:
                raise InputError(
                    f"This job would take about {seconds:,.0f} seconds here, far past the time limit of {limit:,g}. "
                    f"{_TO_FIT_THE_LIMIT}"
                )
        if connection.execute(_COUNT_OPEN).scalar_one() >= self._settings.max_jobs:
            raise QueueFullError(self._settings.max_jobs)

    def _time_out(self, row: sa.RowMapping) -> None:
        error = (
            f"The job reached its time limit of {row['deadline'] - row['started_at']:,.6g} seconds with "
            f"{_progress(row):.0%} done. {_TO_FIT_THE_LIMIT}"
        )
        self.finish(row["id"], "timed_out", error=error)


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()


def _insert(connection: sa.Connection, submission: Submission, digests: dict[str, str]) -> Job:
    row = {
        "id": str(uuid.uuid4()),
        "format": FORMAT,
        "kind": submission.kind,
        "status": "queued",
        "planned_by": RELEASE,
        "pieces": submission.pieces,
        "upload": submission.upload.model_dump_json() if submission.upload else None,
        **digests,
    }
    added = connection.execute(jobs.insert().values(created_at=NOW).returning(jobs), row).one()
    connection.execute(requests.insert(), {"job_id": added.id, "body": submission.request})
    return _to_job(added._mapping)


def _progress(row: sa.RowMapping) -> float:
    return 1.0 if row["status"] == "succeeded" else min(float(row["done"] / row["pieces"]), _MOST_PROGRESS_UNFINISHED)


def _to_job(row: sa.RowMapping) -> Job:
    if row["format"] > FORMAT:
        raise JobsUnavailableError("This job was stored by a newer fitdoctor than the one that answered")
    return Job(
        id=row["id"],
        kind=row["kind"],
        status=row["status"],
        progress=_progress(row),
        upload=row["upload"] and UploadedTable.model_validate_json(row["upload"]),
        result=row["result"] and _RESULTS[row["kind"]].model_validate_json(row["result"]),
        error=row["error"],
        **{name: row[name] and datetime.fromtimestamp(row[name], UTC) for name in _TIMES},
    )
