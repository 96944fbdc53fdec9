"""A real `fitdoctor serve` on a free loopback port, for tests and benchmarks."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

# Generous, for a machine that is busy with other things.
DEADLINE = 180
FITDOCTOR = [sys.executable, "-m", "fitdoctor"]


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


def installed(program, path=None):
    """Where a program is. Without it the test is skipped, or fails in CI."""
    if not (found := shutil.which(program, path=path)):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{program} is not installed")
    return found


class Program:
    """A running command, without the developer's FITDOCTOR_* settings. Leaving `with` kills all that it started."""

    def __init__(self, log, command, **environment):
        self.log = log
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FITDOCTOR_")}
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command, env=inherited | environment, stdout=output, stderr=output, start_new_session=True
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def end(self, number):
        """Signal the program alone, and not its children. Returns its exit status."""
        self.process.send_signal(number)
        return self.process.wait(DEADLINE)

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Service(httpx.Client):
    """A client of a service of its own: `with Service(folder, "--no-worker", FITDOCTOR_API_KEY="key") as api:`."""

    def __init__(self, folder, *arguments, **environment):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(base_url=self.url, timeout=DEADLINE, trust_env=False)
        self.log = Path(folder) / f"service-{self.port}.log"
        self._command = [*FITDOCTOR, "serve", "--port", str(self.port), *arguments]
        defaults = {"FITDOCTOR_DATABASE_URL": f"sqlite:///{folder}/jobs.sqlite", "FITDOCTOR_JOB_PROCESSES": "1"}
        self._environment = defaults | environment

    def __enter__(self):
        super().__enter__()
        self._program = Program(self.log, self._command, **self._environment)
        self.process = self._program.process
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
        return self._program.end(signal.SIGTERM)

    def kill(self):
        """SIGKILL, to the service and every process that it started."""
        self._program.kill()
