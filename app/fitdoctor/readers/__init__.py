"""Bytes to logs: named series as they were logged, with settings and events. runs/ makes of them what is judged.

formats/ turns any file into tables, frameworks/ says what their names mean, and splitting.py gathers their series.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from fitdoctor.readers.cells import read_records
from fitdoctor.readers.formats import File, formats, read_file
from fitdoctor.readers.frameworks import interpret
from fitdoctor.readers.objects import to_bytes
from fitdoctor.readers.settings import settings_of
from fitdoctor.readers.splitting import split_logs
from fitdoctor.readers.table import LIMITS
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_BODY_BYTES
from fitdoctor.schemas.log import Log
from fitdoctor.schemas.quoting import distinct_names, quoted
from fitdoctor.schemas.reading import FileOptions, Reading

__all__ = ["LIMITS", "export_path", "log_bytes", "logs_bytes", "read_log", "read_rows"]


def read_log(data: bytes, options: FileOptions) -> list[Log] | list[Reading]:
    """The runs in a log of any known format or a packed folder, oldest first, or its finished requests."""
    # NaN and infinity are data here, and may meet in any sum.
    with np.errstate(all="ignore"):
        content = read_file(File(data, options))
        if isinstance(content, list):
            return split_logs(list(map(interpret, content)), options)
        return [content] if isinstance(content, Reading) else [replace(content[name], part=name) for name in content]


def read_rows(
    rows: Iterable[object], settings: Mapping[str, object], format: str | None, options: FileOptions
) -> list[Log]:
    """The same for records that a training loop hands over, with its settings and its framework's name."""
    with np.errstate(all="ignore"):
        table = replace(read_records(rows), settings=settings_of(settings), format=format)
        return split_logs([interpret(table)], options)


def export_path(path: Path, options: FileOptions | None = None) -> bytes | None:
    """The logs in a run's folder or a tracker's database, as bytes that `read_log` takes. None for any other file."""
    exports = (format.export for format in formats() if format.export)
    with np.errstate(all="ignore"):
        return next(filter(None, (export(path, options or FileOptions()) for export in exports)), None)


def log_bytes(log: object, options: FileOptions) -> bytes:
    """What `read_log` takes, from bytes, a path, text or a framework's object. Text on one line is a path."""
    if isinstance(log, bytes | bytearray | memoryview):
        return bytes(log)
    if isinstance(log, str) and not _is_path(log):
        return log.encode(errors="replace")
    if not isinstance(log, str | PathLike):
        return to_bytes(log)
    try:
        path = Path(log).expanduser()
        if exported := export_path(path, options):
            return exported
        if path.stat().st_size <= MAX_BODY_BYTES:
            return path.read_bytes()
    except (OSError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{quoted(log)} cannot be opened: {getattr(error, 'strerror', error)}. Check the path."
        ) from None
    raise InputError(f"{quoted(log)} is larger than the limit of {MAX_BODY_BYTES:,} bytes. Keep fewer rows or columns.")


def logs_bytes(logs: object, options: FileOptions) -> dict[str, bytes]:
    """The same for one log, a list of logs, or a mapping from names to them, by name."""
    if isinstance(logs, Mapping) and all(isinstance(log, str | bytes | PathLike) for log in logs.values()):
        named = {str(name): log for name, log in logs.items()}
    else:
        each = logs if isinstance(logs, list | tuple) and not _are_rows(logs) else [logs]
        named = distinct_names(
            (str(log) if _is_path(log) else f"log {place}", log) for place, log in enumerate(each, 1)
        )
    return {name: log_bytes(log, options) for name, log in named.items()}


def _is_path(log: object) -> bool:
    return isinstance(log, PathLike) or (
        isinstance(log, str) and "\n" not in log and log.lstrip()[:1] not in ("{", "[")
    )


def _are_rows(items: list[object] | tuple[object, ...]) -> bool:
    """Whether these are the records of one log, and not several logs."""
    first = items[0] if items else None
    return isinstance(first, Mapping) and all(np.isscalar(cell) or cell is None for cell in first.values())
