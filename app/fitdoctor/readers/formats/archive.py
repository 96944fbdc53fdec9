"""Files that hold other files: gzip, and a run's folder, which travels as a zip archive.

In a folder, names only say which files to try. Their content says what they are.
"""

import gzip
import io
import os
import re
import zipfile
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from posixpath import basename, dirname
from typing import NamedTuple

from fitdoctor.readers import zstd
from fitdoctor.readers.cells import Scalar, read_points
from fitdoctor.readers.formats import Content, File, Format, FormatOrder, read_file
from fitdoctor.readers.formats.events import is_event_file, read_board, small_records
from fitdoctor.readers.formats.parquet import unpacked_size
from fitdoctor.readers.frameworks import interpret
from fitdoctor.readers.frameworks.trackers import FAILED, mlflow_ending, only_status, status_in
from fitdoctor.readers.siblings import crash_beside, crash_in, lost_runs, missing_seeds, siblings
from fitdoctor.readers.table import MAX_FILES, MAX_UNPACKED_BYTES, Table
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.reading import FileOptions, Reading

ZIP = b"PK\x03\x04"
WORKBOOK = "xl/workbook.xml"
_GZIP = b"\x1f\x8b"
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OverflowError)
_SIGNATURE_BYTES = 64

_TEXT_LOG = re.compile(
    r"(?:\.(?:csv|tsv|parquet|pq|json|jsonl|ndjson|log|out|err)|(?:log|hist|result|metric|out)[^/]*\.txt)(?:\.gz)?$",
    re.IGNORECASE,
)
_MLFLOW_METRIC = re.compile(r"(?P<folder>(?:.*?/)??metrics)/(?P<key>.+)")
_MLFLOW_META = "meta.yaml"
_MLFLOW_POINT = re.compile(rb"\d{10,} \S+ -?\d+\s")
_TRAINER_STATE = re.compile(r"(?P<run>(?:.*/)??)(?:checkpoint-(?P<step>\d{1,15})/)?trainer_state\.json")
_HIDDEN = re.compile(r"(?:^|/)(?:\.|__MACOSX/)")


def read(file: File) -> Content | None:
    if file.data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        # What PowerShell's > and Excel's "Unicode Text" write.
        return read_file(replace(file, data=file.data.decode("utf-16", errors="replace").encode()))
    if file.data.startswith(_GZIP):
        return read_file(_inner(file, _gunzip(file.data), _GZIP))
    if file.data.startswith(ZIP) and WORKBOOK not in names_in(file.data):
        return choose_parts(_parts(file, unpack(file.data, _likely_logs)), file, is_folder=True)
    return None


def _inner(file: File, data: bytes, *refused: bytes) -> File:
    # Each level would have a limit of its own, so together they would have none.
    if data.startswith(refused):
        raise InputError("This archive holds another archive. Unpack it, and send the log itself.")
    return replace(file, data=data)


def _gunzip(data: bytes, room: int = MAX_UNPACKED_BYTES) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(room + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("This gzip file is damaged or cut short. Compress the log again.") from None
    if len(unpacked) > room:
        raise InputError(
            f"This unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. Send only the log to be judged."
        )
    return unpacked


def names_in(data: bytes) -> list[str]:
    names: list[str] = []

    def note_and_choose_none(found: list[str]) -> list[str]:
        names.extend(found)
        return []

    unpack(data, note_and_choose_none)
    return names


def unpack(data: bytes | Path, choose: Callable[[list[str]], Iterable[str]]) -> dict[str, bytes]:
    """The files that `choose` picks from the archive's names. Sizes are checked before anything is unpacked."""
    try:
        with zipfile.ZipFile(io.BytesIO(data) if isinstance(data, bytes) else data) as archive:
            chosen = [archive.getinfo(name) for name in choose(archive.namelist())]
            _require_within_limits(len(chosen), sum(member.file_size for member in chosen))
            return {member.filename: _read_member(archive, member) for member in chosen}
    except InputError:
        raise
    except _DAMAGED:
        raise InputError("This archive or workbook is damaged or encrypted. Save it again, or send a CSV.") from None


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type == zstd.ZSTANDARD:
        return zstd.read_member(archive, member)
    # zipfile bounds its output only for these methods, and only when it is asked for a number of bytes.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("This archive uses a rare compression method. Pack it as an ordinary zip file.")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _require_within_limits(files: int, size: int) -> None:
    if files > MAX_FILES:
        raise InputError(f"There are {files:,} files to read, and the limit is {MAX_FILES:,}. Send one run's log.")
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"This unpacks to {size:,} bytes, and the limit is {MAX_UNPACKED_BYTES:,}. Send only the log to be judged."
        )


def pack(files: dict[str, bytes]) -> bytes:
    """The same files always give the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return packed.getvalue()


def _likely_logs(paths: list[str]) -> list[str]:
    """The paths worth opening. Each Hugging Face checkpoint repeats the log so far, so only the latest is."""
    visible = sorted(path for path in paths if not _HIDDEN.search(path) and not path.endswith("/"))
    states: defaultdict[str, dict[float, str]] = defaultdict(dict)
    for found in filter(None, map(_TRAINER_STATE.fullmatch, visible)):
        states[found["run"]][float(found["step"] or "inf")] = found[0]
    if states:
        return [by_step[max(by_step)] for by_step in states.values()]
    return [
        path
        for path in visible
        if _TEXT_LOG.search(path)
        or "tfevents" in basename(path)
        or _MLFLOW_METRIC.match(path)
        or basename(path) == _MLFLOW_META
    ]


def _parts(file: File, files: dict[str, bytes]) -> dict[str, Callable[[], Content]]:
    parts: dict[str, Callable[[], Content]] = {}
    events: dict[str, bytes] = {}
    metrics: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
    statuses: dict[str, str] = {}
    room = MAX_UNPACKED_BYTES - sum(map(len, files.values()))
    for path, data in files.items():
        if data.startswith(_GZIP):
            data = _gunzip(data, room)
            room -= len(data)
        room -= unpacked_size(data)
        _require_within_limits(0, MAX_UNPACKED_BYTES - room)
        if is_event_file(data):
            events[path] = data
        elif (found := _MLFLOW_METRIC.match(path)) and _MLFLOW_POINT.match(data):
            metrics[found["folder"]][found["key"]] = data
        elif basename(path) == _MLFLOW_META:
            statuses[path.removesuffix(_MLFLOW_META) + "metrics"] = status_in(data)
        elif not data.startswith((ZIP, _GZIP)):
            parts[path] = partial(read_file, replace(file, data=data))
    for folder in [*metrics, *(folder for folder, status in statuses.items() if status in FAILED)]:
        parts[folder] = partial(_read_mlflow_metrics, metrics[folder], statuses.get(folder))
    if events:
        parts["the event files"] = lambda: [read_board(events)]
    if not parts:
        raise InputError("This archive holds no CSV, JSON, text log or TensorBoard file. Send the log itself.")
    return parts


def _read_mlflow_metrics(files: Mapping[str, bytes], status: str | None) -> Content:
    """MLflow's file store keeps a file for each metric, and in it a line of time, value and step for each point."""

    def points() -> Iterator[Scalar]:
        for name, data in files.items():
            for line in data.splitlines():
                with suppress(ValueError):
                    time, value, step = map(float, line.split()[:3])
                    yield name, time, step, value

    table = read_points(points())
    table.recognise("mlflow")
    table.events += mlflow_ending(status)
    return [table]


def choose_parts(parts: Mapping[str, Callable[[], Content]], file: File, is_folder: bool = False) -> Content:
    """The likeliest logs among a folder's files or a workbook's sheets. Nothing tells which of them came last."""
    faults: list[str] = []
    found: dict[str, Content] = {}
    for name, read_part in parts.items():
        try:
            content = read_part()
            found[name] = list(map(interpret, content)) if isinstance(content, list) and not file.orders else content
        except InputError as fault:
            faults.append(f"In {quoted(name)}: {fault}")
    if not found:
        raise InputError(faults[0])
    if file.orders:
        return [table for name, own in found.items() if isinstance(own, list) for table in _from_part(name, own)]
    chosen = _likeliest(found, file.options)
    others = {name: own for name, own in found.items() if name not in chosen and isinstance(own, list)}
    alike = siblings(parts, chosen) if is_folder else []
    chosen |= {name: others.pop(name) for name in alike if crash_in(others.get(name, ()))}
    notes = list(_passed_over([name for name in alike if name not in chosen], others, len(chosen)))
    tables = [table for name, own in chosen.items() if isinstance(own, list) for table in _from_part(name, own)]
    for table in tables:
        table.repairs = [f"Read {quoted(table.part)}.", *table.repairs, *notes]
        if not crash_in([table]) and (crash := crash_beside(table.part, others)):
            table.events = [*table.events, crash]
    requests = {name: own for name, own in chosen.items() if isinstance(own, Reading)}
    return tables or {name: replace(own, left_out=[*own.left_out, *notes]) for name, own in requests.items()}


def _passed_over(lost: list[str], others: Mapping[str, list[Table]], judged: int) -> Iterator[Omission]:
    if lost:
        yield lost_runs(lost, judged)
    if logs := [name for name, tables in others.items() if name not in lost and any(map(Table.is_log, tables))]:
        yield Omission("files", len(logs), f"Passed over {listed(logs)}. To judge one, send it by itself.")


def _likeliest(found: dict[str, Content], options: FileOptions) -> dict[str, Content]:
    ranks = {name: _rank(name, content, options) for name, content in found.items()}
    best = min(ranks.values())
    folders = {dirname(name) for name in found if ranks[name] == best}
    # A newer run in another folder, which has no validation yet, must not let an older one pass for it.
    rival = best._replace(lacks_validation=True)
    return {n: found[n] for n, rank in ranks.items() if rank == best or (rank == rival and dirname(n) not in folders)}


def _from_part(name: str, tables: list[Table]) -> list[Table]:
    for place, table in enumerate(tables, 1):
        table.title = f"{name} {table.title or place}" if len(tables) > 1 else name
        table.part = name
    return tables


class _Rank(NamedTuple):
    """How unlikely a part is to be the log. The least is the likeliest."""

    lacks_named_column: bool = False
    is_no_log: bool = False
    is_summary: bool = False
    is_examples: bool = False
    is_events: bool = False
    """Event files round to 7 digits."""
    depth: int = 0
    lacks_validation: bool = False
    is_printed: bool = False


def _rank(name: str, content: Content, options: FileOptions) -> _Rank:
    if not isinstance(content, list):
        return _Rank(is_examples=_holds_examples(content), depth=name.count("/"))
    named = options.validation_column or options.train_column
    sides = {column.meaning.side for table in content for column in table.scores()}
    return _Rank(
        lacks_named_column=bool(named) and not any(named in table.columns for table in content),
        is_no_log=not any(table.is_log() for table in content),
        is_summary=all(table.length == 1 for table in content),
        is_events=any(table.format == "tensorboard" for table in content),
        depth=name.count("/"),
        lacks_validation=sides.isdisjoint({"validation", "test"}),
        is_printed=any(table.format == "console" for table in content),
    )


def _holds_examples(content: Content) -> bool:
    return isinstance(content, Reading) and content.observation.kind == "examples"


def export(folder: Path, options: FileOptions) -> bytes | None:
    """Only files that hold scores are packed, so data sets, weights and settings never leave the machine."""
    if not folder.is_dir():
        return None
    every = list(_entries(folder))
    paths = _likely_logs(every)
    _require_within_limits(len(paths), 0)
    found: dict[bool, dict[str, bytes]] = {True: {}, False: {}}
    size = 0
    for path in paths:
        log, is_examples = _read_log(folder, path, options)
        if log and not (is_examples and found[False]):
            found[is_examples][path.encode(errors="replace").decode()] = log
            size += 0 if is_examples else len(log)
            _require_within_limits(len(found[False]), size)
    # Predictions hold the rows of a data set, and are sent only where there is no log.
    logs = found[False] or found[True]
    _require_within_limits(len(logs), sum(map(len, logs.values())))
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
    if _MLFLOW_METRIC.match(path) and _MLFLOW_POINT.match(data):
        return data, False
    if file.name == _MLFLOW_META:
        return only_status(data), False
    with suppress(InputError):
        content = read_file(File(data, options))
        if not isinstance(content, list) or any(interpret(table).is_log() for table in content):
            return data, _holds_examples(content)
    return b"", False


FORMAT = Format(FormatOrder.FOLDER, read, export)
