"""A rectangle of a chart, whose marks are placed by their values."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element

from fitdoctor.reports.charts import svg
from fitdoctor.reports.charts.scales import AxisScale
from fitdoctor.reports.charts.style import Area, LineStyle
from fitdoctor.reports.charts.svg import Pixel

Point = tuple[float, float]
Key = dict[str, LineStyle | Area]

# Markers closer than this many pixels run together.
MARKER_SPACING = 12
_CROWDED_LINE_WIDTH = 1.6
# A part that exists stays visible, however small.
_THINNEST_BAR = 2.5


@dataclass
class Plot:
    """Marks are painted in the order of the calls, markers last. One with a label is explained in the next key."""

    x: AxisScale
    y: AxisScale
    left: float
    top: float
    width: float
    height: float
    key: Key
    id_prefix: str
    clipped: Element = field(default_factory=lambda: Element("g"))
    unclipped: Element = field(default_factory=lambda: Element("g"))

    def line(self, points: Iterable[tuple[float, float | None]], look: LineStyle, label: str = "") -> None:
        """Joins the points that have a value. The markers are left off where they would run together."""
        pixels = [self._pixel(x, y) for x, y in points if y is not None]
        is_crowded = len(pixels) > 2 and abs(pixels[-1][0] - pixels[0][0]) < (len(pixels) - 1) * MARKER_SPACING
        if look.marker and look.width and is_crowded:
            look = replace(look, marker=None, width=min(look.width, _CROWDED_LINE_WIDTH))
        self._draw(pixels, look, label)

    def marks(self, points: Iterable[Point], look: LineStyle, label: str = "") -> None:
        """Markers with no line between them."""
        self.line(points, replace(look, width=0), label)

    def level(self, y: float, look: LineStyle, label: str = "") -> None:
        self.line([(self.x.value_at(0), y), (self.x.value_at(1), y)], look, label)

    def upright(self, x: float, look: LineStyle, label: str = "") -> None:
        self.line([(x, self.y.value_at(0)), (x, self.y.value_at(1))], look, label)

    def whisker(self, x: float, low: float, high: float, look: LineStyle, label: str = "") -> None:
        self._draw([self._pixel(x, low), self._pixel(x, high)], look, label, turned=True)

    def band(
        self, xs: Sequence[float], lows: Sequence[float], highs: Sequence[float], look: Area, label: str = ""
    ) -> None:
        edge = [*zip(xs, lows, strict=True), *reversed([*zip(xs, highs, strict=True)])]
        self._fill([[self._pixel(x, y) for x, y in edge]], look, label)

    def boxes(self, corners: Iterable[tuple[Point, Point]], look: Area, label: str = "") -> None:
        """Each box is given by two opposite corners."""
        self._fill([_box(self._pixel(*one), self._pixel(*other)) for one, other in corners], look, label)

    def _pixel(self, x: float, y: float) -> Pixel:
        return self.left + self.x(x) * self.width, self.top + (1 - self.y(y)) * self.height

    def _holds(self, pixel: Pixel) -> bool:
        return -1 <= pixel[0] - self.left <= self.width + 1 and -1 <= pixel[1] - self.top <= self.height + 1

    def _draw(self, pixels: Sequence[Pixel], look: LineStyle, label: str, turned: bool = False) -> None:
        if look.width and len(pixels) > 1:
            self.clipped.append(svg.line(pixels, look))
        if look.marker and (inside := list(filter(self._holds, pixels))):
            self.unclipped.append(svg.markers(inside, look.marker, look, turned=turned))
        if label and pixels:
            self.key.setdefault(label, look)

    def _fill(self, outlines: Sequence[Sequence[Pixel]], look: Area, label: str) -> None:
        if outlines:
            self.clipped.extend(svg.area(outlines, look, self.id_prefix))
            if label:
                self.key.setdefault(label, look)


class Row(Plot):
    """A labelled track along one axis. Its y runs from -1 to 1."""

    def bar(self, start: float, end: float, look: Area, label: str = "") -> None:
        (left, bottom), (right, top) = self._pixel(start, -1), self._pixel(end, 1)
        if left != right:
            right = left + math.copysign(max(abs(right - left), _THINNEST_BAR), right - left)
            self._fill([_box((left, bottom), (right, top))], look, label)

    def span(self, start: float, end: float, look: LineStyle, label: str = "") -> None:
        """A line along the track, such as an interval."""
        self.line([(start, 0), (end, 0)], look, label)

    def dots(self, values: Iterable[float], look: LineStyle, label: str = "") -> None:
        self.marks([(value, 0) for value in values], look, label)


def _box(one: Pixel, other: Pixel) -> list[Pixel]:
    return [one, (other[0], one[1]), other, (one[0], other[1])]
