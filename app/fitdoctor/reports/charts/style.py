"""Sizes, in pixels, and the look of each mark."""

from typing import Any

Style = dict[str, Any]

WIDE, NARROW = 720, 330
MARGIN = 14
FONT_SIZE = 12
# Ships with matplotlib, and is wider than the fonts that viewers use, so what fits in it fits in theirs.
LAYOUT_FONT = "DejaVu Sans"
VIEWER_FONTS = "-apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"

INK, MUTED, RULE, GRID, TRACK = "#1b2430", "#566170", "#9aa4b1", "#e3e7ec", "#f3f5f8"
# From Okabe and Ito's palette for colour-blind readers. Each mark also has a dash, shape or hatch of its own.
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"
_GREY = "#c3cad3"

_AREA = {"edgecolor": "white", "linewidth": 0}
NOISE: Style = {**_AREA, "facecolor": _GREY}
BIAS: Style = {**_AREA, "facecolor": BLUE, "hatch": "///"}
NOISE_OR_BIAS: Style = {**_AREA, "facecolor": _GREY, "edgecolor": BLUE, "hatch": "xx"}
VARIANCE: Style = {**_AREA, "facecolor": ORANGE}
BACKWARDS: Style = {"facecolor": "#ffffffb0", "edgecolor": INK, "linewidth": 1, "linestyle": (0, (3, 2))}
BAND: Style = {"facecolor": ORANGE, "alpha": 0.18, "linewidth": 0}

TRAINING: Style = {"color": BLUE, "linestyle": (0, (4, 1.5)), "marker": "s", "markersize": 5}
VALIDATION: Style = {"color": ORANGE, "linestyle": "solid", "marker": "o", "markersize": 6}
FORECAST: Style = {"color": ORANGE, "linestyle": (0, (1, 1.5)), "marker": "D", "markersize": 6}
BEST_POSSIBLE: Style = {"color": MUTED, "linestyle": (0, (7, 3)), "linewidth": 1.2, "zorder": 1.5}
TARGET: Style = {"color": GREEN, "linestyle": (0, (5, 2, 1, 2)), "linewidth": 1.5, "zorder": 1.5}
JUDGED: Style = {"color": INK, "linestyle": (0, (1, 2)), "linewidth": 1.2, "zorder": 1.5}

_MARK = {"linestyle": "none", "zorder": 4, "clip_on": False}
BEST: Style = {**_MARK, "marker": "*", "markersize": 17, "color": INK, "markeredgecolor": "white"}
FAILED: Style = {**_MARK, "marker": "x", "markersize": 7, "color": INK, "markeredgewidth": 1.6}
GOAL: Style = {**_MARK, "marker": "v", "markersize": 9, "color": GREEN, "markeredgecolor": "white"}
OFF_SCALE: Style = {**_MARK, "marker": "^", "markersize": 8, "color": INK, "markeredgecolor": "white"}
WHISKER: Style = {"color": INK, "linewidth": 1.2, "marker": "|", "markersize": 7, "zorder": 3}

SETTINGS: Style = {
    # Text stays text: it can be searched, and the viewer's fonts draw every script.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.color": INK,
    "font.family": LAYOUT_FONT,
    "font.size": FONT_SIZE,
    "lines.linewidth": 2,
    "hatch.linewidth": 0.8,
    "axes.edgecolor": RULE,
    "axes.facecolor": "none",
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "grid.color": GRID,
    "xtick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "ytick.major.size": 0,
    "ytick.major.pad": 6,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.handlelength": 2,
    "legend.handletextpad": 0.5,
    "legend.markerscale": 0.9,
}
