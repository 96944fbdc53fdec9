"""A log to its diagnosis: the one path that the service, the command line and Python callers share."""

from fitdoctor.diagnosis import diagnose
from fitdoctor.diagnosis.comparison import compare_runs
from fitdoctor.readers import read_log
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.reading import FileOptions, Reading

__all__ = ["compare_runs", "diagnose_log", "read_request"]


def read_request(data: bytes, options: FileOptions) -> Reading:
    """The request that a log stands for, and what was read to make it."""
    return read_log(data, options)


def diagnose_log(data: bytes, options: FileOptions | None = None) -> Diagnosis:
    """Diagnose a training log, whose format is told from its content."""
    reading = read_request(data, options or FileOptions())
    return diagnose(reading.observation).model_copy(update={"source": reading.source})
