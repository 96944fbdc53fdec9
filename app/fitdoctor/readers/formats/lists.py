"""Named lists of numbers, as typed or as a notebook shows them: `train = [0.9, 0.95]`, or a table's series as rows."""

import re

import numpy as np

from fitdoctor.readers.formats import File, Format, FormatOrder
from fitdoctor.readers.names import meaning_of
from fitdoctor.readers.table import Column, Table
from fitdoctor.readers.typed import MAX_TYPED_BYTES, read_lists
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import quoted

# What scikit-learn's learning_curve returns.
_LEARNING_CURVE = ("train_size", "train_score", "test_score")
# With return_times, two arrays of times follow.
_RETURNED = 3, 5
_COLUMN = re.compile(rb"\s*+[^\n\[]*+(?:\n\s*+[-+.,%\d]++[ \r]*+){2,}+\s*+")


def read(file: File) -> list[Table] | None:
    if len(file.data) > MAX_TYPED_BYTES or _is_a_column(file) or file.json is not None:
        return None
    lists = read_lists(_with_names(file.text)) or []
    # A name with one number is a line of a printed log.
    if any(not each.name or len(each.points) < 2 for each in lists):
        return None
    if not any(meaning_of(each.name).is_score for each in lists):
        return None
    if len({len(each.points) for each in lists}) > 1:
        lengths = ", ".join(f"{quoted(each.name)} has {len(each.points):,}" for each in lists)
        raise InputError(
            f"The lists differ in length: {lengths}. Give each one entry per point, nan where none exists."
        )
    table = Table(len(lists[0].points))
    for each in lists:
        if len(set(map(len, each.points))) > 1:
            raise InputError(f"The inner lists of {quoted(each.name)} differ in length. Give each as many folds.")
        folds = np.array(each.points).T
        for number, values in enumerate(folds):
            name = f"{each.name} fold {number}" if len(folds) > 1 else each.name
            table.add(Column(name, np.arange(table.length), values))
    return [table]


def _with_names(text: str) -> str:
    start, *arrays = text.split("array(")
    if start.strip() != "(" or len(arrays) not in _RETURNED:
        return text
    return "\n".join(f"{name} = {array}" for name, array in zip(_LEARNING_CURVE, arrays, strict=False))


def _is_a_column(file: File) -> bool:
    """A lone column under its name is a table like any other."""
    return bool(_COLUMN.fullmatch(file.head))


FORMAT = Format(FormatOrder.LISTS, read)
