"""When to look at a run, and telling what a look found."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from fitdoctor.reports.wording import printable
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.numerals import position
from fitdoctor.watching.changes import news, reason_to_stop

# Looks take this share of the time, which leaves the rest of 1% for loading, and for keeping the points.
_SHARE_OF_TIME = 0.002
# The cheapest of so many looks sets the pace, as the first few also load code and forecasts.
_COSTS_KEPT = 3
# Most faults show early, so there is also a look whenever the run has grown by this factor: 20 in a million points.
_GROWTH = 2


class Lookout:
    def __init__(self, stops: bool) -> None:
        self.stops = stops
        self.latest: Diagnosis | None = None
        self.reason: str | None = None
        """Why the run should stop."""
        self._told: set[str] = set()
        self._costs = deque([0.0], _COSTS_KEPT)
        self._size, self._next = 0, 0.0

    def hurry(self) -> None:
        """The next point is looked at, whatever the pace."""
        self._next = 0.0

    def look(self, size: int, diagnose: Callable[[], Diagnosis]) -> None:
        """If a look is due. `size` is any count that changes with the log."""
        if size == self._size or (time.monotonic() < self._next and size < _GROWTH * self._size):
            return
        self._size, before, start = size, self.latest, time.thread_time()
        # A log that has only begun cannot be read yet.
        with self.harmless(), suppress(InputError):
            self.latest = now = diagnose()
            place = f"{now.parameter or 'step'} {position(now.progress.step)}: " if now.progress else ""
            for topic, line in news(now):
                self.tell(topic, place + line)
            self.reason = reason_to_stop(now, before)
            if self.reason:
                self.tell("stop", f"{place}{'Stopping' if self.stops else 'This run should stop'}. {self.reason}")
        self._costs.append(time.thread_time() - start)
        self._next = time.monotonic() + min(self._costs) / _SHARE_OF_TIME
        if self.latest and self.latest.verdict == "diverged" and not (before and before.verdict == "diverged"):
            self.hurry()

    def tell(self, topic: str, line: str) -> None:
        if topic not in self._told:
            self._told.add(topic)
            with suppress(OSError, ValueError):
                # A terminal may be in the middle of a progress bar.
                print("\n" * sys.stderr.isatty() + f"fitdoctor: {printable(line)}", file=sys.stderr, flush=True)

    @contextmanager
    def harmless(self) -> Iterator[None]:
        """No error of ours may end a training run."""
        try:
            yield
        except Exception as error:
            self.tell("error", f"fitdoctor itself failed ({error!r}). Training goes on.")
