"""What the shape of a run says about its learning rate."""

import math

import numpy as np

from fitdoctor.diagnosis.observed import Priority, Suggestion
from fitdoctor.runs.series import Series
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.numerals import number
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.log_curve import STILL_IMPROVING, UNMISTAKABLE, median

# Fewer evaluations show neither a straight line nor a stall.
_LEAST_POINTS = 6
# A sound run gains most of what it will gain early on. Under this share, in a straight line, it has not begun.
_BARELY_BEGUN = 0.3
# No untrained classifier starts under this cross-entropy.
_TRAINED = 0.45
# Straight: the second half of the run gains at least this share of what the first half did.
_STRAIGHT = 0.55
# Smooth: the noise of one evaluation is under this share of the whole fall.
_SMOOTH = 0.02
# Rounding and the order of the batches move an epoch's mean loss by less than this.
_LEAST_SETBACK = 0.004
# Training has overshot where it rises this many times above its start. So has a first epoch this many times as bad as
# the next, if the rest of the run gains under this share.
_OVERSHOT, _NOTHING_AFTER = 1.7, 0.04
# Or one that falls this many times over in one evaluation, and this many in all. Raw targets give a gentler fall.
_SUDDEN, _FAR_OVERSHOT = 10.0, 600.0
# A classifier that ends above this share of ln 2 needs only this much of a first fall to have overshot.
_POOR, _OVERSHOT_ONCE = 0.9, 1.4
# An untrained cross-entropy is ln k, and no vocabulary has a million words.
_ABSURD_CROSS_ENTROPY = math.log(1e6)
# Steps that are too large shake validation too, by at least this share of training's noise. Small batches do not.
_SHAKEN = 0.3
# By how much to change a rate that is plainly wrong. A factor of three would only tune it.
_CORRECTION = 10
_RATE_TITLES = {
    10: "Multiply the learning rate by ten",
    3: "Triple the learning rate",
    1 / 3: "Lower the learning rate to a third",
    1 / 10: "Lower the learning rate to a tenth",
}


def wrong_rate(run: TrainingRun, priority: Priority = Priority.SUGGESTED) -> Suggestion | None:
    """The case for another rate, where the loss has the shape that a rate far too low or too high gives."""
    loss = run.loss or run.main
    has_rate = run.criteria.family in (None, "neural_network", "fine_tune", "gradient_boosting")
    if not has_rate or not loss or loss.validation.count < _LEAST_POINTS:
        return None
    validation, train, say = loss.validation, loss.train, loss.scale.say
    # A model that was trained before has little left to gain, at any rate.
    is_trained = run.criteria.family == "fine_tune" or (run.has_cross_entropy and validation.first < _TRAINED)
    if loss.is_loss and not is_trained and _creeps(validation):
        fall = 1 - float(validation.errors[-1]) / validation.first
        reason = (
            f"Validation {loss.name} falls smoothly, in a straight line, by only {number(round(100 * fall, 2))}% in "
            "all. Steps that are too small give that shape."
        )
        return Suggestion("raise_learning_rate", priority, reason, rate_title(run, _CORRECTION))
    if not train or train.count < _LEAST_POINTS or run.has_cycles:
        return None
    if loss.is_loss and _overshoots(run, train, validation):
        course = f"peaks at {say(float(train.errors.max()))}, worse than an untrained model, before it gets to"
        # Such a start spoils whatever follows it, a turning point included.
        priority = min(priority, Priority.DOUBT)
    elif _thrashes(train, validation):
        course = "gives back as much as it gains, and stays near"
    else:
        return None
    reason = f"Training {loss.name} {course} {say(train.late)}. Steps that are too large give that shape."
    return Suggestion("lower_learning_rate", priority, reason, rate_title(run, 1 / _CORRECTION))


def is_too_high(run: TrainingRun) -> bool:
    return (rate := wrong_rate(run)) is not None and rate.code == "lower_learning_rate"


def rate_title(run: TrainingRun, factor: float) -> str:
    if run.rates is None or not (peak := float(np.nanmax(run.rates))) > 0:
        return _RATE_TITLES[factor]
    return f"{'Raise' if factor > 1 else 'Lower'} the learning rate from {peak:.2g} to {peak * factor:.2g}"


def _creeps(validation: Series) -> bool:
    levels = validation.curve.levels
    start, quarter, half, end = np.interp([0, 0.25, 0.5, 1], np.linspace(0, 1, len(levels)), levels).tolist()
    if validation.lowest <= 0 or not 0 < start - end < -math.log1p(-_BARELY_BEGUN):
        return False
    is_straight = exceeds(half - end, _STRAIGHT * (start - half))
    # A schedule that decays bends the line in the second half.
    is_straight |= exceeds(quarter - half, _STRAIGHT * (start - quarter)) and start - end < _BARELY_BEGUN / 3
    never_rises = bool((np.diff(levels) <= 0).all())
    return is_straight and (never_rises or exceeds(_SMOOTH * (start - end), validation.curve.noise()))


def _overshoots(run: TrainingRun, train: Series, validation: Series) -> bool:
    """The first steps made the model far worse than it was untrained."""
    curve, levels = train.curve, train.curve.levels
    if not run.shows_its_start:
        return False
    rise = float(levels[: len(levels) // 3 + 1].max() - levels[0])
    is_shared = exceeds(float(validation.errors.max()), _OVERSHOT * min(validation.first, train.first))
    if is_shared and exceeds(rise, max(math.log(_OVERSHOT), UNMISTAKABLE * curve.noise())):
        return True
    late = median(levels[-max(1, len(levels) // 4) :])
    height, gained_later = float(levels[0]) - late, median(levels[len(levels) // 4 :][:3]) - late
    task = run.task_metric
    if run.has_cross_entropy and task and task.scale.metric.counts_answers:
        # No untrained classifier is this far above one that ends as poorly as this.
        is_poor = exceeds(train.late, _POOR * math.log(2)) and not exceeds(gained_later, _NOTHING_AFTER)
        is_absurd = exceeds(train.first, _ABSURD_CROSS_ENTROPY) and exceeds(height, math.log(_SUDDEN))
        is_absurd &= train.scale.metric.name == "log_loss"
        return is_absurd or (is_poor and exceeds(float(levels[0] - levels[1]), math.log(_OVERSHOT_ONCE)))
    is_sudden = exceeds(float(-np.diff(levels[:4]).min()), math.log(_SUDDEN))
    if is_sudden and exceeds(height, math.log(_FAR_OVERSHOT)) and not exceeds(gained_later, math.log(2)):
        return True
    has_stalled = (np.diff(levels) > 0).any() and not exceeds(median(levels[1:4]) - late, _NOTHING_AFTER)
    return bool(has_stalled) and exceeds(float(levels[0] - levels[1]), math.log(_OVERSHOT))


def _thrashes(train: Series, validation: Series) -> bool:
    """With sound steps, training gains more after its first evaluations than it ever gives back."""
    levels = train.curve.levels
    gained = median(levels[1:4]) - median(levels[-max(1, len(levels) // 4) :])
    setback = float((levels - np.minimum.accumulate(levels)).max())
    is_shaken = exceeds(validation.curve.noise(), _SHAKEN * train.curve.noise())
    gains_steadily = validation.curve.late_fall().beyond(STILL_IMPROVING) and validation.best == validation.end
    return is_shaken and exceeds(setback, max(gained, _LEAST_SETBACK)) and not gains_steadily
