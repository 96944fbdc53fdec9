"""How messages show what a file holds."""

from collections.abc import Iterable
from typing import TypeVar

Named = TypeVar("Named")

# Enough to recognise a name and to type it, and few enough to read.
_CHARACTERS_SHOWN = 120
_NAMES_SHOWN = 24


def quoted(text: object) -> str:
    line = " ".join(str(text)[: 2 * _CHARACTERS_SHOWN].split())
    return f'"{line}"' if len(line) <= _CHARACTERS_SHOWN else f'"{line[:_CHARACTERS_SHOWN]}…"'


def listed(names: Iterable[object]) -> str:
    every = list(names)
    shown = ", ".join(map(quoted, every[:_NAMES_SHOWN]))
    return shown if len(every) <= _NAMES_SHOWN else f"{shown} and {len(every) - _NAMES_SHOWN:,} more"


def distinct_names(items: Iterable[tuple[str, Named]]) -> dict[str, Named]:
    """A name that comes again is numbered, as when each seed's folder holds a file of the same name."""
    named: dict[str, Named] = {}
    for place, (name, item) in enumerate(items, 1):
        named[f"{name} ({place})" if name in named else name] = item
    return named
