"""JSON: lists of numbers or of objects at any depth, each layout that pandas writes, and one object to a line."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice, takewhile
from typing import Any

import numpy as np
from pydantic_core import from_json

from fitdoctor.readers import frameworks
from fitdoctor.readers.cells import LONGEST_PATH, ColumnBuilder, read_records
from fitdoctor.readers.formats import File, Format, FormatOrder, require_few_points
from fitdoctor.readers.grid import HEAD_ROWS
from fitdoctor.readers.names import counter_kind, is_parameter, is_size, meaning_of
from fitdoctor.readers.table import Column, Table, require_room
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.omissions import Omission

_JSON_LINE = re.compile(rb'(?:^|[\r\n])[ \t]{0,8}\{ ?"[^"\r\n]{1,200}" ?:')
_WRAPPED = re.compile(rb"\s*(?:```|//)[^\n]*\n\s*[{\[]")
_ROW_KEY = re.compile(r"(?:(epoch|step|iter)[ _-]?)?(\d{1,15})", re.IGNORECASE)
# A list shorter than this share of the longest was logged less often. One that is nearly as long was cut off.
_LESS_OFTEN = 2 / 3

Path = tuple[str, ...]


def read(file: File) -> list[Table] | None:
    if file.json is not None:
        return [(file.orders is None and frameworks.read_json(file.json)) or read_document(file.json)]
    if _WRAPPED.match(file.head):
        raise InputError("This JSON starts with a comment or a code fence. Remove what stands around it.")
    if not file.json_fault and not _JSON_LINE.search(file.head):
        return None
    require_few_points(file, read_json_lines(islice(file.lines(), HEAD_ROWS)))
    table = read_json_lines(file.lines())
    if file.json_fault and table.length < 2:
        raise InputError(f"This is not valid JSON ({file.json_fault}). Send the whole file, as it was written.")
    return [table]


def read_json_lines(lines: Iterable[str]) -> Table:
    broken, other = 0, 0

    def records() -> Iterator[Any]:
        nonlocal broken, other
        for line in lines:
            try:
                yield from_json(line.rstrip().removesuffix(","))
            except ValueError:
                is_record = line.lstrip().startswith("{")
                broken, other = broken + is_record, other + (not is_record and bool(line.strip()))

    table = read_records(records())
    if broken:
        why = f"Skipped {numerals.count(broken, 'line')} of broken JSON."
        table.repairs.append(Omission("lines", broken, why, broken + table.length))
    if other:
        table.repairs.append(
            Omission("lines", other, f"Skipped {numerals.count(other, 'line')} of something other than JSON.")
        )
    return table


def read_document(document: Any) -> Table:
    found = _turn_seeds(dict(_find_lists(document, ())))
    blocks = {path: read_records(items) for path, items in found.items() if isinstance(items[0], dict)}
    series = {
        column: len(items) for path, items in found.items() if path not in blocks for column in _columns(path, items)
    }
    if scored := {path: block for path, block in blocks.items() if _holds_scores(path, block)}:
        stacked = _stack(scored)
        if not any(column.meaning.is_score for column in series) or len(stacked.scores()) > 1:
            return stacked
    if any(column.meaning.is_score for column in series):
        return _side_by_side(series)
    single = read_records([document])
    if single.scores() or not found:
        return single
    return _stack(blocks) if blocks else _side_by_side(series)


def _turn_seeds(found: dict[Path, list[Any]]) -> dict[Path, list[Any]]:
    """A few long lists of scores are seeds, each with its history, unless a size or a counter numbers those lists."""
    flat = {len(items) for path, items in found.items() if _numbers_rows("/".join(path[-1:]))}
    turned: dict[Path, list[Any]] = {}
    for path, items in found.items():
        is_table = meaning_of("/".join(path)).is_score and all(isinstance(item, list) and item for item in items)
        if is_table and len(items) not in flat and max(map(len, items)) > len(items):
            require_room(len(items))
            turned |= {(*path[:-1], f"{path[-1]} seed {place}"): item for place, item in enumerate(items)}
        else:
            turned[path] = items
    return turned


def _numbers_rows(name: str) -> bool:
    return bool(counter_kind(name)) or is_size(name) or is_parameter(name)


def _find_lists(value: Any, path: Path) -> Iterator[tuple[Path, list[Any]]]:
    if sum(map(len, path)) > LONGEST_PATH:
        return
    if isinstance(value, dict):
        value = _as_rows(value, path) or value
    if isinstance(value, list) and value and _is_run(value[0]):
        value = {str(place): run for place, run in enumerate(value)}
    if isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, dict | list):
                yield from _find_lists(inner, (*path, key))
    elif isinstance(value, list) and value:
        yield path, _as_points(value) or value


def _is_run(value: Any) -> bool:
    """Whether this object holds whole series, and so is no row."""
    return isinstance(value, dict) and any(
        isinstance(inner, list) and len(inner) > 1 and meaning_of(key).quantity in ("loss", "accuracy")
        for key, inner in value.items()
    )


def _as_rows(value: dict[str, Any], path: Path) -> list[Any] | None:
    """The rows of pandas' split layout, or of an object whose keys number them."""
    names, data = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(data, list):
        return [dict(zip(map(str, names), row, strict=False)) for row in data if isinstance(row, list)]
    if not value or not all(map(_ROW_KEY.fullmatch, value)) or any(map(_is_run, islice(value.values(), 1))):
        return None
    keys = sorted((int(found[2]), found[1] or "index", key) for key in value if (found := _ROW_KEY.fullmatch(key)))
    if all(isinstance(row, dict) for row in value.values()):
        return [{counter: number, **value[key]} for number, counter, key in keys]
    if keys[-1][0] - keys[0][0] == len(keys) - 1 or not meaning_of("/".join(path)).is_score:
        return [value[key] for _, _, key in keys]
    return [{"step": number, "": value[key]} for number, _, key in keys]


def _as_points(items: list[Any]) -> list[Any] | None:
    """The rows of a list of [step, value] pairs, which a whole and rising first number tells from two folds."""
    if not all(isinstance(item, list) and len(item) == 2 and type(item[0]) is int for item in items):
        return None
    return [{"step": step, "": value} for step, value in items] if items[0][0] < items[-1][0] else None


def _columns(path: Path, items: list[Any]) -> Iterator[Column]:
    name = "/".join(path)
    parts = {name: items}
    if isinstance(items[0], list):
        if not meaning_of(name).is_score or any(
            not isinstance(item, list) or len(item) != len(items[0]) for item in items
        ):
            return
        require_room(len(items[0]))
        parts = {f"{name} fold {fold}": list(cells) for fold, cells in enumerate(zip(*items, strict=True))}
    for part, cells in parts.items():
        builder = ColumnBuilder(part)
        builder.extend(range(len(cells)), cells)
        yield builder.build(part)


def _holds_scores(path: Path, block: Table) -> bool:
    return any(meaning_of("/".join((*path, column.name))).is_score and len(column.numeric()) for column in block)


def _stack(blocks: dict[Path, Table]) -> Table:
    """One list of rows below the other. They share the columns that count time; others are named by their path."""
    table = Table(0)
    counters: dict[str, list[Column]] = {}
    for path, block in blocks.items():
        for column in block:
            moved = replace(column, rows=column.rows + table.length)
            if len(blocks) == 1 and not meaning_of("/".join(path)).is_score:
                table.add(moved)
            elif counter_kind(column.name):
                counters.setdefault(column.name, []).append(moved.numeric())
            else:
                table.add(replace(moved, name="/".join(filter(None, (*path, column.name.removesuffix("value"))))))
        table.lines |= {row + table.length: line for row, line in block.lines.items()}
        table.length += block.length
    for name, parts in counters.items():
        table.add(
            Column(name, np.concatenate([part.rows for part in parts]), np.concatenate([p.numbers for p in parts]))
        )
    return table


def _side_by_side(lengths: dict[Column, int]) -> Table:
    _name_runs(list(lengths))
    longest: defaultdict[str, int] = defaultdict(int)
    for column, length in lengths.items():
        if column.meaning.is_score:
            longest[column.run] = max(longest[column.run], length)
    table = Table(max(longest.values() or lengths.values(), default=0))
    for column, length in lengths.items():
        rows = longest.get(column.run, table.length)
        if length < _LESS_OFTEN * rows and not column.meaning.is_fold and (length > 1 or column.meaning.is_score):
            # Keras validates after every nth epoch, whether or not n divides their number.
            every = rows // length
            places = (column.rows + 1) * every if rows // every == length else (column.rows + 1) * rows // length
            table.add(replace(column, rows=places - 1))
            if column.meaning.is_score and length > 1:
                table.repairs = ["The lists differ in length, so the shorter ones were spread evenly over the run."]
        elif length <= rows or counter_kind(column.name):
            table.add(column.take(column.rows < rows))
    return table


def _name_runs(columns: list[Column]) -> None:
    """Outer keys that say nothing of what is measured, such as "resnet" or "history", name a run."""
    for column in columns:
        keys = column.name.split("/")
        depth = sum(1 for _ in takewhile(_names_run, keys[:-1]))
        column.run, column.alias = "/".join(keys[:depth]), "/".join(keys[depth:])


def _names_run(key: str) -> bool:
    meaning = meaning_of(key)
    return not (meaning.side or meaning.metric or meaning.is_fold or key in ("metrics", "scores"))


FORMAT = Format(FormatOrder.JSON, read)
