"""The columns of a frame or an array, as numbers that can be searched for leaks and copies."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.decomposition.encoding import Features

# Text is taken for dates where it is at least as long as 2024-01-31, as "2024" would also be read as one.
_DATE_LENGTH = 10


@dataclass(frozen=True)
class Columns:
    names: list[str]
    features: Features
    dates: list[int]

    @classmethod
    def of(cls, x: Any) -> Self | None:
        """None for what is no table, such as images or a sparse matrix."""
        if hasattr(x, "columns"):
            names = [str(name) for name in x.columns]
            found = [x.iloc[:, at] if hasattr(x, "iloc") else x[:, at] for at in range(len(names))]
        elif issparse(x) or x.ndim > 2:
            return None
        else:
            found = list(x.reshape(len(x), -1).T)
            names = [f"column {at}" for at in range(len(found))]
        cells, categories, are_dates = zip(*map(_read, found), strict=True)
        return cls(names, Features(np.column_stack(cells), np.array(categories)), np.flatnonzero(are_dates).tolist())


def _read(column: Any) -> tuple[Floats, int, bool]:
    """Its cells, its number of categories, and whether it holds dates."""
    values = np.asarray(column)
    if values.dtype.kind in "OU" and len(str(values[0])) >= _DATE_LENGTH and str(values[0])[4] == "-":
        with suppress(ValueError, TypeError):
            values = values.astype("datetime64[s]")
    if values.dtype.kind == "M":
        return (values - np.datetime64(0, "s")) / np.timedelta64(1, "D"), 0, True
    with suppress(ValueError, TypeError):
        numbers = values.astype(float)
        return np.where(np.isfinite(numbers), numbers, np.nan), 0, False
    # Numbered through a dictionary, since an array of text is as wide as its longest cell.
    codes: dict[str, int] = {}
    return np.array([codes.setdefault(str(cell), len(codes)) for cell in values], float), len(codes), False


def with_column_reversed(x: Any, at: int) -> Any:
    if hasattr(x, "with_columns"):
        return x.with_columns(x[:, at].reverse())
    changed = x.copy()
    if hasattr(x, "iloc"):
        changed.isetitem(at, x.iloc[::-1, at].array)
    else:
        changed.reshape(len(x), -1)[:, at] = x.reshape(len(x), -1)[::-1, at]
    return changed
