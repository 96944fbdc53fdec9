"""The options that commands share, and how typed text becomes a request's value."""

import contextlib
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic_core import from_json

from fitdoctor.reports import Format


def option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


FormatOption = Annotated[Format | None, option("text (the default), json, markdown, junit, html or svg.", "FORMAT")]
OutputOption = Annotated[
    list[Path] | None,
    option("Also write a report here, in the format of its ending, or else of --format. Repeatable.", "FILE"),
]
UrlOption = Annotated[
    str | None,
    typer.Option(
        help="Ask this service instead of working locally. Its key is read from FITDOCTOR_API_KEY.",
        metavar="ADDRESS",
        envvar="FITDOCTOR_URL",
    ),
]
ConfigOption = Annotated[Path | None, option("Read options from this, not the nearest pyproject.toml.", "FILE")]
IsolatedOption = Annotated[bool, typer.Option("--isolated", help="Read no pyproject.toml.")]

# What to read, where to work and where to write: only the command line says these.
_NOT_KEPT = ("file", "files", "train", "validation", "output", "url", "config", "isolated")


def given_options(context: typer.Context) -> dict[str, Any]:
    """The options on the command line that a settings file could hold too."""
    params = context.params.items()
    return {name: value for name, value in params if name not in _NOT_KEPT and value not in (None, [], ())}


def keepable_options(context: typer.Context) -> list[str]:
    return [each.name for each in context.command.params if each.name and each.name not in _NOT_KEPT]


def as_value(text: Any) -> Any:
    """A number or JSON where the text is one, as in .05 or [0.8, 0.9]; else the text, as in 24%."""
    if isinstance(text, str):
        for read in (from_json, float):
            with contextlib.suppress(ValueError):
                return text if (value := read(text)) is None else value
    return text


def as_list(given: Any) -> list[Any]:
    """The items of an option that is repeated, separated by commas, or both."""
    items: list[Any] = []
    for item in given if isinstance(given, list | tuple) else [given]:
        items += map(as_value, item.replace(",", " ").split()) if isinstance(item, str) else [item]
    return items
