"""Cells to columns: numbers as programs print them and people type them, gathered a batch of rows at a time."""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from typing import Any
from unicodedata import normalize

import numpy as np
from pydantic_core import to_json

from fitdoctor.readers.example_names import holds_names
from fitdoctor.readers.names import counter_kind, is_size, words
from fitdoctor.readers.table import Column, Rows, Table, require_room
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import quoted

# What loggers and people write where there is no value. Lower case.
NOT_LOGGED = frozenset({"na", "n/a", "#n/a", "#na#", "<na>", "none", "null", "-", "--", "?", "no log", "\N{EM DASH}"})

_LONGEST_NUMBER = 100
_SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#NUM!", "#VALUE!", "#NAME?", "#REF!"})
_PRINTED = re.compile(r"(?:tensor|tf\.Tensor|array|np\.float\d+)\(\[?([^,)\]]+)\]?(?:, *[a-z_]+=.*)?\)|\[([^,]+)\]")
_GAPS = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)")
_GROUPED_BY_COMMAS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_GROUPED_BY_POINTS = re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?\s*[%kKMB]?")
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?\s*%?")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}(?: ?[kKMB])?")
MULTIPLES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "mn": 1e6, "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9}
SHORTENED = re.compile(rf"([-+]?[0-9][0-9.,]{{0,20}}) ?({'|'.join(MULTIPLES)})", re.IGNORECASE | re.ASCII)
# Where more of a column than this is other text, 4K is one of its labels.
_MOST_WORDS = 0.2
# An id that loses nothing as a number. pandas adds the ".0" where a column has blanks.
_WHOLE = re.compile(r"(?:0|-?[1-9][0-9]{0,14})(?:\.0)?|nan|NaN")


def is_whole_number(text: str) -> bool:
    return bool(_WHOLE.fullmatch(text))


def read_number(text: str) -> float | None:
    """The number in a cell, or None. "1,234" is a thousand here: `decimal_commas` respells files where it is not."""
    try:
        return float(text)
    except ValueError:
        return _read_dressed(normalize("NFKC", text).strip()) if len(text) <= _LONGEST_NUMBER else None


def _read_dressed(text: str) -> float | None:
    if text in _SPREADSHEET_ERRORS:
        return math.nan
    if printed := _PRINTED.fullmatch(text):
        text = printed[1] or printed[2]
    text = _GAPS.sub("", text.partition("±")[0].replace("\N{MINUS SIGN}", "-")).strip().removeprefix("'")
    digits = text.removesuffix("%").strip()
    if _GROUPED_BY_COMMAS.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _GROUPED_BY_POINTS.fullmatch(digits) and not _EITHER.fullmatch(digits):
        digits = digits.replace(".", "")
    try:
        return float(digits.replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None


def decimal_commas(sample: Iterable[str], separator: str) -> Callable[[str], str] | None:
    """A function that respells a cell with a decimal point, if these cells show a file of decimal commas."""
    cells = {cell.strip() for cell in sample}
    unclear = {cell for cell in cells if _EITHER.fullmatch(cell)}
    commas = any(map(_DECIMAL_COMMA.fullmatch, cells - unclear))
    points = any(map(_DECIMAL_POINT.fullmatch, cells - unclear))
    if not (commas or points) and (doubtful := sorted(cell for cell in unclear if "," in cell)):
        if separator not in ",;":
            raise InputError(
                f"The comma in {quoted(doubtful[0])} could mark decimals or thousands. "
                "Save the file with decimal points and no thousands separator."
            )
        commas = separator == ";"
    if not commas:
        return None

    def respell(cell: str) -> str:
        if "." not in cell:
            return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell.strip()) else cell
        if not points and _GROUPED_BY_POINTS.fullmatch(cell.strip()):
            return cell.replace(".", "").replace(",", ".")
        return cell

    return respell


# Large enough to spread the cost of a batch, and small enough to stay in the processor's cache.
_BATCH_CELLS = 20_000
_BATCH_ROWS = 50


class ColumnBuilder:
    def __init__(self, name: str = "") -> None:
        self._rows, self._numbers = array("q"), array("d")
        self._text_places = array("q")
        self._texts: list[str] = []
        self.holds_names = holds_names(name)
        self._written: dict[int, str] = {}

    def extend(self, rows: Sequence[int], cells: Sequence[Any]) -> None:
        if self.holds_names:
            # JSON's own numbers have no spelling, but for whole ones, which may have more digits than a float.
            self._written |= {
                r: str(cell).strip() for r, cell in zip(rows, cells, strict=True) if type(cell) in (str, int)
            }
        if self._extend_with_numbers(rows, cells):
            return
        filled = [cell is not None and cell != "" for cell in cells]
        rows, cells = list(compress(rows, filled)), list(compress(cells, filled))
        if not self._extend_with_numbers(rows, cells):
            self._extend_with_texts(rows, list(map(str, cells)))

    def _extend_with_numbers(self, rows: Sequence[int], cells: Sequence[Any]) -> bool:
        try:
            numbers = list(map(float, cells))
        except (ValueError, TypeError, OverflowError):
            return False
        # float() would turn JSON's true into 1.
        if cells and isinstance(cells[0], bool):
            return False
        self._rows.fromlist(list(rows))
        self._numbers.fromlist(numbers)
        return True

    def _extend_with_texts(self, rows: Sequence[int], cells: list[str]) -> None:
        read = {cell: (read_number(cell), cell.strip()) for cell in set(cells)}
        for row, (number, text) in zip(rows, map(read.__getitem__, cells), strict=True):
            if not text:
                continue
            if number is None:
                self._text_places.append(len(self._rows))
                self._texts.append(text)
            self._rows.append(row)
            self._numbers.append(math.nan if number is None else number)

    def build(self, name: str) -> Column:
        column = Column(name, np.asarray(self._rows, np.intp), np.asarray(self._numbers))
        if self._texts:
            column.texts = np.full(len(column), None)
            column.texts[np.asarray(self._text_places)] = np.array(self._texts, object)
        if self._written and not all(map(is_whole_number, set(self._written.values()) - {"", *self._texts})):
            names = [self._written.get(row, str(cell)) for row, cell in column.cells()]
            column.texts = np.array([None if name.lower() == "nan" else name for name in names], object)
            column.numbers = np.full(len(column), math.nan)
        elif self._texts and not self.holds_names:
            _multiply(column, self._texts, np.asarray(self._text_places))
        return (
            column
            if (column.rows[1:] > column.rows[:-1]).all()
            else column.take(np.argsort(column.rows, kind="stable"))
        )


def _multiply(column: Column, texts: list[str], places: Rows) -> None:
    """Reads 1.074K as 1074, where the column shows that its letters are multiples, and no units or labels."""
    found = {text: match for text in set(texts) if (match := SHORTENED.fullmatch(text))}
    if not found or column.texts is None or not {"temp", "temperature", "kelvin"}.isdisjoint(words(column.name)):
        return
    letters = {match[2] for match in found.values()}
    has_fractions = any("." in match[1] for match in found.values())
    is_mixed = len(texts) < len(column)
    # By itself, 3m may be metres or minutes, 6M months, 2B a flat, and 300K a temperature.
    is_clear = (
        len({MULTIPLES[letter.lower()] for letter in letters}) > 1
        or not letters <= set("KMBmb")
        or (is_mixed and ("K" in letters or (has_fractions and letters <= set("MB"))))
        or (letters <= set("KMB") and (counter_kind(column.name) or is_size(column.name)))
    )
    others = sum(text not in found and text.lower() not in NOT_LOGGED for text in texts)
    if not is_clear or others > _MOST_WORDS * len(column):
        return
    for place, text in zip(places, texts, strict=True):
        if (match := found.get(text)) and (number := read_number(match[1])) is not None:
            # 1.074 times 1000 is a hair off in binary.
            column.numbers[place], column.texts[place] = round(number * MULTIPLES[match[2].lower()], 6), None
    if not column.is_text.any():
        column.texts = None


class TableBuilder:
    def __init__(self, respell: Callable[[str], str] | None = None) -> None:
        self.length = 0
        self._respell = respell
        self._columns: dict[str, ColumnBuilder] = {}
        self._batch: defaultdict[tuple[str, ...], tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
        self._batch_cells = 0

    def add(self, names: tuple[str, ...], cells: Any) -> None:
        """Add a row, which has one cell for each name."""
        rows, batch = self._batch[names]
        rows.append(self.length)
        batch += cells
        self.length += 1
        self._batch_cells += len(names)
        if self._batch_cells > _BATCH_CELLS and not self.length % _BATCH_ROWS:
            self._flush()

    def _flush(self) -> None:
        for names, (rows, batch) in self._batch.items():
            for place, name in enumerate(names):
                column = self._columns.get(name) or self._columns.setdefault(name, ColumnBuilder(name))
                cells = batch[place :: len(names)]
                column.extend(
                    rows, list(map(self._respell, cells)) if self._respell and not column.holds_names else cells
                )
                require_room(len(self._columns) - 1)
        self._batch.clear()
        self._batch_cells = 0

    def build(self) -> Table:
        self._flush()
        return Table(self.length, {name: column.build(name) for name, column in self._columns.items()})


_NESTED = frozenset({dict, list})
# A longer key is data, not a name, and would be copied into the name of everything below it.
LONGEST_PATH = 500
# Enough kinds of row to show the one that was judged.
LINES_KEPT = 200


def read_records(records: Iterable[Any]) -> Table:
    builder = TableBuilder()
    lines: dict[tuple[str, ...], tuple[int, str]] = {}
    for record in records:
        if isinstance(record, dict):
            flat = record if _NESTED.isdisjoint(map(type, record.values())) else dict(_flatten(record))
            if (names := tuple(flat)) not in lines and len(lines) < LINES_KEPT:
                lines[names] = builder.length, to_json(record, fallback=str).decode()
            builder.add(names, flat.values())
    table = builder.build()
    table.lines = dict(lines.values())
    return table


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            if len(prefix) + len(key) < LONGEST_PATH:
                yield from _flatten(value, f"{prefix}{key}/")
        elif not isinstance(value, list):
            yield prefix + key, value
        elif len(value) == 1 and type(value[0]) not in _NESTED:
            yield prefix + key, value[0]


Scalar = tuple[str, float, float, float]
"""A point in a tracker's store: the name of its series, its time, its step and its value."""


def read_points(points: Iterable[Scalar]) -> Table:
    """One row per point, in the order of the clock."""
    times, steps = array("d"), array("d")
    series: defaultdict[str, tuple[array[int], array[float]]] = defaultdict(lambda: (array("q"), array("d")))
    for row, (name, time, step, value) in enumerate(points):
        rows, values = series[name]
        if not rows:
            require_room(len(series))
        rows.append(row)
        values.append(value)
        times.append(time)
        steps.append(step)
    table = Table(len(times))
    for name, (rows, values) in series.items():
        table.add(Column(name, np.asarray(rows, np.intp), np.asarray(values)))
    table.add(Column("step", np.arange(table.length), np.asarray(steps)))
    table.sort_rows(np.asarray(times))
    return table
