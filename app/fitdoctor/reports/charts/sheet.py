"""A column of text and plots that grows downward."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from fitdoctor.reports.charts.style import FONT_SIZE, INK, MARGIN, MUTED, SETTINGS
from fitdoctor.reports.charts.text import shorten, width_of, wrap
from fitdoctor.reports.wording import printable

# An SVG has 72 units to matplotlib's inch.
_DPI = 72
_LEADING = 1.4
_BOLD_WIDTH = 1.12
_HEADING_SIZE, _PANEL_GAP = 14, 20
_KEY_WIDTH, _KEY_GAP = 2.5 * FONT_SIZE, 10

# Matplotlib's settings and font objects belong to the whole process.
_LOCK = threading.Lock()


class Sheet:
    """The figure is one pixel large, so its coordinates are pixels: x from the left, and y falling from 0."""

    def __init__(self, width: int) -> None:
        self.figure = Figure(figsize=(1 / _DPI, 1 / _DPI), dpi=_DPI)
        self.width = width
        self.inner_width = width - 2 * MARGIN
        self.y = -float(MARGIN)
        self.captions: list[str] = []
        """The headings, rows and keys as sentences, for those who cannot see them."""

    def skip(self, height: float) -> None:
        self.y -= height

    def write(self, text: str, *, size: float = FONT_SIZE, colour: str = INK, bold: bool = False) -> None:
        for line in wrap(text, self.inner_width, size * (_BOLD_WIDTH if bold else 1), most_lines=3):
            self.figure.text(MARGIN, self.y - size, line, size=size, color=colour, weight="bold" if bold else "normal")
            self.skip(size * _LEADING)

    def write_pair(self, title: str, note: str) -> None:
        """A title with its note to the right or, where both do not fit, below."""
        self.captions.append(f"{title}: {note}.")
        fits = width_of(printable(title)) * _BOLD_WIDTH + _KEY_GAP + width_of(printable(note)) <= self.inner_width
        if fits:
            self.figure.text(self.width - MARGIN, self.y - FONT_SIZE, printable(note), color=MUTED, ha="right")
        self.write(title, bold=True)
        if not fits:
            self.write(note, colour=MUTED)

    def heading(self, title: str, note: str = "") -> None:
        if self.figure.texts:
            self.skip(_PANEL_GAP)
        self.captions.append(f"{title}, {note}." if note else f"{title}.")
        self.write(title, size=_HEADING_SIZE, bold=True)
        if note:
            self.write(note, colour=MUTED)
        self.skip(FONT_SIZE / 2)

    def key(self, axes: Axes) -> None:
        """Explain each labelled mark once, flowing over as many lines as that takes."""
        handles, labels = axes.get_legend_handles_labels()
        if not labels:
            return
        self.captions.append(f"Shown: {'; '.join(dict.fromkeys(labels))}.")
        x = float(MARGIN)
        self.skip(FONT_SIZE / 2)
        for label, handle in dict(zip(labels, handles, strict=True)).items():
            shown = shorten(label, self.inner_width - _KEY_WIDTH)
            width = _KEY_WIDTH + width_of(shown)
            if x > MARGIN and x + width > self.width - MARGIN:
                x = MARGIN
                self.skip(FONT_SIZE * _LEADING + 2)
            self.figure.legend([handle], [shown], loc="upper left", bbox_to_anchor=(x, self.y - 2))
            x += width + _KEY_GAP
        self.skip(FONT_SIZE * _LEADING)

    def to_svg(self) -> str:
        document = io.StringIO()
        used = Bbox.from_extents(0, round(self.y - MARGIN) / _DPI, self.width / _DPI, 0)
        self.figure.savefig(document, format="svg", bbox_inches=used)
        return document.getvalue()


@contextmanager
def open_sheet(width: int) -> Iterator[Sheet]:
    """A sheet that neither reads nor changes the caller's own matplotlib style."""
    # Ids then come from content, so equal results give equal files. A report holds two widths, which must share
    # none: a pattern in the one that is hidden paints nothing in the other.
    ids = {"svg.hashsalt": str(width)}
    with _LOCK, matplotlib.style.context(["default", SETTINGS, ids]), warnings.catch_warnings():
        # The viewer's fonts draw the text, so a glyph that matplotlib lacks is no loss.
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        yield Sheet(width)
