"""Bytes to an observation. Readers repair and report, and make no judgement."""

import csv
import io
from pathlib import Path

from fitdoctor.model.diagnosis import Source
from fitdoctor.model.errors import InputError, validate
from fitdoctor.model.observations import History, Options
from fitdoctor.model.reading import Dataset, FileOptions, Reading

__all__ = ["pack_folder", "read_dataset", "read_log"]


def _columns(data: bytes, *required: str) -> dict[str, list[float]]:
    try:
        header, *rows = filter(None, csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))
        columns = {name: [float(row[index]) for row in rows] for index, name in enumerate(header)}
    except (ValueError, IndexError, csv.Error):
        raise InputError("This is not a table of numbers. Send a CSV file with a header row.") from None
    if not set(required) <= set(columns):
        raise InputError(f"The table needs {' and '.join(required)}; its columns are {', '.join(columns)}.")
    return columns


def read_log(data: bytes, options: FileOptions) -> Reading:
    train, validation = options.train_column or "loss", options.validation_column or "val_loss"
    columns = _columns(data, train, validation)
    fields = {"metric": "loss", "train": columns[train], "validation": columns[validation]}
    given = options.model_dump(include=set(Options.model_fields), exclude_unset=True, exclude_none=True)
    history = validate(History, {**fields, "steps": columns.get("epoch"), **given})
    return Reading(history, Source(format="keras", train_column=train, validation_column=validation))


def read_dataset(data: bytes, target: str) -> Dataset:
    columns = _columns(data, target)
    y = columns.pop(target)
    return Dataset([list(row) for row in zip(*columns.values(), strict=True)], y, list(columns), [])


def pack_folder(folder: Path) -> bytes:
    """A run's folder as bytes that read_log takes."""
    logs = sorted(folder.glob("*.csv"))
    if len(logs) != 1:
        raise InputError(f"{folder} holds {len(logs)} CSV logs. Name one file.")
    return logs[0].read_bytes()
