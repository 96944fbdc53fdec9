"""Which module outlines or draws a result. Only that one is loaded."""

from dataclasses import replace
from datetime import UTC, datetime
from importlib import import_module
from types import ModuleType

from fitdoctor.reports.outline import Outline
from fitdoctor.schemas.base import Result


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
