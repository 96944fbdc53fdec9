"""The one shape that every format is read into. Columns are sparse, so memory follows what the file holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fitdoctor.readers.names import meaning_of, plain
from fitdoctor.schemas.codes import ModelFamily
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_BODY_BYTES
from fitdoctor.schemas.log import Event, Mask, Meaning, Numbers, Rows, Setting
from fitdoctor.schemas.omissions import Note
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.seed_names import names_seeds

__all__ = ["Cell", "Column", "Event", "Mask", "Numbers", "Rows", "Table"]

# Twice the features that a data set may have; trackers' exports reach a few thousand.
MAX_COLUMNS = 20_000
# Packing a log gains no room over sending it as it is.
MAX_UNPACKED_BYTES = MAX_BODY_BYTES
# Files in an archive. MLflow keeps one per metric.
MAX_FILES = 10_000
# A full sheet, 20 columns wide. Empty cells count: they take time to visit, though no space in the file.
MAX_WORKBOOK_CELLS = 20 * 2**20

LIMITS = {
    "max_file_columns": MAX_COLUMNS,
    "max_unpacked_bytes": MAX_UNPACKED_BYTES,
    "max_archive_files": MAX_FILES,
    "max_workbook_cells": MAX_WORKBOOK_CELLS,
}

Cell = int | float | str


@dataclass(eq=False)
class Column:
    name: str
    rows: Rows
    """The rows whose cell is not blank, ascending."""
    numbers: Numbers
    """NaN where the cell holds text."""
    texts: NDArray[np.object_] | None = None
    """None where the cell holds a number, or in place of the array where all do."""
    alias: str = ""
    """The name to understand it by, where a format's own would mislead."""
    run: str = ""
    """Which run it belongs to, in a file of several."""
    set_name: str = ""
    """Which data set it was taken on, where there are several on one side."""
    folds: dict[str, "Column"] = field(default_factory=dict)
    """The columns that it is the mean of, by seed or fold."""
    higher_is_better: bool | None = None
    """Where the file says so."""
    settings: Mapping[str, Setting] | None = None
    """Those of its run, in a table that may hold several."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def known_as(self) -> str:
        return self.alias or self.name

    @property
    def meaning(self) -> Meaning:
        meaning = meaning_of(self.known_as)
        if meaning.metric and self.higher_is_better not in (None, meaning.metric.higher_is_better):
            meaning = replace(meaning, metric=None, label=f"custom_{meaning.label}")
        return replace(meaning, set_name=self.set_name) if self.set_name else meaning

    @property
    def is_text(self) -> Mask:
        return np.zeros(len(self), bool) if self.texts is None else self.texts.astype(bool)

    @property
    def has_numbers(self) -> bool:
        return len(self) > 0 if self.texts is None else not self.is_text.all()

    def take(self, chosen: Mask | Rows) -> Self:
        texts = None if self.texts is None else self.texts[chosen]
        return replace(self, rows=self.rows[chosen], numbers=self.numbers[chosen], texts=texts)

    def numeric(self) -> Self:
        return self if self.texts is None else replace(self.take(~self.is_text), texts=None)

    def within(self, rows: Rows) -> Self:
        """Its cells in these rows, which are numbered anew."""
        places = np.searchsorted(self.rows, rows).clip(max=max(len(self) - 1, 0))
        found = np.flatnonzero(self.rows[places] == rows) if len(self) else places[:0]
        folds = {name: fold.within(rows) for name, fold in self.folds.items()}
        return replace(self.take(places[found]), rows=found, folds=folds)

    def at(self, rows: Rows) -> Numbers:
        """The numbers in these rows; NaN where there is none."""
        if not len(self):
            return np.full(len(rows), np.nan)
        if self.rows[-1] == len(self) - 1 and rows.max(initial=0) < len(self):
            return self.numbers[rows]
        places = np.searchsorted(self.rows, rows).clip(max=len(self) - 1)
        return np.where(self.rows[places] == rows, self.numbers[places], np.nan)

    def cells(self) -> Iterator[tuple[int, Cell]]:
        """Each row with its text or number; whole numbers are ints."""
        texts = [None] * len(self) if self.texts is None else self.texts
        for row, number, text in zip(self.rows.tolist(), self.numbers.tolist(), texts, strict=True):
            yield row, text or (int(number) if number.is_integer() and abs(number) < 2**53 else number)

    def groups(self) -> dict[str, list[int]]:
        """The rows of each distinct cell, in order of first appearance."""
        found = defaultdict(list)
        for row, cell in self.cells():
            found[str(cell)].append(row)
        return found


@dataclass
class Table:
    length: int
    columns: dict[str, Column] = field(default_factory=dict)
    repairs: list[Note] = field(default_factory=list)
    format: str | None = None
    family: ModelFamily | None = None
    """Where the library that wrote it, or its parameters, allow only one."""
    counter: str | None = None
    """The column that counts time, where the format settles it."""
    parameters: list[str] | None = None
    """Where the format says that rows are candidates: the columns that tell them apart."""
    events: list[Event] = field(default_factory=list)
    settings: dict[str, Setting] = field(default_factory=dict)
    planned: dict[str, float] = field(default_factory=dict)
    """The total that the text shows for "epoch" and for "step"."""
    fix: str = ""
    """How to make this framework log a validation score."""
    title: str = ""
    """What the user would call this run in a file of several, such as "cell 12". Runs without one are numbered."""
    lines: dict[int, str] = field(default_factory=dict)
    """The text that some of the rows were read from. The answer shows one that holds the judged score."""
    part: str = ""
    """The file of a folder, or the sheet, that it came from. Runs from different parts have no order."""
    is_interpreted: bool = False

    def __iter__(self) -> Iterator[Column]:
        return iter(list(self.columns.values()))

    def add(self, column: Column) -> None:
        require_room(len(self.columns))
        self.columns[column.name] = column

    def scores(self) -> list[Column]:
        return [column for column in self if column.meaning.is_score and column.has_numbers]

    def is_log(self) -> bool:
        """Whether it holds a score that is named as one, unlike a data set or a file of settings."""
        if any(event.kind == "crashed" for event in self.events):
            return True
        meanings = [column.meaning for column in self.scores()]
        sides = {meaning.side for meaning in meanings if meaning.quantity in ("", "score")} - {None}
        return len(sides) > 1 or any(m.metric and (m.side or m.quantity == "loss") for m in meanings)

    def named(self, *spellings: str) -> Column | None:
        """The first column whose name, without case and punctuation, is one of these."""
        by_name = {plain(column.known_as): column for column in reversed(self.columns.values())}
        return next((by_name[spelling] for spelling in spellings if spelling in by_name), None)

    def seed_columns(self) -> list[Column]:
        return [column for column in self if names_seeds(column.known_as)]

    def require(self, name: str, option: str) -> Column:
        if name in self.columns:
            return self.columns[name]
        close = [column for column in self if plain(column.name) == plain(name)]
        close = close or [column for column in self if plain(column.known_as) == plain(name)]
        close = close or [column for column in self if plain(self.title + column.name) == plain(name)]
        if len(close) != 1:
            raise InputError(f"{option}: no column is named {quoted(name)}. Choose one of {listed(self.columns)}.")
        return close[0]

    def recognise(self, format: str, fix: str = "") -> None:
        """The first to recognise a file names its format: a Lightning run in an event file stays tensorboard."""
        self.format, self.fix = self.format or format, self.fix or fix

    def within(self, rows: Rows, columns: Iterable[Column] | None = None) -> Self:
        """A table of these rows alone, which must ascend, without the columns that are blank in all of them."""
        cut = (column.within(rows) for column in (self if columns is None else columns))
        known = np.fromiter(self.lines, np.intp, len(self.lines))
        places = np.searchsorted(rows, known).clip(max=len(rows) - 1)
        is_kept = rows[places] == known
        lines = dict(zip(places[is_kept].tolist(), map(self.lines.__getitem__, known[is_kept].tolist()), strict=True))
        kept = {column.name: column for column in cut if len(column)}
        events = [
            event if event.row is None else event._replace(row=int(np.searchsorted(rows, event.row)))
            for event in self.events
            if event.row is None or event.row in rows
        ]
        return replace(self, length=len(rows), columns=kept, lines=lines, events=events, repairs=[*self.repairs])

    def keep_rows(self, kept: Mask) -> None:
        for column in self:
            self.columns[column.name] = column.take(kept[column.rows])

    def sort_rows(self, keys: Numbers) -> None:
        places = np.empty(self.length, np.intp)
        places[np.argsort(keys, kind="stable")] = np.arange(self.length)
        self.lines = {int(places[row]): line for row, line in self.lines.items()}
        self.events = [each if each.row is None else each._replace(row=int(places[each.row])) for each in self.events]
        for column in self:
            moved = replace(column, rows=places[column.rows])
            self.columns[column.name] = moved.take(np.argsort(moved.rows, kind="stable"))


def require_room(columns: int) -> None:
    if columns >= MAX_COLUMNS:
        raise InputError(f"The file has more than {MAX_COLUMNS:,} columns. Export only the series to be judged.")
