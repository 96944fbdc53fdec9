"""A result, drawn as one SVG."""

from fitdoctor.reports.charts.decomposition import draw_decomposition
from fitdoctor.reports.charts.diagnosis import draw_diagnosis
from fitdoctor.reports.charts.sheet import open_sheet
from fitdoctor.reports.charts.style import MUTED, NARROW, WIDE
from fitdoctor.reports.charts.svg import tidy
from fitdoctor.reports.contents import outline
from fitdoctor.reports.wording import gate_line
from fitdoctor.schemas.decomposition import Decomposition
from fitdoctor.schemas.diagnosis import Diagnosis

__all__ = ["NARROW", "WIDE", "draw"]

_HEADLINE_SIZE = 20


def draw(result: Diagnosis | Decomposition, width: int = WIDE, *, headline: bool = True) -> str:
    """The chart, laid out for a width in pixels. Leave the headline off where the text around it has one."""
    said = outline(result)
    with open_sheet(width) as sheet:
        if headline:
            sheet.write(said.headline, size=_HEADLINE_SIZE, bold=True)
            sheet.write(f"{gate_line(said.gate)} · {said.subject}", colour=MUTED)
        if isinstance(result, Diagnosis):
            draw_diagnosis(sheet, result)
        else:
            draw_decomposition(sheet, result)
        drawing = sheet.to_svg()
    return tidy(drawing, f"{said.headline}: {said.subject}", " ".join([said.summary, *sheet.captions]))
