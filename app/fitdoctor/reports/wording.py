"""The words and number formats that every report shares. All of it is plain text, which each format escapes."""

import math
import re
from typing import Literal

from fitdoctor.model.codes import Trend, Unit, Verdict
from fitdoctor.model.diagnosis import Gate, Position

Tone = Literal["good", "bad", "unsure"]

MISSING = "n/a"

VERDICTS: dict[Verdict, str] = {
    "underfitting": "Underfitting",
    "overfitting": "Overfitting",
    "both": "Underfitting and overfitting",
    "good_fit": "Good fit",
    "diverged": "Diverged",
    "inconclusive": "Inconclusive",
}

TRENDS: dict[Trend, str] = {
    "turned_up": "past its best",
    "improving": "still improving",
    "plateau": "levelled off",
    "diverged": "diverged",
    "too_short": "too short to tell",
}

# Enough to tell 99.87% from 99.91%; the JSON has every digit.
_DIGITS = 4
# Outside this range, a row of zeros is harder to read than an exponent.
_SMALLEST_PLAIN, _LARGEST_PLAIN = 1e-4, 1e12
# Controls, line separators, marks that reorder the text around them, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line, with each character that could steer a terminal or break XML spelled out, as in \\x1b."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def number(value: float | None) -> str:
    if value is None:
        return MISSING
    if value == 0:
        return "0"
    if not math.isfinite(value) or not _SMALLEST_PLAIN <= abs(value) < _LARGEST_PLAIN:
        return f"{value:.{_DIGITS}g}"
    return f"{value:,.0f}" if abs(value) >= 10 ** (_DIGITS - 1) else f"{value:,.{_DIGITS}g}"


def score(value: float | None, unit: Unit | None) -> str:
    """A score in the request's units: 0.24, or 24%."""
    return number(value) + ("%" if unit == "percent" and value is not None else "")


def distance(value: float | None, unit: Unit | None) -> str:
    """A difference between two scores: 0.21, or 21 points."""
    text = number(value)
    if unit != "percent" or value is None:
        return text
    return f"{text} point" if text in ("1", "-1") else f"{text} points"


def position(x: Position) -> str:
    """A step, a size or a parameter's value, in full so that it can be typed back."""
    if isinstance(x, bool) or not isinstance(x, int | float):
        return str(x)
    return f"{x:,.0f}" if x == int(x) and abs(x) < _LARGEST_PLAIN else f"{x:.6g}"


def gate_line(gate: Gate) -> str:
    return "Gate passed" if gate.passed else f"Gate failed: {', '.join(gate.reasons)}"


def tone(verdict: Verdict, gate: Gate) -> Tone:
    if not gate.passed:
        return "bad"
    return "good" if verdict == "good_fit" else "unsure"
