"""Lines, markers and areas as SVG elements. They have no style attribute, which a page's content policy would block."""

import math
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element

from fitdoctor.reports.charts.style import BLUE, INK, Area, Hatch, LineStyle, Marker

Pixel = tuple[float, float]

_HATCH_SPACING = 6
_HATCHES: dict[Hatch, tuple[str, str]] = {"lines": ("M3 0V6", "white"), "crosses": ("M3 0V6M0 3H6", BLUE)}


def _ring(corners: int, turn: float, radii: Sequence[float] = (1,)) -> list[list[Pixel]]:
    """A closed outline whose first corner is this many degrees clockwise from the top."""
    angles = [math.radians(turn + 360 * index / corners) for index in range(corners)]
    ring = [(r * math.sin(angle), -r * math.cos(angle)) for angle, r in zip(angles, [*radii] * corners, strict=False)]
    return [[*ring, ring[0]]]


# The strokes of each marker, around the origin and with a radius of about 1.
_MARKERS: dict[Marker, list[list[Pixel]]] = {
    "circle": _ring(12, 0),
    "square": _ring(4, 45, [math.sqrt(2)]),
    "diamond": _ring(4, 0),
    "up": _ring(3, 0),
    "down": _ring(3, 180),
    "star": _ring(10, 0, (1, 0.42)),
    "cross": [[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]],
    "tick": [[(0, -1), (0, 1)]],
}


def element(tag: str, text: str | None = None, **attributes: str | float | None) -> Element:
    """Attributes are named with underscores for hyphens, and those that are None are left out."""
    made = Element(tag, {name.replace("_", "-"): _text(v) for name, v in attributes.items() if v is not None})
    made.text = text
    return made


def _text(value: str | float) -> str:
    return value if isinstance(value, str) else f"{round(value, 2):g}"


def _path(strokes: Iterable[Iterable[Pixel]]) -> str:
    return "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in stroke) for stroke in strokes)


def line(pixels: Sequence[Pixel], look: LineStyle) -> Element:
    return element(
        "path",
        d=_path([pixels]),
        fill="none",
        stroke=look.colour,
        stroke_width=look.width,
        stroke_dasharray=look.dash or None,
        opacity=look.opacity if look.opacity < 1 else None,
    )


def markers(pixels: Sequence[Pixel], marker: Marker, look: LineStyle, *, turned: bool = False) -> Element:
    """`turned` lays each marker on its side, as the ends of an upright whisker are."""
    radius = look.size / 2
    shape = [[(dy, dx) if turned else (dx, dy) for dx, dy in stroke] for stroke in _MARKERS[marker]]
    strokes = ([(x + radius * dx, y + radius * dy) for dx, dy in stroke] for x, y in pixels for stroke in shape)
    drawn_in_outline = look.hollow or marker in ("cross", "tick")
    return element(
        "path",
        d=_path(strokes),
        fill="white" if drawn_in_outline else look.colour,
        stroke=look.colour if drawn_in_outline else "white",
        stroke_width=1.4 if drawn_in_outline else 0.6,
        opacity=look.opacity if look.opacity < 1 else None,
    )


def area(outlines: Sequence[Sequence[Pixel]], look: Area, id_prefix: str) -> Iterator[Element]:
    path = _path([*outline, outline[0]] for outline in outlines)
    edge = {"stroke": INK, "stroke_dasharray": "3 2"} if look.outlined else {}
    yield element("path", None, d=path, fill=look.colour, fill_opacity=look.opacity, **edge)
    if look.hatch:
        yield element("path", d=path, fill=f"url(#{id_prefix}{look.hatch})")


def hatch_patterns(id_prefix: str) -> Iterator[Element]:
    for name, (path, colour) in _HATCHES.items():
        tile = {"width": _HATCH_SPACING, "height": _HATCH_SPACING}
        placed = {"patternUnits": "userSpaceOnUse", "patternTransform": "rotate(45)"}
        pattern = element("pattern", None, id=id_prefix + name, **tile, **placed)
        pattern.append(element("path", d=path, stroke=colour, stroke_width=0.8))
        yield pattern
