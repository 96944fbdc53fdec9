"""A table as people keep it, to the features and target of a decomposition or a floor.

Nothing here is learnt from the rows: blanks stay blank and categories stay text until the rows have been split.
"""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fitdoctor.readers.formats import File, read_tables
from fitdoctor.readers.frames import flat_frame
from fitdoctor.readers.margins import find_margins
from fitdoctor.readers.names import plain
from fitdoctor.readers.table import Column, Numbers, Rows, Table
from fitdoctor.readers.variables import Variable, is_mostly_distinct, is_named_as_id, read_labels, read_variable
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.omissions import sentences
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.tabular import ColumnRoles

Cells = list[float | None] | list[str | None]

# With less than a year and a half, the season says little that the date does not.
_DAYS_FOR_SEASONS = 548
# 1 January 1970 was a Thursday, and Monday is 0.
_FIRST_WEEKDAY = 3


@dataclass(frozen=True)
class EncodedTable:
    x: dict[str, Cells]
    """A date has become several columns of numbers."""
    y: list[float] | list[str]
    groups: list[str] | None
    features: list[str]
    """The table's own columns that x was made of."""
    is_mixed: bool
    """Whether it holds categories or dates, so that its columns cannot share a unit."""
    repairs: list[str]
    time_columns: list[str]
    """Those of x that were made of dates, or of the column that was named as the time."""
    ordered_by: str | None
    """A column of dates that the rows are in order of, where they are not split by time."""


def open_table(data: bytes, target: str) -> Table:
    if not data.strip():
        raise InputError("The file is empty. Send a table, such as a CSV file with a header.")
    tables = read_tables(File(data, is_name=lambda name: plain(name) == plain(target)))
    if not tables:
        raise InputError("The file holds no table. Send the data set as CSV, xlsx, Parquet or JSON.")
    table = next((each for each in tables if each.named(plain(target))), tables[0])
    if len(tables) > 1:
        table.repairs.append(f"Read only {quoted(table.part)} of {listed(each.part for each in tables)}.")
    return table


def table_bytes(table: Any) -> bytes:
    """A file's bytes or path, or as CSV a data frame or a mapping of names to columns."""
    if isinstance(table, bytes | str | os.PathLike):
        return table if isinstance(table, bytes) else Path(table).read_bytes()
    table = flat_frame(table)
    if not hasattr(table, "columns") and not isinstance(table, Mapping):
        raise InputError("table: give a data frame, a mapping of names to columns, or a file's path or bytes.")
    columns = {name: table[name] for name in getattr(table, "columns", table)}
    if any(len(getattr(column, "shape", "1")) != 1 or not isinstance(column, Sized) for column in columns.values()):
        raise InputError("table: give each name one column, with one cell per row.")
    if len(set(map(len, columns.values()))) > 1:
        raise InputError("table: the columns differ in length. Write None for a blank cell.")
    writer = csv.writer(text := io.StringIO())
    writer.writerow(columns)
    writer.writerows(zip(*(getattr(column, "to_list", column.__iter__)() for column in columns.values()), strict=True))
    return text.getvalue().encode(errors="replace")


def read_dataset(table: Table, roles: ColumnRoles, *, latest: bool = False) -> EncodedTable:
    """With `latest`, the last rows will be held out as the latest."""
    margins = find_margins(table, table.require(roles.target, "target"))
    repairs = sentences(table.repairs)
    repairs += [f"Skipped data row {row + 1:,}, which holds {what}." for row, what in margins.items()]
    table.keep_rows(~np.isin(np.arange(table.length), list(margins)))
    target = table.require(roles.target, "target")
    groups = table.require(roles.groups, "groups") if roles.groups else None
    time = table.require(roles.time, "time") if roles.time else None
    ignored = [table.require(name, "ignore") for name in roles.ignore]
    if target in (groups, time, *ignored):
        raise InputError(f"target: {quoted(target.name)} cannot also be named in groups, time or ignore.")
    y, rows = _read_target(target, table.length, len(margins), repairs)
    features = [column for column in table if column not in (target, groups, *ignored)]
    variables = _read_features(features, table.length, rows, repairs)
    if not variables:
        raise InputError(
            f"The table has no column to predict {quoted(target.name)} from. {' '.join(repairs[-3:])} Add the features."
        )
    rows, ordered_by = (
        (_by_time(time, table.length, rows, repairs), None) if time else _by_dates(variables, rows, latest, repairs)
    )
    parts = {name: dict(_parts(name, each)) for name, each in variables.items()}
    times = [name for name, each in variables.items() if each.kind == "dates" or (time and name == time.name)]
    return EncodedTable(
        x={part: _cells(values[rows]) for own in parts.values() for part, values in own.items()},
        y=y[rows].tolist(),
        groups=_group_labels(groups, table.length, rows) if groups else None,
        features=list(variables),
        is_mixed=any(variable.kind in ("labels", "dates") for variable in variables.values()),
        repairs=repairs,
        time_columns=[part for name in times for part in parts[name]],
        ordered_by=ordered_by,
    )


def _read_target(column: Column, length: int, skipped: int, repairs: list[str]) -> tuple[Any, Rows]:
    """Every row's target, and the rows that have one."""
    variable, name = read_variable(column, length), quoted(column.name)
    if variable.stray and not is_mostly_distinct(labels := read_labels(column, length)):
        variable = labels
    if variable.stray:
        row, text = variable.stray
        raise InputError(f"The target {name} holds {quoted(text)} in data row {row + 1:,}, among numbers. Correct it.")
    rows, values = np.flatnonzero(~variable.is_blank), variable.values
    if not len(rows):
        raise InputError(f"The target {name} is blank in every row. Name the column to predict.")
    if variable.kind == "dates" or (variable.kind == "labels" and is_mostly_distinct(variable)):
        raise InputError(
            f"The target {name} holds texts such as {quoted(next(column.cells())[1])}, which are neither numbers in "
            "one unit nor classes that repeat. Write them as plain numbers, or name another column."
        )
    repairs += variable.notes
    if variable.kind == "flags":
        values = np.where(values == 1, "true", "false")
    elif variable.kind == "labels":
        classes = set(values[rows])
        if any("\N{REPLACEMENT CHARACTER}" in label for label in classes):
            raise InputError(f"The labels in {name} are not UTF-8 text. Save the file as UTF-8.")
        if "NA" in classes:
            repairs.append(
                f'Took "NA" in {name} as a class. If it stands for a missing value, leave those cells blank.'
            )
    if unknown := length - skipped - len(rows):
        repairs.append(f"Left out {count(unknown, 'row')} with no value for the target {name}.")
    return values, rows


def _read_features(columns: list[Column], length: int, rows: Rows, repairs: list[str]) -> dict[str, Variable]:
    """Columns that had the same repair share one sentence."""
    variables, repaired = {}, defaultdict(list)
    for column in columns:
        variable, notes = _read_feature(column, length, rows)
        if variable:
            variables[column.name] = variable
        for note in notes:
            before, _, after = note.partition(quoted(column.name))
            repaired[before, after].append(column.name)
    repairs += [before + listed(names) + after for (before, after), names in repaired.items()]
    return variables


def _read_feature(column: Column, length: int, rows: Rows) -> tuple[Variable | None, list[str]]:
    variable, name = read_variable(column, length), quoted(column.name)
    if variable.is_blank[rows].all():
        return None, [] if column.name.startswith("column ") else [f"Left out {name}, where every cell is blank."]
    is_whole = variable.kind == "numbers" and not np.nansum(variable.values % 1)
    is_id = is_named_as_id(column.name) and (is_whole or variable.kind == "labels")
    if is_id and (is_mostly_distinct(variable) or variable.distinct >= len(rows)):
        return None, [f"Left out {name}, because an id only names its row."]
    if is_id:
        variable = read_labels(column, length)
    if variable.kind == "labels" and is_mostly_distinct(variable):
        return None, [f"Left out {name}, where the text seldom repeats."]
    notes, how = list(variable.notes), "as the median of the training rows, and marked them in a further column"
    if variable.kind == "labels":
        advice = " If new rows will have other ids, name such a column in groups." if is_id else ""
        notes.append(f"Read {name} as categories.{advice}")
        how = "as a category of their own"
    if variable.is_blank[rows].any():
        notes.append(f"Took the blanks in {name} {how}.")
    return variable, notes


def _by_time(column: Column, length: int, rows: Rows, repairs: list[str]) -> Rows:
    variable, name = read_variable(column, length), quoted(column.name)
    if variable.kind not in ("dates", "numbers"):
        raise InputError(f"time: {name} holds neither dates nor numbers. Name a column that puts the rows in order.")
    if (blank := variable.is_blank[rows]).any():
        raise InputError(
            f"time: {name} has no time in data row {rows[blank.argmax()] + 1:,}. Fill it, or remove the row."
        )
    repairs.append(f"Put the rows in order of {name}.")
    return rows[np.argsort(variable.values[rows], kind="stable")]


def _by_dates(variables: dict[str, Variable], rows: Rows, latest: bool, repairs: list[str]) -> tuple[Rows, str | None]:
    """Where no column was named as the time, the dates still tell whether the file starts with its newest rows.

    With the rows comes the column whose order a random split would break.
    """
    steps = {name: np.diff(each.values[rows]) for name, each in variables.items() if each.kind == "dates"}
    steps = {name: step for name, step in steps.items() if np.nansum(np.abs(step))}
    rising, falling = ([name for name, step in steps.items() if not (sign * step < 0).any()] for sign in (1, -1))
    if not latest and (ordered := rising + falling):
        repairs.append(
            f"The rows are in order of {quoted(ordered[0])}, but were not split by time. "
            "If the model will predict later rows, name that column in time."
        )
        return rows, ordered[0]
    if latest and falling and not rising:
        repairs.append(f"Turned the rows round, because {quoted(falling[0])} shows the newest first.")
        return rows[::-1], None
    if latest and steps and not rising:
        repairs.append(
            f"Took the last rows as the latest, although they are not in order of {listed(steps)}. "
            "To sort them by a column, name it in time."
        )
    return rows, None


def _parts(name: str, variable: Variable) -> Iterator[tuple[str, Any]]:
    yield name, variable.values
    if variable.kind != "dates":
        return
    days: Numbers = variable.values.astype(float)
    whole = np.floor(days)
    parts = {"weekday": (whole + _FIRST_WEEKDAY) % 7, "hour": np.round(24 * (days - whole), 6)}
    if np.nanmax(days) - np.nanmin(days) >= _DAYS_FOR_SEASONS:
        dates = np.nan_to_num(whole).astype("datetime64[D]")
        months, in_year = dates.astype("datetime64[M]").astype(int) % 12, dates - dates.astype("datetime64[Y]")
        for part, passed in {"month": months, "day of the year": in_year.astype(int)}.items():
            parts[part] = np.where(np.isnan(days), np.nan, passed + 1)
    for part, values in parts.items():
        if np.nanmax(values) > np.nanmin(values) and np.nanmax(whole) > np.nanmin(whole):
            yield f"{name} ({part})", values


def _cells(values: Any) -> Cells:
    cells: Cells = values.tolist()
    for row in np.flatnonzero(values != values):
        cells[row] = None
    return cells


def _group_labels(column: Column, length: int, rows: Rows) -> list[str]:
    """A row without a group is one of its own."""
    labels = read_labels(column, length).values
    return [labels[row] or f"row {row + 1}" for row in rows.tolist()]
