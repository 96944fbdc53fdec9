"""What the training loss and its gradient show by themselves, at every step that was logged."""

import math

import numpy as np

from fitdoctor.diagnosis.faults.divergence import after_divergence
from fitdoctor.diagnosis.faults.learning_rate import start_of
from fitdoctor.diagnosis.faults.no_learning import classes_guessed_among, is_uniform, nothing_learned
from fitdoctor.diagnosis.observed import Fault
from fitdoctor.runs.series import Series
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.log_curve import BLOWN_UP, MIN_POINTS, UNMISTAKABLE, median

# A loss that never came under this share of its start does not get to exactly 0 by learning.
_FAR_FROM_ZERO = 0.1
# One batch can be fitted perfectly, and half precision skips a step now and then. This many in a row are no accident.
IN_A_ROW = 3
# A model is worse than it began where its loss is this many times the first.
_WORSE = 1.15
# A spike has had time to heal once it has lasted for this share of the run.
_TIME_TO_HEAL = 0.1


def never_updated(run: TrainingRun) -> Fault | None:
    loss, gradient = run.training_loss, run.signals.get("gradient_norm")
    if loss and not loss.errors.any() and (loss.count >= IN_A_ROW or run.state == "finished"):
        facts = "The training loss is exactly 0 from the first step, so no token or label is trained on."
        check = "Count the labels of one batch that are not masked. A response template that never matches, or a "
        check += "max_length that cuts off every answer, masks them all."
        return nothing_learned(facts, "Check the label mask and max_length", check)
    late = gradient.values[len(gradient.values) // 2 :] if gradient else np.empty(0)
    if gradient and len(late) >= IN_A_ROW and not late.any() and (not loss or loss.errors[-1]):
        facts = (
            f"The gradient norm is 0 {'from the middle of the run on' if gradient.values.any() else 'at every step'}."
        )
    elif run.is_fine_tune and run.loss and run.loss.is_constant and run.loss.validation.count >= IN_A_ROW:
        series = run.loss.validation
        facts = f"Validation {run.loss.name} is {series.say_at(series.end)} at all of {series.count:,} evaluations."
    else:
        return None
    check = "Count the parameters with requires_grad, and print the rate. An adapter that is loaded for inference is "
    check += "frozen, and gradient checkpointing over frozen inputs needs enable_input_require_grads()."
    return nothing_learned(facts, "Check that any weight is trainable and gets a gradient", check)


def zeros_from(series: Series, least: int = IN_A_ROW) -> int | None:
    """The place from which a loss is exactly 0, if learning did not take it there."""
    above = np.flatnonzero(series.errors)
    start = int(above[-1]) + 1 if len(above) else 0
    is_sudden = not start or not exceeds(_FAR_FROM_ZERO * series.first, series.errors[:start].min())
    return start if series.count > 1 and series.count - start >= least and is_sudden else None


def broke_down(run: TrainingRun) -> Fault | None:
    """For a run whose validation cannot show it."""
    trace, loss = run.signals.get("loss"), run.training_loss
    if trace and np.isnan(trace.values[-1]):
        return _not_finite(run)
    if not trace or not loss:
        return None
    if start := zeros_from(loss):
        facts = f"The training loss drops from {loss.say_at(loss.good[start - 1])} to exactly 0 at "
        facts += f"{run.at(trace.steps[loss.good[start]])}, and stays there. That is how an overflow is logged."
        return after_divergence(run, facts, "Start again", is_overflow=True)
    return spiked(run) or _rests_at_uniform(run, loss)


def _not_finite(run: TrainingRun) -> Fault:
    steps, values = run.signals["loss"]
    start = int(np.flatnonzero(np.isfinite(values)).max(initial=-1)) + 1
    facts = f"The training loss is NaN from {run.at(steps[start]) if start else 'the first step'} on."
    resume = f"Resume from before {run.at(steps[start])}" if start > 1 else "Start again"
    return after_divergence(run, facts, resume, is_at_once=start == 0)


def spiked(run: TrainingRun) -> Fault | None:
    """The loss has risen for good: past where it began, or by much of what it had gained."""
    loss = run.training_loss
    if not loss or loss.count < MIN_POINTS or run.has_cycles or not loss.scale.has_perfect:
        return None
    curve = loss.curve
    width = max(IN_A_ROW, round(_TIME_TO_HEAL * len(curve.levels)))
    late, lowest = float(curve.smooth[-width:].min()), float(curve.smooth.min())
    first, luck = start_of(loss)
    is_worse = exceeds(late - first, max(math.log(_WORSE), luck))
    has_lost = exceeds(late - lowest, max(math.log(BLOWN_UP), (first - lowest) / 2, UNMISTAKABLE * curve.noise()))
    if not is_worse and not has_lost:
        return None
    before = int(np.flatnonzero(curve.smooth < (late + lowest) / 2)[-1])
    place = run.at(run.signals["loss"].steps[loss.good[min((before + 1) * curve.block, loss.count) - 1]])
    level, end = (loss.scale.say(math.exp(each) - curve.offset) for each in (lowest, median(curve.levels[-width:])))
    facts = f"The training loss rises from {level} after {place}, and ends near {end}"
    facts += ", which is worse than it began." if is_worse else " without healing."
    return after_divergence(run, facts, f"Resume from before {place}" if before else "Start again")


def _rests_at_uniform(run: TrainingRun, loss: Series) -> Fault | None:
    late, classes = loss.errors[loss.count // 2 :], classes_guessed_among(loss.late)
    if len(late) < IN_A_ROW or not is_uniform([float(late.min()), median(late)], classes):
        return None
    facts = f"The training loss rests at {loss.scale.say(loss.late)}, the score of a guess among {classes} classes."
    check = "Print a few rows with their labels, just as the model gets them. Then check the rate, and frozen weights."
    return nothing_learned(facts, "Check the labels, and that the model can fit a single batch", check)
