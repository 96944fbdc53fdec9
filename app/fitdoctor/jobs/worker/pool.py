"""The computing processes of a worker.

Not a library's pool: each process here has a pipe of its own, so one can be killed without harm to the others, and
is sent a job's request once and not with every piece.
"""

import multiprocessing
import queue
import threading
from collections.abc import Callable
from typing import Protocol

from fitdoctor.jobs.worker.child import Fault, Order, serve

# A piece of a cancelled job gets this long to end by itself, which is cheaper than starting another process.
_CHECK_SECONDS = 1.0
_DIED = Fault("The process that ran this job died twice, most likely for want of memory. Send fewer rows or features.")


class Source(Protocol):
    def request(self, job_id: str) -> bytes | None: ...
    def is_wanted(self, job_id: str) -> bool: ...


class PoolClosed(BaseException):
    """Not an Exception, which DBOS would record as the piece's outcome: the piece is left for another worker."""


class _Process:
    def __init__(self) -> None:
        # Forking a process that has threads can deadlock.
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs,), name="fitdoctor-compute", daemon=True)
        self.process.start()
        theirs.close()
        self.job_id: str | None = None
        self._ready = False

    def wait_until_ready(self) -> None:
        if not self._ready:
            self._ready = bool(self.connection.recv())

    def run(self, job_id: str, order: Order, is_wanted: Callable[[str], bool]) -> bytes | Fault | None:
        self.wait_until_ready()
        self.connection.send(order)
        while not self.connection.poll(_CHECK_SECONDS):
            if not is_wanted(job_id):
                return None
        answer: bytes | Fault = self.connection.recv()
        self.job_id = None if isinstance(answer, Fault) else job_id
        return answer

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


class Pool:
    def __init__(self, size: int, source: Source) -> None:
        self._source = source
        self._lock = threading.Lock()
        self._closed = False
        self._all = [_Process() for _ in range(size)]
        # Last in, first out: the process that ran a job's last piece already holds the request for its fold.
        self._idle: queue.LifoQueue[_Process] = queue.LifoQueue()
        for process in self._all:
            self._idle.put(process)

    def wait_until_ready(self) -> None:
        for process in self._all:
            process.wait_until_ready()

    def run(self, job_id: str, task: int | list[bytes]) -> bytes | Fault | None:
        """Run or fold pieces. None means that the job ended meanwhile, and that its work was stopped."""
        process = self._idle.get()
        try:
            # A process may have died through no fault of this job, even while it was idle.
            for _ in range(2):
                request = None
                if process.job_id != job_id and (request := self._source.request(job_id)) is None:
                    return None
                try:
                    if (answer := process.run(job_id, Order(task, request), self._source.is_wanted)) is None:
                        process = self._replace(process)
                    return answer
                except (EOFError, OSError):
                    process = self._replace(process)
            return _DIED
        finally:
            self._idle.put(process)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._all:
                process.kill()

    def _replace(self, old: _Process) -> _Process:
        with self._lock:
            if self._closed:
                raise PoolClosed
            old.kill()
            old.connection.close()
            new = self._all[self._all.index(old)] = _Process()
            return new
