"""What a report says, before any format is chosen. Every string is plain text, which each format escapes."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fitdoctor.reports.wording import Tone
from fitdoctor.schemas.diagnosis import Action, Caution, Gate


class Fact(NamedTuple):
    label: str
    value: str
    note: str = ""


class Column(NamedTuple):
    label: str
    numeric: bool = True


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[list[str]]
    note: str = ""


@dataclass(frozen=True)
class Outline:
    headline: str
    subject: str
    """What was looked at, such as "training history of loss"."""
    tone: Tone
    summary: str
    gate: Gate
    facts: list[Fact]
    tables: list[Table]
    actions: list[Action]
    avoid: list[Action]
    warnings: list[Caution]
    notes: list[str] = field(default_factory=list)
    """What was read, and each repair that was made."""
