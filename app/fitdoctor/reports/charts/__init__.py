"""A result, drawn as one SVG. The few marks that charts need are written directly, so a chart takes milliseconds."""

from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.reports.charts.style import MUTED, NARROW, WIDE
from fitdoctor.reports.topics import outline, topic_module
from fitdoctor.reports.wording import gate_line
from fitdoctor.schemas.base import Result

__all__ = ["NARROW", "WIDE", "draw"]

_HEADLINE_SIZE = 18


def draw(result: Result, width: int = WIDE, *, headline: bool = True, name: str = "") -> str:
    """The chart, laid out for a width in pixels. Leave the headline off where the text around it has one."""
    said, sheet = outline(result, name, dated=headline), Sheet(width)
    if headline:
        sheet.write(said.headline, size=_HEADLINE_SIZE, bold=True)
        sheet.write(f"{gate_line(said.gate)} · {said.subject}" if said.gate else said.subject, colour=MUTED)
    topic_module(__name__, result).draw(sheet, result)
    return sheet.to_svg(f"{said.headline} ({said.subject})", said.summary)
