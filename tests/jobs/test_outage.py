"""The database is down at the start, comes up, goes down in the middle of a job, and comes back."""

import contextlib
import socket
import threading

import psycopg
import pytest
import sqlalchemy as sa

from tests.jobs.support import JOBS, SMALL, finished, job_of, submit, undisturbed_points
from tests.serving import Service, free_port, wait_until

pytestmark = pytest.mark.slow

METRICS = {"metric": "error_rate", "train": 0.24, "validation": 0.26}


@contextlib.contextmanager
def relay(port, target):
    """While it is open, the loopback port leads to the target. Closing it cuts every connection."""
    listener = socket.create_server(("127.0.0.1", port))
    sockets = [listener]

    def cut(end):
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)

    def carry(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(2**16):
                sink.sendall(data)
        cut(sink)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(target)
                sockets.extend(ends)
                for direction in (ends, ends[::-1]):
                    threading.Thread(target=carry, args=direction, daemon=True).start()

    accepting = threading.Thread(target=accept, daemon=True)
    accepting.start()
    try:
        yield
    finally:
        cut(listener)
        accepting.join()
        for end in sockets:
            cut(end)
            end.close()


def succeeds(url, statements):
    with contextlib.suppress(psycopg.errors.DeadlockDetected), psycopg.connect(url) as connection:
        return connection.execute(statements)


def assert_only_jobs_are_down(api):
    assert api.post("/v1/diagnose/metrics", json=METRICS).status_code == 200
    assert api.get("/ready").json()["database"] is False
    refusal = api.post(JOBS, json=SMALL)
    assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "5")
    assert "database" in refusal.json()["detail"]


def test_postgresql_comes_and_goes(tmp_path, postgres_url):
    url, port = sa.make_url(postgres_url), free_port()
    relayed = url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
    target = url.host, url.port or 5432
    with Service(tmp_path, FITDOCTOR_DATABASE_URL=relayed) as api:
        assert_only_jobs_are_down(api)
        with relay(port, target):
            address = submit(api, job_of(6))
            wait_until(lambda: api.get(address).json()["progress"])
        assert_only_jobs_are_down(api)
        assert api.get(address).status_code == 503
        with relay(port, target):
            assert finished(api, address)["result"]["points"] == undisturbed_points(6)
    log = api.log.read_text()
    assert "The database of jobs is unavailable" in log
    assert not url.password or url.password not in log


def test_a_postgresql_that_comes_back_empty_is_set_up_again(tmp_path, postgres_url):
    with Service(tmp_path, FITDOCTOR_DATABASE_URL=postgres_url) as api:
        emptied = "DROP SCHEMA dbos, public CASCADE; CREATE SCHEMA public"
        wait_until(lambda: succeeds(postgres_url, emptied))
        address = wait_until(lambda: api.post(JOBS, json=SMALL).headers.get("location"))
        assert finished(api, address)["status"] == "succeeded"


def test_an_sqlite_file_that_cannot_be_made(tmp_path):
    (obstacle := tmp_path / "data").touch()
    with Service(tmp_path, "--no-worker", FITDOCTOR_DATABASE_URL=f"sqlite:///{obstacle}/jobs.sqlite") as api:
        assert_only_jobs_are_down(api)
        obstacle.unlink()
        assert api.get(submit(api, SMALL)).json()["status"] == "queued"
