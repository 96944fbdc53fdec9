"""What the other files of a folder say about the logs that were chosen: a run that left no scores, or a crash."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from posixpath import basename, dirname, splitext

from fitdoctor.readers.table import Table
from fitdoctor.schemas.log import Event
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.ordering import natural_order
from fitdoctor.schemas.quoting import listed
from fitdoctor.schemas.seed_names import seed_in, without_numbers


def siblings(paths: Iterable[str], logs: Collection[str]) -> list[str]:
    """The paths that are named as these logs are, but for a number or for the name of their folder."""

    def keys(path: str) -> set[str]:
        return {
            without_numbers(path),
            f"{dirname(dirname(path))}/*/{basename(path)}" if without_numbers(path) == path else path,
        }

    known = {key for log in logs for key in keys(log)}
    return [path for path in paths if path not in logs and keys(path) & known]


def missing_seeds(folders: Iterable[str], logs: Collection[str]) -> Iterator[str]:
    """Where a log would be, in each folder of a seed that has none."""
    inside: dict[str, str] = {}
    filled: set[str] = set()
    for log in logs:
        for end in (found.start() for found in re.finditer("/", log)):
            filled.add(log[:end])
            inside[without_numbers(log[:end])] = log[end:]
    for folder in folders:
        if seed_in(basename(folder)) and folder not in filled and (rest := inside.get(without_numbers(folder))):
            yield folder + rest


def crash_in(tables: Iterable[Table]) -> Event | None:
    return next((event for table in list(tables)[-1:] for event in table.events if event.kind == "crashed"), None)


def crash_beside(path: str, others: Mapping[str, list[Table]]) -> Event | None:
    """From the last console log that lies with this file, or above it, and is of the same seed."""
    near = [
        name
        for name, tables in others.items()
        if f"/{path}".startswith(f"/{dirname(name)}".rstrip("/") + "/") and seed_in(name) in ("", seed_in(path))
        if any(table.format == "console" for table in tables)
    ]
    last = max((splitext(name)[0] for name in near), key=natural_order, default=None)
    crashes = (crash_in(others[name]) for name in near if splitext(name)[0] == last)
    return next((crash._replace(row=None) for crash in crashes if crash), None)


def lost_runs(names: Collection[str], judged: int) -> Omission:
    why = f"{listed(names)} {'holds' if len(names) == 1 else 'hold'} no scores to judge."
    return Omission("runs", len(names), why, len(names) + judged)
