"""One column as a series: the points that were really logged, each at its step."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fitdoctor.readers.cells import NOT_LOGGED
from fitdoctor.readers.table import Column, Mask, Numbers, Rows
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import quoted


@dataclass(frozen=True)
class Series:
    rows: Rows
    steps: Numbers
    """NaN where the row has none."""
    values: Numbers

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Mask | Rows) -> Self:
        return type(self)(self.rows[chosen], self.steps[chosen], self.values[chosen])


def logged(column: Column, repairs: list[str]) -> Column:
    """A column without its text. Words for "no value" pass quietly; other text is reported, and mostly text refused."""
    texts = [] if column.texts is None else column.texts[column.is_text].tolist()
    unread = [text for text in texts if text.lower() not in NOT_LOGGED]
    numbers = column.numeric()
    if not len(numbers) or len(unread) > len(numbers):
        holds = f"holds text such as {quoted(unread[0])}" if unread else "has no values"
        raise InputError(f"The column {quoted(column.name)} {holds}. Fill it with numbers, or name another column.")
    if texts:
        example = quoted((unread or texts)[0])
        repairs.append(
            f"Skipped {numerals.count(len(texts), 'cell')} of text in {quoted(column.name)}, such as {example}."
        )
    return numbers


def to_series(column: Column, counter: Column | None, repairs: list[str]) -> Series:
    column = logged(column, repairs)
    fillers = _fillers(column.numbers)
    if fillers.any():
        count = numerals.count(int(fillers.sum()), "point")
        repairs.append(f"Skipped {count} where {quoted(column.name)} holds NaN or 0 only because it was not measured.")
        column = column.take(~fillers)
    steps = np.full(len(column), np.nan) if counter is None else counter.at(column.rows)
    return Series(column.rows, steps, column.numbers)


def _fillers(values: Numbers) -> Mask:
    """NaN or 0 between nearly all measured points: the mark of a score that is taken only every so often."""
    for filler in (np.isnan(values), values == 0):
        measured = np.flatnonzero(~filler)
        gaps = np.diff(measured) - 1
        # A zero could be a real score, so zeros must also come at a steady rhythm.
        is_steady = np.isnan(values[filler]).all() or len(np.unique(gaps[1:-1])) == 1
        if len(gaps) > 1 and (gaps[:-1] > 0).all() and is_steady and (len(gaps) > 2 or gaps[0] == gaps[1]):
            # A longer silence at the end than any before it is a failure.
            if len(values) - 1 - measured[-1] > gaps.max():
                filler[measured[-1] :] = False
            return filler
    return np.zeros(len(values), bool)
