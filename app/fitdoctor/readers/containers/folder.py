"""A run's folder, which travels as a zip archive. Names only say which files to try; content says what they are."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from posixpath import basename
from typing import TYPE_CHECKING

from fitdoctor.readers.containers.archive import unpack
from fitdoctor.readers.containers.events import is_event_file
from fitdoctor.readers.containers.header import Expected
from fitdoctor.readers.containers.points import read_board, read_mlflow_metrics
from fitdoctor.schemas.errors import InputError

if TYPE_CHECKING:
    from fitdoctor.readers.containers import Content, Parts

_WORKBOOK = "xl/workbook.xml"
_TEXT_LOG = re.compile(r"\.(?:csv|tsv|json|jsonl|ndjson|log)$|(?:log|hist|result|metric)[^/]*\.txt$", re.IGNORECASE)
_MLFLOW_METRIC = re.compile(r"(?P<folder>(?:.*?/)??metrics)/(?P<key>.+)")
_MLFLOW_POINT = re.compile(rb"\d{10,} \S+ -?\d+\s")
_TRAINER_STATE = re.compile(r"(?P<run>(?:.*/)??)(?:checkpoint-(?P<step>\d{1,15})/)?trainer_state\.json")
_HIDDEN = re.compile(r"(?:^|/)(?:\.|__MACOSX/)")


def likely_logs(paths: list[str]) -> list[str]:
    """The paths worth opening. Each Hugging Face checkpoint repeats the log so far, so only the latest is."""
    visible = sorted(path for path in paths if not _HIDDEN.search(path) and not path.endswith("/"))
    states: defaultdict[str, dict[float, str]] = defaultdict(dict)
    for found in filter(None, map(_TRAINER_STATE.fullmatch, visible)):
        states[found["run"]][float(found["step"] or "inf")] = found[0]
    if states:
        return [by_step[max(by_step)] for by_step in states.values()]
    return [
        path for path in visible if _TEXT_LOG.search(path) or "tfevents" in basename(path) or _MLFLOW_METRIC.match(path)
    ]


def is_mlflow_metric(path: str, data: bytes) -> bool:
    return bool(_MLFLOW_METRIC.match(path) and _MLFLOW_POINT.match(data))


def open_archive(data: bytes, expected: Expected, read: Callable[[bytes, Expected], "Content"]) -> "Parts":
    files = unpack(data, lambda paths: paths if _WORKBOOK in paths else likely_logs(paths))
    if _WORKBOOK in files:
        from fitdoctor.readers.containers.workbook import sheets

        return sheets(files, expected)
    parts: dict[str, Callable[[], Content]] = {}
    events: dict[str, bytes] = {}
    metrics: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
    for path, content in files.items():
        if is_event_file(content):
            events[path] = content
        elif is_mlflow_metric(path, content) and (found := _MLFLOW_METRIC.match(path)):
            metrics[found["folder"]][found["key"]] = content
        else:
            parts[path] = partial(read, content, expected)
    parts |= {folder: partial(read_mlflow_metrics, keys) for folder, keys in metrics.items()}
    if events:
        parts["the event files"] = partial(read_board, events)
    if not parts:
        raise InputError("This archive holds no CSV, JSON or TensorBoard file. Send the log itself.")
    return parts
