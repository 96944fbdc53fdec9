import os
import uuid

import psycopg
import pytest
import sqlalchemy as sa

from fitdoctor.jobs.database import Database
from fitdoctor.jobs.settings import JobSettings


@pytest.fixture
def postgres_url():
    """An empty database on the server that TEST_POSTGRES_URL names."""
    if not (server := os.environ.get("TEST_POSTGRES_URL")):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("no PostgreSQL: set TEST_POSTGRES_URL, or run `.ci/with-postgres make test`")
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield sa.make_url(server).set(database=name).render_as_string(hide_password=False)
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/jobs.sqlite"


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def settings(request):
    return JobSettings(database_url=request.getfixturevalue(f"{request.param}_url"))


@pytest.fixture
def database(settings):
    database = Database(settings)
    yield database
    database.engine.dispose()
