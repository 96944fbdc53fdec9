"""What a report says, before any format is chosen. Every string is plain text, which each format escapes."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from fitdoctor.reports.wording import Tone
from fitdoctor.schemas.base import Result
from fitdoctor.schemas.diagnosis import Action, Caution, Gate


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


def topic(result: Result) -> str:
    """The name of the module in schemas/ that defines this result, such as "diagnosis"."""
    home = next(cls.__module__ for cls in type(result).__mro__ if cls.__module__.startswith("fitdoctor.schemas."))
    return home.rpartition(".")[2]


def topic_module(package: str, result: Result) -> ModuleType:
    """A result from schemas/X.py is outlined by reports/X.py, and drawn by reports/charts/X.py."""
    return import_module(f"{package}.{topic(result)}")


def outline(result: Result, name: str = "", *, dated: bool = False) -> Outline:
    """A report that is kept should say which log it is about, and from which day it is."""
    said: Outline = topic_module("fitdoctor.reports", result).outline(result)
    today = datetime.now(UTC).date().isoformat() if dated else ""
    return replace(said, subject=" · ".join(filter(None, (name, said.subject, today))))
