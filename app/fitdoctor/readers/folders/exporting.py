"""What is packed of a folder on the user's machine."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fitdoctor.readers.folders.choosing import holds_examples
from fitdoctor.readers.folders.mlflow_store import MLFLOW_META, MLFLOW_METRIC, MLFLOW_POINT
from fitdoctor.readers.folders.parts import likely_logs
from fitdoctor.readers.formats import File, read_file
from fitdoctor.readers.formats.events import is_event_file, small_records
from fitdoctor.readers.frameworks import interpret
from fitdoctor.readers.frameworks.trackers import only_status
from fitdoctor.readers.siblings import missing_seeds, siblings
from fitdoctor.readers.table import MAX_UNPACKED_BYTES
from fitdoctor.readers.zips import pack, require_within_limits
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.reading import FileOptions

_SIGNATURE_BYTES = 64


def export(folder: Path, options: FileOptions) -> bytes | None:
    """Only files that hold scores are packed, so data sets, weights and settings never leave the machine."""
    if not folder.is_dir():
        return None
    every = list(_entries(folder))
    paths = likely_logs(every)
    require_within_limits(len(paths), 0)
    found: dict[bool, dict[str, bytes]] = {True: {}, False: {}}
    size = 0
    for path in paths:
        log, is_examples = _read_log(folder, path, options)
        if log and not (is_examples and found[False]):
            found[is_examples][path.encode(errors="replace").decode()] = log
            size += 0 if is_examples else len(log)
            require_within_limits(len(found[False]), size)
    # Predictions hold the rows of a data set, and are sent only where there is no log.
    logs = found[False] or found[True]
    require_within_limits(len(logs), sum(map(len, logs.values())))
    if not logs:
        raise InputError(
            f"This folder holds no CSV, JSON, text or TensorBoard file of scores under {MAX_UNPACKED_BYTES:,} bytes. "
            "Name the run's own folder, or the log itself."
        )
    # A run that left no scores is sent as an empty file, so that it is missed.
    lost = [*siblings(paths, logs), *missing_seeds((path[:-1] for path in every if path.endswith("/")), logs)]
    return pack(logs | {path: b"" for path in lost if path.isprintable()})


def _entries(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        inner = Path(parent).relative_to(folder)
        yield from (f"{(inner / name).as_posix()}/" for name in folders)
        yield from ((inner / name).as_posix() for name in names)


def _read_log(folder: Path, path: str, options: FileOptions) -> tuple[bytes, bool]:
    """The file's bytes, or none if it holds no scores, and whether it has one row per example."""
    file = folder / path
    if not file.is_file():
        return b"", False
    with file.open("rb") as stream:
        is_events = is_event_file(stream.read(_SIGNATURE_BYTES))
        stream.seek(0)
        if is_events:
            return b"".join(small_records(stream)), False
        data = stream.read() if file.stat().st_size <= MAX_UNPACKED_BYTES else b""
    if MLFLOW_METRIC.match(path) and MLFLOW_POINT.match(data):
        return data, False
    if file.name == MLFLOW_META:
        return only_status(data), False
    with suppress(InputError):
        content = read_file(File(data, options))
        if not isinstance(content, list) or any(interpret(table).is_log() for table in content):
            return data, holds_examples(content)
    return b"", False
