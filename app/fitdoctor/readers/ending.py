"""How a log ends: with a finished model scored once more, or with a failure that left no numbers."""

import numpy as np

from fitdoctor.readers.series import Series
from fitdoctor.readers.table import Column, Rows, Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.metric import Metric


def drop_repeats(table: Table, train: Series, validation: Series, metric: Metric | None) -> tuple[Series, bool]:
    """Drop evaluations with no training before them. Also tell whether the last shows a restored checkpoint."""
    if len(validation) < 3 or train.rows[-1] < validation.rows[0] or validation.rows[-1] < train.rows[0]:
        return validation, False
    untrained = np.diff(np.searchsorted(train.rows, validation.rows, side="right")) == 0
    repeats = np.concatenate([[False], untrained & (np.diff(validation.steps) == 0)])
    if 2 * repeats.sum() >= len(validation):
        return validation, False
    is_best_again = _ends_with_best_again(train, validation, metric)
    repeats[-1] |= is_best_again
    if repeats.any():
        table.repairs.append(
            f"Skipped {numerals.count(int(repeats.sum()), 'evaluation')} of a model that was already scored."
        )
    return validation.take(~repeats), is_best_again


def _ends_with_best_again(train: Series, validation: Series, metric: Metric | None) -> bool:
    """A loss that returns to its lowest value to the last digit, with no training, is that checkpoint's."""
    if metric is None or metric.is_rate or metric.higher_is_better or train.rows[-1] >= validation.rows[-1]:
        return False
    is_untrained = train.rows[-1] <= validation.rows[-2] or train.steps[-1] == validation.steps[-2]
    return bool(is_untrained and validation.values[:-1].min() == validation.values[-1] < validation.values[-2])


def add_failed_ending(table: Table, train: Series, validation: Series, counter: Column | None) -> tuple[Series, Series]:
    """A run that blew up must not look as if it had ended at its last good point."""
    rows = _blank_ending(table, train, validation, counter)
    if len(rows):
        table.repairs.append(
            f"Read the last {numerals.count(len(rows), 'row')} as failed: NaN is often saved as a blank."
        )
    elif (
        train.rows[-1] > validation.rows[-1]
        and not np.isfinite(train.values[-1])
        and np.isfinite(validation.values[-1])
    ):
        if train.steps[-1] == validation.steps[-1] or (counter is not None and np.isnan(train.steps[-1])):
            return train, validation
        table.repairs.append("Training failed after the last validation, so a failed point ends the series.")
        rows = train.rows[-1:]
    return _failed_at(train, rows[rows > train.rows[-1]], counter), _failed_at(validation, rows, counter)


def _blank_ending(table: Table, train: Series, validation: Series, counter: Column | None) -> Rows:
    """The rows after the last validation, in a table where every row had one until then, that carry the run on."""
    last = validation.rows[-1]
    rows = np.arange(last + 1, table.length)
    if not len(rows) or last - validation.rows[0] >= len(validation) or last not in train.rows:
        return rows[:0]
    if len(validation) == 1 and last > 0:
        return rows[:0]
    if counter is not None:
        rows = rows[counter.at(rows) > validation.steps[-1]]
    scores = table.scores()
    for column in scores:
        # A score that was not there before marks a summary, such as a final test.
        if column.rows[0] > last:
            rows = np.setdiff1d(rows, column.rows)
    if len(scores) > 2:
        # Rows with no score at all were only numbered in advance.
        rows = np.intersect1d(rows, np.concatenate([column.numeric().rows for column in scores]))
    still_trained = np.isin(rows, train.rows[np.isfinite(train.values)])
    # One epoch of training without its validation was cut off, and so is all training after a single validation.
    return rows[:0] if still_trained.all() and 1 in (len(rows), len(validation)) else rows


def _failed_at(series: Series, rows: Rows, counter: Column | None) -> Series:
    missing = np.full(len(rows), np.nan)
    return Series(
        np.concatenate([series.rows, rows]),
        np.concatenate([series.steps, missing if counter is None else counter.at(rows)]),
        np.concatenate([series.values, missing]),
    )
