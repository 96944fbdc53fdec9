"""Rows of cells to a table, a batch at a time, so that a large file is never held as strings."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from fitdoctor.readers.cells import read_number
from fitdoctor.readers.table import Column, Table, require_room

# Large enough to spread the cost of a batch, and small enough to stay in the processor's cache.
_BATCH_CELLS = 20_000
_BATCH_ROWS = 50


class ColumnBuilder:
    def __init__(self) -> None:
        self._rows, self._numbers = array("q"), array("d")
        self._text_places = array("q")
        self._texts: list[str] = []

    def extend(self, rows: Sequence[int], cells: Sequence[Any]) -> None:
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
        return column if (np.diff(column.rows) > 0).all() else column.take(np.argsort(column.rows, kind="stable"))


class TableBuilder:
    def __init__(self, respell: Callable[[str], str] | None = None) -> None:
        self.length = 0
        self._respell = respell
        self._columns: defaultdict[str, ColumnBuilder] = defaultdict(ColumnBuilder)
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
            cells = list(map(self._respell, batch)) if self._respell else batch
            for place, name in enumerate(names):
                self._columns[name].extend(rows, cells[place :: len(names)])
                require_room(len(self._columns) - 1)
        self._batch.clear()
        self._batch_cells = 0

    def build(self) -> Table:
        self._flush()
        return Table(self.length, {name: column.build(name) for name, column in self._columns.items()})
