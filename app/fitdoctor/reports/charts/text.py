"""Fitting text of any length and script into a width."""

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate
from unicodedata import east_asian_width

from fitdoctor.reports.charts.style import FONT_SIZE
from fitdoctor.reports.wording import printable

# The viewer's font draws the text, so widths are bounds, in ems, that hold for a wide sans-serif such as DejaVu Sans.
_EMS = {"ijl'I.,:;|/ ": 0.32, "frt!()[]-": 0.42, "cksvxyz": 0.58, "mwMW%@#&+<=>^~…→": 1.0}
_SMALL_EMS, _LARGE_EMS, _SQUARE_EMS = 0.64, 0.8, 1.25


@lru_cache(maxsize=4096)
def _ems(character: str) -> float:
    if east_asian_width(character) in "WF":
        return _SQUARE_EMS
    usual = _SMALL_EMS if character.isascii() and not character.isupper() else _LARGE_EMS
    return next((ems for characters, ems in _EMS.items() if character in characters), usual)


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
