"""A CSV file with one row per example. It is known by its header, and may have a million rows."""

import csv
import math
import re
from collections import defaultdict
from dataclasses import replace
from itertools import chain, count, islice
from typing import TYPE_CHECKING

import numpy as np

from fitdoctor.readers.cells import NOT_LOGGED, SHORTENED, decimal_commas, is_whole_number, read_number
from fitdoctor.readers.example_names import ID, MAYBE_ID, holds_names, is_example_name, may_be_examples
from fitdoctor.readers.formats import File, Format, FormatOrder, delimited, read_examples
from fitdoctor.readers.grid import HEAD_ROWS, Row, column_names
from fitdoctor.readers.names import plain
from fitdoctor.schemas.reading import Reading

if TYPE_CHECKING:
    from fitdoctor.schemas.examples import Cells

# Below this, the general reader is quick enough, and it reports what it repairs.
_BULK_BYTES = 2**19
_BLANKS = dict.fromkeys(["", " ", *NOT_LOGGED, *map(str.upper, NOT_LOGGED), *map(str.title, NOT_LOGGED)], math.nan)
_SWAPPED = bytes.maketrans(b",.", b".,")


def read(file: File) -> Reading | None:
    if file.head.lstrip().startswith((b"{", b"[")):
        return None
    file = replace(file, is_name=lambda name: is_example_name(name, file.options))
    if (header := delimited.plain_header(file)) is None:
        return _read_lone_column(file)
    separator, _, names = header
    if not may_be_examples(names, file.options):
        return None
    # The general reader keeps the spelling of versions and ids only under their usual names.
    is_unusual = any(name and not holds_names(name) for name in (file.options.version_column, file.options.id_column))
    if (len(file.data) > _BULK_BYTES or is_unusual) and (columns := _read_in_bulk(file, separator, names)):
        from fitdoctor.readers.example_roles import read_columns

        return read_columns(columns, file.options, [])
    return read_examples(delimited.read(file)[0], file.options)


def _read_in_bulk(file: File, separator: str, header: Row) -> "dict[str, Cells] | None":
    """None for an irregular file: one with ragged rows, or with text in a column that starts with numbers."""
    from fitdoctor.schemas.examples import Categories

    rows = csv.reader(file.lines(), delimiter=separator, skipinitialspace=True)
    try:
        if separator == " " or list(header) not in islice(rows, 2 * HEAD_ROWS):
            return None
        skipped, sample = rows.line_num, [row for row in islice(rows, HEAD_ROWS) if len(row) == len(header)]
    except csv.Error:
        return None
    # numpy sees no quote behind a space.
    if not sample or (b'"' in file.data and f'{separator} "'.encode() in file.data):
        return None
    # Nor does it know decimal commas, so commas and points change places, and change back in the texts.
    if has_commas := decimal_commas(chain.from_iterable(sample), separator):
        file, separator = replace(file, data=file.data.translate(_SWAPPED)), separator.translate(_SWAPPED)
    # Each text gets the next code as it first appears.
    codes: list[dict[str, int]] = [defaultdict(count().__next__) for _ in header]
    chosen = {plain(name) for name in (file.options.version_column, file.options.id_column) if name}
    are_names = [holds_names(name) or plain(name) in chosen for name in header]
    readers = [
        _type_of(cells, not is_names or _counts(file, header, name, cells, separator)) or known.__getitem__
        for name, is_names, known, *cells in zip(header, are_names, codes, *sample, strict=True)
    ]
    if not (found := delimited.read_regular(file, skipped, separator, readers, _BLANKS)):
        return None
    columns: dict[str, Cells] = {}
    for name, is_names, cells, known in zip(column_names(header), are_names, found, codes, strict=True):
        if cells.dtype == float:
            if is_names and ((np.floor(cells) < cells) | (np.abs(cells) >= 2**53)).any():
                return None
            columns[name] = cells.copy()
            continue
        texts = Categories(cells.copy(), list(known)) if known else Categories(np.arange(len(cells)), cells.tolist())
        # A quote that is never closed makes one cell of the rest of the file.
        if len(texts.names[-1]) > csv.field_size_limit():
            return None
        names = list(map(str.strip, (text.translate(_SWAPPED) for text in texts.names) if has_commas else texts.names))
        is_tidy = names == texts.names and len({"", *names}) > len(names)
        columns[name] = texts if is_tidy else texts.renamed(names)
    return columns


def _counts(file: File, header: Row, name: str, cells: Row, separator: str) -> bool:
    """Whether these ids are plain whole numbers, which are read much faster than text."""
    before = re.escape("\n" if name == header[0] else separator).encode()
    is_whole = plain(name) in ID + MAYBE_ID and all(map(is_whole_number, filter(None, cells)))
    return is_whole and not re.search(before + rb'"?0[0-9]', file.data)


def _type_of(cells: Row, may_be_numbers: bool) -> type[float] | type[str] | None:
    """None for categories, which are read faster as codes."""
    filled = [cell for cell in cells if cell.strip().lower() not in ("", *NOT_LOGGED)]
    # numpy gives up at 1.5K, and the general reader takes over.
    if may_be_numbers and filled and all(read_number(cell) is not None or SHORTENED.fullmatch(cell) for cell in filled):
        return float
    return str if len(set(filled)) == len(cells) else None


def _read_lone_column(file: File) -> Reading | None:
    lines = file.lines()
    name = next(lines, "").strip()
    if not name.isidentifier() or not may_be_examples([name], file.options):
        return None
    from fitdoctor.readers.example_roles import read_columns
    from fitdoctor.schemas.examples import as_grades, categories_of

    cells = categories_of(list(lines))
    return None if as_grades(cells) is None or not cells.names else read_columns({name: cells}, file.options, [])


FORMAT = Format(FormatOrder.EXAMPLES, read)
