"""An SQLite file of jobs, which somebody may delete while it is open."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

# Storing the largest request holds SQLite's one write lock for a few seconds.
_BUSY_SECONDS = 30
# Emptying the log holds up writers while it waits for readers. Ours take milliseconds, but a backup may take hours.
_EMPTYING_MILLISECONDS = 100


class SqliteFile:
    def __init__(self, path: Path, redoable: bool) -> None:
        self.path = path.expanduser().resolve()
        self._redoable = redoable
        # Commits go to the write-ahead log first, and the third file is its index.
        self._companions = [self.path.with_name(self.path.name + suffix) for suffix in ("-wal", "-shm")]

    def engine(self, **pool: Any) -> sa.Engine:
        engine = sa.create_engine(sa.URL.create("sqlite", database=str(self.path)), creator=self._connect, **pool)

        @sa.event.listens_for(engine, "connect")
        def remember_files(_: object, record: sa.pool.ConnectionPoolEntry) -> None:
            record.info["inodes"] = self._inodes()

        return engine

    def create(self) -> None:
        if not self.path.exists():
            # Users' data sets pass through this file.
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)

    def confirm(self, connection: sa.Connection) -> None:
        """Raise if the connection's files are no longer at their path. SQLite would go on writing to them."""
        opened, present = connection.info["inodes"], self._inodes()
        if opened == present:
            return
        # Where only the log was deleted, this saves what it held.
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        # What is left of the old log and its index would corrupt the next database.
        for companion in self._companions:
            if present.get(companion) == opened.get(companion):
                companion.unlink(missing_ok=True)
        raise FileNotFoundError(f"{self.path} or its write-ahead log was deleted or replaced")

    def empty_log(self, connection: sa.Connection) -> bool:
        """Move the log into the main file and cut it to nothing. False where another connection is in the way."""
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_EMPTYING_MILLISECONDS}")
        try:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def _inodes(self) -> dict[Path, int]:
        inodes = {}
        for file in (self.path, *self._companions):
            with suppress(FileNotFoundError):
                inodes[file] = file.stat().st_ino
        return inodes

    def _connect(self) -> sqlite3.Connection:
        # mode=rw, because a file that SQLite made itself could be read by every user.
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw",
            uri=True,
            timeout=_BUSY_SECONDS,
            isolation_level="IMMEDIATE",
            check_same_thread=False,
        )
        # With a write-ahead log, reading a job never waits for a worker's write.
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute(f"PRAGMA synchronous = {'NORMAL' if self._redoable else 'FULL'}")
        # DBOS deletes a workflow's steps by cascade.
        connection.execute("PRAGMA foreign_keys = ON")
        # A finished job's data set must not linger in free pages.
        connection.execute("PRAGMA secure_delete = ON")
        # The first read opens the log.
        connection.execute("PRAGMA schema_version").fetchall()
        return connection
