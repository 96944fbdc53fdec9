"""The connection to SQLite or PostgreSQL, and what happens when there is none."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from fitdoctor.jobs.errors import JobsUnavailableError
from fitdoctor.jobs.settings import JobSettings
from fitdoctor.jobs.tables import metadata

logger = logging.getLogger("fitdoctor.jobs")

_ADVISORY_LOCK = int.from_bytes(b"fitdoc")
# Storing the largest request holds SQLite's one write lock for a few seconds.
_SQLITE_BUSY_SECONDS = 30
# A server that has vanished is noticed in seconds, and not after TCP's quarter of an hour. The URL may override them.
_LIBPQ_DEFAULTS = {
    "application_name": "fitdoctor",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}
# A worker's threads each borrow a connection for milliseconds at a time.
_POOL: dict[str, Any] = {"pool_size": 5, "max_overflow": 10, "hide_parameters": True}


class Database:
    """Connects on first use, and again after a failure."""

    def __init__(self, settings: JobSettings, *, redoable: bool = False) -> None:
        """Writes that are redoable after a power cut, as a worker's are, do not wait for SQLite's disk."""
        url = sa.make_url(settings.database_url.get_secret_value())
        self._file = Path(url.database or "").expanduser() if url.drivername == "sqlite" else None
        self.engine = _sqlite_engine(self._file, redoable) if self._file else _postgresql_engine(url)
        self._prepared = False
        self._failing = False

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self.guarded():
            if not self._prepared:
                self._prepare()
            with self.engine.begin() as connection:
                yield connection
        if self._failing:
            self._failing = False
            logger.info("The database of jobs is back.")

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turn any failure of the database into one error. Its cause goes to the log, once per outage."""
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, OSError) as error:
            if not self._failing:
                logger.warning("The database of jobs is unavailable: %s", getattr(error, "orig", error))
            self._prepared, self._failing = False, True
            raise JobsUnavailableError from None

    def _prepare(self) -> None:
        if self._file and not self._file.exists():
            # Users' data sets pass through this file.
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.touch(mode=0o600)
        with self.engine.begin() as connection:
            take_turn(connection)
            metadata.create_all(connection)
        self._prepared = True


def take_turn(connection: sa.Connection) -> None:
    """As a transaction's first statement: wait for every other that did the same, in any process."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))


def _sqlite_engine(file: Path, redoable: bool) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(file)),
        connect_args={"timeout": _SQLITE_BUSY_SECONDS, "isolation_level": "IMMEDIATE"},
        **_POOL,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # With a write-ahead log, reading a job never waits for a worker's write.
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute(f"PRAGMA synchronous = {'NORMAL' if redoable else 'FULL'}")
        # DBOS deletes a workflow's steps by cascade.
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _postgresql_engine(url: sa.URL) -> sa.Engine:
    url = url.set(drivername="postgresql+psycopg", query={**_LIBPQ_DEFAULTS, **url.query})
    engine = sa.create_engine(url, pool_pre_ping=True, **_POOL)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A process that freezes in a transaction must not keep a job's row locked.
        connection.execute("SET idle_in_transaction_session_timeout = '60s'")
        connection.commit()

    return engine
