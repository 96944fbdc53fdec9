"""What a text shows of a run and gives no point: lines that could not be read, and later runs with no validation."""

import re

import numpy as np

from fitdoctor.readers.names import meaning_of
from fitdoctor.readers.printed.evaluations import PrintedEvaluations, Timing
from fitdoctor.readers.printed.lines import Line
from fitdoctor.readers.printed.scanning import Printout
from fitdoctor.readers.printed.tables import unread_lines
from fitdoctor.readers.table import Rows
from fitdoctor.schemas.omissions import Omission

# What a program prints for a score in the epochs where it takes none.
_NO_SCORE = (
    r"['\":= ]*(?:none|null|n/?a|skip\w*|not \w+|-+|[\N{EN DASH}\N{EM DASH}]|)\s*(?:$|[,;|})(]|(?<=\s)[a-z_ ]+[:=])"
)


def lines_like(timing: Timing, lead: PrintedEvaluations, first: int, end: int) -> list[Omission]:
    """The lines that have the words of the lead's, at a time for which no score was read, and those lost in holes."""
    printout, label, read = timing.printout, lead.series.label, lead.series.lines
    if label.is_bar:
        return []
    shared = frozenset.intersection(*(printout.kinds[kind].wording for kind in np.unique(printout.kind_of[read])))
    kinds = printout.kind_of[first:end]
    alike = [kind for kind in np.unique(kinds) if shared and _may_be_unread(printout.kinds[kind], lead, shared)]
    lines = first + np.flatnonzero(np.isin(kinds, alike) & ~printout.is_aside[first:end])
    times = np.full(len(lines), np.nan)
    if lead.clock and len(lines):
        counter = timing.counter(lead.clock.role)
        times = counter.on(lines) if lead.clock.role in label.counters else counter.around(lines)
        # A kind of line that also stands beside scores that were read, as a batch's does, is another print.
        beside = printout.kind_of[lines[np.isin(times, lead.clock.times)]]
        is_lost = ~np.isin(printout.kind_of[lines], beside) & ((lines > read[0]) | ~np.isnan(counter.on(lines)))
    else:
        is_lost = (lines > read[0]) & (lines < read[-1])
    no_score = re.compile(re.escape(label.name.split()[-1]) + _NO_SCORE, re.IGNORECASE)
    is_lost[is_lost] = [
        _has_score(printout.kinds[printout.kind_of[line]], label.name) or not no_score.search(printout.line(line))
        for line in lines[is_lost]
    ]
    lost = lines[is_lost]
    count = len(np.unique(times[is_lost], equal_nan=False)) + _in_holes(printout, lead, lost)
    return unread_lines(count, len(lead), printout.line(lost[0]) if len(lost) else "")


def _may_be_unread(kind: Line, lead: PrintedEvaluations, shared: frozenset[str]) -> bool:
    labels = [field.label for field in kind.fields if field.label.name == lead.series.label.name]
    is_another_print = any(label.is_bar or label.is_running or not lead.clock for label in labels)
    return shared <= kind.wording and lead.series.label not in labels and not (is_another_print or kind.is_header)


def _has_score(kind: Line, name: str) -> bool:
    return any(field.label.name == name for field in kind.fields)


def _in_holes(printout: Printout, lead: PrintedEvaluations, counted: Rows) -> int:
    """How many evaluations the count skips where text was lost."""
    read = lead.series.lines
    if lead.clock is None or len(read) < 2 or not len(printout.holes):
        return 0
    strides = np.diff(lead.clock.times)
    is_holed = np.diff(np.searchsorted(printout.holes, read)) > 0
    missing = np.round(strides / np.median(strides)) - 1 - np.diff(np.searchsorted(counted, read))
    return int(missing[is_holed & np.isfinite(missing) & (missing > 0)].clip(max=len(printout.text)).sum())


def later_starts(timing: Timing, lead: PrintedEvaluations, first: int) -> Rows:
    """The lines after the last evaluation at which training starts again from its first epoch or step."""
    printout, last = timing.printout, lead.series.lines[-1]
    if lead.clock is None:
        return np.arange(0)
    counter, in_epochs = timing.counter(lead.clock.role), lead.clock.role == "epoch"
    is_own = (counter.lines >= first) & ~printout.is_aside[counter.lines]
    lines, counts = counter.lines[is_own], counter.values[is_own]
    is_start = (lines > last) & (counts <= lead.clock.times.min()) & (counts < counts[lines <= last].max(initial=0))
    if not is_start.any():
        return np.arange(0)
    kinds = printout.kind_of[lines]
    known = {printout.kinds[kind].wording for kind in np.unique(kinds[lines <= last])}

    def trains(kind: Line) -> bool:
        sides = {meaning_of(field.label.name).side for field in kind.fields if field.label.role == "score"}
        is_familiar = kind.wording in known
        if sides - {None, "train"} or kind.side in ("validation", "test"):
            return False
        return "train" in sides or ((bool(sides) or is_familiar) if in_epochs else (bool(sides) and is_familiar))

    is_training = np.isin(kinds, [kind for kind in np.unique(kinds) if trains(printout.kinds[kind])])
    lines, counts, is_start = lines[is_training], counts[is_training], is_start[is_training]
    falls = np.diff(counts, prepend=np.inf) < 0
    if not in_epochs:
        # A count of batches starts again all the time, and a test pass has one too.
        is_start &= falls[lines <= last].sum() <= (np.diff(lead.clock.times) <= 0).sum() + 1
        is_start &= ~timing.is_under_held_out_heading(lines)
    starts: Rows = lines[is_start & falls]
    return starts
