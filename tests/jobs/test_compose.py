"""The services of compose.yaml as plain processes, with its commands, its settings and the balancer's own file.

Only addresses differ. Each replica listens on a loopback address of its own, which a stand-in for Docker's DNS gives.
"""

import os
import signal
import socketserver
import struct
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import IPv4Address
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml

from fitdoctor.api.sample_requests import LOG
from tests.api.checks import METRICS, RUN, detail_of
from tests.jobs.support import JOBS, SMALL, finished, group_is_gone, job_of, rows, undisturbed_points
from tests.postgres import Postgres
from tests.serving import DEADLINE, FITDOCTOR, Program, free_port, installed, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs several loopback addresses")]

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "compose.yaml").read_text(encoding="utf-8"))
SERVICES = COMPOSE["services"]
REPLICAS = [f"127.0.0.{2 + index}" for index in range(SERVICES["api"]["deploy"]["replicas"])]
PIECES = 16


def environment_of(service, **exported):
    """Compose fills in ${...} as a shell does."""

    def filled_in(text):
        return subprocess.check_output(["/bin/sh", "-c", f'printf %s "{text}"'], env=exported, text=True)

    return {name: filled_in(text) for name, text in SERVICES[service]["environment"].items()}


class DockersDns(socketserver.BaseRequestHandler):
    """Answers each question for an IPv4 address with those of the replicas, dead or alive."""

    def handle(self):
        query, asker = self.request
        question = query[12 : query.index(b"\0", 12) + 5]
        addresses = REPLICAS if question.endswith(b"\0\1\0\1") else []
        header = query[:2] + struct.pack("!5H", 0x8180, 1, len(addresses), 0, 0)
        answers = (struct.pack("!3HIH", 0xC00C, 1, 1, 600, 4) + IPv4Address(address).packed for address in addresses)
        asker.sendto(header + question + b"".join(answers), self.client_address)


@contextmanager
def dns_server():
    with socketserver.UDPServer(("127.0.0.1", 0), DockersDns) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield "{}:{}".format(*server.server_address)
        finally:
            server.shutdown()


def balancer(folder, port, resolver):
    server = COMPOSE["configs"]["balancer"]["content"].replace("$$", "$")
    addresses = {"listen 8000": f"listen 127.0.0.1:{port}", "api:8000": f"api:{port}", "127.0.0.11": resolver}
    for in_compose, here in addresses.items():
        assert in_compose in server
        server = server.replace(in_compose, here)
    # What the image's own nginx.conf puts around that file.
    paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = "daemon off; pid pid; error_log stderr notice; events {}"
    (file := folder / "nginx.conf").write_text(f"{main} http {{ {paths}\n{server} }}")
    nginx = installed("nginx", f"{os.environ['PATH']}:/usr/sbin")
    return Program(folder / "balancer.log", [nginx, "-e", "stderr", "-p", folder, "-c", file])


def readiness(url):
    with suppress(httpx.TransportError):
        answer = httpx.get(f"{url}/ready", trust_env=False, timeout=DEADLINE)
        return answer.is_success and answer.json()


def test_a_job_and_its_callers_outlive_one_of_each(tmp_path):
    def start(service, name, **settings):
        environment = environment_of(service, POSTGRES_PASSWORD=database.password)
        environment["FITDOCTOR_DATABASE_URL"] = environment["FITDOCTOR_DATABASE_URL"].replace(
            "@database/", "@127.0.0.1/"
        )
        command = [*FITDOCTOR, *SERVICES[service]["command"]]
        program = Program(tmp_path / f"{name}.log", command, **environment, **settings, PGPORT=str(database.port))
        return stack.enter_context(program)

    def submit():
        return api.post(JOBS, json=job_of(PIECES), headers={"idempotency-key": "build-7"}).headers["location"]

    def frozen_while_both_hold_a_piece():
        doomed_worker.process.send_signal(signal.SIGSTOP)
        holders = rows(url, "SELECT DISTINCT executor_id FROM dbos.workflow_status WHERE status = 'PENDING'")
        return len(holders) == 2 or doomed_worker.process.send_signal(signal.SIGCONT)

    def assert_diagnoses_are_answered():
        assert {api.post(METRICS, json=RUN).status_code for _ in range(12)} == {200}
        assert {api.post("/v1/diagnose/file", content=LOG).status_code for _ in range(4)} == {200}

    with ExitStack() as stack:
        # The image of PostgreSQL makes a database that is named after its user.
        database = stack.enter_context(Postgres(SERVICES["database"]["environment"]["POSTGRES_USER"]))
        with psycopg.connect(database.url, autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {database.user}")
        url, port = database.url.removesuffix("postgres") + database.user, free_port()
        resolver = stack.enter_context(dns_server())
        proxy = stack.enter_context(balancer(tmp_path, port, resolver))
        doomed_replica, _ = (start("api", host, FITDOCTOR_HOST=host, FITDOCTOR_PORT=str(port)) for host in REPLICAS)
        doomed_worker, worker = (
            start("worker", f"worker-{index}", FITDOCTOR_JOB_PROCESSES="1", FITDOCTOR_WORKER_TIMEOUT="5")
            for index in range(SERVICES["worker"]["deploy"]["replicas"])
        )
        api = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=DEADLINE))
        whole = {"status": "ok", "database": True, "job_workers": 2}
        for host in (*REPLICAS, "127.0.0.1"):
            wait_until(lambda host=host: readiness(f"http://{host}:{port}") == whole)

        wait_until(
            lambda: api.post(METRICS, json=RUN) and all(METRICS in log.read_text() for log in tmp_path.glob("127*"))
        )
        assert api.get("/", headers={"host": "other.example"}).status_code == 421
        address = submit()
        wait_until(frozen_while_both_hold_a_piece)
        doomed_worker.end(signal.SIGKILL)
        doomed_replica.kill()
        assert_diagnoses_are_answered()

        database.crash()
        assert api.get(address).status_code == 503
        assert_diagnoses_are_answered()
        database.start()

        proxy.kill()
        stack.enter_context(balancer(tmp_path, port, resolver))
        wait_until(lambda: (readiness(f"http://127.0.0.1:{port}") or {}).get("database"))
        assert submit() == address
        assert finished(api, address)["result"]["points"] == undisturbed_points(PIECES)
        assert "Taking over" in worker.log.read_text()
        wait_until(lambda: group_is_gone(doomed_worker.process))
        wait_until(lambda: not rows(url, "SELECT 1 FROM dbos.workflow_status"))


@pytest.fixture
def balanced(tmp_path):
    """A client of the balancer, behind which one replica is alive and the other is not."""
    port = free_port()
    settings = {"FITDOCTOR_DATABASE_URL": f"sqlite:///{tmp_path}/jobs.sqlite", "FITDOCTOR_MAX_BODY_BYTES": "100000"}
    command = [*FITDOCTOR, *SERVICES["api"]["command"], "--host", REPLICAS[0], "--port", str(port)]
    with (
        Program(tmp_path / "replica.log", command, **settings) as replica,
        dns_server() as resolver,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=DEADLINE) as api,
    ):
        wait_until(lambda: readiness(f"http://{REPLICAS[0]}:{port}"))
        with balancer(tmp_path, port, resolver) as proxy:
            wait_until(lambda: readiness(f"http://127.0.0.1:{port}"))
            yield api, replica, proxy


def test_the_balancer_logs_a_dead_replica_and_not_the_job_that_was_asked_for(balanced):
    api, replica, proxy = balanced
    job = api.post(JOBS, json=SMALL).json()["id"]
    replica.kill()
    assert api.get(f"{JOBS}/{job}").status_code == 502
    assert api.get("/favicon.ico", headers={"referer": f"{api.base_url}{JOBS}/{job}"}).status_code == 502
    wait_until(lambda: proxy.log.read_text().count(REPLICAS[0]) >= 2)
    assert job not in proxy.log.read_text()


def test_an_oversized_upload_gets_the_services_own_refusal(balanced):
    api, *_ = balanced
    body = bytes(5_000_000)
    for content in [body, [body]] * 50:
        refusal = api.post("/v1/diagnose/file", content=content)
        assert "100,000 bytes" in detail_of(refusal, 413)
        assert "close" in refusal.headers["connection"]


@pytest.mark.parametrize(
    ("exported", "hosts"),
    [
        ({}, "localhost,"),
        ({"FITDOCTOR_API_KEY": "key"}, "localhost,*"),
        ({"FITDOCTOR_API_KEY": "key", "FITDOCTOR_ALLOWED_HOSTS": "fit.example"}, "localhost,fit.example"),
    ],
)
def test_other_names_are_answered_only_with_a_key_or_a_list(exported, hosts):
    assert environment_of("api", POSTGRES_PASSWORD="chosen", **exported)["FITDOCTOR_ALLOWED_HOSTS"] == hosts
