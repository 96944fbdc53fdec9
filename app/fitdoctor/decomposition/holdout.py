"""Which rows are trained on, which choose the best value, and which are touched only once.

A unit is what must stay on one side: a group, or a row with its copies. Each is known by its first row.
"""

from typing import NamedTuple

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import Holdout

DEFAULT_FRACTION = 0.25
DEFAULT_FOLDS = 5
# A bootstrap of one row never varies.
_LEAST_TRAINING_ROWS = 2


class Fold(NamedTuple):
    train: Integers
    test: Integers


class Partition(NamedTuple):
    folds: list[Fold]
    refit: Fold
    """The rows of the folds together, and the final test set."""


def join_units(originals: Integers, groups: Floats) -> Integers:
    """The units that keep both groups and copies whole. A copy in another group ties the two groups together."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    if (group == group[originals]).all():
        return first[group]
    from scipy.sparse import coo_array, csgraph

    ties = coo_array((np.ones(len(group)), (group, group[originals])), shape=(len(first), len(first)))
    return join_units(originals, csgraph.connected_components(ties, directed=False)[1][group])


def partition(holdout: Holdout, labels: Floats, units: Integers, seed: int) -> Partition:
    """Random shares keep the mix of labels. For numeric targets, give every row the same label."""
    if holdout.scheme == "latest":
        refit = latest_rows(units, len(units) - _count(holdout.test_fraction, len(units)), len(units))
        used = len(refit.train)
        folds = [latest_rows(units, used - _count(holdout.fraction or DEFAULT_FRACTION, used), used)]
    else:
        order, final = _take(shuffled_units(labels, units, seed), holdout.test_fraction)
        refit = Fold(rows_of(order, units), rows_of(final, units))
        if holdout.scheme == "k_fold":
            held_out = deal(order, units, holdout.folds or DEFAULT_FOLDS)
        else:
            held_out = [rows_of(_take(order, holdout.fraction or DEFAULT_FRACTION)[1], units)]
        folds = [Fold(np.setdiff1d(refit.train, test, assume_unique=True), test) for test in held_out]
    require_training_rows(min(len(fold.train) for fold in folds))
    return Partition(folds, refit)


def require_training_rows(count: int) -> None:
    if count < _LEAST_TRAINING_ROWS:
        raise InputError(
            f"source.x: fewer than {_LEAST_TRAINING_ROWS} rows are left to train on. Send more rows, or more groups."
        )


def latest_rows(units: Integers, start: int, stop: int) -> Fold:
    """Trains on all that came before `start`. Later rows of a unit that was trained on are not scored."""
    rows = np.arange(start, stop)
    test = rows[units[rows] >= start]
    if len(rows) and not len(test):
        raise InputError(
            "Each of the latest rows has a copy, or a row of its group, among the earlier ones, so none is left to "
            "score on. Split either by time or by groups, and remove the copies."
        )
    return Fold(np.arange(start), test)


def shuffled_units(labels: Floats, units: Integers, seed: int) -> Integers:
    order: Integers = np.random.default_rng(seed).permutation(np.unique(units))
    return order[np.argsort(labels[order], kind="stable")]


def deal(order: Integers, units: Integers, folds: int) -> list[Integers]:
    """The rows of each fold, when the units are dealt out in this order."""
    if folds > len(order):
        what = "rows" if len(order) == len(rows_of(order, units)) else "groups of rows"
        raise InputError(f"source.holdout.folds: {len(order)} {what} cannot make {folds} folds. Ask for fewer.")
    return [rows_of(order[fold::folds], units) for fold in range(folds)]


def rows_of(chosen: Integers, units: Integers) -> Integers:
    return np.flatnonzero(np.isin(units, chosen))


def _count(fraction: float, total: int) -> int:
    return min(max(round(fraction * total), 1), total) if fraction else 0


def _take(order: Integers, fraction: float) -> tuple[Integers, Integers]:
    count = _count(fraction, len(order))
    places = ((np.arange(count) + 0.5) * len(order) / max(count, 1)).astype(int)
    return np.delete(order, places), order[places]
