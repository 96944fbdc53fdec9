"""Bringing another series to the points at which validation was taken."""

import numpy as np

from fitdoctor.readers.series import Series
from fitdoctor.readers.table import Mask, Numbers, Rows

# Steps that end this many times further than another series' count something else, such as batches against epochs.
_OTHER_SCALE = 3
NOWHERE = -1


def assign(series: Series, validation: Series, in_epochs: bool) -> Rows:
    """For each point, the validation point that it leads up to, or NOWHERE."""
    shared = np.isin(series.rows, validation.rows)
    if shared.sum() == len(validation) and (in_epochs or shared.all()) and not _logs_batches(series, shared):
        return np.where(shared, np.cumsum(shared) - 1, NOWHERE)
    if not _share_steps(series, validation):
        return _by_order(series, validation)
    targets = _by_step(series, validation)
    if in_epochs:
        # An epoch's score is already an average, which those of earlier epochs would only blur.
        is_own = (targets != NOWHERE) & (series.steps > validation.steps[targets] - 1)
        has_own = np.bincount(targets[is_own], minlength=len(validation)) > 0
        targets[has_own[targets] & ~is_own] = NOWHERE
    return targets


def averages(series: Series, targets: Rows, length: int) -> list[float | None]:
    """The mean of what leads up to each point. A failure counts only if nothing came after it."""
    values, targets = series.values[targets != NOWHERE], targets[targets != NOWHERE]
    finite = np.isfinite(values)
    means = np.bincount(targets[finite], values[finite], length) / np.bincount(targets[finite], minlength=length)
    last = np.full(length, NOWHERE)
    np.maximum.at(last, targets, np.arange(len(values)))
    reached = np.flatnonzero(last != NOWHERE)
    failed = reached[~finite[last[reached]]]
    means[failed] = values[last[failed]]
    points = means.astype(object)
    points[last == NOWHERE] = None
    return list(points)


def _share_steps(series: Series, validation: Series) -> bool:
    if 2 * np.isnan(series.steps).sum() >= len(series) or np.isnan(validation.steps).any():
        return False
    if 2 * (np.diff(validation.steps) == 0).sum() >= len(validation):
        return False
    shorter, longer = sorted((np.nanmax(series.steps), validation.steps.max()))
    return bool(longer <= _OTHER_SCALE * (shorter + 1)) or bool(np.isin(validation.rows, series.rows).all())


def _by_order(series: Series, validation: Series) -> Rows:
    is_apart = series.rows[-1] < validation.rows[0] or validation.rows[-1] < series.rows[0]
    if len(series) == len(validation) or is_apart:
        return ((np.arange(len(series)) + 1) * len(validation) - 1) // len(series)
    targets = np.searchsorted(validation.rows, series.rows)
    return np.where(targets < len(validation), targets, NOWHERE)


def _by_step(series: Series, validation: Series) -> Rows:
    known = ~np.isnan(series.steps)
    points = series.take(known)
    runs, validation_runs = _runs(points, validation)
    # Complex numbers sort by their real part and then their imaginary one: here by run, then step.
    keys = validation_runs + 1j * validation.steps
    order = np.argsort(keys, kind="stable")
    places = np.searchsorted(keys[order], runs + 1j * points.steps)
    found = order[places.clip(max=len(order) - 1)]
    targets = np.full(len(series), NOWHERE)
    targets[known] = np.where((places < len(order)) & (validation_runs[found] == runs), found, NOWHERE)
    return targets


def _runs(series: Series, validation: Series) -> tuple[Rows, Rows]:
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


def _logs_batches(series: Series, shared: Mask) -> bool:
    """Whether most validated rows end an epoch that has other rows, whose scores are then those of batches."""
    return not shared.all() and 2 * int((shared[1:] & (np.diff(series.steps) == 0)).sum()) > shared.sum()


def _repeats(steps: Numbers) -> bool:
    return len(np.unique(steps)) < len(steps)
