"""Bytes to tables. The kind of a file is told from its content.

A format is one module in this folder that defines `FORMAT`. Every module is imported whenever a file is read, so
each imports a heavy library only inside the function that needs it.
"""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from pydantic_core import from_json

from fitdoctor.readers.example_names import may_be_examples
from fitdoctor.readers.names import MODEL, RUN, is_log_name
from fitdoctor.readers.table import Table
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_HISTORY_POINTS
from fitdoctor.schemas.log import too_many_points
from fitdoctor.schemas.reading import FileOptions, Reading

_HEAD_BYTES = 2**16
_OPENS_JSON = re.compile(rb"\s*(?:\{\s*[\"'}]|\[\s*[\[{\]])")
_BLANK_LINE = re.compile(rb"\n(?=\r*\n)")
# A lost write leaves NUL bytes among lines. Binary files have other control bytes, and UTF-16 a NUL at every letter.
_TEXT_WITH_HOLES = re.compile(rb"(?=[^\n]*\n|[^\0]*\Z)(?:[^\0-\x06\x0e-\x1a]++\0*+){1,100}+")
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "This is an old or encrypted Excel workbook. Save it as .xlsx or CSV, with no password.",
    b"\x80": "This is a pickle, which is never opened because it can run code. Save the log as CSV or JSON.",
    b"version https://git-lfs": "This is a Git LFS pointer, not the file itself. Fetch it with git lfs pull.",
}


@dataclass(frozen=True)
class File:
    """What was sent. Each view of it is made once, for all the formats that look at it."""

    data: bytes
    options: FileOptions = field(default_factory=FileOptions)
    is_name: Callable[[str], bool] = is_log_name
    """Whether a cell is a name that the caller looks for, which tells a header from a title."""
    orders: frozenset["FormatOrder"] | None = None
    """The only formats to ask, for a caller that wants a plain table."""

    def expects(self, name: str) -> bool:
        named = self.options.train_column, self.options.validation_column, self.options.x_column
        return name.strip() in named or self.is_name(name)

    @cached_property
    def head(self) -> bytes:
        return self.data[:_HEAD_BYTES].removeprefix(BOM_UTF8)

    @cached_property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", errors="replace")

    def lines(self) -> Iterator[str]:
        """Each line with its ending, which may be a lone carriage return."""
        return io.TextIOWrapper(io.BytesIO(self.data), encoding="utf-8-sig", errors="replace", newline="")

    @property
    def json(self) -> Any:
        """The list or object, if the whole file is one JSON document."""
        return self._parsed[0]

    @property
    def json_fault(self) -> str:
        """What is wrong with a file that only starts as JSON does."""
        return self._parsed[1]

    @cached_property
    def _parsed(self) -> tuple[Any, str]:
        try:
            return from_json(self.data.removeprefix(BOM_UTF8)) if _OPENS_JSON.match(self.head) else None, ""
        except ValueError as error:
            return None, str(error)


Content = list[Table] | dict[str, Reading] | Reading
"""One table for each run in the file, oldest first, or a finished request. A folder may hold several, by name."""


class FormatOrder(IntEnum):
    """When a format is asked whether a file is its own."""

    BINARY = auto()
    """Known by its first bytes."""
    FOLDER = auto()
    """An archive, or any folder that no format above took for its store. The later ones see only text."""
    DOCUMENT = auto()
    """A particular kind of JSON document, such as a notebook."""
    LISTS = auto()
    """Nothing but lists of numbers and their names."""
    EXAMPLES = auto()
    """A table that is known by its header."""
    MARKUP = auto()
    """Tables within other text."""
    PRINTED = auto()
    """What a program printed. It leaves JSON and tables to the formats below."""
    JSON = auto()
    DELIMITED = auto()
    """Takes whatever is left."""


@dataclass(frozen=True)
class Format:
    order: FormatOrder
    read: Callable[[File], Content | None]
    """Gives None, quickly, for a file of another format. An InputError refuses the file."""
    export: Callable[[Path, FileOptions], bytes | None] | None = None
    """For a store that is not sent whole, such as a database: the part that is, or None for any other path."""


@cache
def formats() -> list[Format]:
    found = [import_module(f"{__name__}.{module.name}").FORMAT for module in iter_modules(__path__)]
    return sorted(found, key=lambda format: format.order)


def read_file(file: File) -> Content:
    for format in formats():
        if format.order > FormatOrder.FOLDER:
            _require_text(file)
        if (file.orders is None or format.order in file.orders) and (content := format.read(file)) is not None:
            return (
                or_examples(content, file)
                if format.order in (FormatOrder.MARKUP, FormatOrder.PRINTED, FormatOrder.JSON)
                else content
            )
    return []


def or_examples(content: Content, file: File) -> Content:
    """A lone table with one row per example is no log, in whatever format it comes."""
    if file.orders or not isinstance(content, list) or len(content) != 1 or content[0].format not in (None, "markdown"):
        return content
    return read_examples(content[0], file.options) or content


def read_examples(table: Table, options: FileOptions) -> Reading | None:
    """None for any table that is not one of examples."""
    if not may_be_examples(table.columns, options):
        return None
    from fitdoctor.readers.example_roles import cells_of, read_columns

    return read_columns({column.name: cells_of(column, table.length) for column in table}, options, table.repairs)


def read_tables(file: File) -> list[Table]:
    """The file's tables as they stand, such as a data set: no sheet is chosen, and no name is interpreted."""
    content = read_file(
        replace(
            file, orders=frozenset({FormatOrder.BINARY, FormatOrder.FOLDER, FormatOrder.JSON, FormatOrder.DELIMITED})
        )
    )
    return content if isinstance(content, list) else []


def require_few_points(file: File, start: Table, header_lines: int = 0) -> None:
    """Refuse at once a file with too many lines, where its start shows that each is one evaluation."""
    lines = file.data.count(b"\n") + (not file.data.endswith(b"\n")) - header_lines
    if lines <= MAX_HISTORY_POINTS or file.orders is not None:
        return
    lines -= len(_BLANK_LINE.findall(file.data))
    held_out = [column for column in start.scores() if column.meaning.side in ("validation", "test")]
    is_one_run = not (start.named(*MODEL, *RUN) or start.seed_columns())
    if lines > MAX_HISTORY_POINTS and is_one_run and any(len(column.numeric()) == start.length for column in held_out):
        raise too_many_points(lines)


def _require_text(file: File) -> None:
    head = file.head
    if not head or head.isspace():
        raise InputError("The file is empty. Send a training log, such as a CSV file or what the program printed.")
    for start, message in _UNREADABLE.items():
        if head.startswith(start):
            raise InputError(message)
    if b"\0" in head[:1024] and not _TEXT_WITH_HOLES.fullmatch(file.data.lstrip(b"\0")[:1024]):
        raise InputError(
            "This is not a file that can be read. Send text, CSV, JSON, xlsx, Parquet or TensorBoard's events."
        )
