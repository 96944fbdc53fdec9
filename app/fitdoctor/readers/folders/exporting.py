"""What is packed of a folder on the user's machine."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from fitdoctor.readers.folders.beside import LONE_LOG, MAX_SETTINGS_BYTES, SUMMARY, Neighbours, summarise, summarised
from fitdoctor.readers.folders.choosing import holds_examples
from fitdoctor.readers.folders.mlflow_store import MLFLOW_META, MLFLOW_METRIC, MLFLOW_POINT
from fitdoctor.readers.folders.parts import CONSOLE_LOG, likely_logs
from fitdoctor.readers.formats import File, read_file
from fitdoctor.readers.formats.events import is_event_file, is_text, settings_in, small_records
from fitdoctor.readers.frameworks import interpret
from fitdoctor.readers.frameworks.trackers import only_status
from fitdoctor.readers.settings import Settings
from fitdoctor.readers.siblings import missing_seeds, siblings
from fitdoctor.readers.table import MAX_UNPACKED_BYTES
from fitdoctor.readers.zips import GZIP, ZIP, pack, require_within_limits
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.reading import FileOptions

_SIGNATURE_BYTES = 64
# Beside a Trainer's state only the end of a console log matters. The tracebacks of several workers fit in this.
_TAIL_BYTES = 2**17


def export(folder: Path, options: FileOptions) -> bytes | None:
    """Only files that hold scores are packed, with a summary of their settings. Nothing else leaves the machine."""
    if not folder.is_dir():
        return _with_settings(folder)
    every = list(_entries(folder))
    paths = likely_logs(every)
    require_within_limits(len(paths), 0)
    found: dict[bool, dict[str, bytes]] = {True: {}, False: {}}
    size, within = 0, dict[str, Settings]()
    has_state = any(path.endswith("trainer_state.json") for path in paths)
    for path in paths:
        is_tail = has_state and bool(CONSOLE_LOG.search(path))
        log, is_examples = _read_log(folder, path, options, within.setdefault(path, {}), is_tail)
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
    neighbours, summaries = Neighbours(every, partial(_load, folder)), {}
    for path in {
        store["folder"] if (store := MLFLOW_METRIC.match(log)) and MLFLOW_POINT.match(logs[log]) else log
        for log in logs
        if not log.endswith(MLFLOW_META)
    }:
        settings, unread = summarised(neighbours.summary(path))
        if summary := summarise(settings | within.get(path, {}), unread):
            summaries[path + SUMMARY] = summary
    return pack(logs | dict(sorted(summaries.items())) | {path: b"" for path in lost if path.isprintable()})


def _with_settings(file: Path) -> bytes | None:
    """A log that was named by itself, if settings lie beside it."""
    if not file.is_file() or file.stat().st_size > MAX_UNPACKED_BYTES - MAX_SETTINGS_BYTES:
        return None
    file = Path(os.path.abspath(file))  # noqa: PTH100  A link's neighbours are those that the user sees.
    above, own = file.parent.parent, file.parent
    folders = {above, own, above / ".hydra", own / ".hydra"}
    near = [
        f"{folder.relative_to(above).as_posix()}/{name}".removeprefix("./")
        for folder in folders
        for name in _names(folder)
    ]
    checkpoints = [path for path in near if path.startswith(f"{own.name}/checkpoint-")]
    near += [f"{path}/{name}" for path in checkpoints for name in _names(above / path)]
    if not (summary := Neighbours(near, partial(_load, above)).summary(file.relative_to(above).as_posix())):
        return None
    log = file.read_bytes()
    return None if log.startswith((ZIP, GZIP)) else pack({LONE_LOG: log, LONE_LOG + SUMMARY: summary})


def _names(folder: Path) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)  # noqa: PTH208
    return []


def _load(folder: Path, path: str) -> bytes:
    with suppress(OSError):
        if (folder / path).is_file():
            with (folder / path).open("rb") as stream:
                return stream.read(MAX_SETTINGS_BYTES)
    return b""


def _entries(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name == ".hydra" or not name.startswith(".")]
        inner = Path(parent).relative_to(folder)
        yield from (f"{(inner / name).as_posix()}/" for name in folders)
        yield from ((inner / name).as_posix() for name in names)


def _read_log(folder: Path, path: str, options: FileOptions, settings: Settings, is_tail: bool) -> tuple[bytes, bool]:
    """The file's bytes, or none if it holds no scores, and whether it has one row per example. Fills `settings`."""
    file = folder / path
    if not file.is_file():
        return b"", False
    with file.open("rb") as stream:
        is_events = is_event_file(stream.read(_SIGNATURE_BYTES))
        stream.seek(0)
        if is_events:
            records = list(small_records(stream))
            for record in filter(is_text, records):
                settings |= settings_in(record)
            return b"".join(record for record in records if not is_text(record)), False
        stream.seek(max(file.stat().st_size - _TAIL_BYTES, 0) if is_tail else 0)
        data = stream.read() if is_tail or file.stat().st_size <= MAX_UNPACKED_BYTES else b""
    if MLFLOW_METRIC.match(path) and MLFLOW_POINT.match(data):
        return data, False
    if file.name == MLFLOW_META:
        return only_status(data), False
    with suppress(InputError):
        content = read_file(File(data, options))
        if not isinstance(content, list) or any(interpret(table).is_log() for table in content):
            return data, holds_examples(content)
    return b"", False
