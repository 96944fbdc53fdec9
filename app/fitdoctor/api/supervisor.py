"""Keeps the job worker running for as long as the service does."""

import logging
import subprocess
import threading
from typing import Self

_POLL_SECONDS = 0.5
# A worker that cannot start must not burn a core on its imports.
_RESTART_SECONDS = 2
# What a worker needs to hand back its work. Past that it is killed, and its jobs resume from their last piece.
_STOP_SECONDS = 8

_log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, command: list[str]) -> None:
        self._command = command
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_running, name="supervisor")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _keep_running(self) -> None:
        while True:
            with subprocess.Popen(self._command, stdin=subprocess.DEVNULL) as child:
                while child.poll() is None:
                    if self._stopping.wait(_POLL_SECONDS):
                        _stop(child)
            # Ctrl-C reaches the worker too, and that is no reason to start another.
            if self._stopping.wait(_RESTART_SECONDS):
                return
            _log.error("The job worker ended with status %d; starting another", child.returncode)


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        child.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
