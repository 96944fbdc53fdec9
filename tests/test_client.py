"""The client against a real service, and against a scripted one for answers that a healthy service does not give."""

import inspect
import json
import math
import signal
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

import fitdoctor
from fitdoctor.client import Client, ServiceError
from fitdoctor.diagnosis import diagnose
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import DecompositionRequest
from fitdoctor.schemas.observations import Metrics
from tests.serving import Service

SCORES = Metrics(metric="mse", train=1, validation=2)
EXPERIMENT = DecompositionRequest(
    source={"kind": "function", "expression": "x", "noise_sd": 1, "n_train": 9},
    model={"family": "ridge", "values": [1]},
)


def job(status, **fields):
    return 200, {"id": "j", "status": status, "progress": 0.5, "created_at": "2026-01-01T00:00:00Z", **fields}


class Scripted(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append((self.command, self.path, self.headers["Authorization"]))
        status, body = step() if callable(step := self.server.script.pop(0)) else step
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    do_GET = do_POST = do_DELETE = answer  # noqa: N815


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("fitdoctor.client._POLL_SECONDS", 0)
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def client(server):
    with Client(f"{server.url}/tools/", "sesame\n") as client:
        yield client


def test_a_newer_service_behind_a_path_is_understood(server, client):
    server.script = [(200, diagnose(SCORES).model_dump() | {"added_later": 1})]
    assert client.diagnose(SCORES) == diagnose(SCORES)
    assert server.asked == [("POST", "/tools/v1/diagnose/metrics", "Bearer sesame")]


@pytest.mark.parametrize(
    ("status", "body", "error", "message"),
    [
        (422, {"detail": "train: fix it."}, InputError, "^train: fix it.$"),
        (429, {"detail": "The queue is full."}, ServiceError, "429 Too Many Requests. The queue is full"),
        (502, "<html>", ServiceError, "502 Bad Gateway"),
        (200, "<html>", ServiceError, "does not answer as this version"),
        (307, "", ServiceError, "points to /elsewhere"),
    ],
)
def test_a_refusal_is_explained_after_one_request(server, client, status, body, error, message):
    server.script = [(status, body)]
    with pytest.raises(error, match=message):
        client.diagnose(SCORES)
    assert len(server.asked) == 1


def test_waiting_outlasts_an_outage_and_reports_why_a_job_ended(server, client):
    server.script = [job("queued"), (503, {"detail": "No database."}), job("timed_out", error="Use fewer trials.")]
    shares = []
    with pytest.raises(ServiceError, match="Use fewer trials"):
        client.decompose(EXPERIMENT, shares.append)
    assert shares == [0.5]


def test_giving_up_cancels_the_job(server, client, monkeypatch):
    monkeypatch.setattr("fitdoctor.client._OUTAGE_SECONDS", -1)
    server.script = [job("running"), (503, ""), job("cancelled")]
    with pytest.raises(ServiceError, match="503"):
        client.decompose(EXPERIMENT)
    assert server.asked[-1][:2] == ("DELETE", "/tools/v1/decompose/jobs/j")


def test_an_interrupt_during_the_submission_cancels_the_job(server, client):
    def interrupt_before_answering():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        return job("running")

    server.script = [interrupt_before_answering, job("cancelled")]
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        client.decompose(EXPERIMENT)
    signal.signal(signal.SIGUSR1, before)
    assert [method for method, *_ in server.asked] == ["POST", "DELETE"]


def test_errors_show_no_secret(server):
    server.script = [(404, "")]
    with Client(server.url.replace("//", "//ada:sesame@")) as client, pytest.raises(ServiceError) as password:
        client.diagnose(SCORES)
    with pytest.raises(InputError) as key:
        Client(server.url, "sesame\nseed")
    assert "sesame" not in f"{password.value} {key.value}"


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://localhost", "http://", "http://localhost:port"])
def test_an_address_needs_its_scheme_and_host(url):
    with pytest.raises(InputError, match="http://localhost:8000"):
        Client(url)


@pytest.mark.parametrize("name", sorted(set(fitdoctor.__all__) & set(vars(Client))))
def test_a_method_takes_what_the_local_function_takes(name):
    def parameters(function):
        # How many cores to use is for the service to say.
        taken = inspect.signature(function).parameters.values()
        return [(each.name, each.kind, each.default) for each in taken if each.name not in ("self", "cores")]

    assert parameters(getattr(Client, name)) == parameters(getattr(fitdoctor, name))


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, Service(tmp_path_factory.mktemp("client")) as service:
        patch.setenv("NO_PROXY", "127.0.0.1")
        with Client(service.url) as client:
            yield client


LOG = Path(__file__).parents[1] / "examples/keras.csv"
TABLE = {"x": [n / 7 for n in range(120)], "kind": list("abc" * 40), "y": [n % 3 + math.sin(n / 7) for n in range(120)]}
CALLS = {
    "a path": lambda to: to.diagnose_log(LOG, restores_best=True, allow="both diverged", target=0.4),
    "text": lambda to: to.diagnose_log(LOG.read_text(), fitdoctor.FileOptions(target=0.3), forecast_steps=[50, 90]),
    "examples": lambda to: to.diagnose(fitdoctor.Examples(label=np.arange(60) % 3, prediction=np.arange(60) % 2)),
    "scores": lambda to: to.compare(fitdoctor.CompareRequest(metric="mse", before=[1, 1.1], after=[2, 2.1, math.nan])),
    "logs": lambda to: to.compare_logs(LOG.with_name("healthy.csv"), {"ä/1": LOG, "2": LOG.read_text()}, max_drop=0.1),
    "a table": lambda to: to.decompose_table(TABLE, "y", "ridge", [0.1, 10], trials=20, ignore=["kind"]).points,
    "a floor": lambda to: round(to.estimate_floor(TABLE, "y", seed=3).best_possible, 12),
}


@pytest.mark.slow
@pytest.mark.parametrize("call", CALLS)
def test_a_service_answers_as_the_local_function_does(real, call):
    assert CALLS[call](real) == CALLS[call](fitdoctor)


@pytest.mark.slow
def test_a_batch_keeps_its_keys_and_its_refusals(real, monkeypatch):
    monkeypatch.setattr("fitdoctor.client.MAX_BATCH_ITEMS", 2)
    broken = fitdoctor.History(metric="loss", train=[1, 0.5, 0.4], validation=[1, math.inf, math.nan])
    unknown = Metrics(metric="zest", train=1, validation=2)
    answers = real.diagnose_batch({("a", 1): SCORES, "unknown": unknown, "broken": broken})
    assert (answers["a", 1], answers["broken"]) == (diagnose(SCORES), diagnose(broken))
    assert isinstance(answers["unknown"], InputError)
    assert real.diagnose_batch([]) == []
