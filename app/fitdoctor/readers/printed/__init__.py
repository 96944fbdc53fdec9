"""Text that was written for people to read, as tables: what a program printed, and the tables within it.

scanning.py lifts the numbers that lines.py has named, evaluations.py places them in time, and histories.py makes a
table of each run. tables.py reads what is a table already.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from fitdoctor.readers.names import is_log_name
from fitdoctor.readers.printed.evaluations import is_held_out
from fitdoctor.readers.printed.histories import FIX, read_histories
from fitdoctor.readers.printed.scanning import Printout, Scanner
from fitdoctor.readers.printed.tables import CutShort, header_of, html_as_text, is_history, read_below
from fitdoctor.readers.table import Table
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_RUNS
from fitdoctor.schemas.quoting import quoted

# Ten for each run that can be listed.
MAX_TABLES = 10 * MAX_RUNS
# A table shows scores rounded, to three or four digits.
_ROUNDING = 2e-3
_RUNS_COMPARED = 5


@dataclass
class Findings:
    """What the texts of one file hold, in their order."""

    histories: list[Table] = field(default_factory=list)
    others: list[Table] = field(default_factory=list)
    """Tables of settings or models, which are read only where there is no history."""
    fault: str = ""
    """Why scores that were seen could not be read."""
    _scanner: Scanner = field(default_factory=Scanner)
    _printed: set[int] = field(default_factory=set)

    def read(self, text: bytes, title: str = "") -> None:
        printout = self._scanner.scan(html_as_text(text))
        printed = read_histories(printout)
        self._printed |= {id(table) for _, table in printed}
        for _, table in sorted([*printed, *self._tables(printout)], key=lambda found: found[0]):
            table.title = title
            if isinstance(table, CutShort):
                self.fault = (
                    'The table shows only some of its rows, and "..." for the others. Save it whole, as with to_csv(), '
                    "and send that file."
                )
            elif not (table.counter if self.is_printed(table) else is_history(table)) and self._is_other(table):
                self.others.append(table)
            elif (self.is_printed(table) or is_history(table)) and not self._repeats_a_run(table):
                self.histories.append(table)
        self.fault = self.fault or _unread_scores(printout)

    def is_printed(self, table: Table) -> bool:
        """Whether it was made from lines that name their numbers."""
        return id(table) in self._printed

    def _is_other(self, table: Table) -> bool:
        return any(not c.meaning.is_score and c.name not in ("lr", "index") and is_log_name(c.name) for c in table)

    def _tables(self, printout: Printout) -> Iterator[tuple[int, Table]]:
        lines = printout.where([kind.is_header for kind in printout.kinds])
        headers = [(int(next(same)), header) for header, same in groupby(lines, lambda n: header_of(printout.line(n)))]
        if len(headers) > MAX_TABLES:
            raise _too_many_tables()
        count = len(self.histories) + len(self.others)
        for (first, header), (end, _) in zip(headers, [*headers[1:], (len(printout), None)], strict=False):
            for place, table in read_below(header, printout.raw_lines(first + 1, end)) if header else ():
                if (count := count + 1) > MAX_TABLES:
                    raise _too_many_tables()
                yield first + place, table

    def _repeats_a_run(self, table: Table) -> bool:
        """Whether it only shows again what an earlier run printed, as a summary or the head of a DataFrame does."""
        shown = next(iter(_held_out(table)), None)
        if shown is None or (self.is_printed(table) and len(shown) < 3):
            return False
        earlier = [run for run in self.histories[-_RUNS_COMPARED:] if run.columns.keys() != table.columns.keys()]
        for known in (np.sort(values) for run in earlier for values in _held_out(run) if len(values) >= len(shown)):
            nearest = known[np.searchsorted(known, shown - _ROUNDING * abs(shown)).clip(max=len(known) - 1)]
            if np.allclose(nearest, shown, rtol=_ROUNDING, atol=0):
                return True
        return False

    def runs(self) -> list[Table]:
        """Runs that were validated, where there are any. A lone score among them is a final check, and no run."""
        validated = [table for table in self.histories if _held_out(table)]
        counted = [table for table in validated if table.counter or not self.is_printed(table)] or validated
        longer = {tuple(table.columns) for table in counted if table.length > 1}
        kept = [table for table in counted if not self.is_printed(table) or tuple(table.columns) in longer]
        others = [table for table in self.others if _held_out(table)]
        return (kept or counted or others[-1:] or ([] if self.fault else self.histories[-1:]))[-MAX_RUNS:]


def _held_out(table: Table) -> list[np.ndarray]:
    return [column.numeric().numbers for column in table.scores() if column.meaning.side in ("validation", "test")]


def _too_many_tables() -> InputError:
    return InputError(f"This text holds more than {MAX_TABLES:,} tables. Send only the run to be judged.")


def _unread_scores(printout: Printout) -> str:
    scores = [series for series in printout.series if series.label.role == "score" and is_held_out(series)]
    if not scores:
        return ""
    longest = max(scores, key=len)
    return (
        f"This text has validation scores, as in {quoted(printout.line(longest.lines[-1]))}, but no series of them "
        f"over epochs or steps. {FIX} To judge one pair of scores, send them as train and validation."
    )
