import os
import uuid

import psycopg
import pytest
import sqlalchemy as sa

from fitdoctor.jobs.database import Database
from fitdoctor.jobs.settings import JobSettings
from tests.postgres import Postgres


@pytest.fixture(scope="session")
def postgres_server():
    """A throwaway server, unless TEST_POSTGRES_URL names one."""
    if url := os.environ.get("TEST_POSTGRES_URL"):
        yield url
    else:
        with Postgres() as server:
            yield server.url


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield sa.make_url(postgres_server).set(database=name).render_as_string(hide_password=False)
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
