"""Which way a training run is going."""

import math

from fitdoctor.diagnosis.course import Course
from fitdoctor.diagnosis.double_descent import Hump, find_hump
from fitdoctor.diagnosis.floats import exceeds
from fitdoctor.schemas.codes import Trend

# With fewer evaluations, a bend cannot be told from noise.
MIN_POINTS = 4
# In the labelled OverfitGuard histories, runs that end up to 3% above their best are healthy, and from 5% overfit.
TURNED_UP = 0.04
# A gain over the last third of a run that is worth as much training again.
STILL_IMPROVING = 0.02
# An untrained network settles by about this much as its output bias finds the class balance.
NEVER_MOVED = 0.02
# Any steady fall beyond this, late in a run, is slow learning rather than none.
_STILL_MOVING = 0.002
# Noise does not double both errors at once.
BLOWN_UP = 2.0
# Where one evaluation typically misses the next by this share, the last checkpoint is a draw of lots.
_SWINGING = 0.2
# A hump must stand this many standard errors high: it is the most marked of many candidates.
_HUMP_NOISE = 8.0


def find_trend(validation: Course, least_rise: float) -> Trend:
    if len(validation.levels) < MIN_POINTS:
        return "too_short"
    if validation.rises_for_good(least_rise) or _lost_all_it_gained(validation, least_rise):
        return "turned_up"
    return "improving" if validation.late_fall().beyond(STILL_IMPROVING) else "plateau"


def _lost_all_it_gained(course: Course, least_rise: float) -> bool:
    """Swings can be so wild that they hide any rise. Then the whole last third is still far worse than the start."""
    late = course.levels[-max(len(course.levels) // 3, MIN_POINTS - 1) :]
    return exceeds(float(late.min() - course.levels[0]), max(2 * math.log(BLOWN_UP), math.log1p(least_rise)))


def swings(course: Course) -> bool:
    return course.noise(1) > math.log1p(_SWINGING)


def blew_up(course: Course) -> bool:
    """It ends far above its best, and has given back at least half of what it had gained."""
    lowest, first, last = course.smooth.min(), course.every_level[0], course.every_level[-1]
    return exceeds(float(last - lowest), max(math.log(BLOWN_UP), float(first - lowest) / 2))


def never_moved(course: Course) -> bool:
    if len(course.levels) < MIN_POINTS:
        return False
    return not course.whole_fall().beyond(NEVER_MOVED) and not course.late_fall().beyond(_STILL_MOVING)


def second_descent(validation: Course) -> Hump | None:
    """A lasting rise between two falls, as places in the series."""
    if len(validation.levels) < MIN_POINTS:
        return None
    least = max(math.log1p(TURNED_UP), _HUMP_NOISE * validation.noise(validation.smooth_width))
    hump = find_hump(validation.smooth, least)
    if not hump or validation.every_level[0] - validation.smooth[hump.valley] <= least:
        return None
    return Hump(*map(validation.point_of, hump))
