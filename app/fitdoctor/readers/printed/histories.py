"""Printed scores to a table for each run.

The held-out series that was printed most often leads: its evaluations are the rows, and a run ends where its count
starts again. Every other score is then brought to those rows, from the kind of line that sums it up best.
"""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fitdoctor.readers.names import REPEAT, is_parameter, is_size, meaning_of, without_sides
from fitdoctor.readers.printed.evaluations import AS_A_RULE, PrintedEvaluations, Timing, is_held_out
from fitdoctor.readers.printed.scanning import PrintedSeries, Printout
from fitdoctor.readers.table import Checkpoint, Column, Numbers, Rows, Table
from fitdoctor.schemas.limits import MAX_RUNS, MAX_SERIES
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.steps import repeats_are_usual

FIX = "Print a validation score at each epoch, as in: epoch 3 train loss 0.41 val loss 0.52."
# Without a count, or in a sentence, fewer lines than this could be anything.
_FEWEST_UNCOUNTED = 3
# A series with more points than this for each evaluation was printed for batches.
_BATCH_LINES = 1.5
# How many of the lines above a score are compared, and for how many scores.
_CYCLE_LINES = 30
_NOWHERE = -1


@dataclass(frozen=True)
class _Run:
    lead: PrintedEvaluations
    first: int
    end: int
    """The lines that belong to it."""


def read_histories(printout: Printout) -> list[tuple[int, int, Table]]:
    """Each run with the lines of its first and last evaluation."""
    timing = Timing(printout)
    held_out = {series: _evaluations(timing, series) for series in timing.scores if is_held_out(series)}
    leads = _choose_leads(timing, list(held_out.values()))
    if not held_out:
        # The columns are still worth showing, and the user may name one as the validation series.
        leads = _choose_leads(timing, [timing.evaluations(series) for series in timing.scores])[-1:]
    firsts = [0, *(_boundary(timing, earlier, later) for earlier, later in pairwise(leads))]
    runs = [_Run(*run) for run in zip(leads, firsts, [*firsts[1:], len(printout)], strict=False)]
    return [(run.lead.series.lines[0], run.lead.series.lines[-1], _tabulate(timing, run, held_out)) for run in runs]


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
    stretches = [stretch for candidate in believed for stretch in _stretches(timing, candidate)]
    leads: list[PrintedEvaluations] = []
    firsts: list[int] = []
    for stretch in sorted(stretches, key=_rank):
        first, last = stretch.series.lines[[0, -1]].tolist()
        place = bisect(firsts, first)
        follows = not place or leads[place - 1].series.lines[-1] < first
        if follows and (place == len(firsts) or last < firsts[place]):
            leads.insert(place, stretch)
            firsts.insert(place, first)
    return leads[-MAX_RUNS:]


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
        return any(name in REPEAT or is_parameter(name) or is_size(name) for name in settings)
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


def _stretches(timing: Timing, candidate: PrintedEvaluations) -> Iterator[PrintedEvaluations]:
    """A count that goes back to its start begins another run. One that goes back less far was resumed."""
    if candidate.clock is None and _settings(timing, candidate.series):
        starts = []
    elif candidate.clock is None:
        starts = (np.flatnonzero(np.diff(timing.counter("fold").around(candidate.series.lines)) > 0) + 1).tolist()
    else:
        times, starts = candidate.clock.times, []
        is_spread = repeats_are_usual(times)
        for place in (np.flatnonzero(np.diff(times) < 0 if is_spread else np.diff(times) <= 0) + 1).tolist():
            start = starts[-1] if starts else 0
            if times[place] <= max(times[start], 1) and (times[place] < times[place - 1] or place == start + 1):
                starts.append(place)
    for start, end in list(pairwise([0, *starts, len(candidate)]))[-MAX_RUNS:]:
        stretch = candidate.take(slice(start, end))
        if stretch.clock and not repeats_are_usual(stretch.clock.times):
            # The finished or restored model, scored once more.
            stretch = stretch.take(np.diff(stretch.clock.times, prepend=np.nan) != 0)
        yield stretch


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
class _Placed:
    """A series at the rows of a run."""

    column: Column
    rank: tuple[int, ...]
    """Lower is better, among the series of one side and quantity."""
    note: str = ""


def _tabulate(timing: Timing, run: _Run, held_out: dict[PrintedSeries, PrintedEvaluations]) -> Table:
    lead, lines = run.lead, run.lead.series.lines
    chosen: dict[tuple[object, ...], _Placed] = {}
    present = [series for series in timing.scores if series.lines[0] < run.end and series.lines[-1] >= run.first]
    for series in sorted(present, key=len, reverse=True)[:MAX_SERIES]:
        if placed := _place(timing, run, series, held_out.get(series)):
            meaning = meaning_of(series.label.name)
            key = meaning.side or "train", meaning.quantity
            chosen[key] = min(chosen.get(key, placed), placed, key=lambda candidate: candidate.rank)
    table = Table(len(lead), lines=_shown_lines(timing.printout, lines))
    for placed in chosen.values():
        table.add(placed.column)
    table.repairs += dict.fromkeys(placed.note for placed in chosen.values() if placed.note)
    if lead.clock is None:
        for name, values in _settings(timing, lead.series).items():
            table.add(Column(name, np.arange(len(lead)), values))
    for rate in timing.of_role("learning rate"):
        # A rate that is printed once is a setting, which a schedule may have changed since.
        if (placed := _place(timing, run, rate, None)) and len(placed.column) > 1:
            table.add(placed.column)
    _name_measure(timing, run, table)
    _add_clock(timing, run, table)
    return table


def _shown_lines(printout: Printout, lines: Rows) -> dict[int, str]:
    return {row: printout.line(lines[row]).strip() for row in (0, len(lines) - 1)}


def _place(timing: Timing, run: _Run, series: PrintedSeries, evaluations: PrintedEvaluations | None) -> _Placed | None:
    """A series that shares the lead's lines is taken from those. `evaluations` is given for one that is held out."""
    lead, label = run.lead, series.label
    points, note = series.between(run.first, run.end), ""
    if not len(points):
        return None
    count = len(points)
    on_lead = points.take(np.isin(points.lines, lead.series.lines))
    is_on_lead = len(on_lead) > 0 and not (evaluations and evaluations.note and not label.is_bar)
    if evaluations and not is_on_lead:
        points = evaluations.series.between(run.first, run.end)
    if is_on_lead:
        points, count, rows = on_lead, len(on_lead), np.searchsorted(lead.series.lines, on_lead.lines)
    elif len(points):
        rows = _rows_of(timing, lead, points, is_training=evaluations is None)
        points, rows = points.take(rows != _NOWHERE), rows[rows != _NOWHERE]
    if not len(points) or (evaluations and len(points) == 1 < len(lead)):
        return None
    filled, firsts, counts = np.unique(rows, return_index=True, return_counts=True)
    # The points are in the order of their rows. Held-out ones that follow the first are checks of the finished model.
    values = points.values[firsts if evaluations else firsts + counts - 1]
    is_by_batch = count > _BATCH_LINES * len(lead) and counts.mean() > _BATCH_LINES
    if evaluations:
        note, is_by_batch = evaluations.note, bool(evaluations.note) or label.is_running
    elif label.is_bar and not is_on_lead and label.role == "score":
        note, is_by_batch = f"Took {quoted(label.name)} from what each progress bar showed last.", True
    elif counts.max() > 1 and not label.is_running and label.role == "score":
        # One overflow among the batches is no failure, unless nothing came after it.
        finite = np.isfinite(points.values)
        means = np.add.reduceat(np.where(finite, points.values, 0), firsts) / np.add.reduceat(1 * finite, firsts)
        values = np.where(np.isfinite(values), means, values)
        note = f"Averaged {quoted(label.name)} between one validation and the next."
    meaning = meaning_of(label.name)
    is_sparse = 2 * len(filled) < len(lead)
    rank = (
        is_sparse,
        is_by_batch,
        meaning.is_per_batch,
        meaning.side is None,
        not is_on_lead,
        bool(label.context),
        -len(filled),
    )
    return _Placed(Column(label.name, filled, values), rank, note)


def _rows_of(timing: Timing, lead: PrintedEvaluations, points: PrintedSeries, is_training: bool) -> Rows:
    """The evaluation that each point belongs to: by its count where that can be trusted, and else by its place."""
    lines, clock = lead.series.lines, lead.clock
    # An epoch that is shown only with its validation says nothing of the lines that follow it.
    is_counted = clock and (
        clock.role in points.label.counters or {clock.role} - lead.series.label.counters == {"epoch"}
    )
    if clock and is_counted and (np.diff(clock.times) > 0).all():
        times = timing.times(points, clock.role)
        rows = np.searchsorted(clock.times, times)
        is_same = clock.times[rows.clip(max=len(lines) - 1)] == times
        if (np.diff(times) >= 0).all() and len(np.unique(times[is_same])) > AS_A_RULE * min(len(lines), len(points)):
            # An epoch's score is already an average, which those of earlier epochs would only blur.
            is_exact = not is_training or (clock.role == "epoch" and not (times % 1).any())
            return np.where(is_same if is_exact else rows < len(lines), rows, _NOWHERE)
    if len(points) == len(lines) and not points.label.counters:
        return np.arange(len(lines))
    rows = np.searchsorted(lines, points.lines)
    if is_training:
        return np.where(rows < len(lines), rows, _NOWHERE)
    before, after = (rows - 1).clip(min=0), rows.clip(max=len(lines) - 1)
    return np.where(points.lines - lines[before] <= lines[after] - points.lines, before, after)


def _name_measure(timing: Timing, run: _Run, table: Table) -> None:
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


def _add_clock(timing: Timing, run: _Run, table: Table) -> None:
    clock = run.lead.clock
    has_loss = any(column.meaning.quantity == "loss" and not column.alias for column in table.scores())
    # Boosters set their scores apart with tabs, which pasting may turn into spaces.
    is_tabbed = "\t" in table.lines[0] or "  " in table.lines[0]
    is_boosting = clock is not None and clock.name in ("", "round") and is_tabbed and not has_loss
    is_network = clock is not None and (has_loss or clock.role == "epoch")
    table.family = "gradient_boosting" if is_boosting else "neural_network" if is_network else None
    table.fix = FIX
    if clock is None:
        return
    times = _with_failure(timing, run, table, clock.times)
    table.counter = "round" if is_boosting else clock.role
    table.add(Column(table.counter, np.arange(len(times)), times))
    table.kept = _kept(timing, run)


def _kept(timing: Timing, run: _Run) -> Checkpoint | None:
    """The checkpoint that the run went back to, if it says so or scores its best loss once more at the end."""
    lead = run.lead.series
    for series in timing.of_role("kept"):
        if len(kept := series.between(lead.lines[0], run.end)):
            return Checkpoint(float(kept.values[-1]), None)
    alike = (series for series in timing.scores if series.label.name == lead.label.name)
    later = (series.between(lead.lines[-1] + 1, run.end) for series in alike)
    best = lead.values.min()
    is_best_again = best < lead.values[-1] and any(best in series.values for series in later)
    if is_best_again and meaning_of(lead.label.name).quantity == "loss":
        return Checkpoint(None)
    said = np.searchsorted(timing.lines_that_keep_best, (lead.lines[-1], run.end))
    return Checkpoint(None) if said[1] > said[0] else None


def _with_failure(timing: Timing, run: _Run, table: Table, times: Numbers) -> Numbers:
    """Training that turned to NaN after the last evaluation gets a row, so that the run does not look sound."""
    last = int(run.lead.series.lines[-1])
    for series in timing.scores:
        column = table.columns.get(series.label.name)
        if column is None or is_held_out(series) or column.meaning.quantity != "loss":
            continue
        later = series.between(last + 1, run.end).values
        if len(later) and not np.isfinite(later[-1]) and np.isfinite(column.numbers[-1]):
            table.add(
                replace(column, rows=np.append(column.rows, table.length), numbers=np.append(column.numbers, later[-1]))
            )
            table.length += 1
            return np.append(times, times[-1] + (times[-1] - times[-2] if len(times) > 1 else 1))
    return times
