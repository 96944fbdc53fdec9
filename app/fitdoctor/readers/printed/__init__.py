"""Text that was written for people to read, as tables: what a program printed, and the tables within it.

scanning.py lifts the numbers that lines.py has named, evaluations.py places them in time, and tabulating.py makes
tables of them. tables.py reads what is a table already, lists.py a printed history, and trials.py Optuna's log.
"""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import Literal, NamedTuple

import numpy as np

from fitdoctor.readers.names import counter_kind, is_learning_rate, is_log_name, meaning_of
from fitdoctor.readers.printed.evaluations import is_held_out
from fitdoctor.readers.printed.lists import read_dictionaries
from fitdoctor.readers.printed.scanning import Printout, Scanner
from fitdoctor.readers.printed.tables import CutShort, header_of, html_as_text, is_history, read_below
from fitdoctor.readers.printed.tabulating import FIX, read_histories
from fitdoctor.readers.printed.trials import read_studies
from fitdoctor.readers.table import Numbers, Table
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_RUNS
from fitdoctor.schemas.quoting import quoted

__all__ = ["FIX", "Findings"]

# Ten for each run that can be listed.
MAX_TABLES = 10 * MAX_RUNS
# Keras prints four decimals, which leaves three digits of a small loss.
_ROUNDING = 2e-3
_RUNS_COMPARED = 5
_CUT_SHORT = 'The table shows "..." in place of some rows. Save it whole, as with to_csv(), and send that file.'


class Found(NamedTuple):
    table: Table
    origin: Literal["lines", "table", "study"]


Placed = tuple[int, int, Found]
"""With the first and the last line that it was read from."""


class Findings:
    """What the texts of one file hold, in their order."""

    def __init__(self) -> None:
        self.fault = ""
        """Why scores that were seen could not be read."""
        self._runs: list[Found] = []
        self._comparisons: list[Found] = []
        """Tables of settings or models, which are read only where there is no run."""
        self._scanner = Scanner()
        self._room = MAX_TABLES

    def read(self, text: bytes, title: str = "") -> None:
        printout = self._scanner.scan(html_as_text(text))
        placed = list(islice(_find(printout), self._room + 1))
        self._room -= len(placed)
        if self._room < 0:
            raise _too_many_tables()
        for found in _without_echoes(placed):
            table, origin = found
            table.title = f"{title} {table.title}".strip()
            if isinstance(table, CutShort):
                self.fault = _CUT_SHORT
            elif origin == "study" or (table.counter if origin == "lines" else is_history(table)):
                self._runs += [] if self._repeats_a_run(table) else [found]
            elif _has_settings(table):
                self._comparisons.append(found)
            elif origin == "lines":
                self._runs.append(found)
        self.fault = self.fault or _unread_scores(printout)

    def _repeats_a_run(self, table: Table) -> bool:
        """Whether it only shows the first or last scores of an earlier run again, as a summary or a DataFrame does."""
        shown = next(iter(_held_out(table)), None)
        earlier = [run for run, _ in self._runs[-_RUNS_COMPARED:] if run.columns.keys() != table.columns.keys()]
        if shown is None or len(shown) < 2:
            return False
        known = [values for run in earlier for values in _held_out(run) if len(values) >= len(shown)]
        ends = [end for values in known for end in (values[: len(shown)], values[-len(shown) :])]
        return any(np.allclose(end, shown, rtol=_ROUNDING, atol=0) for end in ends)

    def runs(self) -> list[Found]:
        """Those that were validated and counted, where there are any."""
        validated = [found for found in self._runs if found.origin == "study" or _held_out(found.table)]
        counted = [found for found in validated if found.table.counter or found.origin != "lines"] or validated
        # One printed score is a final check, unless a longer run printed its like.
        longer = {tuple(table.columns) for table, _ in counted if _evaluations(table) > 1}
        runs = [found for found in counted if found.origin != "lines" or tuple(found.table.columns) in longer]
        compared = [found for found in self._comparisons if _held_out(found.table)]
        return (runs or counted or compared[-1:] or ([] if self.fault else self._runs[-1:]))[-MAX_RUNS:]


def _without_echoes(placed: list[Placed]) -> list[Found]:
    """In the order of the text. Lines between a table's rows may speak of the same run, and then the fuller is kept."""
    kept: list[Placed] = []
    for first, last, found in sorted(placed, key=lambda each: each[0]):
        rival = kept[-1][2] if kept and first <= kept[-1][1] else None
        if rival is None or {rival.origin, found.origin} != {"lines", "table"}:
            kept.append((first, last, found))
        elif _fullness(found) > _fullness(rival):
            kept[-1] = first, last, found
    return [found for _, _, found in kept]


def _fullness(found: Found) -> tuple[int, int]:
    return _evaluations(found.table), len(found.table.columns)


def _evaluations(table: Table) -> int:
    return max(map(len, _held_out(table)), default=0)


def _find(printout: Printout) -> Iterator[Placed]:
    yield from ((first, last, Found(table, "lines")) for first, last, table in read_histories(printout))
    yield from ((last, last, Found(table, "study")) for last, table in read_studies(printout))
    yield from ((first, first, Found(table, "table")) for first, table in read_dictionaries(printout))
    lines = printout.where([kind.is_header for kind in printout.kinds]).tolist()
    repeated = groupby(lines, lambda line: header_of(printout.line(line)))
    headers = [(next(same), header) for header, same in islice(repeated, MAX_TABLES + 1)]
    if len(headers) > MAX_TABLES:
        raise _too_many_tables()
    for (first, header), (end, _) in zip(headers, [*headers[1:], (len(printout), None)], strict=False):
        tables = read_below(header, printout.raw_lines(first + 1, end)) if header else ()
        yield from ((first + 1 + top, first + 1 + bottom, Found(table, "table")) for top, bottom, table in tables)


def _held_out(table: Table) -> list[Numbers]:
    return [column.numeric().numbers for column in table.scores() if column.meaning.side in ("validation", "test")]


def _has_settings(table: Table) -> bool:
    names = [column.name for column in table if not column.meaning.is_score]
    return any(is_log_name(name) and not counter_kind(name) and not is_learning_rate(name) for name in names)


def _too_many_tables() -> InputError:
    return InputError(f"This text holds more than {MAX_TABLES:,} runs and tables. Send only the one to be judged.")


def _unread_scores(printout: Printout) -> str:
    scores = [series for series in printout.series if series.label.role == "score" and is_held_out(series)]
    # A name that comes once and is no known metric, such as val_split, is a setting.
    scores = [series for series in scores if len(series) > 1 or meaning_of(series.label.name).metric]
    if not scores:
        return ""
    return (
        f"This text has validation scores, as in {quoted(printout.line(max(scores, key=len).lines[-1]))}, but no "
        f"series of them that follows one model through its epochs or steps. {FIX} "
        "To judge one pair of scores, send them as train and validation."
    )
