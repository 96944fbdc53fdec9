"""The two frames that marks go in: a plot with two axes, and labelled rows along one."""

import math
from collections.abc import Sequence
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from fitdoctor.reports.charts.scales import Scale
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.reports.charts.style import FONT_SIZE, MARGIN, MUTED, TRACK, Style
from fitdoctor.reports.charts.text import shorten, width_of

BAR_HEIGHT = 18
_ROW_GAP = 10
_TICK_ROOM = 24
_X_TICK_SPACING, _Y_TICK_SPACING = 65, 40
# A part that exists stays visible, however small.
_THINNEST_BAR = 0.004


def plot(sheet: Sheet, x: Scale, y: Scale, height: float, *, column: int = 0, columns: int = 1) -> Axes:
    """A plot below the cursor, which stays where it is. Marks go at their places on the two scales."""
    places, labels = zip(*y.ticks(round(height / _Y_TICK_SPACING)), strict=True)
    indent = max(map(width_of, labels)) + FONT_SIZE / 2
    width = (sheet.inner_width - indent - (columns - 1) * MARGIN) / columns
    axes = sheet.figure.add_axes((MARGIN + indent + column * (width + MARGIN), sheet.y - height, width, height))
    axes.set_yticks(places, labels if column == 0 else [""] * len(labels))
    axes.set_ylim(0, 1)
    axes.grid(axis="y")
    _tick_x(axes, x, width)
    return axes


def close_plot(sheet: Sheet, axes: Axes, x_title: str = "") -> None:
    """Move the cursor below a plot and the title of its x axis."""
    box = axes.get_position()
    sheet.y = box.y0 - _TICK_ROOM
    if x_title:
        sheet.figure.text(box.x1, sheet.y - FONT_SIZE, shorten(x_title, box.width), color=MUTED, ha="right")
        sheet.skip(FONT_SIZE + 2)


def rows(sheet: Sheet, x: Scale, labels: Sequence[tuple[str, str]]) -> tuple[Axes, list[float]]:
    """A track under each title and note. Gives the axes, and the y of each track's middle."""
    top, middles = sheet.y, []
    for title, note in labels:
        sheet.write_pair(title, note)
        middles.append(sheet.y - 1 - BAR_HEIGHT / 2)
        sheet.skip(BAR_HEIGHT + _ROW_GAP)
    bottom = sheet.y + _ROW_GAP / 2
    axes = sheet.figure.add_axes((MARGIN, bottom, sheet.inner_width, top - bottom))
    axes.set_yticks([])
    axes.set_ylim(bottom, top)
    _tick_x(axes, x, sheet.inner_width)
    for middle in middles:
        bar(axes, middle, 0, 1, {"facecolor": TRACK, "linewidth": 0, "zorder": 0})
    close_plot(sheet, axes)
    return axes, middles


def bar(axes: Axes, middle: float, start: float, end: float, style: Style, label: str = "") -> None:
    if start != end:
        width = math.copysign(max(abs(end - start), _THINNEST_BAR), end - start)
        axes.add_patch(Rectangle((start, middle - BAR_HEIGHT / 2), width, BAR_HEIGHT, label=label, **style))


def _tick_x(axes: Axes, x: Scale, width: float) -> None:
    """Label every tick, or every second or third one until no two labels touch."""
    ticks = x.ticks(max(2, round(width / _X_TICK_SPACING)))
    reach = [(place * width, width_of(label) / 2) for place, label in ticks]
    inside = [index for index, (at, half) in enumerate(reach) if half - MARGIN <= at <= width + MARGIN - half]
    for stride in range(1, len(ticks) + 2):
        shown = inside[::stride]
        pairs = pairwise(reach[index] for index in shown)
        if all(left + left_half + FONT_SIZE <= right - right_half for (left, left_half), (right, right_half) in pairs):
            break
    axes.set_xticks([ticks[index][0] for index in shown], [ticks[index][1] for index in shown])
    axes.set_xlim(0, 1)
