"""A validation error that rises and then falls again."""

from typing import NamedTuple

import numpy as np

from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.scale import Floats


class Hump(NamedTuple):
    valley: int
    peak: int
    recovery: int


def find_hump(errors: Floats, least: Floats | float) -> Hump | None:
    """The highest peak that stands more than `least` above some point on each side of it."""
    before, after = np.minimum.accumulate(errors), np.minimum.accumulate(errors[::-1])[::-1]
    heights = errors - np.maximum(before, after) - least
    peak = int(heights.argmax())
    if heights[peak] <= 1e-9 * abs(errors[peak]):
        return None
    return Hump(int(errors[:peak].argmin()), peak, peak + int(errors[peak:].argmin()))


def check_points(draft: Draft, cases: list[Case], places: list[str], moral: str) -> None:
    """For a sweep or a learning curve: a peak that comes of the gap, and not of a worse training score."""
    errors = np.array([case.validation.error for case in cases])
    least = np.array([max(case.task.tolerance(case.validation.error), case.validation.margin) for case in cases])
    hump = find_hump(errors, least)
    if hump and (cases[hump.peak].variance or 0.0) > (cases[hump.recovery].variance or 0.0) + least[hump.peak]:
        warn(draft, [(places[index], errors[index]) for index in hump], moral)


def warn(draft: Draft, turns: list[tuple[str, float]], moral: str) -> None:
    valley, peak, recovery = (f"{draft.task.scale.say(error)} at {place}" for place, error in turns)
    draft.warn(
        "double_descent",
        "info",
        f"Validation goes from {valley} to {peak}, then improves again to {recovery}: double descent. {moral}",
    )
