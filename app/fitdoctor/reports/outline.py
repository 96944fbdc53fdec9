"""What a report says, before any format is chosen. Every string is plain text, which each format escapes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fitdoctor.reports.wording import Tone
from fitdoctor.schemas.diagnosis import Action, Caution, Gate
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


def notes_with(notes: Sequence[str], left_out: Sequence[LeftOut], summary: str) -> list[str]:
    """What was left out is told once, whichever part of the answer says it."""
    told = " ".join([summary, *notes])
    return [*notes, *(each.why for each in left_out if each.why not in told)]
