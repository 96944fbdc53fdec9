"""Rows of text cells, from a CSV file, a sheet or a printed table, to a table. Titles may stand above the header."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, zip_longest
from typing import NamedTuple

from fitdoctor.readers.cells import TableBuilder, decimal_commas, read_number
from fitdoctor.readers.table import Table, require_room
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.quoting import listed

# Room for a settings dump above the table.
HEAD_ROWS = 200
# A row of units and a rule may stand between the header and the numbers.
_ROWS_TO_NUMBERS = 3

Row = Sequence[str]
Expected = Callable[[str], bool]
"""Whether a cell is a name that the caller looks for."""


class Header(NamedTuple):
    """A row that could be the header. The greatest is the likeliest."""

    above_numbers: bool
    only_names: bool
    expected: int
    filled: int
    earliness: int

    @property
    def place(self) -> int:
        return -self.earliness


def find_header(head: Sequence[Row], expected: Expected) -> Header | None:
    is_one_column = len(head) > 1 and all(len(row) == 1 for row in head) and all(map(holds_number, head[1:]))
    if is_one_column and not holds_number(head[0]) and expected(head[0][0]):
        return Header(above_numbers=True, only_names=True, expected=1, filled=1, earliness=0)
    return max(_candidates(head, expected), default=None)


def _candidates(head: Sequence[Row], expected: Expected) -> Iterator[Header]:
    for place, row in enumerate(head):
        require_room(len(row) - 1)
        if _is_all_numbers(row):
            continue
        filled = [cell for cell in row if cell.strip()]
        texts = [cell for cell in filled if read_number(cell) is None]
        if len(row) < 2 or not texts:
            continue
        known = sum(map(expected, texts))
        if len(texts) < len(filled) and not known:
            continue
        below = head[place + 1 : place + 1 + _ROWS_TO_NUMBERS]
        above_numbers = any(len(other) > 1 and holds_number(other) for other in below)
        only_names = known > 0 and len(texts) == len(filled)
        yield Header(above_numbers, only_names, known, len(filled), -place)
        # A later header belongs to an appended run.
        if only_names and known > 1 and below and len(below[0]) > 1 and holds_number(below[0]):
            return


def _is_all_numbers(row: Row) -> bool:
    """True of most rows, and told without a call for each cell."""
    try:
        return bool(list(map(float, filter(None, row))))
    except ValueError:
        return False


def holds_number(row: Row) -> bool:
    return any(read_number(cell) is not None for cell in row)


def column_names(header: Row, above: Row = ()) -> tuple[str, ...]:
    """One distinct name per column. Names that repeat take the group written above them, as in merged cells."""
    names = [" ".join(cell.strip("#\ufeff \t").split()) for cell in header]
    if any(name and count > 1 for name, count in Counter(names).items()) and len(above) > 1:
        groups = list(accumulate(map(str.strip, above[: len(names)]), _carry))
        names = [f"{group} {name}".strip() for group, name in zip_longest(groups, names, fillvalue="")]
    seen: Counter[str] = Counter()
    for place, name in enumerate(names):
        name = name or ("index" if place == 0 else f"column {place + 1}")
        seen[name] += 1
        names[place] = name if seen[name] == 1 else f"{name} [{seen[name]}]"
    return tuple(names)


def _carry(last: str, cell: str) -> str:
    return cell or last


def repeated(names: Sequence[str]) -> dict[str, str]:
    """The name as written, for each that `column_names` had to number."""
    written = {name: name.rpartition(" [")[0] for name in names if name.endswith("]")}
    every = set(names)
    return {name: first for name, first in written.items() if first in every}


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
    lines = {}
    for row_names, row in _fit_rows(chain(body, filled), names, head[header.place], faults):
        if builder.length < HEAD_ROWS:
            lines[builder.length] = separator.join(row)
        builder.add(row_names, row)
    if not builder.length:
        raise InputError(
            f"There are no rows of numbers below {listed(names)}, so this is no table. Send the whole log."
        )
    table = builder.build()
    table.lines = lines
    for name, written in repeated(list(table.columns)).items():
        table.columns[name].alias = written
    for fault, count in (+faults).items():
        why, total = _SKIPPED[fault].format(numerals.count(count, "row")), count + table.length
        is_lost = fault in ("long", "cut", "stray")
        table.repairs.append(Omission("rows", count, why, 0 if fault == "stray" else total) if is_lost else why)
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
