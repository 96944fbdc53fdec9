"""The files and folders of promptfoo, lm-evaluation-harness and Inspect. Their readers load only for their files."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeGuard

from pydantic_core import from_json

from fitdoctor.readers.example_names import HARNESS_FILE, INSPECT_FILE
from fitdoctor.readers.formats import File, Format, FormatOrder
from fitdoctor.readers.table import MAX_FILES, MAX_UNPACKED_BYTES
from fitdoctor.readers.zips import ZIP, names_in, pack, unpack
from fitdoctor.schemas.errors import InputError, blaming
from fitdoctor.schemas.reading import FileOptions, Reading

_PROMPTFOO_HEADER = b",Status,Score,Named Scores,"
# A run's folder is judged by its training log, though it may hold an evaluation too.
_TRAINING_LOG = re.compile(r"trainer_state\.json$|tfevents|(?:history|metrics|log)\.(?:csv|jsonl)$")


def read(file: File) -> Reading | None:
    if file.orders is not None or not (kind := _kind(file)):
        return None
    from fitdoctor.readers.evaluations import as_reading, harness, inspect_logs, json_lines, promptfoo

    match kind:
        case "inspect", "archive":
            tasks = [inspect_logs.as_task(inspect_logs.read_members(*inspect_logs.members(file.data)))]
        case "inspect", "document":
            tasks = [inspect_logs.as_task(inspect_logs.read_log(file.json))]
        case "inspect", _:
            tasks = inspect_logs.read_folder(_summarised(unpack(file.data, _chosen).items()))
        case "lm_eval", "folder":
            tasks = harness.read_folder(unpack(file.data, _chosen))
        case "lm_eval", "document":
            tasks = harness.read_results(file.json)
        case "promptfoo", "document":
            tasks = promptfoo.read_document(file.json)
        case "promptfoo", "table":
            tasks = promptfoo.read_table(file.lines())
        case tool, _:
            records, notes = (file.json, []) if isinstance(file.json, list) else json_lines(file.text.encode())
            tasks = (
                promptfoo.read_lines(records, notes) if tool == "promptfoo" else [harness.read_samples(records, notes)]
            )
    return as_reading(tasks, kind[0], file.options)


def _kind(file: File) -> tuple[str, str] | None:
    """The tool, and the shape of its output."""
    if file.data.startswith(ZIP):
        names = names_in(file.data)
        if "_journal/start.json" in names or {"header.json", "summaries.json"} <= set(names):
            return "inspect", "archive"
        chosen = _chosen(names)
        return ("lm_eval" if HARNESS_FILE.fullmatch(chosen[0]) else "inspect", "folder") if chosen else None
    if not file.json and not file.json_fault:
        return ("promptfoo", "table") if _PROMPTFOO_HEADER in file.head else None
    first = file.json[0] if isinstance(file.json, list) else file.json or _first_line(file)
    if _has(first, "doc_id", "filtered_resps"):
        return "lm_eval", "lines"
    if _has(first, "success", "promptIdx", "testIdx"):
        return "promptfoo", "lines"
    if not isinstance(document := file.json, dict):
        return None
    if _has(document.get("eval"), "task", "model", "dataset"):
        return "inspect", "document"
    if _has(document, "results", "versions", "config") or _has(document, "results", "n-shot"):
        return "lm_eval", "document"
    summary = document if "stats" in document else document.get("results")
    return (
        ("promptfoo", "document") if _has(summary, "results", "stats") and _has(summary["stats"], "successes") else None
    )


def _has(content: Any, *keys: str) -> TypeGuard[dict[str, Any]]:
    return isinstance(content, dict) and all(key in content for key in keys)


def _first_line(file: File) -> Any:
    with suppress(ValueError):
        return from_json(next(file.lines()))
    return None


def _chosen(paths: list[str]) -> list[str]:
    paths = sorted(path for path in paths if not any(part.startswith((".", "__MACOSX")) for part in path.split("/")))
    if any(map(_TRAINING_LOG.search, paths)):
        return []
    if any(found["task"] or "results_" in found[0] for found in filter(None, map(HARNESS_FILE.fullmatch, paths))):
        return list(filter(HARNESS_FILE.fullmatch, paths))
    return list(filter(INSPECT_FILE.fullmatch, paths))


def _summarised(files: Iterable[tuple[str, bytes | Path]]) -> dict[str, bytes]:
    """Transcripts and prompts stay behind. The limits hold for all the files together."""
    from fitdoctor.readers.evaluations import harness, inspect_logs

    found: dict[str, bytes] = {}
    room = MAX_UNPACKED_BYTES

    def counted(parts: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal room
        for part in parts:
            room -= len(part)
            if room < 0 or len(found) >= MAX_FILES:
                raise InputError(
                    f"This is past the limit of {MAX_UNPACKED_BYTES:,} bytes or {MAX_FILES:,} files. Send fewer tasks."
                )
            yield part

    for name, data in files:
        with blaming(name), io.BytesIO(data) if isinstance(data, bytes) else data.open("rb") as stream:
            if name.endswith(".eval"):
                log = inspect_logs.read_members(*counted(inspect_logs.members(data)))
                found[f"{name}.json"] = log.model_dump_json().encode()
            else:
                lines = iter(partial(stream.readline, MAX_UNPACKED_BYTES), b"")
                found[name] = b"".join(counted(harness.without_prompts(lines) if name.endswith(".jsonl") else lines))
    return found


def export(path: Path, _: FileOptions) -> bytes | None:
    if path.is_file():
        is_large = _is_archive(path) if path.suffix == ".eval" else HARNESS_FILE.fullmatch(path.name)
        return _summarised([(path.name, path)]).popitem()[1] if is_large else None
    every = (Path(parent) / name for parent, _, names in os.walk(path) for name in names)
    files = {
        file.relative_to(path).as_posix().encode(errors="replace").decode(): file
        for file in every
        if file.is_file() and (file.suffix != ".eval" or _is_archive(file))
    }
    return pack(_summarised((name, files[name]) for name in chosen)) if (chosen := _chosen(list(files))) else None


def _is_archive(path: Path) -> bool:
    """Other programs name text files .eval. An empty one may be a log that never began."""
    with path.open("rb") as stream:
        return ZIP.startswith(stream.read(len(ZIP)))


# Before archives and JSON, which these files are too.
FORMAT = Format(FormatOrder.BINARY, read, export)
