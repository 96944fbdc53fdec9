"""Bytes to runs. Readers repair and report, and make no judgement.

formats/ turns any file into tables, frameworks/ says what their names mean, and runs.py gathers their series.
"""

from os import PathLike
from pathlib import Path

import numpy as np

from fitdoctor.readers.formats import File, formats, read_file
from fitdoctor.readers.frameworks import interpret
from fitdoctor.readers.objects import to_bytes
from fitdoctor.readers.splitting import find_runs
from fitdoctor.readers.table import LIMITS
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_BODY_BYTES
from fitdoctor.schemas.log import Log
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.reading import FileOptions, Reading

__all__ = ["LIMITS", "export_path", "log_bytes", "read_log"]


def read_log(data: bytes, options: FileOptions) -> list[Log] | dict[str, Reading]:
    """The runs in a log of any known format or a packed folder, oldest first, or its finished requests by name."""
    # NaN and infinity are data here, and may meet in any sum.
    with np.errstate(all="ignore"):
        content = read_file(File(data, options))
        if isinstance(content, list):
            return find_runs(list(map(interpret, content)), options)
        return {"1": content} if isinstance(content, Reading) else content


def export_path(path: Path, options: FileOptions | None = None) -> bytes | None:
    """The logs in a run's folder or a tracker's database, as bytes that `read_log` takes. None for any other file."""
    exports = (format.export for format in formats() if format.export)
    with np.errstate(all="ignore"):
        return next(filter(None, (export(path, options or FileOptions()) for export in exports)), None)


def log_bytes(log: object, options: FileOptions) -> bytes:
    """What `read_log` takes, from bytes, a path, text or a framework's object. Text on one line is a path."""
    if isinstance(log, bytes | bytearray | memoryview):
        return bytes(log)
    if isinstance(log, str) and ("\n" in log or log.lstrip().startswith(("{", "["))):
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
