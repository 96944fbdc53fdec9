"""Bytes to an observation. Readers repair and report, and make no judgement.

containers/ turns any file into a `Table`, frameworks/ says what its names mean, and `observing` pairs its columns.
"""

from pathlib import Path

import numpy as np

from fitdoctor.readers.choosing import read_parts
from fitdoctor.readers.containers import open_file
from fitdoctor.readers.dataset import to_dataset
from fitdoctor.readers.limits import LIMITS
from fitdoctor.readers.roles import is_log_name
from fitdoctor.schemas.reading import Dataset, FileOptions, Reading

__all__ = ["LIMITS", "pack_folder", "read_dataset", "read_log"]


def read_log(data: bytes, options: FileOptions) -> Reading:
    """A training log of any known format, a packed folder, or a request."""
    named = {options.train_column, options.validation_column, options.x_column}
    # NaN and infinity are data here, and may meet in any sum.
    with np.errstate(all="ignore"):
        return read_parts(open_file(data, lambda name: name.strip() in named or is_log_name(name)), options)


def read_dataset(data: bytes, target: str) -> Dataset:
    """A table whose other columns are all features."""
    return to_dataset(data, target)


def pack_folder(folder: Path) -> bytes:
    """The logs in a run's folder, as bytes that `read_log` takes."""
    from fitdoctor.readers.packing import pack_logs

    with np.errstate(all="ignore"):
        return pack_logs(folder)
