"""Which of a workbook's sheets or a folder's files is the log."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from posixpath import dirname
from typing import Any

from fitdoctor.readers.containers import Content, Parts
from fitdoctor.readers.frameworks import to_table
from fitdoctor.readers.observing import observe
from fitdoctor.readers.request import is_request, read_request
from fitdoctor.readers.table import Table
from fitdoctor.readers.wording import listed, quoted
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.reading import FileOptions, Reading

Log = Table | dict[str, Any]
"""A table that is ready for pairing, or a request."""


def read_parts(parts: Parts, options: FileOptions) -> Reading:
    if "" in parts:
        return _read(_prepare(parts[""]()), options)
    faults: dict[str, InputError] = {}
    logs: dict[str, Log] = {}
    for name, open_part in parts.items():
        try:
            logs[name] = _prepare(open_part())
        except InputError as fault:
            faults[name] = fault
    ranks = {name: _rank(name, log) for name, log in logs.items()}
    tried: dict[str, InputError] = {}
    for rank, names in groupby(sorted(logs, key=ranks.__getitem__), key=ranks.__getitem__):
        # A summary of one row must not stand in for a curve that was refused.
        if tried and rank[:2] != min(ranks.values())[:2]:
            break
        if reading := _read_one({name: logs[name] for name in names}, options, tried):
            return reading
    name, first = next(iter((tried or faults).items()), ("the workbook", InputError("It has no sheet of cells.")))
    raise InputError(f"In {quoted(name)}: {first}")


def _prepare(content: Content) -> Log:
    return content if is_request(content) else to_table(content)


def _read(content: Log, options: FileOptions) -> Reading:
    return read_request(content, options) if isinstance(content, dict) else observe(content, options)


def _rank(name: str, log: Log) -> tuple[bool, bool, bool, int]:
    """Logs first, curves before summaries, text before event files, which round to 7 digits, and then the nearest."""
    if not isinstance(log, Table):
        return False, False, False, name.count("/")
    return not log.is_log(), log.length == 1, log.format == "tensorboard", name.count("/")


def _read_one(logs: dict[str, Log], options: FileOptions, faults: dict[str, InputError]) -> Reading | None:
    """The one run that these equally likely logs hold. An older run must never pass for one that cannot be read."""
    if len({dirname(name) for name in logs}) > 1:
        raise _several(logs)
    readings = {}
    for name, log in logs.items():
        try:
            readings[name] = _read(log, options)
        except InputError as fault:
            faults[name] = fault
    if len({repr(getattr(reading.observation, "validation", name)) for name, reading in readings.items()}) > 1:
        raise _several(readings)
    for name, reading in readings.items():
        source = reading.source.model_copy(update={"repairs": [f"Read {quoted(name)}.", *reading.source.repairs]})
        return replace(reading, source=source)
    return None


def _several(names: Iterable[str]) -> InputError:
    return InputError(f"There are several logs here: {listed(names)}. Send the one to be judged by itself.")
