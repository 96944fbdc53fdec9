"""Sizes, in pixels, and the look of each mark."""

from dataclasses import dataclass
from typing import Literal

Marker = Literal["circle", "square", "diamond", "up", "down", "star", "cross", "tick"]
Hatch = Literal["lines", "crosses"]

WIDE, NARROW = 720, 330
MARGIN = 14
FONT_SIZE = 12
PLOT_HEIGHT = 240
FONTS = "-apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"

INK, MUTED, RULE, GRID, TRACK = "#1b2430", "#566170", "#9aa4b1", "#e3e7ec", "#f3f5f8"
# From Okabe and Ito's palette for colour-blind readers. Each mark also has a dash, shape or hatch of its own.
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"
_GREY = "#c3cad3"
# What each colour becomes in a report on a dark screen. The others stand out on both.
IN_THE_DARK = {"white": "var(--paper)", INK: "var(--ink)", MUTED: "var(--muted)", GRID: "var(--line)"}
IN_THE_DARK |= {TRACK: "var(--wash)", RULE: "#7d8896", _GREY: "#5b6675", BLUE: "#3d9be0", ORANGE: "#f07f2a"}


@dataclass(frozen=True)
class LineStyle:
    """A line, markers, or both."""

    colour: str
    width: float = 2
    """With 0, only the markers are drawn."""
    dash: str = ""
    marker: Marker | None = None
    size: float = 6
    hollow: bool = False
    opacity: float = 1


@dataclass(frozen=True)
class Area:
    colour: str
    opacity: float = 1
    hatch: Hatch | None = None
    outlined: bool = False


NOISE = Area(_GREY)
BIAS = Area(BLUE, hatch="lines")
NOISE_OR_BIAS = Area(_GREY, hatch="crosses")
VARIANCE = Area(ORANGE)
BACKWARDS = Area("white", opacity=0.7, outlined=True)
BAND = Area(ORANGE, opacity=0.18)

TRAINING = LineStyle(BLUE, dash="8 3", marker="square", size=5.5)
VALIDATION = LineStyle(ORANGE, marker="circle", size=7)
SEED = LineStyle(ORANGE, width=1, opacity=0.45)
FORECAST = LineStyle(ORANGE, dash="2 3", marker="diamond", size=10)
BEST_POSSIBLE = LineStyle(MUTED, width=1.2, dash="8 4")
DUMMY = LineStyle(RULE, width=1.5, dash="2 2")
TARGET = LineStyle(GREEN, width=1.5, dash="8 3 2 3")
JUDGED = LineStyle(INK, width=1.2, dash="1 3")
WHISKER = LineStyle(INK, width=1.2, marker="tick", size=8)
# The best run, and then the others: no two share both colour and dash.
RUNS = [
    LineStyle(INK, width=3),
    *(
        LineStyle(colour, width=1.5, dash=dash)
        for dash in ("", "6 3")
        for colour in (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9")
    ),
]

BEST = LineStyle(INK, width=0, marker="star", size=17)
FAILED = LineStyle(INK, width=0, marker="cross", size=7)
GOAL = LineStyle(GREEN, width=0, marker="down", size=11)
OFF_SCALE = LineStyle(INK, width=0, marker="up", size=10)
