"""How a number is written for a person, in a diagnosis and in its reports alike."""

import math
from collections.abc import Sequence
from functools import lru_cache

from fitdoctor.schemas.codes import Unit
from fitdoctor.schemas.diagnosis import Position

MISSING = "n/a"

# Enough to tell 99.87% from 99.91%; the JSON has every digit.
_DIGITS = 4
# Outside this range, a row of zeros is harder to read than an exponent.
_SMALLEST_PLAIN, _LARGEST_PLAIN = 1e-4, 1e12


@lru_cache(maxsize=64)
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


def change(value: float) -> str:
    """A difference with its sign, to the three digits that an estimate deserves: +0.0123."""
    return f"{'+' if value > 0 else ''}{number(float(f'{value:.3g}'))}"


def position(x: Position) -> str:
    """A step, a size or a parameter's value, in full so that it can be typed back."""
    if isinstance(x, bool) or not isinstance(x, int | float):
        return str(x)
    return f"{x:,.0f}" if x == int(x) and abs(x) < _LARGEST_PLAIN else f"{x:.6g}"


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def probability(value: float) -> str:
    return "under 1%" if value < 0.005 else f"{value:.0%}"


def rough(values: Sequence[float], unit: Unit | None) -> list[str]:
    """Forecasts deserve fewer digits than measurements: the fewest, from two, that tell the first two apart."""
    for digits in range(2, _DIGITS):
        rounded = [float(f"{value:.{digits}g}") for value in values]
        if abs(rounded[0] - rounded[1] - (values[0] - values[1])) < abs(values[0] - values[1]) / 4:
            break
    return [_with_trailing_zeros(value, digits) + ("%" if unit == "percent" else "") for value in rounded]


def _with_trailing_zeros(value: float, digits: int) -> str:
    return f"{value:#.{digits}g}".rstrip(".") if _SMALLEST_PLAIN <= abs(value) < 10**digits else number(value)
