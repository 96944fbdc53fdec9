"""Printed scores to tables, with a row for each line and a column for each score, as a logger would have written them.

The held-out series that was printed most often leads, and another table begins where another series or another seed
takes over. Of several kinds of line that show one score, the one that sums it up best is taken.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fitdoctor.readers.cells import LINES_KEPT
from fitdoctor.readers.names import is_parameter, is_size, meaning_of, names_dev, without_sides
from fitdoctor.readers.printed.boosters import read_endings
from fitdoctor.readers.printed.evaluations import AS_A_RULE, PrintedEvaluations, Timing, is_held_out
from fitdoctor.readers.printed.scanning import PrintedSeries, Printout
from fitdoctor.readers.printed.unread import later_starts, lines_like
from fitdoctor.readers.table import Column, Event, Numbers, Rows, Table
from fitdoctor.schemas.limits import MAX_RUNS, MAX_SERIES
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.seed_names import names_seeds

FIX = "Print a validation score at each epoch, as in: epoch 3 train loss 0.41 val loss 0.52."
# Without a count, or in a sentence, fewer lines than this could be anything.
_FEWEST_UNCOUNTED = 3
# A series with more points than this for each evaluation was printed for batches.
_BATCH_LINES = 1.5
# How many of the lines above a score are compared, and for how many scores.
_CYCLE_LINES = 30


@dataclass(frozen=True)
class _Passage:
    lead: PrintedEvaluations
    first: int
    end: int
    """The lines that belong to it."""


def read_histories(timing: Timing) -> list[tuple[int, int, Rows, Table]]:
    """Each run with the lines of its first and last evaluation, and of its rows. One that only began has no rows."""
    held_out = {series: _evaluations(timing, series) for series in timing.scores if is_held_out(series)}
    leads = _choose_leads(timing, list(held_out.values()))
    if not held_out:
        leads = _choose_leads(timing, [timing.training(series) for series in timing.scores])[-1:]
    firsts = [0, *(_boundary(timing, earlier, later) for earlier, later in pairwise(leads))]
    begun = later_starts(timing, leads[-1], firsts[-1])[-MAX_RUNS:].tolist() if leads and held_out else []
    runs = [_Passage(*run) for run in zip(leads, firsts, [*firsts[1:], *begun, len(timing.printout)], strict=False)]
    found = [(run.lead.series.lines[0], run.lead.series.lines[-1], *_tabulate(timing, run, held_out)) for run in runs]
    return found + [(line, line, np.array([line]), Table(0, counter="epoch")) for line in begun]


def _evaluations(timing: Timing, series: PrintedSeries) -> PrintedEvaluations:
    """The iterations of a search are no time. They show by a parameter that goes up and down with them."""
    found = timing.evaluations(series)
    if found.clock is None or found.clock.role != "step" or meaning_of(series.label.name).quantity == "loss":
        return found
    moves = (np.diff(values) for name, values in _settings(timing, found.series).items() if is_parameter(name))
    return replace(found, clock=None) if any((move > 0).any() and (move < 0).any() for move in moves) else found


def _choose_leads(timing: Timing, candidates: list[PrintedEvaluations]) -> list[PrintedEvaluations]:
    """The stretches that lead the runs, in the order of the text. Of two that overlap, the longer one does."""
    believed = [candidate for candidate in candidates if _is_history(timing, candidate)]
    believed = [candidate for candidate in believed if len(candidate) > 1] or believed
    believed = [candidate for candidate in believed if candidate.clock] or believed
    stretches = [(candidate, span) for candidate in believed for span in _stretches(timing, candidate)]
    chosen: list[tuple[PrintedEvaluations, slice]] = []
    firsts: list[int] = []
    lasts: list[int] = []
    for candidate, span in sorted(stretches, key=lambda each: _rank(each[0].take(each[1]))):
        first, last = candidate.series.lines[span][[0, -1]].tolist()
        place = bisect(firsts, first)
        if (not place or lasts[place - 1] < first) and (place == len(firsts) or last < firsts[place]):
            chosen.insert(place, (candidate, span))
            firsts.insert(place, first)
            lasts.insert(place, last)
    return [candidate.take(span) for candidate, span in _joined(timing, chosen[-MAX_RUNS:])]


def _joined(
    timing: Timing, stretches: list[tuple[PrintedEvaluations, slice]]
) -> list[tuple[PrintedEvaluations, slice]]:
    """One kind of line under one heading stays one table, as a count cannot tell a new run from a resumed one."""
    joined = stretches[:1]
    for candidate, span in stretches[1:]:
        earlier, before = joined[-1]
        is_next = candidate is earlier and before.stop == span.start and candidate.clock is not None
        if is_next and len({_heading(timing, candidate.take(each)) for each in (before, span)}) == 1:
            joined[-1] = candidate, slice(before.start, span.stop)
        else:
            joined.append((candidate, span))
    return joined


def _heading(timing: Timing, lead: PrintedEvaluations) -> tuple[str, float | None]:
    """The seed, fold or model that was named last before these evaluations."""
    counter = timing.counter("fold")
    first = lead.series.lines[:1]
    return counter.name(first), float(counter.around(first)[0]) if counter.name(first) else None


def _rank(stretch: PrintedEvaluations) -> tuple[int, ...]:
    label, meaning = stretch.series.label, meaning_of(stretch.series.label.name)
    is_by_batch = bool(stretch.note) or label.is_running
    return (
        meaning.metric is None,
        -len(stretch),
        meaning.side == "test",
        is_by_batch,
        not label.with_other_side,
        not label.counters,
        bool(label.context),
        meaning.quantity != "loss",
    )


def _is_history(timing: Timing, candidate: PrintedEvaluations) -> bool:
    """Whether a program printed these as it trained. Scores of several models, or in prose, must not pass for that."""
    series, clock = candidate.series, candidate.clock
    if series.label.is_sentence and len(series) < _FEWEST_UNCOUNTED:
        return False
    if len(series) == 1:
        is_known = meaning_of(series.label.name).metric is not None
        return clock is not None and is_known and (series.label.with_other_side or bool(series.label.counters))
    folds = timing.counter("fold").on(series.lines)
    # Folds or models that train at the same time take turns, and their lines are no one series.
    if (np.abs(np.diff(folds)) > 0).sum() > max(2 * len(np.unique(folds)), len(series) / 2):
        return False
    if clock is not None:
        moves = np.diff(clock.times)
        # A list of the best epochs, or runs that printed at the same time, go back as often as forward.
        return bool((moves > 0).sum() > (moves < 0).sum() or (not moves.any() and _differ(series.values)))
    if len(series) < _FEWEST_UNCOUNTED or not _differ(series.values):
        return False
    if settings := _settings(timing, series):
        # Trials and runs differ in a way that is not printed, so they are neither a sweep nor folds.
        return any(names_seeds(name) or is_parameter(name) or is_size(name) for name in settings)
    is_plain = not (series.label.is_bar or series.label.counters)
    if is_plain and (candidate.note or 2 * len(np.unique(series.values)) <= len(series)):
        return False
    has_loss = any("loss" in meaning_of(other.label.name).quantity for other in timing.scores)
    return (has_loss or series.label.is_bar) and _is_cycle(timing.printout, series.lines)


def _differ(values: Numbers) -> bool:
    return bool((values != values[0]).any())


def _is_cycle(printout: Printout, lines: Rows) -> bool:
    """Whether the same words come round each time. Those around the scores of several models name the model."""
    cycles = (
        range(max(start + 1, end - _CYCLE_LINES), end + 1) for start, end in pairwise(lines[:_CYCLE_LINES].tolist())
    )
    wordings = [frozenset(word for line in cycle for word in printout.words(line)) for cycle in cycles]
    return len(set(wordings)) <= max(1, len(wordings) / 2)


def _settings(timing: Timing, series: PrintedSeries) -> dict[str, Numbers]:
    """The parameters, sizes or folds that were printed with each of these scores, which then are separate fits."""
    found = {}
    for setting in timing.of_role("setting") + timing.of_role("fold"):
        before = np.searchsorted(setting.lines, series.lines, side="right") - 1
        if before[0] >= 0 and np.diff(before).all() and _differ(setting.values[before]):
            found[setting.label.name] = setting.values[before]
    return found


def _stretches(timing: Timing, candidate: PrintedEvaluations) -> list[slice]:
    """Where the count goes back, another kind of line may take over."""
    if candidate.clock:
        breaks = np.diff(candidate.clock.times) < 0
    else:
        breaks = np.diff(timing.counter("fold").around(candidate.series.lines)) > 0
        breaks &= not _settings(timing, candidate.series)
    starts = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(candidate)]
    return [slice(*span) for span in pairwise(starts)][-MAX_RUNS:]


def _boundary(timing: Timing, earlier: PrintedEvaluations, later: PrintedEvaluations) -> int:
    """Where the later run starts: at the first count that goes back, or else straight after the earlier one."""
    last, first = int(earlier.series.lines[-1]), int(later.series.lines[0])
    if earlier.clock and later.clock and earlier.clock.role == later.clock.role:
        counter = timing.counter(later.clock.role)
        between = slice(*np.searchsorted(counter.lines, (last + 1, first + 1)))
        if len(back := np.flatnonzero(counter.values[between] <= later.clock.times[0])):
            line = int(counter.lines[between][back[0]])
            # Where the count shows only with the validation, that epoch's training stands above it.
            return line if line < first else int(counter.lines[between][: back[0]].max(initial=last)) + 1
    return last + 1


@dataclass(frozen=True)
class _Shown:
    """The points of one kind of line within a passage."""

    points: PrintedSeries
    rank: tuple[int, ...]
    """Lower is better, among the series of one side and quantity."""
    note: str = ""


def _tabulate(timing: Timing, run: _Passage, held_out: dict[PrintedSeries, PrintedEvaluations]) -> tuple[Rows, Table]:
    lead, kinds = run.lead, defaultdict(list)
    present = [series for series in timing.scores if series.lines[0] < run.end and series.lines[-1] >= run.first]
    for series in sorted(present, key=len, reverse=True)[:MAX_SERIES]:
        if shown := _shown(timing, run, series, held_out.get(series)):
            meaning = meaning_of(series.label.name)
            kinds[meaning.side or "train", meaning.quantity].append(shown)
    chosen = [shown for rivals in kinds.values() for shown in _best_of_each_set(rivals)]
    # A rate that is printed once is a setting, which a schedule may have changed since.
    rates = [rate for series in timing.of_role("learning rate") if len(rate := series.between(run.first, run.end)) > 1]
    columns = [*(shown.points for shown in chosen), *rates]
    if fits := {} if lead.clock else _settings(timing, lead.series):
        columns = [_one_for_each_fit(points, lead.series.lines) for points in columns]
    lines = np.sort(np.concatenate([lead.series.lines, *(points.lines for points in columns)]))
    lines = lines[np.diff(lines, prepend=-1) > 0]  # Many times faster than np.unique, which hashes.
    rows = np.searchsorted(lines, lead.series.lines)
    table = Table(len(lines), fix=FIX, repairs=list(dict.fromkeys(shown.note for shown in chosen if shown.note)))
    for points in columns:
        table.add(Column(points.label.name, np.searchsorted(lines, points.lines), points.values))
    for signal in timing.of_role("signal") if lead.clock else ():
        if len(own := signal.take(np.isin(signal.lines, lines))) and own.label.name not in table.columns:
            table.add(Column(own.label.name, np.searchsorted(lines, own.lines), own.values))
    for name, values in fits.items():
        table.add(Column(name, rows, values))
    shown_rows = [rows[span.start] for span in _stretches(timing, lead)[-LINES_KEPT:]] + [rows[-1]]
    table.lines = {int(row): timing.printout.line(lines[row]).strip() for row in shown_rows}
    _name_measure(timing, run, table)
    if lead.clock:
        _add_clock(timing, lead, table, lines, columns)
        table.events = list(_events(timing, run, lines))
    if table.family:
        read_endings(table, timing.printout, lines, run.end)
    name, number = _heading(timing, lead)
    table.title = f"{name} {number:g}" if names_seeds(name) and not fits else ""
    table.repairs += lines_like(timing, lead, run.first, run.end) if held_out else []
    return lines, table


def _best_of_each_set(rivals: list[_Shown]) -> list[_Shown]:
    """Dev beside validation is a set of its own, unless one of them shows only batches or a part of the run."""
    first, *rest = sorted(rivals, key=lambda shown: shown.rank)
    others = [shown for shown in rest if names_dev(shown.points.label.name) != names_dev(first.points.label.name)]
    return [first, *(shown for shown in others[:1] if shown.rank[:2] == first.rank[:2])]


def _shown(
    timing: Timing, run: _Passage, series: PrintedSeries, evaluations: PrintedEvaluations | None
) -> _Shown | None:
    """A series that shares the lead's lines is taken from those. `evaluations` is given for one that is held out."""
    lead, label = run.lead, series.label
    points, note = series.between(run.first, run.end), evaluations.note if evaluations else ""
    on_lead = points.take(np.isin(points.lines, lead.series.lines))
    is_on_lead = len(on_lead) > 0 and not (note and not label.is_bar)
    if is_on_lead:
        points = on_lead
    elif evaluations:
        points = evaluations.series.between(run.first, run.end)
    if not len(points) or (evaluations and len(points) == 1 < len(lead)):
        return None
    following = np.searchsorted(lead.series.lines, points.lines)
    covered = len(np.unique(following))
    is_by_batch = (
        bool(note) or label.is_running if evaluations else len(points) > _BATCH_LINES * max(len(lead), covered)
    )
    if not (evaluations or is_on_lead) and (label.is_bar or label.is_running):
        # Each state of a bar or of a running mean takes in those before it.
        points = points.take(np.append((np.diff(following) > 0) | (np.diff(timing.times(points, "epoch")) > 0), True))
        if label.is_bar:
            note, is_by_batch = f"Took {quoted(label.name)} from what each progress bar showed last.", True
    meaning = meaning_of(label.name)
    kind = meaning.is_per_batch, meaning.side is None, not is_on_lead, bool(label.context)
    return _Shown(points, (2 * covered < len(lead), is_by_batch, *kind, -covered), note)


def _one_for_each_fit(points: PrintedSeries, fits: Rows) -> PrintedSeries:
    """Separate fits have one row each, however many lines one of them printed."""
    places = np.arange(len(fits)) if len(points) == len(fits) else np.searchsorted(fits, points.lines)
    is_last = (np.diff(places, append=len(fits)) > 0) & (places < len(fits))
    return PrintedSeries(points.label, fits[places[is_last]], points.values[is_last])


def _name_measure(timing: Timing, run: _Passage, table: Table) -> None:
    """Where only the sides are named, as in "learn: 0.41 test: 0.52", the way that the scores move tells their kind."""
    unnamed = [column for column in table.scores() if not without_sides(column.name)]
    best = [series.between(run.first, run.end).values for series in timing.of_role("best")]
    trained = [column.numbers for column in unnamed if column.meaning.side == "train"]
    telling = next((values for values in best + trained if len(values) > 1 and values[0] != values[-1]), None)
    if unnamed and telling is not None:
        rises = bool(telling[-1] > telling[0])
        for column in unnamed:
            column.alias = f"{column.name} {'score' if rises else 'loss'}"
        if not rises:
            table.repairs.append("The metric is not named. It falls in training, so it was taken for a loss.")


def _add_clock(
    timing: Timing, lead: PrintedEvaluations, table: Table, lines: Rows, columns: list[PrintedSeries]
) -> None:
    """A line gets a count only where that agrees with the lead's. Any other is placed by its order."""
    assert lead.clock is not None
    clock, times = lead.clock, np.full(len(lines), np.nan)
    # An epoch that is shown only with its validation says nothing of the lines that follow it.
    has_headings = clock.role == "epoch" and "epoch" not in lead.series.label.counters
    for points in columns:
        if has_headings or clock.role in points.label.counters:
            own = timing.times(points, clock.role)
            evaluated = np.unique(clock.times)
            is_shared = np.isin(evaluated, own).sum() > AS_A_RULE * min(len(evaluated), len(points))
            if is_shared and (np.diff(own) < 0).sum() <= (np.diff(clock.times) <= 0).sum() + 1:
                times[np.searchsorted(lines, points.lines)] = own
    times[np.searchsorted(lines, lead.series.lines)] = clock.times
    has_loss = any(column.meaning.quantity == "loss" and not column.alias for column in table.scores())
    # Boosters set their scores apart with tabs, which pasting may turn into spaces.
    is_tabbed = any(gap in next(iter(table.lines.values())) for gap in ("\t", "  "))
    if not clock.name and is_tabbed and not has_loss:
        table.family = "gradient_boosting"
    table.counter = "round" if table.family or clock.name == "round" else clock.role
    table.add(Column(table.counter, np.flatnonzero(~np.isnan(times)), times[~np.isnan(times)]))
    if table.counter == "step" and len(rows := np.flatnonzero(~np.isnan(epochs := timing.counter("epoch").on(lines)))):
        table.add(Column("epoch", rows, epochs[rows]))


def _events(timing: Timing, run: _Passage, lines: Rows) -> Iterator[Event]:
    """What the text says of a checkpoint."""
    lead = run.lead.series

    def row(line: int) -> int:
        return int(np.searchsorted(lines, line, side="right")) - 1

    said = timing.lines_that_keep_best
    yield from (Event("kept", row=row(line)) for line in said[(said >= lead.lines[0]) & (said < run.end)][-MAX_RUNS:])
    for series in timing.of_role("kept"):
        kept = series.between(lead.lines[0], run.end).take(slice(-MAX_RUNS, None))
        yield from (Event("kept", step, row=row(line)) for line, step in zip(kept.lines, kept.values, strict=True))
