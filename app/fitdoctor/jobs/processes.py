"""Child processes that compute for the service or for a worker, and that never outlive it.

A library's pool shares one queue and its lock among all its processes, so that killing one breaks the rest. Each
process here has a pipe of its own.
"""

import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

Serve = Callable[[Connection], None]

# A process may have died through no fault of its task. A second death is the task's.
_ATTEMPTS = 2
# There is already a process for each core. Libraries read these as they load.
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class PoolClosed(BaseException):
    """Not an Exception, which DBOS would record as a piece's outcome: the piece is left for another worker."""


class ChildDiedError(RuntimeError):
    """One process after another died over the same question."""


class Child:
    """A process that runs `serve(connection)`, whose first message, True, says that it is ready."""

    def __init__(self, name: str, serve: Serve, niceness: int) -> None:
        self._name, self._serve, self._niceness = name, serve, niceness
        self._lock = threading.Lock()
        self._process: multiprocessing.context.SpawnProcess | None = None
        self._ready = self._closed = False

    def start(self) -> None:
        """Does nothing where it is running already."""
        with self._lock:
            if self._closed:
                raise PoolClosed
            if self._process is None or not self._process.is_alive():
                # Forking a process that has threads can deadlock.
                context = multiprocessing.get_context("spawn")
                self._connection, theirs = context.Pipe()
                with theirs:
                    arguments = self._serve, theirs, self._niceness
                    process = context.Process(target=_live, args=arguments, name=self._name, daemon=True)
                    process.start()
                self._process, self._ready = process, False

    def wait_until_ready(self) -> None:
        self.start()
        # One that has died is replaced when it is first asked something.
        with suppress(EOFError, ConnectionError):
            self._ready = self._ready or self._connection.recv()

    def ask(self, question: Any, seconds: float, keep_waiting: Callable[[], bool] = lambda: False) -> Any:
        """The child's answer. After each stretch of `seconds` without one, `keep_waiting` decides whether to go on.

        Raises TimeoutError once it says no, or ChildDiedError. Either way, a new process takes the child's place.
        """
        for _ in range(_ATTEMPTS):
            # This replaces a process that died while it was idle, which costs no attempt.
            self.wait_until_ready()
            try:
                self._connection.send(question)
                while not self._connection.poll(seconds):
                    if not keep_waiting():
                        raise TimeoutError
                return self._connection.recv()
            except (EOFError, OSError) as error:
                self._kill()
                self.start()
                if isinstance(error, TimeoutError):
                    raise
        raise ChildDiedError

    def close(self) -> None:
        self._closed = True
        self._kill()

    def _kill(self) -> None:
        with self._lock:
            if self._process is not None:
                self._process.kill()
                self._process.join()
                self._process = None


class Children:
    """A fixed number of children, each lent to one thread at a time and started at the latest by its first use."""

    def __init__(self, count: int, name: str, serve: Serve, niceness: int) -> None:
        self.all = [Child(name, serve, niceness) for _ in range(count)]
        # Last in, first out: the child that was used last has the libraries and the job that are needed next.
        self._idle: queue.LifoQueue[Child] = queue.LifoQueue()
        for child in reversed(self.all):
            self._idle.put(child)

    @contextmanager
    def borrow(self) -> Iterator[Child]:
        child = self._idle.get()
        try:
            yield child
        finally:
            self._idle.put(child)

    def close(self) -> None:
        for child in self.all:
            child.close()


def when_orphaned(action: Callable[[], object]) -> None:
    """In a process that multiprocessing started, act once its parent is gone, even by SIGKILL."""
    if (parent := multiprocessing.parent_process()) is None:
        return

    def watch() -> None:
        parent.join()
        action()

    threading.Thread(target=watch, daemon=True).start()


def _live(serve: Serve, connection: Connection, niceness: int) -> None:
    # Ctrl-C reaches the whole process group, and it is for the parent to end its children.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    when_orphaned(lambda: os._exit(1))
    os.environ.update(dict.fromkeys(_ONE_THREAD, "1"))
    if hasattr(os, "nice"):
        os.nice(niceness)
    with suppress(EOFError, ConnectionError):
        serve(connection)
