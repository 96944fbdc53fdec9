"""Telling the copies of a row, which would let a model look up its answer, from rows that are alike by chance."""

import numpy as np

from fitdoctor.decomposition.arrays import Flags, Floats, Integers

# Rows are taken as copies where chance would make a row like theirs fewer times than this in the whole table.
_BY_CHANCE = 0.02
# So is a row with a value of its own, in a table where this many rows have one.
_FINE_GRAINED = 100
# So are rows whose numeric target another row with their features would hit fewer times than this.
_TARGET_BY_CHANCE = 0.25
# Copies agree on the target. Where more than this share of repeated features do not, they were really seen again.
_MOST_DISAGREEING = 0.1
# Equal rows beyond this share of a table are a common case, whatever the columns suggest. A handful never are.
_LARGEST_SHARE, _HANDFUL = 0.05, 5


def find_originals(x: Floats, y: Floats, is_labelled: bool) -> Integers:
    """For each row, the first row of which it is a copy, or itself.

    A few coarse columns, such as a class, a sex and an outcome, repeat by chance. Keeping those rows together would
    hide whole cases from the model, and so they are not copies.
    """
    rows = np.arange(len(y))
    if any(len(np.unique(column)) == len(y) for column in (y, x[:, 0])) or (case := _numbered(x)).max() + 1 == len(y):
        return rows
    _, first, kind, size = np.unique(_numbered(np.c_[case, y]), True, True, True)
    targets_of_case = np.bincount(case[first])
    target_share = _shares(y[first])
    is_copied: Flags = np.zeros(len(first), bool)
    if not is_labelled:
        is_copied |= targets_of_case[case[first]] * target_share < _TARGET_BY_CHANCE
    is_rare = _are_rare(x[first])
    repeated = np.unique(case[first[is_rare & (np.bincount(case)[case[first]] > 1)]])
    if len(repeated) and np.mean(targets_of_case[repeated] > 1) <= _MOST_DISAGREEING:
        is_copied |= is_rare
    is_copied &= size <= max(_LARGEST_SHARE * len(y), _HANDFUL)
    return np.where(is_copied[kind], first[kind], rows)


def _are_rare(distinct: Floats) -> Flags:
    shares = np.array([_shares(column) for column in distinct.T])
    is_rare: Flags = np.log(len(distinct)) + np.log(shares).sum(axis=0) < np.log(_BY_CHANCE)
    has_own_value = shares.min(axis=0) < 2 / len(distinct)
    if has_own_value.sum() >= _FINE_GRAINED:
        is_rare |= has_own_value
    return is_rare


def _numbered(table: Floats) -> Integers:
    """Equal rows get equal numbers. Blanks are equal, and so are 0 and -0."""
    cells = np.ascontiguousarray(np.where(np.isnan(table), np.inf, table) + 0.0)
    return np.unique(cells.view(f"V{cells[0].nbytes}").ravel(), return_inverse=True)[1]


def _shares(column: Floats) -> Floats:
    _, value, counts = np.unique(column, return_inverse=True, return_counts=True)
    return counts[value] / len(column)
