"""CSV, TSV and their relatives."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitdoctor.readers.cells import read_number
from fitdoctor.readers.formats import File, Format, FormatOrder, require_few_points
from fitdoctor.readers.grid import HEAD_ROWS, Expected, Header, Row, find_header, holds_number, read_grid
from fitdoctor.readers.table import Table
from fitdoctor.schemas.errors import InputError

_SEPARATORS = ",;\t|"
_LARGE_BYTES = 2**17
# Stands for a blank cell of a log, which is not NaN. It is far below any score.
_BLANK = -7e-300

CellReader = Callable[[str], float | str]


def read(file: File) -> list[Table]:
    lines, expected = file.lines(), file.expects
    head = list(islice(filter(str.strip, lines), HEAD_ROWS))
    try:
        separator, _ = _find_separator(head, expected)
        if len(file.data) > _LARGE_BYTES and (table := _read_large(file, head, separator)):
            return [table]
        return [read_grid(_rows(chain(head, lines), separator), expected, separator)]
    except csv.Error as error:
        raise InputError(f"This is not a readable table ({error}). Look for a quote that is never closed.") from None


def _read_large(file: File, head: list[str], separator: str) -> Table | None:
    """What a program wrote, with a header and then only numbers and blanks, is read several times as fast by numpy."""
    try:
        start = read_grid(_rows(head, separator), file.expects, separator)
    except InputError:
        return None
    require_few_points(file, start, len(head) - start.length)
    is_plain = start.length == len(head) - 1 and not start.repairs and all(column.texts is None for column in start)
    if not is_plain or separator == " " or not file.head.startswith(head[0].encode()):
        return None
    if not (columns := read_regular(file, 1, separator, [float] * len(start.columns), {"": _BLANK})):
        return None
    is_logged = [values != _BLANK for values in columns]
    if not np.any(is_logged, axis=0).all():
        return None
    start.length = len(columns[0])
    for column, values, filled in zip(start, columns, is_logged, strict=True):
        column.rows, column.numbers = np.flatnonzero(filled), values[filled]
    return start


def read_regular(
    file: File, skipped: int, separator: str, readers: Sequence[CellReader], blanks: Mapping[str, float]
) -> list[NDArray[Any]] | None:
    """The columns below so many lines, one for each reader: `float`, `str`, or any function that gives a cell's code.

    `blanks` are the other cells that may stand among floats. None for a file with an irregular row, which `read_grid`
    then repairs or refuses.
    """
    kinds = np.dtype([("", float if reader is float else object if reader is str else np.intp) for reader in readers])
    coded: dict[int | str, CellReader] = {
        place: reader for place, reader in enumerate(readers) if reader not in (float, str)
    }
    lenient = {place: _NumberOrBlank(blanks).__getitem__ for place, reader in enumerate(readers) if reader is float}
    # numpy's own parser of numbers is faster, but knows no blanks. It mostly meets one soon, if there are any.
    for converters in (coded, coded | lenient):
        with suppress(ValueError):
            lines = islice(file.lines(), skipped, None)
            rows = np.loadtxt(lines, kinds, None, separator, converters, ndmin=1, encoding=None, quotechar='"')
            return [rows[name] for name in kinds.names or ()]
    return None


class _NumberOrBlank(dict[str, float]):
    """A lookup runs no Python code, which for millions of cells would take longer than all the rest."""

    __missing__ = float


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        return map(str.split, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_separator(head: list[str], expected: Expected) -> tuple[str, Header | None]:
    """The one that gives the likeliest header, and that. Spaces come last, because they split every title too."""
    headers: dict[str, Header] = {}
    for separator in _SEPARATORS + " ":
        if separator == " " and (any(header.above_numbers for header in headers.values()) or _is_prose(head)):
            break
        # A lone column has no separator, and is read as one between commas.
        if (separator == "," or any(separator in line for line in head)) and (
            header := _try(head, separator, expected)
        ):
            headers[separator] = header
    separator = max(headers, key=headers.__getitem__, default=",")
    return separator, headers.get(separator)


def _is_prose(head: list[str]) -> bool:
    """Whether even the last lines, which are below any title, are mostly words."""
    cells = [line.split(maxsplit=HEAD_ROWS) for line in head[-3:]]
    return not any(2 * sum(read_number(cell) is not None for cell in row) >= len(row) for row in cells)


def _try(head: list[str], separator: str, expected: Expected) -> Header | None:
    try:
        return find_header([row for row in _rows(head, separator) if "".join(row).strip()], expected)
    except csv.Error:
        return None


def plain_header(file: File) -> tuple[str, int, Row] | None:
    """The separator, the header's place among the rows that are not empty, and its cells, if the text starts as a
    table: a row of names with rows of as many cells below it. Only the first rows are looked at."""
    head = list(islice(filter(str.strip, file.lines()), HEAD_ROWS))
    try:
        separator, header = _find_separator(head, file.expects)
    except InputError:
        # A line with more cells than a table may have columns, such as a printed list of tokens.
        return None
    if header is None:
        return None
    rows = [row for row in _rows(head, separator) if "".join(row).strip()]
    names, below = rows[header.place], rows[header.place + 1 :]
    is_table = not holds_number(names) and 2 * sum(len(row) == len(names) for row in below) > len(below)
    return (separator, header.place, names) if is_table else None


FORMAT = Format(FormatOrder.DELIMITED, read)
