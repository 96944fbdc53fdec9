"""Watching from inside a training loop."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fitdoctor.options import from_flat
from fitdoctor.readers import read_rows
from fitdoctor.readers.names import counter_kind
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.log import Log
from fitdoctor.schemas.reading import FileOptions
from fitdoctor.watching import processes
from fitdoctor.watching.endings import STOPPED, judge, judge_ended
from fitdoctor.watching.lookout import Lookout
from fitdoctor.watching.thinning import Thinned

Row = dict[str, float]


class Watch:
    """Judges a run as it trains, and says on standard error what changes. The options are those of `diagnose_log`."""

    def __init__(self, *, stop: bool = False, settings: Mapping[str, Any] | None = None, **options: Any) -> None:
        self.options = from_flat(FileOptions, options)
        self.settings = dict(settings or {})
        self.lookout = Lookout(stop)
        self.rows = Thinned(_numbers_of)
        self.format: str | None = None
        """The framework whose names these are."""
        self._failed: set[str] = set()
        self._has_stopped = False

    def log(self, scores: Mapping[str, Any] | None = None, /, **named: Any) -> bool:
        """Takes one row of the log. Says whether to stop, which without `stop=True` is never."""
        with self.lookout.harmless():
            self.lookout.stops = self.lookout.stops and processes.can_agree()
            if self._is_first() and (row := self.keep({**(scores or {}), **named})):
                # Only the first of each: with mixed precision, a gradient's norm overflows as a matter of course.
                if failed := {name for name, value in row.items() if not math.isfinite(value)} - self._failed:
                    self._failed |= failed
                    self.lookout.hurry()
                self.lookout.look(self.rows.count, lambda: judge(self._logs(), self.options))
        # Apart from the above: the other processes wait for this, even if the look failed.
        with self.lookout.harmless():
            if self.lookout.stops and not self._has_stopped:
                self._has_stopped = self._agreed(bool(self.lookout.reason))
        return self._has_stopped

    def keep(self, scores: Mapping[str, Any]) -> Row:
        """Takes a row without a look, such as one from before the run was resumed. Only single numbers are kept."""
        row = {}
        for name, value in scores.items():
            with suppress(TypeError, ValueError, RuntimeError):
                row[str(name)] = float(value.item() if hasattr(value, "item") else value)
        self.rows.add(tuple(row), row)
        return row

    def finish(self) -> Diagnosis | None:
        """None in all processes but the first, and where nothing could be judged, which is then said."""
        with self.lookout.harmless():
            try:
                if self._is_first():
                    diagnosis = judge_ended(self._logs(), self.options, STOPPED if self._has_stopped else None)
                    self.lookout.tell("end", diagnosis.headline or diagnosis.summary)
                    return diagnosis
            except InputError as error:
                self.lookout.tell("end", f"This run could not be judged. {error}")
        return None

    def _is_first(self) -> bool:
        return processes.is_first()

    def _agreed(self, stop: bool) -> bool:
        return processes.agreed(stop)

    def _logs(self) -> list[Log]:
        placed = self.rows.items()
        is_counted = self.options.x_column or any(map(counter_kind, {name for _, row in placed for name in row}))
        rows = [row if is_counted else {"step": place, **row} for place, row in placed]
        logs = read_rows(rows, self.settings, self.format, self.options)
        for log in logs:
            # The readers guess an ending from where the rows end, but these go on.
            log.events = [event for event in log.events if event.kind == "plan"]
        return logs


def _numbers_of(row: Row) -> list[float]:
    return list(row.values())
