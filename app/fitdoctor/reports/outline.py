"""What a report says, before any format is chosen. Every string is plain text, which each format escapes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fitdoctor.reports.wording import Tone
from fitdoctor.schemas.diagnosis import Action, Caution, Gate
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.omissions import LeftOut


class Fact(NamedTuple):
    label: str
    value: str
    note: str = ""


class Heading(NamedTuple):
    label: str
    numeric: bool = True


@dataclass(frozen=True)
class Grid:
    title: str
    columns: list[Heading]
    rows: list[list[str]]
    note: str = ""
    leads: bool = False
    """Whether it is part of the answer, and so comes before the advice, or a detail that may come after it."""


@dataclass(frozen=True)
class Outline:
    headline: str
    subject: str
    """What was looked at, such as "training history of loss"."""
    tone: Tone
    summary: str
    gate: Gate | None = None
    facts: list[Fact] = field(default_factory=list)
    tables: list[Grid] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    avoid: list[Action] = field(default_factory=list)
    warnings: list[Caution] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was read, and each repair that was made."""
    step: Fact | None = None
    """The next run, or in a short report the first action."""
    done: float | None = None
    """The share of its planned steps that a run has made, while it is running."""
    short: "Outline | None" = None
    """What is read at a glance, where the whole is too long for that."""


def folded(whole: Outline, verbose: bool) -> tuple[Outline, Outline | None]:
    """What a report shows, and the rest."""
    if verbose or not (short := whole.short):
        return whole, None
    labels, codes = {fact.label for fact in short.facts}, {each.code for each in short.warnings}
    return replace(short, subject=whole.subject, done=whole.done), replace(
        whole,
        step=None,
        facts=[fact for fact in whole.facts if fact.label not in labels],
        tables=[table for table in whole.tables if table not in short.tables],
        warnings=[each for each in whole.warnings if each.code not in codes],
        notes=[note for note in whole.notes if note not in short.notes],
    )


def what_else(rest: Outline) -> str:
    """So that nothing that was folded away goes unseen, such as "1 more warning and 2 more notes"."""
    parts = {"more warning": len(rest.warnings), "more note": len(rest.notes)}
    return " and ".join(count(number, noun) for noun, number in parts.items() if number)


def notes_with(notes: Sequence[str], left_out: Sequence[LeftOut], summary: str) -> list[str]:
    """What was left out is told once, whichever part of the answer says it."""
    told = " ".join([summary, *notes])
    return [*notes, *(each.why for each in left_out if each.why not in told)]
