"""Excel workbooks."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from fitdoctor.installation import require
from fitdoctor.readers.example_names import is_example_name
from fitdoctor.readers.folders.choosing import choose_parts
from fitdoctor.readers.formats import Content, File, Format, FormatOrder, or_examples
from fitdoctor.readers.grid import Row, read_grid
from fitdoctor.readers.table import MAX_WORKBOOK_CELLS
from fitdoctor.readers.zips import WORKBOOK, ZIP, names_in, pack, unpack
from fitdoctor.schemas.errors import InputError

# openpyxl has no error of its own for a damaged file: whatever its parsers meet comes through.
_DAMAGED = "This workbook is damaged. Save it again, or send it as CSV."


def read(file: File) -> Content | None:
    if not file.data.startswith(ZIP) or WORKBOOK not in names_in(file.data):
        return None
    if sheets := _sheets(unpack(file.data, list), file):
        return choose_parts(sheets, file)
    raise InputError("The workbook has no sheet of cells. Send the table as CSV.")


def _sheets(files: dict[str, bytes], file: File) -> dict[str, Callable[[], Content]]:
    require("workbooks")
    import openpyxl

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

    def read_sheet(sheet: Any) -> Content:
        table = read_grid(rows(sheet), lambda name: file.expects(name) or is_example_name(name, file.options))
        return or_examples([table], file)

    return {f"sheet {sheet.title}": partial(read_sheet, sheet) for sheet in book.worksheets}


def _values(sheet: Any) -> Iterator[tuple[Any, ...]]:
    try:
        yield from sheet.iter_rows(values_only=True)
    except Exception:
        raise InputError(_DAMAGED) from None


FORMAT = Format(FormatOrder.BINARY, read)
