"""The report for a terminal or a CI log."""

import io
import re
from collections.abc import Iterable, Iterator

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column as GridColumn
from rich.table import Table as Grid
from rich.text import Text

from fitdoctor.reports.outline import Fact, Outline, Table, outline
from fitdoctor.reports.wording import Tone, gate_line, printable
from fitdoctor.schemas.base import Result
from fitdoctor.schemas.codes import Severity

# Longer lines are hard to read, however wide the terminal.
WIDTH = 100
# Below this, a column of prose holds a word or two per line.
_NARROWEST_PROSE = 20
_INDENT = _GAP = 2

_TONES: dict[Tone, str] = {"good": "bold green", "bad": "bold red", "unsure": "bold yellow"}
_SEVERITIES: dict[Severity, str] = {"info": "bold", "warning": "bold yellow", "critical": "bold red"}
# GitHub's runner obeys a line that starts with "::", and wrapping can bring any text to the start of a line.
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*)(?=::)", re.MULTILINE)


def report(result: Result, width: int = WIDTH, colour: bool = False, name: str = "", dated: bool = False) -> str:
    page = io.StringIO()
    console = Console(
        file=page,
        width=max(width, _NARROWEST_PROSE),
        color_system="standard" if colour else None,
        force_jupyter=False,
        legacy_windows=False,
        # The same result gives the same text, whatever TERM, COLUMNS or NO_COLOR say.
        _environ={},
    )
    for block in _blocks(outline(result, name, dated=dated), console.width - _INDENT):
        console.print(block)
    text = "".join(f"{line.rstrip()}\n" for line in page.getvalue().splitlines())
    return _WORKFLOW_COMMAND.sub(r"\1\\", text)


def _text(words: str, style: str = "") -> Text:
    return Text.assemble((printable(words), style), overflow="fold")


def _blocks(page: Outline, room: int) -> Iterator[RenderableType]:
    yield from (_text(page.headline, _TONES[page.tone]), _text(page.subject, "dim"))
    yield from ("", _text(page.summary))
    yield from _section("", [_facts(page.facts, room)] if page.facts else [])
    for table in page.tables:
        yield from _section(table.title, [*_table(table, room), *([_text(table.note, "dim")] if table.note else [])])
    steps = [(f"{rank}.", _text(f"{step.title}.", "bold"), step.reason) for rank, step in enumerate(page.actions, 1)]
    yield from _section("What to do", _items(steps))
    wasted = [("-", _text(f"{step.title}.", "bold"), step.reason) for step in page.avoid]
    yield from _section("What to avoid", _items(wasted))
    cautions = [
        ("!", _text(warning.code, _SEVERITIES[warning.severity]) + _text(f" ({warning.severity}):"), warning.message)
        for warning in page.warnings
    ]
    yield from _section("Warnings", _items(cautions))
    if page.notes or page.gate:
        yield ""
    yield from (_text(note, "dim") for note in page.notes)
    if gate := page.gate:
        # The outcome is the last line, which is what a long CI log shows first.
        yield from [_text(gate.checked, "dim")] if gate.checked else []
        yield _text(gate_line(gate), _TONES["good" if gate.passed else "bad"])


def _section(title: str, parts: list[RenderableType]) -> Iterator[RenderableType]:
    if parts:
        yield from ("", _text(title, "bold")) if title else ("",)
        yield from (Padding.indent(part, _INDENT) for part in parts)


def _grid(rows: Iterable[Iterable[Text]], gap: int = _GAP, fixed: int = 1) -> Grid:
    """Rows without a header, whose first `fixed` columns do not wrap."""
    grid = Grid.grid(*(GridColumn(no_wrap=True) for _ in range(fixed)), padding=(0, gap))
    for row in rows:
        grid.add_row(*row)
    return grid


def _items(items: list[tuple[str, Text, str]]) -> list[RenderableType]:
    return [_grid([(Text(mark), title + " " + _text(body))], gap=1) for mark, title, body in items]


def _facts(facts: list[Fact], room: int) -> Grid:
    taken = max(len(fact.label) for fact in facts) + max(len(fact.value) for fact in facts) + 2 * _GAP
    rows = [(_text(fact.label), _text(fact.value, "bold"), _text(fact.note, "dim")) for fact in facts]
    if taken + _NARROWEST_PROSE <= room:
        return _grid(rows, fixed=2)
    return _grid(
        ([label + ": " + value + (f" ({note.plain})" if note else "")] for label, value, note in rows), fixed=0
    )


def _table(table: Table, room: int) -> Iterator[RenderableType]:
    grid = Grid(box=None, pad_edge=False, padding=(0, _GAP, 0, 0), header_style="dim")
    needed = -_GAP
    for column, *cells in zip(table.columns, *table.rows, strict=True):
        widest = max(cell_len(printable(cell)) for cell in (column.label, *cells))
        wraps = not column.numeric and widest > _NARROWEST_PROSE
        needed += (_NARROWEST_PROSE if wraps else widest) + _GAP
        grid.add_column(_text(column.label), justify="right" if column.numeric else "left", no_wrap=not wraps)
    if needed > room:
        # A number that is cut or folded reads as another number, so each row becomes a sentence instead.
        yield from (_grid([(Text("-"), _text(_sentence(table, row)))], gap=1) for row in table.rows)
        return
    for row in table.rows:
        grid.add_row(*map(_text, row))
    yield grid


def _sentence(table: Table, row: list[str]) -> str:
    cells = zip(table.columns, row, strict=True)
    return "; ".join(f"{column.label}: {cell}" if column.label else cell for column, cell in cells if cell)
