"""How far below the blend's error the floor lies."""

import math
from typing import NamedTuple


class Evidence(NamedTuple):
    error: float
    standard_error: float
    dummy: float
    half_error: float
    disagreement: float
    is_labelled: bool


def estimate(evidence: Evidence) -> tuple[float, float, float]:
    excess = 0.6 * evidence.disagreement + 0.6 * max(evidence.half_error - evidence.error, 0)
    floor = evidence.error * math.exp(-excess / (evidence.error or 1))
    reach = 1.645 * math.hypot(evidence.standard_error, excess / 2)
    return floor, max(floor - reach, 0), floor + reach
