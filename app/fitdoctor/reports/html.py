"""One self-contained page: no script, and nothing to fetch."""

import base64
import hashlib
from dataclasses import replace
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from fitdoctor.reports.charts import NARROW, WIDE, draw
from fitdoctor.reports.charts.style import IN_THE_DARK
from fitdoctor.reports.glance import GUESS
from fitdoctor.reports.outline import Fact, Outline, folded, what_else
from fitdoctor.reports.topics import outline
from fitdoctor.reports.wording import gate_line, printable
from fitdoctor.schemas.base import Result

_LIGHT, _DARK = (
    (files("fitdoctor.reports") / "templates" / name).read_text(encoding="utf-8") for name in ("report.css", "dark.css")
)
_DARK_CHARTS = "".join(
    f'.report [{part}="{light}"] {{ {part}: {dark}; }}\n'
    for light, dark in IN_THE_DARK.items()
    for part in ("fill", "stroke")
)
STYLESHEET = f"{_LIGHT}@media screen and (prefers-color-scheme: dark) {{\n{_DARK}{_DARK_CHARTS}}}\n"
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
_TEMPLATES.filters.update(gate_line=gate_line, what_else=what_else, is_guess=GUESS.search)


def _folded(whole: Outline, verbose: bool) -> tuple[Outline, Outline | None]:
    """The next run has a box of its own, so it names its change even where the headline does."""
    said, rest = folded(whole, verbose)
    first = next((Fact("Next", f"{action.title}.") for action in whole.actions), None)
    return replace(said, step=whole.step or said.step or first), rest


def report(result: Result, name: str = "", verbose: bool = False) -> str:
    charts = {"wide": draw(result, WIDE, headline=False), "narrow": draw(result, NARROW, headline=False)}
    page = _TEMPLATES.get_template("report.html")
    said, rest = _folded(outline(result, name, dated=True), verbose)
    return page.render(said=said, rest=rest, charts=charts, stylesheet=STYLESHEET, stylesheet_source=STYLESHEET_SOURCE)


def fragment(result: Result) -> str:
    """The report as a piece of another page, such as a notebook, whose own styles it leaves alone."""
    article = _TEMPLATES.get_template("article.html")
    said, rest = _folded(outline(result), verbose=False)
    body = article.render(said=said, rest=rest, charts={"only": draw(result, WIDE, headline=False)})
    # Nested in one rule, which has the weight of an id so that it wins over the page's rules for tables and headings.
    style = f":is(.fitdoctor, #fitdoctor) {{ width: 49rem; max-width: 100%; {_LIGHT.replace(':root', '&')} }}"
    return f'<div class="fitdoctor"><style>{style}</style>{body}</div>'
