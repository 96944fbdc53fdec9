"""A history's series, brought to the points at which validation was taken.

Steps stay as they were logged, for restarts.py to put in order. No point takes a value from a later one.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitdoctor.runs.checkpoint import rows_that_score
from fitdoctor.runs.series import Points
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.log import Event, Log, LoggedSeries, Mask, Numbers, Rows, repeats_are_usual
from fitdoctor.schemas.omissions import Note, Omission
from fitdoctor.schemas.quoting import quoted

# Steps that end this many times further than another series' count something else, such as batches against epochs.
_OTHER_SCALE = 3
_NOWHERE = -1


class Evaluations(NamedTuple):
    steps: Numbers
    points: dict[LoggedSeries, Points]
    rows: Rows
    """Where each evaluation stands in the file."""
    events: list[Event]
    repairs: list[Note]


def align(
    log: Log, validation: LoggedSeries, train: LoggedSeries | None, others: Sequence[LoggedSeries]
) -> Evaluations:
    repairs: list[Note] = []
    judged, events = _drop_repeats(train, _placed(log, validation, repairs), repairs)
    points = {}
    if train is not None:
        trained, judged = (train, judged) if events else _add_failed_ending(log, train, judged, repairs)
        targets = _assign(trained, judged, log.in_epochs)
        if (np.bincount(targets[targets != _NOWHERE]) > 1).any():
            repairs.append(f"Averaged {quoted(train.name)} between one validation and the next.")
        points[train] = _averages(trained, targets, len(judged))
    points[validation] = Points.of(judged.values)
    for series in others:
        if series not in points:
            points[series] = _averages(series, _beside(series, judged, log.in_epochs), len(judged))
    steps = np.arange(len(judged), dtype=float) if log.steps is None else _spread_repeats(log, judged.steps, repairs)
    return Evaluations(steps, points, judged.rows, events, repairs)


def _placed(log: Log, validation: LoggedSeries, repairs: list[Note]) -> LoggedSeries:
    known = ~np.isnan(validation.steps)
    if log.steps is None or known.all():
        return validation
    counter = quoted(log.x_columns[0])
    if not known.any():
        raise InputError(f"x_column: {counter} has no numbers where {quoted(validation.name)} was taken. Name another.")
    lost = int((~known).sum())
    repairs.append(
        Omission("rows", lost, f"Skipped {numerals.count(lost, 'row')} with no number in {counter}.", len(known))
    )
    return validation.take(known)


def _spread_repeats(log: Log, steps: Numbers, repairs: list[Note]) -> Numbers:
    """Several validations in every epoch are no restarts: give each its share of the epoch."""
    if not repeats_are_usual(steps):
        return steps
    starts = np.flatnonzero(np.diff(steps, prepend=np.nan) != 0)
    repairs.append(f"Spread the points that share a value of {quoted(log.x_columns[0])} evenly over it.")
    counts = np.diff(starts, append=len(steps))
    spread: Numbers = steps + (np.arange(len(steps)) - np.repeat(starts, counts)) / np.repeat(counts, counts)
    return spread


def _drop_repeats(
    train: LoggedSeries | None, validation: LoggedSeries, repairs: list[Note]
) -> tuple[LoggedSeries, list[Event]]:
    """Drop the evaluations of a model that was scored before. The last may be that of a checkpoint that was loaded."""
    rows, steps, values = validation.rows, validation.steps, validation.values
    if len(rows) > 1 and steps[-1] < steps[-2] and ((steps[:-1] == steps[-1]) & (values[:-1] == values[-1])).any():
        repairs.append(Omission("rows", 1, "Skipped the last row, which only repeats an earlier one."))
        return validation.take(slice(-1)), []
    if len(rows) < 3 or (train is not None and _are_apart(train, validation)):
        return validation, []
    trained = rows[:0] if train is None else train.rows
    is_untrained = np.diff(np.searchsorted(trained, rows, side="right")) == 0
    repeats = np.append(False, is_untrained & (np.diff(steps) == 0))
    if 2 * repeats.sum() >= len(rows):
        return validation, []
    events = []
    has_ended = train is not None and trained[-1] < rows[-1] and (is_untrained[-1] or train.steps[-1] == steps[-2])
    is_better = bool(validation.meaning.metric and validation.meaning.metric.higher_is_better) == (
        values[-1] > values[-2]
    )
    if (
        (repeats[-1] if train is None else has_ended)
        and is_better
        and len(rows_that_score(validation.take(slice(-2)), values[-1]))
    ):
        repeats[-1] = True
        events.append(Event("closing_score", float(values[-1]), validation.name))
    if again := int(repeats.sum()):
        why = f"Skipped {numerals.count(again, 'evaluation')} of a model that was already scored."
        repairs.append(Omission("points", again, why))
    return validation.take(~repeats), events


def _add_failed_ending(
    log: Log, train: LoggedSeries, validation: LoggedSeries, repairs: list[Note]
) -> tuple[LoggedSeries, LoggedSeries]:
    """A run that blew up must not look as if it had ended at its last good point."""
    rows = _blank_ending(log, train, validation)
    if len(rows):
        repairs.append(f"Read the last {numerals.count(len(rows), 'row')} as failed: NaN is often saved as a blank.")
    elif train.rows[-1] > validation.rows[-1] and np.isfinite(validation.values[-1]) > np.isfinite(train.values[-1]):
        is_stray = np.isnan(train.steps[-1]) and not np.isnan(train.steps).all()
        if is_stray or train.steps[-1] == validation.steps[-1]:
            return train, validation
        repairs.append("Training failed after the last validation, so a failed point ends the series.")
        rows = train.rows[-1:]
    return _failed_at(log, train, rows[rows > train.rows[-1]]), _failed_at(log, validation, rows)


def _blank_ending(log: Log, train: LoggedSeries, validation: LoggedSeries) -> Rows:
    """The rows after the last validation, in a table where every row had one until then, that carry the run on."""
    last = validation.rows[-1]
    rows = np.arange(last + 1, log.length)
    if not len(rows) or last - validation.rows[0] >= len(validation) or last not in train.rows:
        return rows[:0]
    if len(validation) == 1 and last > 0:
        return rows[:0]
    if log.steps is not None:
        rows = rows[log.steps[rows] > validation.steps[-1]]
    for series in log.series:
        # A score that was not there before marks a summary, such as a final test.
        if series.rows[0] > last:
            rows = np.setdiff1d(rows, series.rows)
    if len(log.series) > 2:
        # Rows with no score at all were only numbered in advance.
        rows = np.intersect1d(rows, np.concatenate([series.rows for series in log.series]))
    still_trained = np.isin(rows, train.rows[np.isfinite(train.values)])
    # One epoch of training without its validation was cut off, and so is all training after a single validation.
    return rows[:0] if still_trained.all() and 1 in (len(rows), len(validation)) else rows


def _failed_at(log: Log, series: LoggedSeries, rows: Rows) -> LoggedSeries:
    if not len(rows):
        return series
    missing = np.full(len(rows), np.nan)
    steps = missing if log.steps is None else log.steps[rows]
    # A line with no count of its own stands where the next evaluation would have.
    stride = series.steps[-1] - series.steps[-2] if len(series) > 1 else 1
    return replace(
        series,
        rows=np.concatenate([series.rows, rows]),
        steps=np.concatenate([series.steps, np.where(np.isnan(steps), series.steps[-1] + stride, steps)]),
        values=np.concatenate([series.values, missing]),
    )


def _beside(series: LoggedSeries, validation: LoggedSeries, in_epochs: bool) -> Rows:
    """A held-out score comes from the same evaluations: in the same rows, or else at the same steps."""
    if series.meaning.side not in ("validation", "test") or np.array_equal(series.rows, validation.rows):
        return _assign(series, validation, in_epochs)
    shared = np.isin(series.rows, validation.rows)
    if shared.any():
        return np.where(shared, np.searchsorted(validation.rows, series.rows), _NOWHERE)
    if np.array_equal(series.steps, validation.steps, equal_nan=True):
        return np.arange(len(validation))
    if np.isnan(series.steps).all() and len(series) != len(validation) and not _are_apart(series, validation):
        return _nearest(series, validation)
    targets = _assign(series, validation, in_epochs=True)
    # A closing evaluation repeats a step, and may score another checkpoint.
    targets[1:][(np.diff(targets) == 0) & (np.diff(series.steps) == 0)] = _NOWHERE
    return targets


def _nearest(series: LoggedSeries, validation: LoggedSeries) -> Rows:
    """The closest evaluation in the file. Points that follow the first there are checks of the finished model."""
    targets = np.searchsorted((validation.rows[:-1] + validation.rows[1:]) / 2, series.rows)
    return np.where(np.diff(targets, prepend=_NOWHERE) == 0, _NOWHERE, targets)


def _assign(series: LoggedSeries, validation: LoggedSeries, in_epochs: bool) -> Rows:
    """For each point, the validation point that it leads up to, or _NOWHERE."""
    if np.array_equal(series.rows, validation.rows):
        return np.arange(len(series))
    shared = np.isin(series.rows, validation.rows)
    if shared.sum() == len(validation) and in_epochs and not _logs_batches(series, shared):
        return np.where(shared, np.cumsum(shared) - 1, _NOWHERE)
    if shared.all():
        return np.searchsorted(validation.rows, series.rows)
    if not _share_steps(series, validation):
        return _by_order(series, validation)
    targets = _by_step(series, validation)
    if in_epochs:
        # An epoch's score is already an average, which those of earlier epochs would only blur.
        is_own = (targets != _NOWHERE) & (series.steps > validation.steps[targets] - 1)
        has_own = np.bincount(targets[is_own], minlength=len(validation)) > 0
        targets[has_own[targets] & ~is_own] = _NOWHERE
    return targets


def _averages(series: LoggedSeries, targets: Rows, length: int) -> Points:
    """The mean of what leads up to each point. A failure counts only if nothing came after it."""
    if np.array_equal(targets, np.arange(length)):
        return Points.of(series.values)
    values, targets = series.values[targets != _NOWHERE], targets[targets != _NOWHERE]
    finite = np.isfinite(values)
    means = np.bincount(targets[finite], values[finite], length) / np.bincount(targets[finite], minlength=length)
    last = np.full(length, _NOWHERE)
    np.maximum.at(last, targets, np.arange(len(values)))
    reached = np.flatnonzero(last != _NOWHERE)
    failed = reached[~finite[last[reached]]]
    means[failed] = values[last[failed]]
    return Points.of(means, last == _NOWHERE)


def _share_steps(series: LoggedSeries, validation: LoggedSeries) -> bool:
    if 2 * np.isnan(series.steps).sum() >= len(series) or np.isnan(validation.steps).any():
        return False
    if 2 * (np.diff(validation.steps) == 0).sum() >= len(validation):
        return False
    shorter, longer = sorted((np.nanmax(series.steps), validation.steps.max()))
    if longer <= _OTHER_SCALE * (shorter + 1) or np.isin(validation.rows, series.rows).all():
        return True
    # One series may only have stopped early. Then the counter still runs through both, in the order of the rows.
    steps = np.concatenate([series.steps, validation.steps])[np.argsort(np.append(series.rows, validation.rows))]
    return bool((np.diff(steps) >= 0).all()) and not _are_apart(series, validation)


def _are_apart(series: LoggedSeries, validation: LoggedSeries) -> bool:
    return bool(series.rows[-1] < validation.rows[0] or validation.rows[-1] < series.rows[0])


def _by_order(series: LoggedSeries, validation: LoggedSeries) -> Rows:
    # Under counters of their own, two series of one length are the same epochs, whichever is logged first.
    is_counted = not np.isnan(validation.steps).any()
    takes_turns = is_counted and len(series) == len(validation) and not np.isin(series.rows, validation.rows).any()
    if takes_turns or _are_apart(series, validation):
        return ((np.arange(len(series)) + 1) * len(validation) - 1) // len(series)
    targets = np.searchsorted(validation.rows, series.rows)
    return np.where(targets < len(validation), targets, _NOWHERE)


def _by_step(series: LoggedSeries, validation: LoggedSeries) -> Rows:
    known = ~np.isnan(series.steps)
    points = series.take(known)
    runs, validation_runs = _runs(points, validation)
    # Complex numbers sort by their real part and then their imaginary one: here by run, then step.
    keys = validation_runs + 1j * validation.steps
    order = np.argsort(keys, kind="stable")
    places = np.searchsorted(keys[order], runs + 1j * points.steps)
    found = order[places.clip(max=len(order) - 1)]
    targets = np.full(len(series), _NOWHERE)
    targets[known] = np.where((places < len(order)) & (validation_runs[found] == runs), found, _NOWHERE)
    return targets


def _runs(series: LoggedSeries, validation: LoggedSeries) -> tuple[Rows, Rows]:
    """Which of the appended runs each point of the two belongs to."""
    if not _repeats(validation.steps) and not _repeats(series.steps):
        return np.zeros(len(series), np.intp), np.zeros(len(validation), np.intp)
    runs = np.concatenate([[0], np.cumsum(np.diff(series.steps) < 0)])
    after = np.searchsorted(series.rows, validation.rows).clip(max=len(series) - 1)
    before = np.searchsorted(series.rows, validation.rows, side="right") - 1
    follows = (series.steps[after] == validation.steps) & (series.steps[before] != validation.steps)
    if validation.rows[-1] < series.rows[0]:
        return runs, np.full(len(validation), runs[-1])
    return runs, runs[np.where(follows | (before < 0), after, before)]


def _logs_batches(series: LoggedSeries, shared: Mask) -> bool:
    """Whether most validated rows end an epoch that has other rows, whose scores are then those of batches."""
    return not shared.all() and 2 * int((shared[1:] & (np.diff(series.steps) == 0)).sum()) > shared.sum()


def _repeats(steps: Numbers) -> bool:
    return len(np.unique(steps)) < len(steps)
