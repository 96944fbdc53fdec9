"""What the shape of a run says about its learning rate."""

import math

import numpy as np

from fitdoctor.diagnosis.observed import Priority, Suggestion
from fitdoctor.diagnosis.tuning.values import RATE, code_of, scaled, values_of
from fitdoctor.runs.series import Series
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.numerals import number
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.log_curve import MIN_POINTS, STILL_IMPROVING, UNMISTAKABLE, median

# Fewer evaluations show neither a straight line nor a stall.
_LEAST_POINTS = 6
# A sound run gains most of what it will gain early on. Under this share, in a straight line, it has not begun.
_BARELY_BEGUN = 0.3
# A decaying schedule bends the second half of that line, and then only a gain under this share shows the rate.
_BARELY_BEGUN_UNDER_DECAY = 0.1
# No untrained classifier starts under this cross-entropy.
_TRAINED = 0.45
# A stretch is straight where its second half gains at least this share of what its first half did.
_STRAIGHT = 0.55
# Rounding and the order of the batches move an epoch's mean loss by less than this share.
_LEAST_SETBACK = 0.004
# A training loss that is this many times what an untrained model scores has overshot.
_OVERSHOT = 1.5
# A pretrained model has been harmed where its loss stays this many times its first for a while.
_RUINED = 1.3
# The share of a run that shows where it began.
_FIRST_BATCHES = 0.02
# An overshoot takes up to this share of a run to settle.
_SETTLING = 0.25
# A run has stalled where it gains under this share after that.
_STALLED = 0.04
# Raw targets make the first loss of a sound run large, but it seldom falls this many times over at once.
_SUDDEN = 10.0
# After such a fall, a run that ends this many times below its first loss began with an overshoot.
_FAR_OVERSHOT = 600.0
# A run that still cuts its loss this many times over after settling is converging, however high it began.
_CONVERGING = 2.0
# An untrained cross-entropy is ln k, and no vocabulary has a million words.
ABSURD_CROSS_ENTROPY = math.log(1e6)
# Steps that are too large shake validation too, by at least this share of training's noise. Small batches do not.
_SHAKEN = 0.3
# A rate that is plainly wrong is changed this many times over. A factor of three would only tune it.
_CORRECTION = 10
_RATE_TITLES = {
    10: "Multiply the learning rate by ten",
    3: "Triple the learning rate",
    1 / 3: "Lower the learning rate to a third",
    1 / 10: "Lower the learning rate to a tenth",
}


def wrong_rate(run: TrainingRun, priority: Priority = Priority.SUGGESTED) -> Suggestion | None:
    """The case for another rate, where the loss has the shape that a rate far too low or too high gives."""
    if ruin := _ruined_at_first(run, priority):
        return ruin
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
        return change_rate(run, _CORRECTION, priority, reason)
    # Most of the noise in a fine-tune's training loss is that of its batches, since it has so little to gain.
    if not train or train.count < _LEAST_POINTS or run.has_cycles or (run.is_fine_tune and not _ends_worse(validation)):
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
    return change_rate(run, 1 / _CORRECTION, priority, reason)


def start_of(loss: Series) -> tuple[float, float]:
    """The logarithm of a loss over its first batches, and the most that their luck explains."""
    batches = 1 + int(_FIRST_BATCHES * loss.count)
    return median(loss.curve.every_level[:batches]), UNMISTAKABLE * loss.curve.noise() / math.sqrt(batches)


def _ruined_at_first(run: TrainingRun, priority: Priority) -> Suggestion | None:
    """What a pretrained model loses in such a climb, it relearns only as far as the new rows teach it."""
    if not run.is_fine_tune or not (loss := run.training_loss) or loss.count < _LEAST_POINTS:
        return None
    (first, luck), peak = start_of(loss), float(loss.curve.smooth.max())
    if not exceeds(peak - first, max(math.log(_RUINED), luck)):
        return None
    height = loss.scale.say(math.exp(peak) - loss.curve.offset)
    reason = f"The training loss climbs to {height}, far above where the pretrained model began, before it falls."
    return change_rate(run, 1 / 3, min(priority, Priority.DOUBT), reason)


def _ends_worse(validation: Series) -> bool:
    return exceeds(validation.late, validation.first)


def is_too_high(run: TrainingRun) -> bool:
    return (rate := wrong_rate(run)) is not None and rate.code == "lower_learning_rate"


def change_rate(run: TrainingRun, factor: float, priority: Priority, reason: str) -> Suggestion:
    code = code_of(RATE, factor > 1)
    return Suggestion(code, priority, reason, _RATE_TITLES[factor], values=scaled(values_of(run), {"rate": factor}))


def _creeps(validation: Series) -> bool:
    levels = validation.curve.levels
    start, quarter, half, end = np.interp([0, 1 / 4, 1 / 2, 1], np.linspace(0, 1, len(levels)), levels).tolist()
    if validation.lowest <= 0 or not 0 < start - end < -math.log1p(-_BARELY_BEGUN):
        return False
    is_straight = exceeds(half - end, _STRAIGHT * (start - half))
    is_straight |= exceeds(quarter - half, _STRAIGHT * (start - quarter)) and start - end < _BARELY_BEGUN_UNDER_DECAY
    return is_straight and bool((np.diff(levels) <= 0).all())


def _overshoots(run: TrainingRun, train: Series, validation: Series) -> bool:
    """The first steps made the model far worse than it was untrained."""
    if not run.shows_its_start:
        return False
    levels, settled = train.curve.levels, median(train.errors[1:MIN_POINTS])
    rise = float(levels[:_LEAST_POINTS].max() - levels[0])
    is_shared = exceeds(float(validation.errors.max()), _OVERSHOT * min(validation.first, train.first))
    if is_shared and exceeds(rise, max(math.log(_OVERSHOT), UNMISTAKABLE * train.curve.noise())):
        return True
    # The mean of the first epoch can hide the peak, and then it is itself too high for an untrained model.
    if not exceeds(train.first, _OVERSHOT * settled):
        return False
    if train.scale.metric.name == "log_loss" and exceeds(train.first, ABSURD_CROSS_ENTROPY):
        return True
    gain, task = _gain_since(train, _SETTLING), run.task_metric
    has_stalled = not exceeds(gain, _STALLED)
    if run.has_cross_entropy and (not task or task.scale.metric.counts_answers):
        # A classifier that ends well has only learned quickly.
        return has_stalled and exceeds(train.late, _TRAINED)
    is_far_above = exceeds(train.first, _FAR_OVERSHOT * train.late) and not exceeds(gain, math.log(_CONVERGING))
    return exceeds(train.first, _SUDDEN * settled) and (has_stalled or is_far_above)


def _gain_since(train: Series, share: float) -> float:
    """From this share of the run, but not from its first evaluation, to its end, as the logarithm of a ratio."""
    levels = train.curve.levels[max(1, int(share * len(train.curve.levels))) :]
    return median(levels[: MIN_POINTS - 1]) - math.log(train.late + train.curve.offset)


def _thrashes(train: Series, validation: Series) -> bool:
    """With sound steps, training gains more after its first evaluations than it ever gives back."""
    levels = train.curve.levels
    setback = float((levels - np.minimum.accumulate(levels)).max())
    is_shaken = exceeds(validation.curve.noise(), _SHAKEN * train.curve.noise())
    gains_steadily = validation.curve.late_fall().beyond(STILL_IMPROVING) and validation.best == validation.end
    return is_shaken and exceeds(setback, max(_gain_since(train, 0), _LEAST_SETBACK)) and not gains_steadily
