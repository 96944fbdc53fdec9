"""A CSV file with one row per example. It is known by its header, and may have a million rows."""

import csv
from dataclasses import replace
from itertools import chain, islice

from fitdoctor.readers.cells import NOT_LOGGED, decimal_commas, read_number
from fitdoctor.readers.examples import is_example_name, may_be_examples, read_columns, read_table
from fitdoctor.readers.formats import File, Format, Order, delimited
from fitdoctor.readers.grid import HEAD_ROWS, Row, column_names
from fitdoctor.schemas.examples import Cells, as_grades, categories_of
from fitdoctor.schemas.reading import Reading

# Below this, the general reader has finished before pandas has loaded.
_BULK_BYTES = 2**19


def read(file: File) -> Reading | None:
    if file.head.lstrip().startswith((b"{", b"[")):
        return None
    file = replace(file, is_name=lambda name: is_example_name(name, file.options))
    header = delimited.plain_header(file)
    if header is None:
        return _read_lone_column(file)
    if not may_be_examples(header[2], file.options):
        return None
    if len(file.data) > _BULK_BYTES and (columns := _read_in_bulk(file, header[0], header[2])):
        return read_columns(columns, file.options, [])
    return read_table(delimited.read(file)[0], file.options)


def _read_lone_column(file: File) -> Reading | None:
    lines = file.lines()
    name = next(lines, "").strip()
    if not name.isidentifier() or not may_be_examples([name], file.options):
        return None
    cells = categories_of(list(lines))
    return None if as_grades(cells) is None or not cells.names else read_columns({name: cells}, file.options, [])


def _read_in_bulk(file: File, separator: str, header: Row) -> dict[str, Cells] | None:
    """None for any irregular file, which the general reader repairs or refuses."""
    from fitdoctor.readers import bulk

    if separator == " ":
        return None
    rows = csv.reader(file.lines(), delimiter=separator, skipinitialspace=True)
    try:
        if header not in islice(rows, 2 * HEAD_ROWS):
            return None
        header_lines, sample = rows.line_num, [row for row in islice(rows, HEAD_ROWS) if len(row) == len(header)]
    except csv.Error:
        return None
    names = column_names(header)
    numeric = {name for name, *cells in zip(names, *sample, strict=True) if _are_numbers(cells)}
    decimal = "," if decimal_commas(chain.from_iterable(sample), separator) else "."
    start = sum(map(len, file.data[: len(file.head) + 3].splitlines(keepends=True)[:header_lines]))
    return bulk.read_columns(file.data[start:], separator, decimal, names, numeric)


def _are_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip().lower() not in ("", *NOT_LOGGED)]
    return bool(filled) and all(read_number(cell) is not None for cell in filled)


FORMAT = Format(Order.EXAMPLES, read)
