"""A result, written for a person or a pipeline. Reports compute no statistics."""

from importlib import import_module
from typing import Literal

from fitdoctor.schemas.base import Result

__all__ = ["MEDIA_TYPES", "Format", "render"]

Format = Literal["json", "text", "markdown", "junit", "html", "svg"]

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "text": "text/plain",
    "markdown": "text/markdown",
    "junit": "application/xml",
    "html": "text/html",
    "svg": "image/svg+xml",
}

# Imported on first use: a chart's libraries take longer to load than a whole diagnosis takes.
_WRITERS: dict[Format, tuple[str, str]] = {
    "text": ("text", "report"),
    "markdown": ("markdown", "report"),
    "html": ("html", "report"),
    "svg": ("charts", "draw"),
}


def render(result: Result, format: Format, name: str = "") -> str:
    """The whole document, with no colour codes. JUnit files its tests under the run's name."""
    if format == "json":
        # The same values, in a spelling that is safe to print to a terminal or a CI log.
        return result.model_dump_json(indent=2, ensure_ascii=True).replace("##", r"#\u0023") + "\n"
    if format == "junit":
        from fitdoctor.reports import junit

        return junit.report(result, name)
    module, function = _WRITERS[format]
    document: str = getattr(import_module(f"{__name__}.{module}"), function)(result)
    return document
