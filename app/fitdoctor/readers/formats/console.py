"""What a program printed, and Markdown or HTML with a table of scores, such as a model card."""

import re
from codecs import BOM_UTF8
from dataclasses import replace
from itertools import islice

from fitdoctor.readers.cells import read_number
from fitdoctor.readers.crashes import crash, find_errors
from fitdoctor.readers.formats import Content, File, Format, FormatOrder, read_file
from fitdoctor.readers.formats.delimited import plain_header
from fitdoctor.readers.grid import HEAD_ROWS
from fitdoctor.schemas.errors import InputError

_JSON_DOCUMENT = re.compile(
    rb'\s*+(?:(?:```|//)[^\n]*+\s*+(?:\[\s*+[\[{]|\{\s*+")|\[\s*+[\[{]|\{\s*+"(?![^\n]*\},?\r?\n))'
)
_JSON_LINE = re.compile(r'\s*\{ ?"[^"]{1,200}" ?:')
_HELD_OUT = re.compile(r"val|test|dev", re.IGNORECASE)
_MARKDOWN_RULE = re.compile(rb"^[ \t|:]{0,9}-[- :]*+\|[- :|]*+\r?$", re.MULTILINE)
_NAMED_NUMBER = re.compile(r"[:=]\s*\d|\d\.\d")
_NAMED_SCORE = re.compile(r"(?:loss|acc|accuracy|auc|mse|learn)[:=] ?\d+\.\d", re.IGNORECASE)
_NAMES_ALONE = re.compile(r"[^\W\d]\w*+(?:[,;\t]\w++)++\s*+")
_ONLY_NUMBERS = re.compile(rb"(?:array|[-+\s\d.,;e%()\[\]])++")
_UNNAMED = (
    "These numbers have no names. Put a header above them, such as rows,train,validation, or a name before each list. "
    "To compare, give only the score of each seed."
)
# Enough of a line to tell what kind of file it is from.
_LONGEST_LINE = 2_000
_ROW = re.compile(rb'^[ \t]*+(?:\{ ?"|[\d.]++[ \t,;]++-?\d)', re.MULTILINE)
# The tracebacks of several workers fit in this.
_TAIL_BYTES = 2**17


def read(file: File) -> Content | None:
    head = list(islice(filter(str.strip, file.lines()), HEAD_ROWS))
    if _is_json(file, head) or (not _MARKDOWN_RULE.search(file.head) and _starts_as_table(file, head)):
        return _rows_before_a_crash(file)
    # Imported late: most logs are tables or JSON.
    from fitdoctor.readers.printed import FIX, Findings

    findings = Findings()
    findings.read(file.data.removeprefix(BOM_UTF8))
    runs = findings.runs()
    for table, origin, *_ in runs:
        table.recognise("markdown" if origin == "table" and table.lines[0].startswith("|") else "console")
    if runs or (not findings.fault and _may_be_table(file, head)):
        return [table for table, *_ in runs] or None
    if not findings.fault and _ONLY_NUMBERS.fullmatch(file.head):
        raise InputError(_UNNAMED)
    raise InputError(findings.fault or f"This text holds no table of scores, and no printed scores of a run. {FIX}")


def _rows_before_a_crash(file: File) -> Content | None:
    """A program may print its scores as JSON Lines or CSV, and then an error."""
    tail = file.data[-_TAIL_BYTES:]
    rows_end = max((row.end() for row in _ROW.finditer(tail)), default=0) if (errors := find_errors(tail)) else 0
    if (
        not (errors := [error for error in errors if error.start >= rows_end and not error.is_harmless])
        or file.json is not None
    ):
        return None
    rows = file.data[: len(file.data) - len(tail) + errors[0].start]
    # A cell in quotes may hold a traceback of its own.
    if not rows_end or rows.count(b'"') % 2:
        return None
    tables = read_file(replace(file, data=rows, orders=frozenset({FormatOrder.JSON, FormatOrder.DELIMITED})))
    for table in tables[-1:] if isinstance(tables, list) else ():
        table.events.append(crash(errors))
    return tables


def _is_json(file: File, head: list[str]) -> bool:
    """JSON Lines may stand among other output. Without validation scores they are only settings there."""
    records = [line for line in head if _JSON_LINE.match(line)]
    is_lines = 2 * len(records) > len(head) or sum(bool(_HELD_OUT.search(line)) for line in records) > 1
    return file.json is not None or is_lines or bool(_JSON_DOCUMENT.match(file.head))


def _starts_as_table(file: File, head: list[str]) -> bool:
    """A header with rows of numbers below. Printed lines may split evenly too, but their cells are mostly words."""
    printed = sum(bool(_NAMED_SCORE.search(line[:_LONGEST_LINE])) for line in head)
    if 2 * printed > len(head) or b"\x1b[" in file.head or b"'val_loss': [" in file.head:
        return False
    if (header := plain_header(file)) is None:
        return False
    separator, place, _ = header
    rows = [line.split(None if separator == " " else separator) for line in head[place + 1 :]]
    cells = [cell.strip('" \r\n') for row in rows for cell in row[:HEAD_ROWS]]
    numbers = sum(read_number(cell) is not None for cell in cells)
    named = sum(bool(_NAMED_NUMBER.search(cell)) for cell in cells if read_number(cell) is None)
    return 2 * numbers > len(cells) if separator == " " else numbers > named


def _may_be_table(file: File, head: list[str]) -> bool:
    """Whether the readers of tables have something to say of it, if only what is wrong."""
    if any(map(_JSON_LINE.match, head)) or (head and _NAMES_ALONE.fullmatch(head[0]) and plain_header(file)):
        return True
    rows = (re.split(r"[,;\t|]", line.strip()[:_LONGEST_LINE]) for line in head)
    return any(
        len(row) > 1
        and any(len(cell.split()) < 4 and not _NAMED_NUMBER.search(cell) and file.expects(cell) for cell in row)
        for row in rows
    )


FORMAT = Format(FormatOrder.PRINTED, read)
