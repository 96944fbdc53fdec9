"""A run's folder as one file, so that the command line and a server read it alike."""

import os
from contextlib import suppress
from pathlib import Path

from fitdoctor.readers.containers import read_content
from fitdoctor.readers.containers.archive import pack, require_within_limits
from fitdoctor.readers.containers.events import is_event_file, small_records
from fitdoctor.readers.containers.folder import is_mlflow_metric, likely_logs
from fitdoctor.readers.frameworks import to_table
from fitdoctor.readers.limits import MAX_UNPACKED_BYTES
from fitdoctor.readers.request import is_request
from fitdoctor.readers.roles import is_log_name
from fitdoctor.schemas.errors import InputError

_SIGNATURE_BYTES = 64


def pack_logs(folder: Path) -> bytes:
    """Only files that hold scores are packed, so data sets, weights and settings never leave the machine."""
    paths = likely_logs(_files(folder))
    require_within_limits(len(paths), 0)
    logs: dict[str, bytes] = {}
    size = 0
    for path in paths:
        if log := _read_log(folder, path):
            logs[path.encode(errors="replace").decode()] = log
            size += len(log)
            require_within_limits(len(logs), size)
    if not logs:
        raise InputError(
            f"This folder holds no CSV, JSON or TensorBoard file of scores under {MAX_UNPACKED_BYTES:,} bytes. "
            "Name the run's own folder, or the log itself."
        )
    return pack(logs)


def _files(folder: Path) -> list[str]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [(Path(parent) / name).relative_to(folder).as_posix() for name in names]
    return found


def _read_log(folder: Path, path: str) -> bytes | None:
    file = folder / path
    if not file.is_file():
        return None
    with file.open("rb") as stream:
        is_events = is_event_file(stream.read(_SIGNATURE_BYTES))
        stream.seek(0)
        if is_events:
            return b"".join(small_records(stream))
        if file.stat().st_size > MAX_UNPACKED_BYTES:
            return None
        data = stream.read()
    return data if is_mlflow_metric(path, data) or _holds_scores(data) else None


def _holds_scores(data: bytes) -> bool:
    with suppress(InputError):
        content = read_content(data, is_log_name)
        return is_request(content) or to_table(content).is_log()
    return False
