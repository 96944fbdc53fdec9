"""Logs: one JSON object a line, on stderr. Nothing that a user sent goes into them."""

import logging
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime

from pydantic_core import to_json

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def write_lines(lines: Iterable[dict[str, object]]) -> None:
    """Costs a fraction of a logging call, which matters for the line of each request."""
    now = datetime.now(UTC)
    # A full disk or a closed pipe must not fail the request.
    with suppress(OSError):
        sys.stderr.write(b"".join([to_json({"time": now, **fields}) + b"\n" for fields in lines]).decode())


def trace(error: BaseException) -> list[str]:
    """Where an error and its causes arose. Their messages are left out, as they may quote a request."""
    frames = traceback.extract_tb(error.__traceback__)
    causes = trace(error.__cause__) if error.__cause__ else []
    return [*causes, *(f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames), type(error).__name__]


class _JsonLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        fields: dict[str, object] = {
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage().encode(errors="replace").decode(),
        }
        if current := request_id.get():
            fields["request_id"] = current
        if record.exc_info and record.exc_info[1]:
            fields["trace"] = trace(record.exc_info[1])
        write_lines([fields])


def configure_logging(level: str) -> None:
    """Send this process's logs and warnings to stderr. Libraries are heard from warnings up."""
    ours = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(handlers=[_JsonLines()], level=max(ours, logging.WARNING), force=True)
    logging.getLogger("fitdoctor").setLevel(ours)
    # Its warnings quote the form, and the caller is told of the fault anyway.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    logging.captureWarnings(True)
