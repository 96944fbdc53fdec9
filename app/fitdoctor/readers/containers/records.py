"""JSON objects as rows: a list of them, or one to a line."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import from_json

from fitdoctor.readers.containers.builder import TableBuilder
from fitdoctor.readers.table import Table
from fitdoctor.schemas import numerals

_NESTED = frozenset({dict, list})
# A longer key is data, not a name, and would be copied into the name of everything below it.
LONGEST_PATH = 500


def read_records(records: Iterable[Any]) -> Table:
    builder = TableBuilder()
    for record in records:
        if isinstance(record, dict):
            flat = record if _NESTED.isdisjoint(map(type, record.values())) else dict(_flatten(record))
            builder.add(tuple(flat), flat.values())
    return builder.build()


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            if len(prefix) + len(key) < LONGEST_PATH:
                yield from _flatten(value, f"{prefix}{key}/")
        elif not isinstance(value, list):
            yield prefix + key, value
        elif len(value) == 1 and type(value[0]) not in _NESTED:
            yield prefix + key, value[0]


def read_json_lines(lines: Iterable[str]) -> Table:
    broken = 0

    def records() -> Iterator[Any]:
        nonlocal broken
        for line in lines:
            try:
                yield from_json(line.rstrip().removesuffix(","))
            except ValueError:
                broken += bool(line.strip())

    table = read_records(records())
    if broken:
        table.repairs.append(f"Skipped {numerals.count(broken, 'line')} of something other than JSON.")
    return table
