"""CSV, TSV and their relatives."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from fitdoctor.readers.containers.grid import read_grid
from fitdoctor.readers.containers.header import HEAD_ROWS, Expected, Header, Row, find_header
from fitdoctor.readers.table import Table
from fitdoctor.schemas.errors import InputError

_SEPARATORS = ",;\t|"


def read_delimited(lines: Iterator[str], expected: Expected) -> Table:
    head = list(islice(filter(str.strip, lines), HEAD_ROWS))
    try:
        separator = _find_separator(head, expected)
        return read_grid(_rows(chain(head, lines), separator), expected, separator)
    except csv.Error as error:
        raise InputError(f"This is not a readable table ({error}). Look for a quote that is never closed.") from None


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        return map(str.split, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_separator(head: list[str], expected: Expected) -> str:
    """The one that gives the likeliest header. Spaces come last, because they split every title too."""
    headers: dict[str, Header] = {}
    for separator in _SEPARATORS + " ":
        if separator == " " and any(header.above_numbers for header in headers.values()):
            break
        if any(separator in line for line in head) and (header := _try(head, separator, expected)):
            headers[separator] = header
    return max(headers, key=headers.__getitem__, default=",")


def _try(head: list[str], separator: str, expected: Expected) -> Header | None:
    try:
        return find_header([row for row in _rows(head, separator) if "".join(row).strip()], expected)
    except csv.Error:
        return None
