"""A command whose output and signals pass through this process, as if it were not there."""

import os
import select
import signal
import subprocess
import termios
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

# Too short for a person to notice.
POLL_SECONDS = 0.05
_CHUNK_BYTES = 2**16
# Each signal, and how long it is given. Saving a large checkpoint takes minutes; schedulers allow SIGTERM 30 seconds.
_ENDING = ((signal.SIGINT, 120), (signal.SIGTERM, 30), (signal.SIGKILL, 5))
# A terminal's own, and those by which schedulers cancel a job or warn of it.
_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)


class Child:
    def __init__(self, command: Sequence[str], keep: Callable[[int, bytes], None]) -> None:
        """`keep` gets each chunk after it has been passed on, with the stream that it went to."""
        # One terminal for both streams keeps their order, as does one pipe after 2>&1.
        self._streams = {ours: _open(ours) for ours in ((1,) if os.path.sameopenfile(1, 2) else (1, 2))}
        ends = [theirs for _, theirs in self._streams.values()]
        # A shell's `&` ignores SIGINT, and the command would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        environment = {"PYTHONUNBUFFERED": "1", **os.environ}
        # A session of its own: a signal reaches all of its workers once, and it can still read the terminal.
        self.process = subprocess.Popen(
            command, stdout=ends[0], stderr=ends[-1], env=environment, start_new_session=True
        )
        handlers: dict[int, Any] = dict.fromkeys(_PASSED_ON, self._send)
        handlers |= {signal.SIGWINCH: self._resize, signal.SIGTSTP: self._suspend}
        # What nohup ignores stays ignored.
        self._handlers = {n: signal.signal(n, h) for n, h in handlers.items() if signal.getsignal(n) != signal.SIG_IGN}
        for end in ends:
            os.close(end)
        self._is_over = False
        self._pumps = [threading.Thread(target=self._pump, args=(ours, keep)) for ours in self._streams]
        for pump in self._pumps:
            pump.start()

    def end(self) -> None:
        for number, seconds in _ENDING:
            self._send(number)
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                # A launcher may go at once, while its workers, which hold the streams, are still saving.
                if self.process.poll() is not None and not any(pump.is_alive() for pump in self._pumps):
                    return
                time.sleep(POLL_SECONDS)

    def wait(self) -> int:
        status, self._is_over = self.process.wait(), True
        for pump in self._pumps:
            pump.join()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        for source, _ in self._streams.values():
            os.close(source)
        return status

    def _pump(self, ours: int, keep: Callable[[int, bytes], None]) -> None:
        source = self._streams[ours][0]
        # A terminal whose other end has closed gives an error, where a pipe gives nothing.
        with suppress(OSError):
            while True:
                # A daemon that the command left behind may hold the stream open.
                was_over = self._is_over
                if select.select([source], [], [], POLL_SECONDS)[0]:
                    if not (chunk := os.read(source, _CHUNK_BYTES)):
                        return
                    _write(ours, chunk)
                    keep(ours, chunk)
                elif was_over:
                    return

    def _send(self, number: int, _: object = None) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)

    def _resize(self, number: int, _: object) -> None:
        for ours, (source, _theirs) in self._streams.items():
            with suppress(termios.error):
                termios.tcsetwinsize(source, termios.tcgetwinsize(ours))
        self._send(number)

    def _suspend(self, *_: object) -> None:
        self._send(signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        self._send(signal.SIGCONT)


def _open(ours: int) -> tuple[int, int]:
    """The end to read, and the end that the command writes to."""
    if not os.isatty(ours):
        return os.pipe()
    source, theirs = os.openpty()
    modes = termios.tcgetattr(theirs)
    # The real terminal adds the carriage returns.
    modes[1] &= ~termios.OPOST
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    termios.tcsetwinsize(theirs, termios.tcgetwinsize(ours))
    return source, theirs


def _write(stream: int, chunk: bytes) -> None:
    # A reader that has gone, or a full disk, is no reason to end the run.
    with suppress(OSError):
        while chunk:
            select.select([], [stream], [])
            chunk = chunk[os.write(stream, chunk) :]
