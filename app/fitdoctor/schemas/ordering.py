"""The order of names that hold numbers."""

import math
import re

DECIMAL = re.compile(r"-?[0-9]{1,300}(?:\.[0-9]+)?(?:e[-+]?[0-9]{1,3})?")
_DIGITS = re.compile(r"([0-9]{1,18})")


def natural_order(name: str) -> tuple[float, list[str | int]]:
    """Numbers by their value, and v2 before v10."""
    number = float(name) if DECIMAL.fullmatch(name) else math.inf
    return number, [int(part) if place % 2 else part for place, part in enumerate(_DIGITS.split(name))]
