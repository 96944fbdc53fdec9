"""Bytes to runs. Readers repair and report, and make no judgement.

formats/ turns any file into tables, frameworks/ says what their names mean, and runs.py gathers their series.
"""

from pathlib import Path
from posixpath import dirname

import numpy as np

from fitdoctor.readers.dataset import to_dataset
from fitdoctor.readers.formats import File, formats, read_file
from fitdoctor.readers.frameworks import interpret
from fitdoctor.readers.observing import observe
from fitdoctor.readers.table import LIMITS
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.reading import Dataset, FileOptions, Reading

__all__ = ["LIMITS", "export_path", "pack_folder", "read_dataset", "read_log"]


def read_log(data: bytes, options: FileOptions) -> Reading:
    """A training log of any known format, a packed folder, or a request."""
    # NaN and infinity are data here, and may meet in any sum.
    with np.errstate(all="ignore"):
        content = read_file(File(data, options))
        if isinstance(content, Reading):
            return content
        if len({dirname(table.part) for table in content}) > 1:
            raise InputError("There are several logs here. Send the one to be judged by itself.")
        return observe(interpret(content[-1]), options)


def read_dataset(data: bytes, target: str) -> Dataset:
    """A table whose other columns are all features."""
    return to_dataset(data, target)


def export_path(path: Path, options: FileOptions | None = None) -> bytes | None:
    """The logs in a run's folder or a tracker's database, as bytes that `read_log` takes. None for any other file."""
    exports = (format.export for format in formats() if format.export)
    with np.errstate(all="ignore"):
        return next(filter(None, (export(path, options or FileOptions()) for export in exports)), None)


def pack_folder(folder: Path) -> bytes:
    return export_path(folder) or b""
