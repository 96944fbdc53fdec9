"""A history's series, brought to the points at which validation was taken.

Steps stay as they were logged, so that the diagnosis sees a restart. No point takes a value from a later one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.log import Log, LoggedSeries, Mask, Numbers, Rows
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.steps import repeats_are_usual

# Steps that end this many times further than another series' count something else, such as batches against epochs.
_OTHER_SCALE = 3
_NOWHERE = -1

Points = np.ma.MaskedArray[Any, np.dtype[np.float64]]
"""One value per evaluation, or one row of them with a column per seed. Masked where nothing was logged."""


@dataclass(frozen=True)
class Evaluations:
    steps: Numbers | None
    points: dict[str, Points]
    """By the name of the series."""
    rows: Rows
    """Where each evaluation stands in the file; in the first seed, where there are several."""
    restored_step: float | None = None
    """The step of the checkpoint that a closing evaluation shows to have been loaded."""
    repairs: list[str] = field(default_factory=list)

    def __getitem__(self, stretch: slice | Rows) -> Self:
        points = {name: values[stretch] for name, values in self.points.items()}
        steps = None if self.steps is None else self.steps[stretch]
        return replace(self, steps=steps, points=points, rows=self.rows[stretch])

    def means(self, series: LoggedSeries) -> Numbers:
        """Over the seeds, and NaN where there is no value."""
        values = self.points[series.name]
        return np.ma.filled(values.mean(axis=1) if values.ndim > 1 else values, np.nan)


def align(
    run: Log, validation: LoggedSeries, train: LoggedSeries | None, others: Sequence[LoggedSeries]
) -> Evaluations:
    if not run.seeds:
        return _align_one(run, validation, train, others)
    seeds = []
    for seed in run.seeds:
        own = {series.name: series for series in [*seed.series, *filter(None, [seed.learning_rate])]}
        if validation.name in own:
            beside = [own[series.name] for series in others if series.name in own]
            seeds.append(_align_one(seed, own[validation.name], own.get(train.name) if train else None, beside))
    return _side_by_side(seeds) if seeds else _align_one(run, validation, train, others)


def _side_by_side(seeds: list[Evaluations]) -> Evaluations:
    own_steps = [np.arange(len(seed.rows), dtype=float) if seed.steps is None else seed.steps for seed in seeds]
    steps = np.unique(np.concatenate(own_steps))
    points: dict[str, Points] = {}
    for place, (seed, own) in enumerate(zip(seeds, own_steps, strict=True)):
        for name, values in seed.points.items():
            if name not in points:
                points[name] = np.ma.MaskedArray(np.full((len(steps), len(seeds)), np.nan), mask=True)
            # Where a seed repeats a step, the later value stays.
            points[name][np.searchsorted(steps, own), place] = values
    repairs = [*dict.fromkeys(repair for seed in seeds for repair in seed.repairs)]
    repairs.append(f"Took {len(seeds):,} seeds or folds as repeats of one run.")
    return Evaluations(steps, points, seeds[0].rows, repairs=repairs)


def _align_one(
    run: Log, validation: LoggedSeries, train: LoggedSeries | None, others: Sequence[LoggedSeries]
) -> Evaluations:
    repairs: list[str] = []
    restored = None
    validation = _placed(run, validation, repairs)
    points = {}
    if train is not None:
        validation, restored = _drop_repeats(train, validation, repairs)
        train, validation = _add_failed_ending(run, train, validation, repairs)
        targets = _assign(train, validation, run.in_epochs)
        if (np.bincount(targets[targets != _NOWHERE]) > 1).any():
            repairs.append(f"Averaged {quoted(train.name)} between one validation and the next.")
        points[train.name] = _averages(train, targets, len(validation))
    points[validation.name] = np.ma.MaskedArray(validation.values)
    for series in others:
        points[series.name] = _averages(series, _beside(series, validation, run.in_epochs), len(validation))
    if run.steps is None:
        return Evaluations(None, points, validation.rows, restored, repairs)
    steps = _spread_repeats(run, validation.steps, repairs)
    return _in_order(Evaluations(steps, points, validation.rows, restored, repairs), steps, validation.values)


def _in_order(evaluations: Evaluations, steps: Numbers, scores: Numbers) -> Evaluations:
    """Steps that go back mark a restart, unless the rows were only sorted otherwise, or the last is a summary."""
    if (np.diff(steps) > 0).all():
        return evaluations
    if steps[-1] < steps[-2] and ((steps[:-1] == steps[-1]) & (scores[:-1] == scores[-1])).any():
        evaluations.repairs.append("Skipped the last row, which only repeats an earlier one.")
        evaluations, steps = evaluations[:-1], steps[:-1]
    return evaluations if _repeats(steps) else evaluations[np.argsort(steps)]


def _placed(run: Log, validation: LoggedSeries, repairs: list[str]) -> LoggedSeries:
    known = ~np.isnan(validation.steps)
    if run.steps is None or known.all():
        return validation
    counter = quoted(run.x_columns[0])
    if not known.any():
        raise InputError(f"x_column: {counter} has no numbers where {quoted(validation.name)} was taken. Name another.")
    repairs.append(f"Skipped {numerals.count(int((~known).sum()), 'row')} with no number in {counter}.")
    return validation.take(known)


def _spread_repeats(run: Log, steps: Numbers, repairs: list[str]) -> Numbers:
    """Several validations in every epoch are no restarts: give each its share of the epoch."""
    if not repeats_are_usual(steps):
        return steps
    starts = np.flatnonzero(np.diff(steps, prepend=np.nan) != 0)
    repairs.append(f"Spread the points that share a value of {quoted(run.x_columns[0])} evenly over it.")
    counts = np.diff(starts, append=len(steps))
    spread: Numbers = steps + (np.arange(len(steps)) - np.repeat(starts, counts)) / np.repeat(counts, counts)
    return spread


def _drop_repeats(
    train: LoggedSeries, validation: LoggedSeries, repairs: list[str]
) -> tuple[LoggedSeries, float | None]:
    """Drop evaluations with no training before them. Also give the step of a checkpoint that the last one repeats."""
    if len(validation) < 3 or train.rows[-1] < validation.rows[0] or validation.rows[-1] < train.rows[0]:
        return validation, None
    untrained = np.diff(np.searchsorted(train.rows, validation.rows, side="right")) == 0
    repeats = np.concatenate([[False], untrained & (np.diff(validation.steps) == 0)])
    if 2 * repeats.sum() >= len(validation):
        return validation, None
    restored = _restored(train, validation)
    repeats[-1] |= restored is not None
    if repeats.any():
        count = numerals.count(int(repeats.sum()), "evaluation")
        repairs.append(f"Skipped {count} of a model that was already scored.")
    return validation.take(~repeats), restored


def _restored(train: LoggedSeries, validation: LoggedSeries) -> float | None:
    """A loss that returns to an earlier, lower value to the last digit, with no training, is that checkpoint's."""
    metric, values = validation.meaning.metric, validation.values
    if metric is None or metric.is_rate or metric.higher_is_better or train.rows[-1] >= validation.rows[-1]:
        return None
    is_untrained = train.rows[-1] <= validation.rows[-2] or train.steps[-1] == validation.steps[-2]
    same = np.flatnonzero(values[:-2] == values[-1])
    if not (is_untrained and len(same) and values[-1] < values[-2]):
        return None
    return float(same[-1] if np.isnan(step := validation.steps[same[-1]]) else step)


def _add_failed_ending(
    run: Log, train: LoggedSeries, validation: LoggedSeries, repairs: list[str]
) -> tuple[LoggedSeries, LoggedSeries]:
    """A run that blew up must not look as if it had ended at its last good point."""
    rows = _blank_ending(run, train, validation)
    if len(rows):
        repairs.append(f"Read the last {numerals.count(len(rows), 'row')} as failed: NaN is often saved as a blank.")
    elif train.rows[-1] > validation.rows[-1] and np.isfinite(validation.values[-1]) > np.isfinite(train.values[-1]):
        if train.steps[-1] == validation.steps[-1] or (run.steps is not None and np.isnan(train.steps[-1])):
            return train, validation
        repairs.append("Training failed after the last validation, so a failed point ends the series.")
        rows = train.rows[-1:]
    return _failed_at(run, train, rows[rows > train.rows[-1]]), _failed_at(run, validation, rows)


def _blank_ending(run: Log, train: LoggedSeries, validation: LoggedSeries) -> Rows:
    """The rows after the last validation, in a table where every row had one until then, that carry the run on."""
    last = validation.rows[-1]
    rows = np.arange(last + 1, run.length)
    if not len(rows) or last - validation.rows[0] >= len(validation) or last not in train.rows:
        return rows[:0]
    if len(validation) == 1 and last > 0:
        return rows[:0]
    if run.steps is not None:
        rows = rows[run.steps[rows] > validation.steps[-1]]
    for series in run.series:
        # A score that was not there before marks a summary, such as a final test.
        if series.rows[0] > last:
            rows = np.setdiff1d(rows, series.rows)
    if len(run.series) > 2:
        # Rows with no score at all were only numbered in advance.
        rows = np.intersect1d(rows, np.concatenate([series.rows for series in run.series]))
    still_trained = np.isin(rows, train.rows[np.isfinite(train.values)])
    # One epoch of training without its validation was cut off, and so is all training after a single validation.
    return rows[:0] if still_trained.all() and 1 in (len(rows), len(validation)) else rows


def _failed_at(run: Log, series: LoggedSeries, rows: Rows) -> LoggedSeries:
    if not len(rows):
        return series
    missing = np.full(len(rows), np.nan)
    return replace(
        series,
        rows=np.concatenate([series.rows, rows]),
        steps=np.concatenate([series.steps, missing if run.steps is None else run.steps[rows]]),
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
    targets = _assign(series, validation, in_epochs=True)
    # A closing evaluation repeats a step, and may score another checkpoint.
    targets[1:][(np.diff(targets) == 0) & (np.diff(series.steps) == 0)] = _NOWHERE
    return targets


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
        return np.ma.MaskedArray(series.values)
    values, targets = series.values[targets != _NOWHERE], targets[targets != _NOWHERE]
    finite = np.isfinite(values)
    means = np.bincount(targets[finite], values[finite], length) / np.bincount(targets[finite], minlength=length)
    last = np.full(length, _NOWHERE)
    np.maximum.at(last, targets, np.arange(len(values)))
    reached = np.flatnonzero(last != _NOWHERE)
    failed = reached[~finite[last[reached]]]
    means[failed] = values[last[failed]]
    return np.ma.MaskedArray(means, last == _NOWHERE)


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
