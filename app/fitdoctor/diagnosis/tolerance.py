"""What counts as small."""

from fitdoctor.diagnosis.scale import Scale

# Less than a round of tuning usually moves an error, and more than a change of seed does.
SHARE_OF_ERROR = 0.15
# A few points of a rate are read in points: 3% against 4% is no finding, though it is a third more.
RATE_POINTS = 0.015
# Those points count only up to this share of the error, so that 0.1% against 1% is one.
RATE_POINTS_SHARE = 0.5
# Near a perfect rate, a few mislabelled rows explain this much, unless best_possible says otherwise.
RATE_FLOOR = 0.005
# A score with no perfect value is measured from 0, which is far from where its errors lie.
SHARE_OF_SCORE = 0.02
# A ruler that holds less than this share of the avoidable error is not where the work is.
SHARE_OF_AVOIDABLE = 0.25
# Two runs on the same rows can be told apart more finely than two sets of rows.
CHANGE_SHARE = 0.5


def default_tolerance(scale: Scale, level: float, best_possible: float | None) -> float:
    """The tolerance around an error of this size."""
    if level < 0:
        return SHARE_OF_SCORE * -level
    if not scale.metric.is_rate:
        return SHARE_OF_ERROR * level
    points = min(RATE_POINTS, RATE_POINTS_SHARE * level)
    return max(SHARE_OF_ERROR * level, points, 0.0 if best_possible else RATE_FLOOR)
