"""Where a language model that is trained from scratch will end, and what another rate or more tokens would give.

At that scale every change is small, so the forecasts for small networks are far too hopeful.
"""

import json
import math
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import numpy as np

from fitdoctor.forecast.network import Array
from fitdoctor.forecast.reruns import Outlook
from fitdoctor.forecast.run_forecast import StepOutlook
from fitdoctor.forecast.run_outputs import HELPFUL_SHARE

FITTED_FILE = "language.json"
# The shares of its plan at which a run is forecast. Between them, answers are interpolated.
SHARES = (0.15, 0.25, 0.35, 0.5, 0.65, 0.8, 0.9)
# A rate has begun to decay once it is under this share of its peak.
_DECAYING = 0.9

Schedule = Literal["unknown", "level", "decaying"]


@cache
def _fitted() -> dict[str, Any]:
    fitted: dict[str, Any] = json.loads(files(__package__).joinpath(FITTED_FILE).read_bytes())
    return fitted


def changes() -> dict[str, Outlook]:
    """By action."""
    return {action: Outlook(*figures) for action, figures in _fitted()["changes"].items()}


def schedule_of(rates: Array | None) -> Schedule:
    return "unknown" if rates is None else "decaying" if rates[-1] < _DECAYING * rates.max() else "level"


def straight_gain(steps: Array, losses: Array, end: float) -> float:
    """What the loss gains by `end` if it keeps the slope of its last half, against the logarithm of the step."""
    late = min(int(np.searchsorted(steps, steps[-1] / 2)), len(steps) - 2)
    slope = np.polyfit(np.log(steps[late:].clip(min=steps[-1] / 4)), losses[late:], 1)[0]
    return max(-float(slope), 0.0) * math.log(end / steps[-1])


def at_the_end(steps: Array, losses: Array, rates: Array | None, end: float) -> StepOutlook:
    share, best = steps[-1] / end, float(losses.min())
    multiples = [np.interp(share, SHARES, row) for row in _fitted()["multiples"][schedule_of(rates)]]
    most, middle, least = (float(each) * straight_gain(steps, losses, end) for each in multiples)
    p_helps = 1 - float(np.interp(HELPFUL_SHARE * best, [0, least, middle, most, 2 * most], [0, 0.05, 0.5, 0.95, 1]))
    return StepOutlook(end, best - middle, best - most, best - least, p_helps, share >= SHARES[0])
