"""What a command has printed so far."""

import re
import string
import threading

from fitdoctor.watching.thinning import Thinned

# The last diagnosis reads all of an output up to this size, in a few seconds at most.
_WHOLE_BYTES = 2**24
# Longer lines are data, or a Trainer's settings, which begin with what matters.
_LONGEST_LINE = 2**12
# Lines that differ only in their numbers and their bars are of one kind.
_NO_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))
_SCORE = re.compile(rb"-?\d{1,20}\.\d+(?:e[-+]?\d+)?")


class Console:
    """Written by one thread for each stream, and read by another."""

    def __init__(self) -> None:
        self.lines = Thinned[bytes](lambda line: list(map(float, _SCORE.findall(line))))
        self._whole: bytearray | None = bytearray()
        self._unfinished: dict[int, bytes] = {}
        self._lock = threading.Lock()

    def add(self, stream: int, chunk: bytes) -> None:
        """Only whole lines count, so that two streams do not mix, and half a number is never read."""
        with self._lock:
            lines = (self._unfinished.pop(stream, b"") + chunk).splitlines(keepends=True)
            if lines and not lines[-1].endswith((b"\n", b"\r")):
                self._unfinished[stream] = lines.pop()[:_WHOLE_BYTES]
            for line in lines:
                short = line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + b"\n"
                self.lines.add(short.translate(None, _NO_LETTERS), short)
            if self._whole is not None:
                self._whole += b"".join(lines)
                self._whole = self._whole if len(self._whole) <= _WHOLE_BYTES else None

    def thinned(self) -> bytes:
        with self._lock:
            return b"".join(line for _, line in self.lines.items())

    def at_the_end(self) -> bytes:
        return bytes(self._whole or self.thinned()) + b"\n".join(self._unfinished.values())
