"""What each framework's names mean, in whatever format they come.

A framework is one module in this folder that defines `FRAMEWORK`. It only annotates a table: a column's `alias` says
what it holds, such as "val/loss", and the table's fields say what counts time and which checkpoint was kept.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from fitdoctor.readers.layouts import add_total_loss, average_folds, widen
from fitdoctor.readers.table import Table


class FrameworkOrder(IntEnum):
    """When a framework is asked whether a table is its own. The first that says yes is the only one."""

    EXPORT = auto()
    """A tracker, which sees the table before it is made wide, and leaves it to the framework that logged it."""
    PARTICULAR = auto()
    """Known by names that nothing else writes."""
    GENERAL = auto()
    VAGUE = auto()
    """Known by names that others write too, such as loss and val_loss."""


@dataclass(frozen=True)
class Framework:
    order: FrameworkOrder
    adapt: Callable[[Table], bool]
    """Annotates a table of this framework, and says whether it was one."""
    read_json: Callable[[dict[str, Any]], Table | None] | None = None
    """For a JSON object whose layout is the framework's own."""


@cache
def _frameworks() -> list[Framework]:
    found = [import_module(f"{__name__}.{module.name}").FRAMEWORK for module in iter_modules(__path__)]
    return sorted(found, key=lambda framework: framework.order)


def read_json(document: Any) -> Table | None:
    readers = [framework.read_json for framework in _frameworks() if framework.read_json]
    return next(filter(None, (read(document) for read in readers)), None) if isinstance(document, dict) else None


def interpret(table: Table) -> Table:
    """Give every series a column of its own, with a name that says what it holds."""
    if not table.is_interpreted:
        any(framework.adapt(table) for framework in _frameworks() if framework.order == FrameworkOrder.EXPORT)
        widen(table)
        any(framework.adapt(table) for framework in _frameworks() if framework.order > FrameworkOrder.EXPORT)
        if table.family != "gradient_boosting":
            add_total_loss(table)
        average_folds(table)
        table.is_interpreted = True
    return table
