"""Bytes to tables. The kind of file is told from its content."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pydantic_core import from_json

from fitdoctor.readers.containers.delimited import read_delimited
from fitdoctor.readers.containers.events import is_event_file
from fitdoctor.readers.containers.header import Expected
from fitdoctor.readers.containers.points import read_board
from fitdoctor.readers.containers.records import read_json_lines
from fitdoctor.readers.table import Table
from fitdoctor.schemas.errors import InputError

Content = Table | dict[str, Any] | list[Any]
"""A JSON document stays whole, because it may be a request or say things about its rows."""
Parts = Mapping[str, Callable[[], Content]]
"""The sheets of a workbook or the logs in a folder, by name, each read when it is called."""

_ZIP = b"PK\x03\x04"
_HEAD_BYTES = 2**16
_OPENS_JSON = re.compile(rb"\s*(?:\{\s*[\"'}]|\[\s*[\[{\]])")
_JSON_LINE = re.compile(rb'(?:^|[\r\n])[ \t]{0,8}\{ ?"[^"\r\n]{1,200}" ?:')
_WRAPPED_JSON = re.compile(rb"\s*(?:```|//)[^\n]*\n\s*[{\[]")
_OTHER_FILES = {
    (b"\xff\xfe", b"\xfe\xff"): "This text is saved as UTF-16. Save it as UTF-8.",
    (b"\x1f\x8b",): "This file is compressed with gzip. Unpack it first.",
    (b"\xd0\xcf\x11\xe0",): "This is an old or encrypted Excel workbook. Save it as .xlsx or CSV, with no password.",
    (b"\x80",): "This is a pickle, which is never opened because it can run code. Save the log as CSV or JSON.",
    (b"version https://git-lfs",): "This is a Git LFS pointer, not the file itself. Fetch it with git lfs pull.",
}


def open_file(data: bytes, expected: Expected) -> Parts:
    if not data.startswith(_ZIP):
        return {"": partial(read_content, data, expected)}
    # Imported late, like openpyxl: most runs of the command line never need them.
    from fitdoctor.readers.containers.folder import open_archive

    return open_archive(data, expected, read_content)


def read_content(data: bytes, expected: Expected) -> Content:
    if is_event_file(data):
        return read_board({"": data})
    head = data[:_HEAD_BYTES].removeprefix(BOM_UTF8)
    _require_text(head)
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace", newline="")
    if _OPENS_JSON.match(head):
        try:
            document: Content = from_json(data.removeprefix(BOM_UTF8))
        except ValueError as error:
            if (table := read_json_lines(lines)).length > 1:
                return table
            raise InputError(f"This is not valid JSON ({error}). Send the whole file, as it was written.") from None
        return document
    return read_json_lines(lines) if _JSON_LINE.search(head) else read_delimited(lines, expected)


def _require_text(head: bytes) -> None:
    if not head.strip():
        raise InputError("The file is empty. Send a table, such as a CSV or JSON file.")
    for starts, message in _OTHER_FILES.items():
        if head.startswith(starts):
            raise InputError(message)
    if _WRAPPED_JSON.match(head):
        raise InputError("This JSON starts with a comment or a code fence. Remove what stands around it.")
    if b"\0" in head[:1024]:
        raise InputError("This is not a file that can be read. Send CSV, JSON, xlsx or a TensorBoard event file.")
