"""Fitting text of any length and script into a width."""

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

from matplotlib.font_manager import findfont, get_font
from matplotlib.ft2font import LoadFlags

from fitdoctor.reports.charts.style import FONT_SIZE, LAYOUT_FONT
from fitdoctor.reports.wording import printable

# In ems. What the layout font lacks is mostly Chinese, Japanese, Korean or emoji, which are about square.
_UNKNOWN_WIDTH = 1.25
_MEASURING_SIZE = 100


@lru_cache(maxsize=4096)
def _ems(character: str) -> float:
    font = get_font(findfont(LAYOUT_FONT))
    if not font.get_char_index(ord(character)):
        return _UNKNOWN_WIDTH
    font.set_size(_MEASURING_SIZE, 72)
    return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 2**16 / _MEASURING_SIZE


def width_of(text: str, size: float = FONT_SIZE) -> float:
    return size * sum(map(_ems, text))


def shorten(text: str, width: float, size: float = FONT_SIZE) -> str:
    """One line. The middle gives way, because long names tend to differ at their ends."""
    text = printable(text)
    if width_of(text, size) <= width:
        return text
    half = (width - width_of("…", size)) / 2
    return f"{text[: _fitting(text, half, size)]}…{text[len(text) - _fitting(text[::-1], half, size) :]}"


def wrap(text: str, width: float, size: float, most_lines: int) -> list[str]:
    rest, lines = printable(text), list[str]()
    while len(lines) < most_lines - 1 and (count := _fitting(rest, width, size)) < len(rest):
        space = rest.rfind(" ", count // 2, count + 1)
        end = space if space > 0 else count
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return [*lines, shorten(rest, width, size)]


def _fitting(text: str, width: float, size: float) -> int:
    """How many leading characters fit."""
    return bisect_right(list(accumulate(map(_ems, text))), width / size)
