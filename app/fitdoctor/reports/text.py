"""The report for a terminal or a CI log.

It is laid out here and not by rich's tables, which take longer to load and to print than a diagnosis takes.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from rich.cells import cell_len, chop_cells

from fitdoctor.reports.outline import Fact, Grid, Heading, Outline, folded, what_else
from fitdoctor.reports.topics import outline
from fitdoctor.reports.wording import Tone, gate_line, printable
from fitdoctor.schemas.base import Result
from fitdoctor.schemas.codes import Severity

# Longer lines are hard to read, however wide the terminal.
WIDTH = 100
# Below this, a column of prose holds a word or two per line.
_NARROWEST_PROSE = 20
_INDENT = _GAP = 2

# A style is the code of its ANSI escape.
_PLAIN, _BOLD, _DIM, _RED, _GREEN, _YELLOW = "", "1", "2", "1;31", "1;32", "1;33"
_TONES: dict[Tone, str] = {"good": _GREEN, "bad": _RED, "unsure": _YELLOW}
_SEVERITIES: dict[Severity, str] = {"info": _BOLD, "warning": _YELLOW, "critical": _RED}
# GitHub's runner obeys a line that starts with "::", and wrapping can bring any text to the start of a line.
_WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*)(?=::)", re.MULTILINE)

Span = tuple[str, str]
"""A text and its style."""
Line = list[Span]


def report(
    result: Result, width: int = WIDTH, colour: bool = False, name: str = "", dated: bool = False, verbose: bool = False
) -> str:
    page, rest = folded(outline(result, name, dated=dated), verbose)
    if rest and (more := what_else(rest)):
        page = replace(page, notes=[*page.notes, f"--verbose has {more}."])
    lines = _lines(page, max(width, _NARROWEST_PROSE))
    text = "".join(_joined(line, colour).rstrip() + "\n" for line in lines)
    return _WORKFLOW_COMMAND.sub(r"\1\\", text)


def _joined(line: Line, colour: bool) -> str:
    runs = (("".join(text for text, _ in spans), style) for style, spans in groupby(line, key=lambda span: span[1]))
    return "".join(f"\x1b[{style}m{text}\x1b[0m" if colour and style else text for text, style in runs)


def _lines(page: Outline, width: int) -> Iterator[Line]:
    room = width - _INDENT
    yield from _wrap(width, (page.headline, _TONES[page.tone]))
    yield from _wrap(width, (page.subject, _DIM))
    if page.summary:
        yield from ([], *_wrap(width, (page.summary, _PLAIN)))
    yield from _section("", width, _facts(page.facts, room))
    if step := page.step:
        yield from ([], *_wrap(width, (step.label and f"{step.label}:", _BOLD), (f"{step.value} {step.note}", _PLAIN)))
    for table in page.tables:
        yield from _section(table.title, width, [*_table(table, room), *_wrap(room, (table.note, _DIM))])
    steps = [(f"{rank}.", (f"{step.title}.", _BOLD), step.reason) for rank, step in enumerate(page.actions, 1)]
    yield from _section("What to do", width, _items(steps, room))
    wasted = [("-", (f"{step.title}.", _BOLD), step.reason) for step in page.avoid]
    yield from _section("What to avoid", width, _items(wasted, room))
    cautions = [
        ("!", (each.code, _SEVERITIES[each.severity]), f"({each.severity}): {each.message}") for each in page.warnings
    ]
    yield from _section("Warnings", width, _items(cautions, room))
    if page.notes or page.gate:
        yield []
    for note in page.notes:
        yield from _wrap(width, (note, _DIM))
    if gate := page.gate:
        # The outcome is the last line, which is what a long CI log shows first.
        yield from _wrap(width, (gate.checked or "", _DIM))
        yield from _wrap(width, (gate_line(gate), _TONES["good" if gate.passed else "bad"]))


def _wrap(width: int, *spans: Span) -> list[Line]:
    """Broken between words, and inside one only where it is longer than a line. Wide characters count double."""
    words = [(word, style) for text, style in spans for word in printable(text).split(" ") if word]
    lines: list[Line] = []
    left = 0
    for word, style in words:
        for piece in [word] if cell_len(word) <= width else chop_cells(word, width):
            left -= cell_len(piece) + 1
            if lines and left >= 0:
                lines[-1].append((f" {piece}", style))
            else:
                lines.append([(piece, style)])
                left = width - cell_len(piece)
    return lines


def _section(title: str, width: int, lines: list[Line]) -> Iterator[Line]:
    if lines:
        yield from ([], *_wrap(width, (title, _BOLD)))
        yield from ([_blank(_INDENT), *line] for line in lines)


def _blank(width: int) -> Span:
    return " " * width, _PLAIN


def _items(items: Sequence[tuple[str, Span, str]], room: int) -> list[Line]:
    """Each a mark, a title and what follows it, with later lines indented past the mark."""
    return [
        [(f"{mark} ", _PLAIN) if index == 0 else _blank(len(mark) + 1), *line]
        for mark, title, body in items
        for index, line in enumerate(_wrap(room - len(mark) - 1, title, (body, _PLAIN)))
    ]


def _facts(facts: list[Fact], room: int) -> list[Line]:
    rows = [[(fact.label, _PLAIN), (fact.value, _BOLD), (fact.note, _DIM)] for fact in facts]
    if rows and (lines := _grid([Heading("", numeric=False)] * 3, rows, room)):
        return lines
    spans = [
        [(f"{label}:", _PLAIN), (value, _BOLD), (f"({note})" if note else "", _DIM)] for label, value, note in facts
    ]
    return [line for each in spans for line in _wrap(room, *each)]


def _table(table: Grid, room: int) -> list[Line]:
    rows = [
        [(column.label, _DIM) for column in table.columns],
        *([(cell, _PLAIN) for cell in row] for row in table.rows),
    ]
    # A number that is cut or folded reads as another number, so where they do not fit, each row becomes a sentence.
    return _grid(table.columns, rows, room) or _items(
        [("-", _blank(0), _sentence(table, row)) for row in table.rows], room
    )


def _sentence(table: Grid, row: list[str]) -> str:
    cells = zip(table.columns, row, strict=True)
    return "; ".join(f"{column.label}: {cell}" if column.label else cell for column, cell in cells if cell)


def _grid(columns: list[Heading], rows: list[list[Span]], room: int) -> list[Line]:
    """Rows in columns, of which only those of prose wrap. Nothing where they do not fit."""
    widths = [max(cell_len(printable(text)) for text, _ in cells) for cells in zip(*rows, strict=True)]
    prose = [index for index, column in enumerate(columns) if not column.numeric]
    widths = [min(width, room) if index in prose else width for index, width in enumerate(widths)]
    while sum(widths) + _GAP * (len(widths) - 1) > room:
        widest = max(prose, key=widths.__getitem__, default=None)
        if widest is None or widths[widest] <= _NARROWEST_PROSE:
            return []
        widths[widest] -= 1
    lines = []
    for row in rows:
        for parts in zip_longest(*map(_wrap, widths, row), fillvalue=[]):
            line: Line = []
            for part, width, column in zip(parts, widths, columns, strict=True):
                padding = _blank(width - sum(cell_len(text) for text, _ in part))
                line += [*([padding, *part] if column.numeric else [*part, padding]), _blank(_GAP)]
            lines.append(line)
    return lines
