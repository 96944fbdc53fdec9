"""How a result shows itself in a notebook. Reports lie above the types, so the package's top level fills this in."""

from collections.abc import Callable
from typing import Any, Literal

WRITERS: dict[Literal["html", "text"], Callable[[Any], str]] = {}
