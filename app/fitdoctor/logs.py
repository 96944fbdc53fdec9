"""A log to its diagnosis: the one path that the service, the command line and Python callers share."""

from fitdoctor.diagnosis import diagnose
from fitdoctor.diagnosis.comparison import compare_runs
from fitdoctor.readers import read_log
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.reading import FileOptions

__all__ = ["compare_runs", "diagnose_log"]


def diagnose_log(data: bytes, options: FileOptions | None = None) -> Diagnosis:
    """Diagnose a training log, whose format is told from its content."""
    reading = read_log(data, options or FileOptions())
    return diagnose(reading.observation).model_copy(update={"source": reading.source})
