"""Each dependency is put to work once, through the installed command. .ci/check-wheel runs this too."""

import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from sklearn.linear_model import Ridge

import fitdoctor
from tests.postgres import Postgres
from tests.serving import DEADLINE, Service

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
COMMAND = Path(sys.executable).with_name("fitdoctor")
LOG = (ROOT / "examples/keras.csv").read_bytes()
TABLE = "a,y\n" + "".join(f"{a},{a + a * a % 7}\n" for a in range(80))


def run(*arguments):
    return subprocess.run([COMMAND, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=DEADLINE)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("smoke"), "--workers", "2", FITDOCTOR_CORS_ORIGINS="https://a.example") as api:
        yield api


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--help"], 0),
        (["diagnose", "examples/healthy.csv"], 0),
        (["diagnose", "examples/keras.csv"], 1),
        (["diagnose", "missing.csv"], 2),
        (["diagnose", "--no-such-option"], 2),
        (["decompose", "examples/decompose.json"], 0),
    ],
)
def test_the_command_exits_as_a_pipeline_expects(arguments, status):
    ended = run(*arguments)
    assert ended.returncode == status, ended.stderr
    assert "Traceback" not in ended.stderr
    assert "itself failed" not in ended.stderr


def test_event_files_are_read():
    assert json.loads(run("diagnose", "tests/readers/logs/keras-board", "--format", "json").stdout)["kind"] == "history"


def test_a_log_is_the_same_in_a_form_compressed_in_a_workbook_and_through_the_client(service):
    book = openpyxl.Workbook()
    for line in LOG.decode().splitlines():
        book.active.append(line.split(","))
    book.save(workbook := io.BytesIO())
    uploads = [
        {"files": {"file": LOG}},
        {"content": gzip.compress(LOG), "headers": {"content-encoding": "gzip"}},
        {"content": workbook.getvalue()},
    ]
    assert {service.post("/v1/diagnose/file", **upload).json()["verdict"] for upload in uploads} == {"overfitting"}
    assert "<svg" in service.post("/v1/diagnose/file", content=LOG, headers={"accept": "text/html"}).text
    assert run("diagnose", "examples/keras.csv", "--url", service.url).returncode == 1


@pytest.mark.parametrize("path", ["/", "/docs", "/openapi.json", "/metrics", "/v1/catalog"])
def test_pages_answer(service, path):
    assert service.get(path, headers={"origin": "https://a.example"}).status_code == 200


def test_a_floor_is_estimated_on_sqlite(service):
    job = service.post("/v1/decompose/floor?target=y&wait=60", content=TABLE)
    assert service.get(job.headers["location"], params={"wait": 60}).json()["status"] == "succeeded"


def test_a_decomposition_runs_on_postgresql(tmp_path):
    with Postgres() as database, Service(tmp_path, FITDOCTOR_DATABASE_URL=database.url) as api:
        job = api.post("/v1/decompose/jobs?wait=60", content=(ROOT / "examples/decompose.json").read_bytes())
        assert job.json()["status"] == "succeeded"


def test_an_estimator_is_decomposed():
    x = np.random.default_rng(0).normal(size=(60, 2))
    y = x.sum(axis=1) ** 2
    (point,) = fitdoctor.decompose_estimator(Ridge(), x[:40], y[:40], x[40:], y[40:], trials=10).points
    assert 0 < point.variance < point.total
