"""A large and regular CSV file of examples to whole columns, through the C parser of pandas."""

import csv
import io
import warnings
from itertools import chain, islice
from typing import Any

from fitdoctor.readers.cells import NOT_LOGGED, decimal_commas, read_number
from fitdoctor.readers.formats import File
from fitdoctor.readers.grid import HEAD_ROWS, Row, column_names
from fitdoctor.schemas.examples import Categories, Cells, name_of

_NO_NUMBER = ["", "nan", "NaN", "NAN", *NOT_LOGGED, *map(str.upper, NOT_LOGGED), *map(str.title, NOT_LOGGED)]
# pandas reads text as categories twice as fast, unless nearly every cell differs.
_DISTINCT_SHARE = 0.9


def read_in_bulk(file: File, separator: str, header: Row) -> dict[str, Cells] | None:
    """None for an irregular file, which the general reader repairs or refuses: one with a row that is too long, or
    with text in a column that starts with numbers."""
    import pandas as pd

    if separator == " " or not (start := _start_of_rows(file, separator, header)):
        return None
    offset, sample = start
    types = {name: _type_of(cells) for name, *cells in zip(column_names(header), *sample, strict=True)}
    stream = io.BytesIO(file.data)
    stream.seek(offset)
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = pd.read_csv(
                stream,
                sep=separator,
                decimal="," if decimal_commas(chain.from_iterable(sample), separator) else ".",
                header=None,
                names=list(types),
                index_col=False,
                dtype=types,
                keep_default_na=False,
                na_values={name: _NO_NUMBER for name, kind in types.items() if kind == "float"},
                skipinitialspace=True,
                encoding_errors="replace",
            )
    except (ValueError, pd.errors.ParserWarning):
        return None
    return {
        name: frame[name].to_numpy() if kind == "float" else _as_text(*frame[name].factorize())
        for name, kind in types.items()
    }


def _start_of_rows(file: File, separator: str, header: Row) -> tuple[int, list[Row]] | None:
    """Where the rows below the header start, in bytes, and the first of them."""
    rows = csv.reader(file.lines(), delimiter=separator, skipinitialspace=True)
    try:
        if list(header) not in islice(rows, 2 * HEAD_ROWS):
            return None
        lines = file.data[: 2 * len(file.head)].splitlines(keepends=True)
        if len(lines) <= rows.line_num:
            return None
        return sum(map(len, lines[: rows.line_num])), [
            row for row in islice(rows, HEAD_ROWS) if len(row) == len(header)
        ]
    except csv.Error:
        return None


def _type_of(cells: list[str]) -> str:
    filled = [cell for cell in cells if cell.strip().lower() not in ("", *NOT_LOGGED)]
    if filled and all(read_number(cell) is not None for cell in filled):
        return "float"
    return "category" if 0 < len(set(filled)) < _DISTINCT_SHARE * len(filled) else "object"


def _as_text(codes: Any, distinct: Any) -> Categories:
    names = distinct.tolist()
    tidied = list(map(name_of, names))
    return Categories(codes, names) if tidied == names and "" not in names else Categories(codes, []).renamed(tidied)
