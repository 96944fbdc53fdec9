"""Columns that give the target away."""

import numpy as np

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.decomposition.encoding import Features

# An honest column seldom leaves less than this share of the target's spread.
_LEFT_BY_A_LEAK = 0.01
# Where the typical column leaves less than this, all of them measure one thing, and the task is merely easy.
_LEFT_BY_THE_REST = 0.2
# With fewer rows outside the commonest target, a column may set them apart by chance.
_FEWEST_ROWS = 15


def leaking_columns(features: Features, y: Floats, is_labelled: bool) -> list[int]:
    """Their places. Classes are numbered, and copies of a row are left out."""
    if len(y) - np.unique(y, return_counts=True)[1].max() < _FEWEST_ROWS:
        return []
    # Otherwise, in a table that is sorted by its target, equal cells would line up with it.
    order = np.random.default_rng(0).permutation(len(y))
    target = y[order] if is_labelled else _ranks(y)[order]
    left = np.array(
        [
            _left_by(column[order], target, is_labelled, bool(categories))
            for column, categories in zip(features.cells.T, features.categories, strict=True)
        ]
    )
    is_leak = left <= _LEFT_BY_A_LEAK
    is_plain = is_leak.all() or np.median(left[~is_leak]) < _LEFT_BY_THE_REST
    return [] if is_plain else np.flatnonzero(is_leak).tolist()


def _left_by(column: Floats, target: Floats, is_labelled: bool, is_category: bool) -> float:
    """The share of the target's spread that remains once this column is known."""
    # That a cell is blank may be what tells.
    column = np.where(np.isnan(column), np.inf, column)
    if not is_labelled and not is_category:
        return 1.0 if np.ptp(ranks := _ranks(column)) == 0 else float(1 - np.corrcoef(ranks, target)[0, 1] ** 2)
    order = np.argsort(column, kind="stable")
    steps = np.diff(target[order])
    if is_category:
        steps = steps[column[order][1:] == column[order][:-1]]
    # Categories of one row each, such as names, show nothing.
    if 2 * len(steps) < len(target):
        return 1.0
    if not is_labelled:
        return float(np.mean(steps**2) / (2 * target.var()))
    shares = np.unique(target, return_counts=True)[1] / len(target)
    borders = 0 if is_category else len(shares) - 1
    return float((np.count_nonzero(steps) - borders) / len(steps) / (1 - (shares**2).sum()))


def _ranks(values: Floats) -> Floats:
    _, value, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[value]
    return ranks
