"""A result, written for a person or a pipeline. Reports compute no statistics."""

from typing import Literal

from fitdoctor.schemas.base import Result
from fitdoctor.schemas.errors import InputError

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


def render(result: Result, format: Format, name: str = "", *, verbose: bool = False) -> str:
    """The document, with no colour codes. `name` says which log it is about. JUnit files its tests under it.

    Unless `verbose`, a diagnosis is short as text, and has its details folded away in HTML and Markdown.
    """
    # Each writer is imported when it is asked for: some take longer to load than a whole diagnosis takes.
    match format:
        case "json":
            # The same values, in a spelling that is safe to print to a terminal or a CI log.
            return result.model_dump_json(indent=2, ensure_ascii=True).replace("##", r"#\u0023") + "\n"
        case "text":
            from fitdoctor.reports import text

            return text.report(result, name=name, dated=True, verbose=verbose)
        case "markdown":
            from fitdoctor.reports import markdown

            return markdown.report(result, name, verbose)
        case "junit":
            from fitdoctor.reports import junit

            return junit.report(result, name)
        case "html":
            from fitdoctor.reports import html

            return html.report(result, name, verbose)
        case "svg":
            from fitdoctor.reports import charts

            return charts.draw(result, name=name)
    raise InputError(f"format: write one of {', '.join(MEDIA_TYPES)}.")
