"""What goes wrong with tables: copies, a column that gives the target away, groups and time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing as rows_of

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.copies import find_originals
from fitdoctor.decomposition.encoding import Features
from fitdoctor.decomposition.leaks import leaking_columns
from fitdoctor.estimators.columns import Columns, with_column_reversed
from fitdoctor.estimators.folds import Fold
from fitdoctor.estimators.splits import Rows, Split, follows, is_shared
from fitdoctor.readers.variables import is_named_as_id
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import quoted

# An id with fewer values than this is a category, all of which will come again.
_FEWEST_GROUPS = 20


def originals_of(columns: Columns | None, y: Any, is_labelled: bool) -> Integers:
    if columns is None:
        return np.arange(len(y))
    return find_originals(columns.features.cells, _coded(y, is_labelled), is_labelled)


def order_by(columns: Columns | None, name: str) -> Integers:
    if not columns or name not in columns.names:
        raise InputError(f"time: x has no column named {quoted(name)}.")
    at = columns.names.index(name)
    if columns.features.categories[at] or np.isnan(times := columns.features.cells[:, at]).any():
        raise InputError(f"time: {quoted(name)} must hold a date or a number in every row.")
    return np.argsort(times, kind="stable")


def ignores_time(columns: Columns | None, splits: list[Split]) -> bool:
    """Whether the rows are in order of a date, which the split does not follow."""
    for times in columns.features.cells.T[columns.dates] if columns else ():
        steps = np.diff(times[~np.isnan(times)])
        if steps.any() and ((steps >= 0).all() or (steps <= 0).all()) and not follows(splits, times):
            return True
    return False


def shared_group(columns: Columns | None, rows: Rows, splits: list[Split]) -> str | None:
    if rows.groups is not None:
        return "groups" if is_shared(splits, rows.groups) else None
    # Under a split by time, the same customers do come again.
    place = np.arange(len(rows.y)) if rows.by_time is None else np.argsort(rows.by_time)
    for name, cells in zip(columns.names, columns.features.cells.T, strict=True) if columns else ():
        is_a_group = is_named_as_id(name) and _FEWEST_GROUPS <= len(np.unique(cells)) <= len(cells) / 2
        if is_a_group and not follows(splits, place) and is_shared(splits, cells):
            return name
    return None


def leaks(columns: Columns, rows: Rows, split: Split, fold: Fold, fitted: Any) -> Iterator[str]:
    """Only those that the model uses, since a pipeline may drop one on purpose."""
    distinct = np.unique(rows.originals)
    features = Features(columns.features.cells[distinct], columns.features.categories)
    held_out = rows_of(rows.x, split.test)
    for at in leaking_columns(features, _coded(rows.y, rows.is_labelled)[distinct], rows.is_labelled):
        changed = with_column_reversed(held_out, at)
        changed = changed if fold.transformer is None else fold.transformer.transform(changed)
        if at not in columns.dates and not np.array_equal(fitted.predict(changed), fitted.predict(fold.x_test)):
            yield columns.names[at]


def _coded(y: Any, is_labelled: bool) -> Floats:
    coded: Floats = (np.unique(y, return_inverse=True)[1] if is_labelled else y).astype(float)
    return coded
