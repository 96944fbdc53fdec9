"""An uploaded table to the features and target of a decomposition."""

import numpy as np

from fitdoctor.readers.cells import NOT_LOGGED
from fitdoctor.readers.formats import File, read_tables
from fitdoctor.readers.names import plain
from fitdoctor.readers.table import Column, Numbers, Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.reading import Dataset

_FLAGS = {"true": 1.0, "false": 0.0}
# "None" is a fair name for a class.
_NO_LABEL = NOT_LOGGED - {"none"}


def to_dataset(data: bytes, target: str) -> Dataset:
    table = read_tables(File(data, is_name=lambda name: plain(name) == plain(target)))[0]
    labels = table.require(target, "target")
    features = [column for column in table if column is not labels and _is_feature(table, column)]
    if not features:
        raise InputError(f"The table has no column beside the target {quoted(labels.name)}. Add the features.")
    y = _target(table, labels)
    x = np.column_stack([_numbers(table, column) for column in features])
    return Dataset(x.tolist(), y, [column.name for column in features], table.repairs)


def _is_feature(table: Table, column: Column) -> bool:
    if not len(column):
        if not column.name.startswith("column "):
            table.repairs.append(f"Left out the empty column {quoted(column.name)}.")
        return False
    if plain(column.name) in ("index", "unnamed0") and len(column.groups()) == table.length:
        table.repairs.append(f"Left out {quoted(column.name)}, which only numbers the rows.")
        return False
    return True


def _require_filled(table: Table, column: Column, missing_words: frozenset[str]) -> None:
    filled = np.zeros(table.length, bool)
    filled[column.rows] = np.isfinite(column.numbers)
    if column.texts is not None:
        texts = column.take(column.is_text)
        filled[texts.rows] = [str(text).lower() not in missing_words for _, text in texts.cells()]
    if not filled.all():
        rows = numerals.count(int((~filled).sum()), "row")
        raise InputError(
            f"The column {quoted(column.name)} has a missing or infinite value in {rows}, "
            f"first in data row {int(filled.argmin()) + 1:,}. Fill such cells, or remove their rows."
        )


def _numbers(table: Table, column: Column) -> Numbers:
    _require_filled(table, column, _NO_LABEL if column.is_text.all() else NOT_LOGGED)
    numbers = column.numbers.copy()
    for row, text in column.take(column.is_text).cells():
        if str(text).lower() not in _FLAGS:
            raise InputError(
                f"The column {quoted(column.name)} holds {quoted(text)} in data row {row + 1:,}, but features must be "
                "numbers. Correct the cell, encode the column as numbers, or remove it."
            )
        numbers[row] = _FLAGS[str(text).lower()]
    return numbers


def _target(table: Table, column: Column) -> list[float] | list[str]:
    _require_filled(table, column, _NO_LABEL)
    if column.texts is None:
        return list(column.numbers.tolist())
    labels = [str(cell) for _, cell in column.cells()]
    texts = column.take(column.is_text)
    row, text = next(texts.cells())
    # Classes repeat. Numbers that mostly do not are measurements, and the text among them a slip.
    if 2 * len(np.unique(column.numeric().numbers)) > len(column):
        raise InputError(
            f"The target {quoted(column.name)} holds {quoted(text)} in data row {row + 1:,}, among numbers. Correct it."
        )
    if any("\N{REPLACEMENT CHARACTER}" in label for label in set(labels)):
        raise InputError(f"The labels in {quoted(column.name)} are not UTF-8 text. Save the file as UTF-8.")
    return labels
