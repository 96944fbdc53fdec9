from pathlib import Path

from fitdoctor import FileOptions
from fitdoctor.logs import read_request
from fitdoctor.readers import log_bytes

LOGS = Path(__file__).with_name("logs")
EXAMPLES = LOGS.parents[2] / "examples"


def read(log, **options):
    options = FileOptions(**options)
    return read_request(log_bytes(log, options), options)


def request(log, **options):
    return read(log, **options).observation


def table(**columns):
    """CSV text, in which None is a blank."""
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)
