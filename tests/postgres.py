"""A throwaway PostgreSQL on a free loopback port."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.serving import DEADLINE, free_port, installed, wait_until


class Postgres:
    def __init__(self, user="fitdoctor"):
        # Debian keeps the server's programs off the PATH.
        folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
        self._programs = Path(installed("initdb", os.pathsep.join(folders))).resolve().parent
        self.user, self.password, self.port = user, secrets.token_hex(16), free_port()
        self.url = f"postgresql://{user}:{self.password}@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp())
        # PostgreSQL refuses to run as root.
        self._how = {
            "cwd": self._folder,
            "stdout": subprocess.DEVNULL,
            "user": "postgres" if os.geteuid() == 0 else None,
        }
        if self._how["user"]:
            shutil.chown(self._folder, "postgres")
        (self._folder / "password").write_text(self.password)
        options = ["--pwfile", "password", "--auth", "scram-sha-256", "--encoding", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([self._programs / "initdb", "data", "--username", self.user, *options], check=True, **self._how)
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        self._server = subprocess.Popen([self._programs / "postgres", *options], stderr=subprocess.STDOUT, **self._how)
        wait_until(self._answers)

    def crash(self):
        """Ends it with nothing more written, so that the next start has to recover."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait(DEADLINE)

    def _answers(self):
        assert self._server.poll() is None, "PostgreSQL ended"
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
