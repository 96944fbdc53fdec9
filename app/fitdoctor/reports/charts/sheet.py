"""A column of text and plots that grows downward, and becomes one SVG."""

from collections.abc import Sequence
from itertools import pairwise
from xml.etree.ElementTree import Element, tostring

from fitdoctor.reports.charts import style, svg
from fitdoctor.reports.charts.plot import Key, Plot, Row
from fitdoctor.reports.charts.scales import AxisScale
from fitdoctor.reports.charts.style import FONT_SIZE, INK, MARGIN, MUTED, Area, LineStyle
from fitdoctor.reports.charts.text import shorten, width_of, wrap
from fitdoctor.reports.wording import printable

_LEADING = 1.4
_BOLD_WIDTH = 1.12
_HEADING_SIZE, _PANEL_GAP = 14, 20
_SAMPLE_WIDTH, _KEY_WIDTH, _KEY_GAP = 24, 30, 10
_BAR_HEIGHT, _ROW_GAP = 18, 10
_TICK_LENGTH, _TICK_ROOM = 4, 24
_X_TICK_SPACING, _Y_TICK_SPACING = 65, 40
_NARROWEST_PANEL = 200
_ACROSS_A_ROW = AxisScale(-1, 1, padding=(0, 0))


class Sheet:
    def __init__(self, width: int) -> None:
        self.width = width
        self.inner_width = width - 2 * MARGIN
        self.plots: list[Plot] = []
        self._cursor = float(MARGIN)
        self._elements: list[Element] = []
        self._key: Key = {}
        # The headings, rows and keys as sentences, for those who cannot see them.
        self._captions: list[str] = []
        # A report holds two widths, which must share no id: a pattern in the hidden one paints nothing in the other.
        self._id_prefix = f"fitdoctor{width}"

    def write(self, text: str, *, size: float = FONT_SIZE, colour: str = INK, bold: bool = False) -> None:
        font = {"font_size": size if size != FONT_SIZE else None, "font_weight": "bold" if bold else None}
        for line in wrap(text, self.inner_width, size * (_BOLD_WIDTH if bold else 1), most_lines=3):
            self._text(line, MARGIN, self._cursor + size, colour, **font)
            self._cursor += size * _LEADING

    def heading(self, title: str, note: str = "") -> None:
        self._cursor += _PANEL_GAP if self._elements else 0
        self._captions.append(f"{title}, {note}." if note else f"{title}.")
        self.write(title, size=_HEADING_SIZE, bold=True)
        if note:
            self.write(note, colour=MUTED)
        self._cursor += FONT_SIZE / 2

    def plot(self, x: AxisScale, y: AxisScale, x_title: str = "", height: float = style.PLOT_HEIGHT) -> Plot:
        (plot,) = self._side_by_side(x, y, [""], height)
        if x_title:
            title = shorten(x.titled(x_title), plot.width)
            self._text(title, self.width - MARGIN, self._cursor + FONT_SIZE, MUTED, text_anchor="end")
            self._cursor += FONT_SIZE + 2
        return plot

    def panels(self, x: AxisScale, y: AxisScale, titles: Sequence[str], height: float) -> list[Plot]:
        """One titled plot for each title, on the same scales: side by side where they fit, and otherwise stacked."""
        groups = [titles] if self.inner_width >= _NARROWEST_PANEL * len(titles) else [[title] for title in titles]
        return [plot for group in groups for plot in self._side_by_side(x, y, group, height)]

    def rows(self, x: AxisScale, labels: Sequence[tuple[str, str]]) -> list[Row]:
        """A track under each title and note, all along one axis."""
        rows = []
        for title, note in labels:
            self._write_pair(title, note)
            box = (MARGIN, self._cursor + 1, self.inner_width, _BAR_HEIGHT)
            rows.append(Row(x, _ACROSS_A_ROW, *box, self._key, self._id_prefix))
            self._elements.append(
                svg.element("rect", x=box[0], y=box[1], width=box[2], height=box[3], fill=style.TRACK)
            )
            self._cursor += _BAR_HEIGHT + _ROW_GAP
        self._cursor -= _ROW_GAP / 2
        self._x_axis(x, MARGIN, self.inner_width)
        self._cursor += _TICK_ROOM
        self.plots += rows
        return rows

    def key(self, *, columns: bool = False) -> None:
        """Explain each mark that was labelled since the last key, flowing over as many lines as that takes."""
        if not self._key:
            return
        self._captions.append(f"Shown: {'; '.join(self._key)}.")
        left = float(MARGIN)
        self._cursor += FONT_SIZE / 2
        widest = _KEY_WIDTH + max(width_of(printable(label)) for label in self._key)
        for label, look in self._key.items():
            shown = shorten(label, self.inner_width - _KEY_WIDTH)
            width = widest if columns else _KEY_WIDTH + width_of(shown)
            if left > MARGIN and left + width > self.width - MARGIN:
                left = MARGIN
                self._cursor += FONT_SIZE * _LEADING + 2
            self._sample(look, left, self._cursor + FONT_SIZE * 2 / 3)
            self._text(shown, left + _KEY_WIDTH, self._cursor + FONT_SIZE, INK)
            left += width + _KEY_GAP
        self._cursor += FONT_SIZE * _LEADING
        self._key.clear()

    def to_svg(self, title: str, description: str) -> str:
        height = round(self._cursor + MARGIN)
        root = svg.element(
            "svg",
            xmlns="http://www.w3.org/2000/svg",
            role="img",
            width=self.width,
            height=height,
            viewBox=f"0 0 {self.width} {height}",
            font_family=style.FONTS,
            font_size=FONT_SIZE,
            stroke_linejoin="round",
        )
        definitions = svg.element("defs")
        definitions.extend(svg.hatch_patterns(self._id_prefix))
        root.append(svg.element("title", printable(title)))
        root.append(svg.element("desc", printable(" ".join([description, *self._captions]))))
        root.extend([definitions, svg.element("rect", width=self.width, height=height, fill="white"), *self._elements])
        for plot in self.plots:
            # Named by its place, so that charts which share a page and an id also share its meaning.
            name = "-".join([self._id_prefix, *(f"{n:.0f}" for n in (plot.left, plot.top, plot.width, plot.height))])
            clip = svg.element("clipPath", id=name)
            clip.append(svg.element("rect", x=plot.left, y=plot.top, width=plot.width, height=plot.height))
            definitions.append(clip)
            plot.clipped.set("clip-path", f"url(#{name})")
            root.extend([plot.clipped, plot.unclipped])
        return tostring(root, encoding="unicode") + "\n"

    def _text(self, text: str, x: float, y: float, colour: str, **attributes: str | float | None) -> None:
        self._elements.append(svg.element("text", text, x=x, y=y, fill=colour, **attributes))

    def _rule(self, start: svg.Pixel, end: svg.Pixel, colour: str) -> None:
        self._elements.append(svg.line([start, end], LineStyle(colour, width=1)))

    def _write_pair(self, title: str, note: str) -> None:
        """A title with its note to the right or, where both do not fit, below."""
        self._captions.append(f"{title}: {note}.")
        fits = width_of(printable(title)) * _BOLD_WIDTH + _KEY_GAP + width_of(printable(note)) <= self.inner_width
        if fits:
            self._text(printable(note), self.width - MARGIN, self._cursor + FONT_SIZE, MUTED, text_anchor="end")
        self.write(title, bold=True)
        if not fits:
            self.write(note, colour=MUTED)

    def _side_by_side(self, x: AxisScale, y: AxisScale, titles: Sequence[str], height: float) -> list[Plot]:
        ticks = y.ticks(round(height / _Y_TICK_SPACING))
        indent = max((width_of(label) for _, label in ticks), default=0) + FONT_SIZE / 2
        width = (self.inner_width - indent - (len(titles) - 1) * MARGIN) / len(titles)
        top = self._cursor + (2 * FONT_SIZE if any(titles) else 0)
        self._cursor = top + height
        for place, label in ticks:
            baseline = self._cursor - place * height + FONT_SIZE / 3
            self._text(label, MARGIN + indent - FONT_SIZE / 2, baseline, MUTED, text_anchor="end")
        plots = []
        for column, title in enumerate(titles):
            left = MARGIN + indent + column * (width + MARGIN)
            if title:
                self._text(shorten(title, width / _BOLD_WIDTH), left, top - FONT_SIZE / 2, INK, font_weight="bold")
            for level in (self._cursor - place * height for place, _ in ticks):
                self._rule((left, level), (left + width, level), style.GRID)
            self._x_axis(x, left, width)
            plots.append(Plot(x, y, left, top, width, height, self._key, self._id_prefix))
        self._cursor += _TICK_ROOM
        self.plots += plots
        return plots

    def _x_axis(self, x: AxisScale, left: float, width: float) -> None:
        self._rule((left, self._cursor), (left + width, self._cursor), style.RULE)
        for at, label in _ticks_that_fit(x, width):
            self._rule((left + at, self._cursor), (left + at, self._cursor + _TICK_LENGTH), style.RULE)
            self._text(label, left + at, self._cursor + _TICK_ROOM - FONT_SIZE / 2, MUTED, text_anchor="middle")

    def _sample(self, look: LineStyle | Area, left: float, middle: float) -> None:
        right = left + _SAMPLE_WIDTH
        if isinstance(look, Area):
            corners = [(left, middle - 5), (right, middle - 5), (right, middle + 5), (left, middle + 5)]
            self._elements += svg.area([corners], look, self._id_prefix)
            return
        if look.width:
            self._elements.append(svg.line([(left, middle), (right, middle)], look))
        if look.marker:
            places = (left, right) if look.marker == "tick" else ((left + right) / 2,)
            self._elements.append(svg.markers([(place, middle) for place in places], look.marker, look))


def _ticks_that_fit(x: AxisScale, width: float) -> list[tuple[float, str]]:
    """Every tick with its distance from the left, or every second or third one until no two labels touch."""
    every = x.ticks(max(2, round(width / _X_TICK_SPACING)))
    reach = [(place * width, width_of(label) / 2, label) for place, label in every]
    inside = [(at, half, label) for at, half, label in reach if half - MARGIN <= at <= width + MARGIN - half]
    stride = 1
    while any(a + half_a + FONT_SIZE > b - half_b for (a, half_a, _), (b, half_b, _) in pairwise(inside[::stride])):
        stride += 1
    return [(at, label) for at, _, label in inside[::stride]]
