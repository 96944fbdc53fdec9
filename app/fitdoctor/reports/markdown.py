"""The report for a pull request or a job summary, in the Markdown of GitHub and GitLab."""

import re
from collections.abc import Iterable, Iterator

from fitdoctor.reports.outline import Grid, Heading, Outline, folded, what_else
from fitdoctor.reports.topics import outline
from fitdoctor.reports.wording import Tone, gate_line, printable
from fitdoctor.schemas.base import Result
from fitdoctor.schemas.diagnosis import Action

_MARKS: dict[Tone, str] = {"good": "✅", "bad": "❌", "unsure": "❔"}

# A run of characters that a code span can hold, in a table too; or one that it cannot.
_PIECE = re.compile(r"[^\s`|\\<>]+|\S")
# Mentions, references, maths, bare links and emoji are found after escapes are undone. Only a code span stops them.
_LIVE = re.compile(r'[@$#]|[!%&~^][\w"]|://|www\.|:[\w+-]+:|gh-\d', re.IGNORECASE)
_MARKUP = re.compile(r"[\\|*~\[\]{}]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "`": "&#96;"})
# Where a line would open a list, a rule, a GitLab quick action or a workflow command.
_OPENING = re.compile(r"^(?=[-+=/:])|^\d+(?=[.)](?: |$))")


def report(result: Result, name: str = "", verbose: bool = False) -> str:
    return "\n\n".join(filter(None, _blocks(*folded(outline(result, name, dated=True), verbose)))) + "\n"


def _inline(text: str) -> str:
    return _PIECE.sub(_inert, printable(text)).strip()


def _inert(piece: re.Match[str]) -> str:
    if _LIVE.search(piece[0]):
        return f"`{piece[0]}`"
    return _MARKUP.sub(r"\\\g<0>", piece[0]).translate(_ENTITIES)


def _paragraph(text: str) -> str:
    return _OPENING.sub(r"\g<0>\\", _inline(text))


def _blocks(page: Outline, rest: Outline | None) -> Iterator[str]:
    yield f"### {_MARKS[page.tone]} {_inline(page.headline)}"
    yield f"**{_inline(gate_line(page.gate))}** · {_inline(page.subject)}" if page.gate else _paragraph(page.subject)
    yield from _body(page, is_short=rest is not None)
    if rest:
        more = what_else(rest)
        yield f"<details><summary>Details{more and f', with {more}'}</summary>"
        yield from _body(rest)
        yield "</details>"


def _body(page: Outline, is_short: bool = False) -> Iterator[str]:
    yield _paragraph(page.summary)
    if is_short:
        yield "\n".join(
            f"- {_paragraph(label)}: **{_inline(value)}** {_inline(note)}".rstrip() for label, value, note in page.facts
        )
    if step := page.step:
        yield (step.label and f"**{step.label}:** ") + _paragraph(f"{step.value} {step.note}")
    for table in page.tables:
        yield from _titled(table) if table.leads else ()
    yield from _list("What to do", [f"{rank}. {_action(step)}" for rank, step in enumerate(page.actions, 1)])
    yield from _list("What to avoid", [f"- {_action(step)}" for step in page.avoid])
    yield from _list(
        "Warnings", [f"- `{each.code}` ({each.severity}): {_inline(each.message)}" for each in page.warnings]
    )
    if page.facts and not is_short:
        yield "#### Figures"
        yield _table([Heading("Figure", False), Heading("Value"), Heading("Note", False)], page.facts)
    for table in page.tables:
        yield from () if table.leads else _titled(table)
    checked = [page.gate.checked] if page.gate and page.gate.checked else []
    yield from _list("Notes", [f"- {_paragraph(note)}" for note in (*checked, *page.notes)])


def _action(action: Action) -> str:
    return f"**{_inline(action.title)}.** {_inline(action.reason)}".rstrip()


def _list(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield from (f"#### {title}", "\n".join(items))


def _titled(table: Grid) -> Iterator[str]:
    yield f"#### {_inline(table.title)}"
    yield _table(table.columns, table.rows)
    if table.note:
        yield _paragraph(table.note)


def _table(columns: list[Heading], rows: Iterable[Iterable[str]]) -> str:
    lines = [
        [_inline(column.label) for column in columns],
        ["--:" if column.numeric else ":--" for column in columns],
        *([_inline(cell) for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
