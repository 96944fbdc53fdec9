"""The parts of a folder that may be logs. Names only say which files to try, and their content says what they are."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from posixpath import basename

from fitdoctor.readers.folders.beside import SUMMARY, Neighbours, summarised
from fitdoctor.readers.folders.mlflow_store import MLFLOW_META, MLFLOW_METRIC, MLFLOW_POINT, read_mlflow_metrics
from fitdoctor.readers.formats import Content, File, read_file
from fitdoctor.readers.formats.events import is_event_file, read_board
from fitdoctor.readers.formats.parquet import unpacked_size
from fitdoctor.readers.frameworks.trackers import FAILED, status_in
from fitdoctor.readers.table import MAX_FILES, MAX_UNPACKED_BYTES
from fitdoctor.readers.zips import GZIP, ZIP, gunzip, require_within_limits
from fitdoctor.schemas.errors import InputError

_TEXT_LOG = re.compile(
    r"(?:\.(?:csv|tsv|parquet|pq|json|jsonl|ndjson|log|out|err)|(?:log|hist|result|metric|out)[^/]*\.txt)(?:\.gz)?$",
    re.IGNORECASE,
)
_TRAINER_STATE = re.compile(r"(?P<run>(?:.*/)??)(?:checkpoint-(?P<step>\d{1,15})/)?trainer_state\.json")
CONSOLE_LOG = re.compile(r"(?:\.(?:log|out|err)|(?:log|out)[^/]*\.txt)$", re.IGNORECASE)
_HIDDEN = re.compile(r"(?:^|/)(?:\.|__MACOSX/)")


def likely_logs(paths: list[str]) -> list[str]:
    """The paths worth opening. Each Hugging Face checkpoint repeats the log so far, so only the latest is."""
    visible = sorted(path for path in paths if not _HIDDEN.search(path) and not path.endswith(("/", SUMMARY)))
    states: defaultdict[str, dict[float, str]] = defaultdict(dict)
    for found in filter(None, map(_TRAINER_STATE.fullmatch, visible)):
        states[found["run"]][float(found["step"] or "inf")] = found[0]
    if states:
        # A console log in the Trainer's folder, or above it, may end in a crash.
        consoles = (path for path in visible if CONSOLE_LOG.search(path))
        beside = [path for path in consoles if any(run.startswith(path.removesuffix(basename(path))) for run in states)]
        return [*(by_step[max(by_step)] for by_step in states.values()), *beside]
    return [
        path
        for path in visible
        if _TEXT_LOG.search(path)
        or "tfevents" in basename(path)
        or MLFLOW_METRIC.match(path)
        or basename(path) == MLFLOW_META
    ]


def worth_opening(paths: list[str]) -> list[str]:
    """The likely logs, and their settings if there is room."""
    logs, settings = likely_logs(paths), [*Neighbours(paths).paths(), *(p for p in paths if p.endswith(SUMMARY))]
    return list(dict.fromkeys(logs + settings)) if len(logs) + len(settings) <= MAX_FILES else logs


def summaries_of(files: dict[str, bytes], paths: list[str]) -> Callable[[str], bytes]:
    """A log's settings, as they were summed up when it was packed, or else from the files beside it."""
    neighbours = Neighbours(paths, lambda path: files.get(path, b""))
    return cache(lambda log: files.get(log + SUMMARY) or neighbours.summary(log))


def parts_of(
    file: File, files: dict[str, bytes], summary_of: Callable[[str], bytes]
) -> dict[str, Callable[[], Content]]:
    parts: dict[str, Callable[[], Content]] = {}
    events: dict[str, bytes] = {}
    metrics: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
    statuses: dict[str, str] = {}
    room = MAX_UNPACKED_BYTES - sum(map(len, files.values()))
    for path, data in files.items():
        if data.startswith(GZIP):
            data = gunzip(data, room)
            room -= len(data)
        room -= unpacked_size(data)
        require_within_limits(0, MAX_UNPACKED_BYTES - room)
        if is_event_file(data):
            events[path] = data
        elif (found := MLFLOW_METRIC.match(path)) and MLFLOW_POINT.match(data):
            metrics[found["folder"]][found["key"]] = data
        elif basename(path) == MLFLOW_META:
            statuses[path.removesuffix(MLFLOW_META) + "metrics"] = status_in(data)
        elif not data.startswith((ZIP, GZIP)):
            parts[path] = partial(read_file, replace(file, data=data))
    for folder in [*metrics, *(folder for folder, status in statuses.items() if status in FAILED)]:
        parts[folder] = partial(read_mlflow_metrics, metrics[folder], statuses.get(folder))
    if events:
        parts["the event files"] = lambda: [read_board(events, {p: summarised(summary_of(p))[0] for p in events})]
    if not parts:
        raise InputError("This archive holds no CSV, JSON, text log or TensorBoard file. Send the log itself.")
    return parts
