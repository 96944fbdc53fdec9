"""Categories and blanks as numbers. Whatever is learnt for that comes from the training rows alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import DatasetSource
from fitdoctor.schemas.quoting import listed, quoted

# Each of a column's commonest categories gets a column of 0 and 1. This has room for the states of a large country;
# the rarer ones then have too few rows each to be worth their cost.
MOST_CATEGORIES = 64


@dataclass(frozen=True)
class Features:
    cells: Floats
    """(rows, columns). A blank number is NaN, and categories are numbered from 0, a blank being one of them."""
    categories: Integers
    """How many each column has; 0 for a column of numbers."""

    @classmethod
    def of(cls, source: DatasetSource) -> Self:
        """The rows of x, and then those of x_test."""
        x, x_test = source.x, source.x_test
        if x_test is not None and isinstance(x, dict) != isinstance(x_test, dict):
            raise InputError("source.x_test: write it as x is written, either as rows or as columns by name.")
        if not isinstance(x, dict):
            cells = _join_rows([np.array(rows, dtype=float).reshape(len(rows), -1) for rows in (x, x_test) if rows])
            return cls(cells, np.zeros(cells.shape[1], int))
        more = x_test if isinstance(x_test, dict) else dict.fromkeys(x, ())
        if more.keys() != x.keys():
            raise InputError(f"source.x_test: only one of it and x has {listed(sorted(more.keys() ^ x.keys()))}.")
        columns, categories = zip(*(_read_column(name, [*x[name], *more[name]]) for name in x), strict=True)
        return cls(np.column_stack(columns), np.array(categories))

    @property
    def is_plain(self) -> bool:
        return not self.categories.any() and not np.isnan(self.cells).any()

    @property
    def width(self) -> int:
        """The most columns that `encoded` can give."""
        numeric = 1 + np.isnan(self.cells).any(axis=0)
        return int(np.where(self.categories, self.categories.clip(max=MOST_CATEGORIES), numeric).sum())

    def encoded(self, train: Integers, *, drop_first: bool = False, most: int = MOST_CATEGORIES) -> Floats:
        """Every row. With `drop_first` the commonest category has no column, so that none is the sum of others."""
        if self.is_plain:
            return self.cells
        columns: list[Any] = []
        for cells, categories in zip(self.cells.T, self.categories, strict=True):
            columns += _one_hot(cells, train, drop_first, most) if categories else _filled(cells, train)
        return np.column_stack(columns or [np.zeros(len(self.cells))]).astype(float)


def _join_rows(tables: list[Floats]) -> Floats:
    widths = [table.shape[1] for table in tables]
    if widths[0] != widths[-1]:
        raise InputError(f"source.x_test: its rows have {widths[-1]} features and those of x have {widths[0]}.")
    return np.concatenate(tables)


def _read_column(name: str, cells: list[Any]) -> tuple[Floats, int]:
    kinds = set(map(type, cells)) - {type(None)}
    if str not in kinds:
        return np.array(cells, dtype=float), 0
    if len(kinds) > 1:
        raise InputError(f"source.x_test: {quoted(name)} is text in one of it and x, and numbers in the other.")
    codes = {label: code for code, label in enumerate(sorted(set(cells), key=lambda label: label or ""))}
    return np.fromiter(map(codes.__getitem__, cells), float, len(cells)), len(codes)


def _one_hot(codes: Floats, train: Integers, drop_first: bool, most: int) -> Iterator[Any]:
    seen, counts = np.unique(codes[train], return_counts=True)
    commonest = seen[np.argsort(-counts, kind="stable")][:most]
    # One column tells two categories apart.
    return (codes == code for code in commonest[drop_first or len(seen) <= 2 :])


def _filled(numbers: Floats, train: Integers) -> Iterator[Any]:
    is_blank = np.isnan(numbers)
    known = numbers[train[~is_blank[train]]]
    if len(known):
        yield np.where(is_blank, np.median(known), numbers)
    if 0 < len(known) < len(train):
        yield is_blank
