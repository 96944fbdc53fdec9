"""The connection to SQLite or PostgreSQL, and what happens when there is none."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from fitdoctor.jobs.errors import JobsUnavailableError
from fitdoctor.jobs.settings import JobSettings
from fitdoctor.jobs.sqlite import SqliteFile
from fitdoctor.jobs.tables import migrate

logger = logging.getLogger("fitdoctor.jobs")

_ADVISORY_LOCK = int.from_bytes(b"fitdoc")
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
        self._file = SqliteFile(Path(url.database or ""), redoable) if url.drivername == "sqlite" else None
        self.engine = self._file.engine(**_POOL) if self._file else _postgresql_engine(url)
        self._prepared = False
        self._failing = False
        # An earlier process may have been killed between deleting rows and erasing them.
        self._erasure_owed = True

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self.guarded():
            if not self._prepared:
                self._prepare()
            with self._committed() as connection:
                yield connection
        if self._failing:
            self._failing = False
            logger.info("The database of jobs is back.")

    def execute(self, statement: sa.Executable, **parameters: Any) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        """One statement in a transaction of its own, and any rows that it gives."""
        with self.transaction() as connection:
            result = connection.execute(statement, parameters)
            return result.all() if result.returns_rows else []

    def erase(self, *, deleted: bool) -> None:
        """Take deleted rows out of SQLite's files. What cannot be done now is done by a later call.

        A deletion only adds blank pages to the log. The earlier ones stay there, and in the main file.
        """
        if self._file and (deleted or self._erasure_owed):
            self._erasure_owed = erased = False
            with suppress(JobsUnavailableError), self.transaction() as connection:
                erased = self._file.empty_log(connection)
            if not erased:
                self._erasure_owed = True

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turn any failure of the database into one error. Its cause goes to the log, once per outage."""
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, OSError) as error:
            if not self._failing:
                logger.warning("The database of jobs is unavailable: %s", getattr(error, "orig", error))
            if self._file:
                # The other connections may be to a file that is gone.
                self.engine.dispose()
            self._prepared, self._failing = False, True
            raise JobsUnavailableError from None

    @contextmanager
    def _committed(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            try:
                with connection.begin():
                    yield connection
            finally:
                # After the commit, so that nothing counts as kept that went into a deleted file.
                if self._file and not connection.invalidated:
                    self._file.confirm(connection)

    def _prepare(self) -> None:
        if self._file:
            self._file.create()
        with self._committed() as connection:
            take_turn(connection)
            migrate(connection)
        self._prepared = True


def take_turn(connection: sa.Connection) -> None:
    """As a transaction's first statement: wait for every other that did the same, in any process."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))


def _postgresql_engine(url: sa.URL) -> sa.Engine:
    url = url.set(drivername="postgresql+psycopg", query={**_LIBPQ_DEFAULTS, **url.query})
    engine = sa.create_engine(url, pool_pre_ping=True, **_POOL)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A process that freezes in a transaction must not keep a job's row locked.
        connection.execute("SET idle_in_transaction_session_timeout = '60s'")
        connection.commit()

    return engine
