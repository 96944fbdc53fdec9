"""Text that was written for people to read, as tables: what a program printed, and the tables within it.

scanning.py lifts the numbers that lines.py has named, evaluations.py places them in time, and tabulating.py makes
tables of them. tables.py reads what is a table already, lists.py a printed history, and trials.py Optuna's log.
yolo.py reads Ultralytics' rows, pairs.py a lone pair of scores, unread.py counts what gave no point, and endings.py
says how each run ended.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Literal, NamedTuple

import numpy as np

from fitdoctor.readers.crashes import crash
from fitdoctor.readers.names import counter_kind, is_learning_rate, is_log_name, meaning_of
from fitdoctor.readers.printed.endings import Ending, run_starts
from fitdoctor.readers.printed.evaluations import Timing, is_held_out
from fitdoctor.readers.printed.lists import read_dictionaries
from fitdoctor.readers.printed.pairs import read_pair
from fitdoctor.readers.printed.scanning import Printout, Scanner
from fitdoctor.readers.printed.tables import CutShort, header_of, html_as_text, is_history, read_below
from fitdoctor.readers.printed.tabulating import FIX, read_histories
from fitdoctor.readers.printed.trials import read_studies
from fitdoctor.readers.printed.yolo import read_trainings
from fitdoctor.readers.settings import printed_settings
from fitdoctor.readers.table import Event, Numbers, Rows, Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_RUNS
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.quoting import quoted

__all__ = ["FIX", "Findings"]

# Ten for each run that can be listed.
MAX_TABLES = 10 * MAX_RUNS
# Keras prints four decimals, which leaves three digits of a small loss.
_ROUNDING = 2e-3
_RUNS_COMPARED = 5
_CUT_SHORT = 'The table shows "..." in place of some rows. Save it whole, as with to_csv(), and send that file.'
# Rich draws its bar in place. In a file or a pipe, only the last state is left.
_RICH_BAR = re.compile(r"Epoch \d+/-?\d+ +(?:━|╸|╺)++ +\d+/\S+ +\d+:\d\d:\d\d •".encode())
_ONLY_LAST_EPOCH = (
    "Lightning's Rich progress bar prints only the last epoch, so this text holds no history. Send the metrics.csv "
    "that its CSVLogger writes under lightning_logs, or train with TQDMProgressBar."
)
# The calls in a traceback that show a cell to have been training.
_TRAINS = re.compile(rb"\b(?:fit\w*|train\w*|fine_tune|backward)\(")


class Found(NamedTuple):
    table: Table
    origin: Literal["lines", "table", "study"]
    first: int
    last: int
    """The lines of its first and last evaluation."""
    lines: Rows
    """Those of its rows."""
    text: int = 0
    """Which of the file's texts it stands in."""

    @property
    def start(self) -> tuple[int, int]:
        return self.text, int(self.lines[0])


class Findings:
    """What the texts of one file hold, in their order."""

    def __init__(self) -> None:
        self.fault = ""
        """Why scores that were seen could not be read."""
        self._runs: list[Found] = []
        self._comparisons: list[Found] = []
        """Tables of settings or models, which are read only where there is no run."""
        self._texts: list[Ending] = []
        self._scanner = Scanner()
        self._room = MAX_TABLES

    def read(self, text: bytes, title: str = "") -> None:
        printout = self._scanner.scan(html_as_text(text))
        timing = Timing(printout)
        placed = [found._replace(text=len(self._texts)) for found in islice(_find(timing), self._room + 1)]
        self._room -= len(placed)
        if self._room < 0:
            raise _too_many_tables()
        if _RICH_BAR.search(printout.text) and all(_evaluations(found.table) < 2 for found in placed):
            self.fault, placed = _ONLY_LAST_EPOCH, []
        rows = [found.lines for found in placed if found.origin != "lines"]
        self._texts.append(Ending(timing, np.concatenate([np.arange(0), *rows])))
        for found in _without_echoes(placed):
            table, origin = found.table, found.origin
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
        earlier = [run for run, *_ in self._runs[-_RUNS_COMPARED:] if run.columns.keys() != table.columns.keys()]
        if shown is None or len(shown) < 2:
            return False
        known = [values for run in earlier for values in _held_out(run) if len(values) >= len(shown)]
        ends = [end for values in known for end in (values[: len(shown)], values[-len(shown) :])]
        return any(np.allclose(end, shown, rtol=_ROUNDING, atol=0) for end in ends)

    def runs(self) -> list[Found]:
        """Each with how it ended. A text with no run may still end in an error."""
        if not (runs := self._chosen() or self._lone_pair()):
            for place, text in enumerate(self._texts):
                if errors := text.fatal(0, len(text.timing.printout)):
                    runs = [Found(Table(0, events=[crash(errors)]), "lines", 0, 0, np.arange(1), place)]
            return runs
        # A notebook shows a run's table above the lines that the same run printed.
        tabled = {found.text for found in runs if found.origin == "table"}
        begun = [f for f in self._runs if _is_unvalidated_run(f) and not (f.origin == "lines" and f.text in tabled)]
        starts = sorted(found.start for found in runs + begun)
        # Only a study's last line is known, so the failed trials of the next would pass for its end.
        for found in (found for found in runs if found.origin != "study" or found is runs[-1]):
            self._end(found, starts)
        self._count_later_runs(runs, [found.start for found in begun if found.start > (runs[-1].text, runs[-1].last)])
        return runs

    def _lone_pair(self) -> list[Found]:
        """Several pairs would be those of several models."""
        pairs = [(place, pair) for place, text in enumerate(self._texts) if (pair := read_pair(text.timing))]
        found = [Found(table, "lines", int(lines[0]), int(lines[0]), lines, place) for place, (lines, table) in pairs]
        return found if len(found) == 1 else []

    def _end(self, found: Found, starts: list[tuple[int, int]]) -> None:
        table, own = found.table, self._texts[found.text]
        place = bisect(starts, (found.text, found.last))
        last_text, end = starts[place] if place < len(starts) else (len(self._texts), 0)
        table.events += own.events(table, found.lines, end if last_text == found.text else len(own.timing.printout))
        earlier = [line for text, line in starts[max(place - 2, 0) : place - 1] if text == found.text]
        closing = own.cards_result(table, max(earlier, default=0), found.first)
        if found.origin != "study":
            printout = own.timing.printout
            above = printout.text[printout.offset(max(earlier, default=0)) : printout.offset(int(found.lines[0]))]
            table.settings, table.planned = printed_settings(above), own.planned(table, found.lines) | table.planned
            # A card is written when training is over.
            table.events += [Event("finished")] * (found.origin == "table" and b"### Training results" in above)
        # A notebook evaluates the model in a later cell.
        for number, text in enumerate(self._texts[found.text : last_text + 1], found.text):
            first = found.last + 1 if text is own else 0
            closing = text.closing(table, first, end if number == last_text else len(text.timing.printout)) or closing
        table.events += closing

    def _count_later_runs(self, runs: list[Found], begun: list[tuple[int, int]]) -> None:
        """The last run with a validation score must not pass for a later one that has none."""
        last, cause = runs[-1], ""
        for number, text in enumerate(self._texts[last.text :], last.text):
            printout, own = text.timing.printout, [line for place, line in begun if place == number]
            errors = text.fatal(own[-1] if own else 0, len(printout)) if own or number > last.text else []
            if errors and (own or _TRAINS.search(printout.text, errors[0].start, errors[-1].end)):
                begun, cause = begun + [(number, 0)] * (not own), f" One ended in {quoted(crash(errors).note)}."
        if begun and _held_out(last.table):
            why = f"{numerals.count(len(begun), 'later run')} began and printed no validation score.{cause}"
            every = len(begun) + sum(len(run_starts(found.table)) for found in runs)
            last.table.repairs.append(Omission("runs", len(begun), why, out_of=every))

    def _chosen(self) -> list[Found]:
        """Those that were validated and counted, where there are any."""
        validated = [found for found in self._runs if found.origin == "study" or _held_out(found.table)]
        counted = [found for found in validated if found.table.counter or found.origin != "lines"] or validated
        # One printed score is a final check, unless a longer run printed its like.
        longer = {tuple(table.columns) for table, *_ in counted if _evaluations(table) > 1}
        runs = [found for found in counted if found.origin != "lines" or tuple(found.table.columns) in longer]
        compared = [found for found in self._comparisons if _held_out(found.table)]
        return (runs or counted or compared[-1:] or ([] if self.fault else self._runs[-1:]))[-MAX_RUNS:]


def _is_unvalidated_run(found: Found) -> bool:
    """A test pass or a loop of predictions counts steps too, but no epochs, and names no training score."""
    table = found.table
    if found.origin == "lines" and table.length == 1:
        return False  # A summary, such as the Trainer's.
    trains = table.counter == "epoch" or table.named("epoch") or any(c.meaning.side == "train" for c in table.scores())
    is_counted = table.counter or table.named("epoch", "step")
    return bool(trains and is_counted) and found.origin != "study" and not _held_out(table)


def _without_echoes(placed: list[Found]) -> list[Found]:
    """In the order of the text. Lines between a table's rows may speak of the same run, and then the fuller is kept."""
    kept: list[Found] = []
    for found in sorted(placed, key=lambda each: each.first):
        rival = kept[-1] if kept and found.first <= kept[-1].last else None
        if rival is None or {rival.origin, found.origin} != {"lines", "table"}:
            kept.append(found)
        elif _fullness(found) > _fullness(rival):
            kept[-1] = found
    return kept


def _fullness(found: Found) -> tuple[int, int]:
    return _evaluations(found.table), len(found.table.columns)


def _evaluations(table: Table) -> int:
    return max(map(len, _held_out(table)), default=0)


def _find(timing: Timing) -> Iterator[Found]:
    printout = timing.printout

    def on(lines: Rows, table: Table, origin: Literal["table", "study"] = "table") -> Found:
        return Found(table, origin, int(lines[0]), int(lines[-1]), lines)

    yield from (Found(table, "lines", first, last, lines) for first, last, lines, table in read_histories(timing))
    yield from (on(np.full(table.length, last), table, "study") for last, table in read_studies(printout))
    yield from (on(np.full(table.length, first), table) for first, table in read_dictionaries(printout))
    yield from (on(*training) for training in read_trainings(printout))
    # Ultralytics' header stands above only half of each epoch.
    lines = printout.where(
        [kind.is_header and not {"gpu", "mem", "instances"} <= kind.wording for kind in printout.kinds]
    ).tolist()
    repeated = groupby(lines, lambda line: header_of(printout.line(line)))
    headers = [(next(same), header) for header, same in islice(repeated, MAX_TABLES + 1)]
    if len(headers) > MAX_TABLES:
        raise _too_many_tables()
    for (first, header), (end, _) in zip(headers, [*headers[1:], (len(printout), None)], strict=False):
        tables = read_below(header, printout.raw_lines(first + 1, end)) if header else ()
        yield from (on(first + 1 + np.array(places), table) for places, table in tables)


def _held_out(table: Table) -> list[Numbers]:
    # Ultralytics files its validation scores under metrics/.
    found = (c for c in table.scores() if c.meaning.side in ("validation", "test") or c.name.startswith("metrics/"))
    return [column.numeric().numbers for column in found]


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
