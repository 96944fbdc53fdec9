"""The rows of a spreadsheet that are no examples: units below the header, and totals at the end."""

import re

import numpy as np

from fitdoctor.readers.cells import NOT_LOGGED
from fitdoctor.readers.table import Column, Rows, Table

_SUMMARY = re.compile(r"(?i)(?:grand |sub)?(?:totals?|sum|average|avg|mean|median|min|max|count|std|summe|gesamt):?")
# As many as describe() appends.
_MOST_SUMMARIES = 8
# In a shorter table, the last number may well be the sum of the others by chance.
_FEWEST_SUMMED = 10


def find_margins(table: Table, target: Column) -> dict[int, str]:
    """Each such row, and what it holds."""
    margins = {0: "units"} if _starts_with_units(table) else {}
    last = np.arange(table.length)[1:][-_MOST_SUMMARIES:]
    named = {row for column in table for row in _named_summaries(column, last)}
    for row in reversed(last.tolist()):
        if row not in named and not _sums_the_rest(target, row):
            break
        margins[row] = "a total"
    return margins


def _starts_with_units(table: Table) -> bool:
    """No number in the first row, and in some column of numbers a text that is none."""
    first = [(column, cell) for column in table for _, cell in column.take(column.rows == 0).cells()]
    if any(not isinstance(cell, str) or any(map(str.isdigit, cell.replace("²", "").rstrip("23"))) for _, cell in first):
        return False
    return any(
        str(cell).lower() not in NOT_LOGGED and len(column) > 2 and not column.is_text[1:].any()
        for column, cell in first
    )


def _named_summaries(column: Column, last: Rows) -> list[int]:
    """A word such as Total, unless it is one of the column's categories."""
    cells = column.take(np.isin(column.rows, last)).cells()
    return [row for row, cell in cells if _SUMMARY.fullmatch(str(cell)) and np.sum(column.texts == cell) == 1]


def _sums_the_rest(target: Column, row: int) -> bool:
    before, own = target.numbers[target.rows < row], target.numbers[target.rows == row]
    is_sum = np.isclose(own, np.nansum(before), rtol=1e-4, atol=0).any()
    return bool(
        is_sum and np.count_nonzero(np.nan_to_num(before)) >= _FEWEST_SUMMED and abs(own[0]) > np.nanmax(before)
    )
