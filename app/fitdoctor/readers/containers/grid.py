"""Rows of text cells, from a CSV file or a sheet, to a table."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from fitdoctor.readers.cells import decimal_commas
from fitdoctor.readers.containers.builder import TableBuilder
from fitdoctor.readers.containers.header import (
    HEAD_ROWS,
    Expected,
    Row,
    column_names,
    find_header,
    holds_number,
    repeated,
)
from fitdoctor.readers.table import Table
from fitdoctor.readers.wording import listed
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError

# A write that was cut off glues two rows together now and then. More than this share is another layout.
_MOST_GLUED = 0.05
_SKIPPED = {
    "title": "Skipped {} above the header.",
    "header": "Skipped {} that repeated the header.",
    "stray": "Skipped {} of stray text or a lone value.",
    "long": "Skipped {} with more values than the header has names.",
    "short": "Read {} with fewer cells than the header as blank at the end.",
    "cut": "Skipped {} at the end that was cut short.",
}


def read_grid(rows: Iterable[Row], expected: Expected, separator: str = ",") -> Table:
    filled = (row for row in rows if row and (row[0].strip() or "".join(row).strip()))
    head = list(islice(filled, HEAD_ROWS))
    header = find_header(head, expected)
    if header is None:
        raise InputError("No header row was found. Send a table whose columns are named, such as epoch,loss,val_loss.")
    names = column_names(head[header.place], head[header.place - 1] if header.place else ())
    body = head[header.place + 1 :]
    respell = decimal_commas(chain.from_iterable(body), separator)
    builder, faults = TableBuilder(respell), Counter(title=header.place)
    for row_names, row in _fit_rows(chain(body, filled), names, head[header.place], faults):
        builder.add(row_names, row)
    if not builder.length:
        raise InputError(f"There are no rows of numbers below the header, {listed(names)}. Send the whole file.")
    table = builder.build()
    for name, written in repeated(list(table.columns)).items():
        table.columns[name].alias = written
    table.repairs += [_SKIPPED[fault].format(numerals.count(count, "row")) for fault, count in faults.items() if count]
    if respell:
        table.repairs.append("Read commas as decimal marks.")
    return table


def _fit_rows(
    rows: Iterator[Row], names: tuple[str, ...], header: Row, faults: Counter[str]
) -> Iterator[tuple[tuple[str, ...], Row]]:
    """Each row of data with the names of its cells, which an appended run's header may change."""
    written = {cell for cell in header if cell.strip()}
    whole, last_fault, short = 0, "", None
    for row in rows:
        if short:
            faults["short"] += 1
            yield names[: len(short)], short
        last_fault, short = "", None
        if len(row) > 1 and (row[0] in written or row[1] in written or row[-1] in written) and not holds_number(row):
            faults["header"] += 1
            names = names if row == header else column_names(row)
            header = row
        elif len(row) == len(names):
            whole += 1
            yield names, row
        elif len(row) == 1 or not holds_number(row):
            faults["stray"] += 1
        elif len(row) < len(names):
            short = row
        elif holds_number(row[len(names) :]):
            faults["long"] += 1
            last_fault = f"A row has {len(row)} cells, {listed(row)}, but the header names {len(names)}."
            _require_few_long_rows(faults["long"] - 1, whole, last_fault)
        else:
            yield names, row[: len(names)]
    _require_few_long_rows(bool(last_fault), 0, last_fault)
    if short and whole and not faults["short"] and len(short) < len(names) - (not header[-1].strip()):
        faults["cut"] += 1
    elif short:
        faults["short"] += 1
        yield names[: len(short)], short


def _require_few_long_rows(long: int, whole: int, fault: str) -> None:
    if long > _MOST_GLUED * whole:
        raise InputError(f"{fault} Give every column a name, or separate cells with semicolons if numbers hold commas.")
