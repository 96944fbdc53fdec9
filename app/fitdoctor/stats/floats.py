"""Keeps rounding error out of answers and verdicts, so that 0.97, 97 and an error of 0.03 agree."""

from functools import lru_cache

# More than any score is measured to, and fewer than a subtraction leaves intact.
_TEN_DIGITS = ".10g"
_SLACK = 1e-8


# One answer tidies the same few numbers again and again.
@lru_cache(maxsize=64)
def tidy(value: float) -> float:
    return float(format(value, _TEN_DIGITS)) + 0.0


def exceeds(value: float, bound: float) -> bool:
    return value - bound > _SLACK * abs(bound)


def whole_if_possible(value: float) -> int | float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
