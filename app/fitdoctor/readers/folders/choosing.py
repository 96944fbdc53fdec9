"""Which of a folder's files, or of a workbook's sheets, are judged."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from posixpath import basename, dirname
from typing import NamedTuple

from fitdoctor.readers.formats import Content, File
from fitdoctor.readers.frameworks import interpret
from fitdoctor.readers.siblings import crash_beside, crash_in, lost_runs, siblings
from fitdoctor.readers.table import Event, Table
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.reading import FileOptions, Reading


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
        # A Trainer that got to its end was resumed after any crash.
        has_ended = table.format == "huggingface" and Event("finished") in table.events
        if not has_ended and not crash_in([table]) and (crash := crash_beside(table.part, others)):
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
    is_no_trainer_state: bool = True
    is_summary: bool = False
    is_examples: bool = False
    is_events: bool = False
    """Event files round to 7 digits."""
    depth: int = 0
    lacks_validation: bool = False
    is_printed: bool = False


def _rank(name: str, content: Content, options: FileOptions) -> _Rank:
    if not isinstance(content, list):
        return _Rank(is_examples=holds_examples(content), depth=name.count("/"))
    named = options.validation_column or options.train_column
    sides = {column.meaning.side for table in content for column in table.scores()}
    return _Rank(
        lacks_named_column=bool(named) and not any(named in table.columns for table in content),
        is_no_log=not any(table.is_log() for table in content),
        is_no_trainer_state=basename(name) != "trainer_state.json",
        is_summary=all(table.length == 1 for table in content),
        is_events=any(table.format == "tensorboard" for table in content),
        depth=name.count("/"),
        lacks_validation=sides.isdisjoint({"validation", "test"}),
        is_printed=any(table.format == "console" for table in content),
    )


def holds_examples(content: Content) -> bool:
    return isinstance(content, Reading) and content.observation.kind == "examples"
