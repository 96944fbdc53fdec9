"""One self-contained page: no script, and nothing to fetch."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from fitdoctor.reports.charts import NARROW, WIDE, draw
from fitdoctor.reports.outline import outline
from fitdoctor.reports.wording import gate_line, printable
from fitdoctor.schemas.base import Result

STYLESHEET = (files("fitdoctor.reports") / "templates/report.css").read_text(encoding="utf-8")
# How a Content-Security-Policy allows that stylesheet, and no other, inside a page.
STYLESHEET_SOURCE = f"'sha256-{base64.b64encode(hashlib.sha256(STYLESHEET.encode()).digest()).decode()}'"


def _one_line(value: object) -> object:
    # Markup, a subclass of str, is ours and stays as it is.
    return printable(value) if type(value) is str else value


_TEMPLATES = Environment(
    loader=PackageLoader("fitdoctor.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_one_line,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def fragment(result: Result) -> str:
    return report(result)


def report(result: Result) -> str:
    said = outline(result)
    return _TEMPLATES.get_template("report.html").render(
        said=said,
        gate=gate_line(said.gate) if said.gate else "",
        wide_chart=draw(result, WIDE, headline=False),
        narrow_chart=draw(result, NARROW, headline=False),
        stylesheet=STYLESHEET,
        stylesheet_source=STYLESHEET_SOURCE,
    )
