"""A log to its diagnosis: the one path that the service, the command line and Python callers share."""

from typing import Any

from fitdoctor.diagnosis import diagnose
from fitdoctor.options import from_flat
from fitdoctor.readers import log_bytes, read_log
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.reading import FileOptions, Reading
from fitdoctor.selection import choose_named, select, select_each

__all__ = ["diagnose_log", "read_request", "read_requests"]


def read_request(data: bytes, options: FileOptions) -> Reading:
    """The request that a log stands for, and what was read to make it."""
    found = read_log(data, options)
    return select(found, options) if isinstance(found, list) else choose_named(found, options.run)


def read_requests(data: bytes, options: FileOptions) -> dict[str, Reading]:
    """The request for each run in a log or a packed folder, by the run's name."""
    found = read_log(data, options)
    return select_each(found, options) if isinstance(found, list) else found


def diagnose_log(data: object, options: FileOptions | None = None, **flat: Any) -> Diagnosis:
    """Diagnose a training log: its bytes or text, the path of a file or folder, or a framework's own object.

    Options may also be written flat, as in `diagnose_log("log.csv", target=0.2, model_family="fine_tune")`.
    """
    options = from_flat(FileOptions, flat, options or FileOptions())
    reading = read_request(log_bytes(data, options), options)
    return diagnose(reading.observation).model_copy(update={"source": reading.source})
