"""Which rows are fitted and which are scored."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold, TimeSeriesSplit, check_cv

from fitdoctor.decomposition.arrays import Integers
from fitdoctor.schemas.errors import InputError
from fitdoctor.stats.differences import USUAL_FOLDS


class Split(NamedTuple):
    train: Integers
    test: Integers


class Rows(NamedTuple):
    x: Any
    y: Any
    is_labelled: bool
    groups: Any
    originals: Integers
    """For each row, the first of which it is a copy."""
    by_time: Integers | None
    """Their order, where they are to be split by time."""


def split(rows: Rows, cv: Any, seed: int) -> list[Split]:
    found = _own_splits(rows, cv or USUAL_FOLDS, seed) if isinstance(cv, int | None) else _given_splits(rows, cv)
    # Whatever the splitter, a model must not find a scored row among those that it was fitted on.
    splits = [Split(train[~np.isin(rows.originals[train], rows.originals[test])], test) for train, test in found]
    if len(splits) < 2:
        raise InputError("cv: it takes two splits or more to tell a gain from noise.")
    return splits


def _given_splits(rows: Rows, cv: Any) -> list[Split]:
    order = np.arange(len(rows.y)) if rows.by_time is None else rows.by_time
    groups = None if rows.groups is None else rows.groups[order]
    if not hasattr(cv, "split"):
        return [Split(*(np.arange(len(rows.y))[side] for side in pair)) for pair in cv]
    return [Split(order[train], order[test]) for train, test in check_cv(cv).split(rows.x, rows.y[order], groups)]


def _own_splits(rows: Rows, folds: int, seed: int) -> list[Split]:
    if rows.by_time is not None:
        return _given_splits(rows._replace(groups=None), TimeSeriesSplit(folds))
    has_copies = len(np.unique(rows.originals)) < len(rows.y)
    groups = rows.groups if rows.groups is not None or not has_copies else rows.originals
    kinds = (KFold, StratifiedKFold) if groups is None else (GroupKFold, StratifiedGroupKFold)
    return _given_splits(rows._replace(groups=groups), kinds[rows.is_labelled](folds, shuffle=True, random_state=seed))


def follows(splits: list[Split], times: Any) -> bool:
    """Whether every scored row is later than those that were fitted for it."""
    return all(np.nanmax(times[train]) <= np.nanmin(times[test]) for train, test in splits)


def is_shared(splits: list[Split], groups: Any) -> bool:
    return any(np.isin(groups[test], groups[train]).any() for train, test in splits)
