"""A real `fitdoctor serve` on a free loopback port, for tests and benchmarks."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

# Generous, for a machine that is busy with other things.
DEADLINE = 180


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition):
    """The first true value that the condition gives."""
    deadline = time.monotonic() + DEADLINE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


class Service(httpx.Client):
    """A client of a service of its own: `with Service(folder, "--no-worker", FITDOCTOR_API_KEY="key") as api:`."""

    def __init__(self, folder, *arguments, **environment):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(base_url=self.url, timeout=DEADLINE, trust_env=False)
        self.log = Path(folder) / f"service-{self.port}.log"
        self._command = [sys.executable, "-m", "fitdoctor", "serve", "--port", str(self.port), *arguments]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FITDOCTOR_")}
        defaults = {"FITDOCTOR_DATABASE_URL": f"sqlite:///{folder}/jobs.sqlite", "FITDOCTOR_JOB_PROCESSES": "1"}
        self._environment = {**inherited, **defaults, **environment}

    def __enter__(self):
        super().__enter__()
        with self.log.open("ab") as output:
            self.process = subprocess.Popen(
                self._command, env=self._environment, stdout=output, stderr=output, start_new_session=True
            )
        try:
            wait_until(self._is_ready)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        super().__exit__(*error)
        self.kill()

    def _is_ready(self):
        assert self.process.poll() is None, "the service ended:\n" + self.log.read_text()[-3000:]
        with contextlib.suppress(httpx.TransportError):
            state = self.get("/ready").json()
            return "--no-worker" in self._command or state.get("job_workers") or state.get("database") is False

    def stop(self):
        """SIGTERM, as an orchestrator sends it. Returns the exit status."""
        self.process.terminate()
        return self.process.wait(DEADLINE)

    def kill(self):
        """SIGKILL, to the service and every process that it started."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
