"""What the shape of a run says about its learning rate."""

import math

import numpy as np

from fitdoctor.diagnosis.floats import exceeds
from fitdoctor.diagnosis.log_curve import STILL_IMPROVING, median
from fitdoctor.diagnosis.series import Series
from fitdoctor.diagnosis.subject import Candidate, Priority
from fitdoctor.diagnosis.training_run import TrainingRun
from fitdoctor.schemas.numerals import number

# Fewer evaluations show neither a straight line nor a stall.
_LEAST_POINTS = 6
# A sound run gains most of what it will gain early on. Under this share, in a straight line, it has not begun.
_BARELY_BEGUN = 0.3
# Straight: the second half of the run gains at least this share of what the first half did.
_STRAIGHT = 0.55
# Smooth: the noise of one evaluation is under this share of the whole fall.
_SMOOTH = 0.02
# Rounding and the order of the batches move an epoch's mean loss by less than this.
_LEAST_SETBACK = 0.004
# A first epoch this many times as bad as the next has overshot, if the rest of the run gains under this share.
_OVERSHOT, _NOTHING_AFTER = 1.7, 0.04
# So has one this many times as bad as where the run ends, if training still jumps about by this share.
_FAR_OVERSHOT, _UNSETTLED = 1000.0, 0.03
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


def wrong_rate(run: TrainingRun, priority: Priority = Priority.SUGGESTED) -> Candidate | None:
    """The case for another rate, where the loss has the shape that a rate far too low or too high gives."""
    loss = run.loss or run.main
    has_rate = run.criteria.family in (None, "neural_network", "fine_tune", "gradient_boosting")
    if not has_rate or not loss or loss.validation.count < _LEAST_POINTS:
        return None
    validation, train, say = loss.validation, loss.train, loss.scale.say
    if loss.is_loss and _creeps(validation):
        fall = 1 - float(validation.errors[-1]) / validation.first
        reason = (
            f"Validation {loss.name} falls smoothly, in a straight line, by only {number(round(100 * fall, 2))}% in "
            "all. Steps that are too small give that shape."
        )
        return Candidate("raise_learning_rate", priority, reason, rate_title(run, _CORRECTION))
    if train and train.count >= _LEAST_POINTS and not run.has_cycles and _thrashes(train, validation):
        peak = float(train.errors.max())
        course = f"peaks at {say(peak)} and then " if exceeds(peak, _OVERSHOT * train.late) else ""
        reason = (
            f"Training {loss.name} {course}jumps about near {say(train.late)} without falling further. Steps that are "
            "too large give that shape."
        )
        return Candidate("lower_learning_rate", priority, reason, rate_title(run, 1 / _CORRECTION))
    return None


def is_too_high(run: TrainingRun) -> bool:
    return (rate := wrong_rate(run)) is not None and rate.code == "lower_learning_rate"


def rate_title(run: TrainingRun, factor: float) -> str:
    if run.rates is None or not (peak := float(np.nanmax(run.rates))) > 0:
        return _RATE_TITLES[factor]
    return f"{'Raise' if factor > 1 else 'Lower'} the learning rate from {peak:.2g} to {peak * factor:.2g}"


def _creeps(validation: Series) -> bool:
    levels = validation.curve.levels
    fall, half = float(levels[0] - levels[-1]), (levels[len(levels) // 2] + levels[(len(levels) - 1) // 2]) / 2
    if validation.lowest <= 0 or not 0 < fall < -math.log1p(-_BARELY_BEGUN):
        return False
    is_straight = exceeds(float(half - levels[-1]), _STRAIGHT * float(levels[0] - half))
    return is_straight and exceeds(_SMOOTH * fall, validation.curve.noise())


def _thrashes(train: Series, validation: Series) -> bool:
    """With sound steps, training gains more after its first evaluations than it ever gives back."""
    curve, levels = train.curve, train.curve.levels
    late = median(levels[-max(1, len(levels) // 4) :])
    gained, setback = median(levels[1:4]) - late, float((levels - np.minimum.accumulate(levels)).max())
    if exceeds(levels[0] - levels[1], math.log(_OVERSHOT)):
        is_wild = exceeds(levels[0] - late, math.log(_FAR_OVERSHOT)) and exceeds(curve.noise(), _UNSETTLED)
        if is_wild or (setback > 0 and exceeds(_NOTHING_AFTER, gained)):
            return True
    is_shaken = exceeds(validation.curve.noise(), _SHAKEN * curve.noise())
    return is_shaken and exceeds(setback, max(gained, _LEAST_SETBACK)) and not _gains_steadily(validation)


def _gains_steadily(validation: Series) -> bool:
    return validation.curve.late_fall().beyond(STILL_IMPROVING) and validation.best == validation.end
