"""Excel workbooks."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import openpyxl

from fitdoctor.readers.containers.archive import pack
from fitdoctor.readers.containers.grid import read_grid
from fitdoctor.readers.containers.header import Expected, Row
from fitdoctor.readers.limits import MAX_WORKBOOK_CELLS
from fitdoctor.readers.table import Table
from fitdoctor.schemas.errors import InputError

# openpyxl has no error of its own for a damaged file: whatever its parsers meet comes through.
_DAMAGED = "This workbook is damaged. Save it again, or send it as CSV."


def sheets(files: dict[str, bytes], expected: Expected) -> dict[str, Callable[[], Table]]:
    try:
        # Packed anew, so that openpyxl sees only bytes that were counted against the limit.
        book = openpyxl.load_workbook(io.BytesIO(pack(files)), read_only=True, data_only=True, keep_links=False)
    except Exception:
        raise InputError(_DAMAGED) from None
    visited = 0

    def rows(sheet: Any) -> Iterator[Row]:
        nonlocal visited
        # The stated size of a sheet may be wrong, or cover every cell that was ever formatted.
        sheet.reset_dimensions()
        width = 0
        for row in _values(sheet):
            width = max(width, len(row))
            visited += max(width, 1)
            if visited > MAX_WORKBOOK_CELLS:
                raise InputError(f"The workbook spans more than {MAX_WORKBOOK_CELLS:,} cells. Send the log as CSV.")
            yield ["" if cell is None else str(cell) for cell in row] + [""] * (width - len(row))

    def read(sheet: Any) -> Table:
        return read_grid(rows(sheet), expected)

    return {f"sheet {sheet.title}": partial(read, sheet) for sheet in book.worksheets}


def _values(sheet: Any) -> Iterator[tuple[Any, ...]]:
    try:
        yield from sheet.iter_rows(values_only=True)
    except Exception:
        raise InputError(_DAMAGED) from None
