"""What is stored. Requests and results are JSON. Times are Unix seconds on the database's clock."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from fitdoctor.installation import version
from fitdoctor.schemas.job import UNFINISHED

# Raise it when a stored request or result changes shape, and keep reading every earlier one.
# Format 2 added floor jobs, idempotency keys, and fields of requests and results that all have defaults.
# Format 3 added more such fields, to tables, floors and the diagnosis in a result.
FORMAT = 3
# Pieces are folded only with pieces of the same release, as another may cut or seed the trials differently.
# The format is part of the name, because two installs from git can differ in it and still share a version.
RELEASE = f"{version()}+format{FORMAT}"

_SQLITE_PAGE_BYTES = 4096


class _Padded(sa.TypeDecorator[Any]):
    """A value after a page of spaces, so that all of it lies in overflow pages, which SQLite blanks on deletion.

    The start of a row moves between a table's pages as they fill, and leaves copies that secure_delete misses.
    JSON may start with spaces, so a release that knows nothing of them reads it too.
    """

    impl: sa.types.TypeEngine[Any] | type[sa.types.TypeEngine[Any]] = sa.Text
    cache_ok = True
    padding: str | bytes = " " * _SQLITE_PAGE_BYTES

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> Any:
        return value and self.padding + value

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return value and value.removeprefix(self.padding)


class _PaddedBytes(_Padded):
    impl = sa.LargeBinary
    cache_ok = True
    padding = b" " * _SQLITE_PAGE_BYTES


_USERS_TEXT = sa.Text().with_variant(_Padded(), "sqlite")
_USERS_BYTES = sa.LargeBinary().with_variant(_PaddedBytes(), "sqlite")

metadata = sa.MetaData()

jobs = sa.Table(
    "fitdoctor_jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("planned_by", sa.Text, nullable=False),
    sa.Column("pieces", sa.Integer, nullable=False),
    sa.Column("enqueued", sa.Integer, nullable=False, default=0),
    sa.Column("done", sa.Integer, nullable=False, default=0),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("deadline", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("expires_at", sa.Double, index=True),
    sa.Column("upload", _USERS_TEXT),
    sa.Column("error", sa.Text),
    sa.Column("result", _USERS_TEXT),
    sa.Column("kind", sa.Text, nullable=False, server_default="decomposition"),
    # Both are digests, and are kept only for a job that came with an Idempotency-Key.
    sa.Column("key_digest", sa.Text, index=True),
    sa.Column("request_digest", sa.Text),
)

# Requests and pieces are kept only until their job ends.
requests = sa.Table(
    "fitdoctor_requests",
    metadata,
    sa.Column("job_id", sa.ForeignKey(jobs.c.id), primary_key=True),
    sa.Column("body", _USERS_BYTES, nullable=False),
)

pieces = sa.Table(
    "fitdoctor_pieces",
    metadata,
    sa.Column("job_id", sa.ForeignKey(jobs.c.id), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("output", _USERS_BYTES, nullable=False),
)

workers = sa.Table(
    "fitdoctor_workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("release", sa.Text, nullable=False),
    sa.Column("processes", sa.Integer, nullable=False),
    sa.Column("alive_until", sa.Double, nullable=False),
)


def migrate(connection: sa.Connection) -> None:
    """Add the tables and columns that are missing. Nothing is changed or dropped, so an earlier release works on."""
    metadata.create_all(connection)
    present = {column["name"] for column in sa.inspect(connection).get_columns(jobs.name)}
    if missing := [column for column in jobs.columns if column.name not in present]:
        for column in missing:
            definition = sa.schema.CreateColumn(column).compile(connection)
            connection.exec_driver_sql(f"ALTER TABLE {jobs.name} ADD COLUMN {definition}")
        for index in jobs.indexes:
            index.create(connection, checkfirst=True)


class _Now(FunctionElement[float]):
    type = sa.Double()
    inherit_cache = True


@compiles(_Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - julianday('1970-01-01')) * 86400)"


@compiles(_Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


# One clock for all machines, so that a wrong one cannot end a job or declare a worker dead.
NOW = _Now()

# Statuses are written into the statement, as an expanding parameter would be rendered anew at every poll.
IS_UNFINISHED = sa.or_(*(jobs.c.status == sa.literal_column(f"'{status}'") for status in UNFINISHED))
IS_OVERDUE = IS_UNFINISHED & (jobs.c.deadline <= NOW)
IS_OPEN = IS_UNFINISHED & (jobs.c.deadline.is_(None) | (jobs.c.deadline > NOW))
IS_ALIVE = workers.c.alive_until > NOW
