"""Can these numbers be believed? Bias and variance mean nothing in a broken set-up, so this is asked first."""

import math
import re
from collections.abc import Callable, Iterator

import numpy as np

from fitdoctor.diagnosis.catalog import declare
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.faults.divergence import diverged, exploded, fell_to_chance
from fitdoctor.diagnosis.faults.no_learning import classes_guessed_among, learned_nothing
from fitdoctor.diagnosis.faults.post_training import post_training_fault
from fitdoctor.diagnosis.faults.training_loss import IN_A_ROW, broke_down, never_updated, spiked, zeros_from
from fitdoctor.diagnosis.observed import Explanation, Fault, Judgement, Observed, Priority, Suggestion
from fitdoctor.runs.run import Run
from fitdoctor.runs.series import Series
from fitdoctor.runs.training_run import Curves, TrainingRun
from fitdoctor.schemas.numerals import number
from fitdoctor.schemas.quoting import listed
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.log_curve import MIN_POINTS, median

BROKEN_VALIDATION = declare(
    "broken_validation", "Validation cannot be a score of this model on data like its training data.", fails_gate=True
)
CRASHED = declare("crashed", "The run ended in an error, or its tracker marks it as failed.", fails_gate=True)
IMPOSSIBLE_SCORE = declare("impossible_score", "A score lies outside what its metric can be.", fails_gate=True)
_OUT_OF_MEMORY = re.compile(r"out ?of ?memory|\boom\b|ResourceExhausted", re.IGNORECASE)

# A loss has really moved once it has changed this many times over.
_MOVED = 1.1
# In sound runs the first validation loss is at most this many times the first training loss.
_SOUND_START = 1.25
# A validation loss that starts high and rises to this many times the untrained model's is not overfitting.
_FAR_ABOVE = 3.0
# A later or harder sample can hold a loss at a few times the untrained model's, but not at this many times.
_BEYOND_A_SHIFT = 6.0
# Overconfidence takes a cross-entropy to about ten times its start, so a loss this many times above it has exploded.
_EXPLODED = 20.0
# Sampling moves the score of a guess by less than this share.
_AROUND_CHANCE = 0.25
# From this many classes on, wrong labels score about as guessing does, and no longer far below it.
_MANY_CLASSES = 5
# Dice is twice the overlap over the sum of both areas, so no labels take it past this.
_DICE_AT_MOST = 2.0
# Validation works where it gets all but this share of its answers right. Other metrics are held to their chance level.
_WORKING_RATE = 0.3
# A metric has collapsed where it stays under this share of its earlier level.
_COLLAPSED = 0.5

_BROKEN = Judgement("inconclusive", "broken")
_CAUSES = (
    "The usual causes, in order, are: validation rows that are scaled or preprocessed differently; class indices or "
    "target units that differ between the sets; a split of sorted rows that was not shuffled; batch norm statistics "
    "that are wrong in evaluation mode."
)
_TELLING_CHECK = (
    "Run the validation code on a batch of training rows. If that scores badly too, the fault is in evaluation: its "
    "mode, preprocessing or labels. If it scores well, the validation rows differ from the training rows: compare "
    "their ranges and class counts, and shuffle before you split."
)
_OVERFLOW_CHECK = (
    "Evaluate one batch in full precision. If the loss is then finite and above 0, half precision overflowed, so use "
    "bfloat16 or float32. If not, count the labels that are not masked, and look for NaN in the inputs."
)


def find_fault(run: Run, observed: Observed) -> Fault | None:
    fault = next(_faults_of(observed.run), None) if observed.run else None
    if run.crash is not None:
        return _crashed(run.crash, observed, fault)
    return fault or (observed.pair and _below_chance(observed.pair)) or learned_nothing(observed)


def _faults_of(run: TrainingRun) -> Iterator[Fault]:
    """The graver first."""
    rules: list[Callable[[TrainingRun], Fault | None]] = [_impossible, post_training_fault]
    if run.is_validated:
        rules += [diverged, _never_evaluated, _dropped_to_zero, never_updated, _wrecked, _worse_than_untrained]
        rules += [_metric_lost, _collapsed, fell_to_chance, exploded]
    else:
        rules += [broke_down] if run.setup.objective == "reward" else [never_updated, broke_down]
    return (fault for rule in rules if (fault := rule(run)))


def _impossible(run: TrainingRun) -> Fault | None:
    loss = run.training_loss
    # Against masks of 0 and 255, Dice tends to 2 and a cross-entropy has no bottom.
    overlaps = [each for each in run.metrics if each.scale.unit == "percent" and each.scale.metric.worst == 0]
    above_one = [each for each in overlaps if np.nanmax(each.validation.scores) <= _DICE_AT_MOST]
    if loss and above_one and loss.scores[loss.end] < -1:
        scores = above_one[0].validation
        facts = (
            f"Validation {above_one[0].name} stands at {number(scores.scores[scores.end])}, though it cannot pass 1, "
        )
        facts += f"and the training loss at {number(loss.scores[loss.end])}."
        title = "Scale the masks or labels to lie between 0 and 1"
        check = "Labels of 0 and 255 do this. Print the smallest and the largest label of one batch."
    elif run.out_of_range:
        facts = f"{listed(run.out_of_range)} holds values that a metric of that name cannot take."
        title, check = "Check how that metric is computed", "Look for a sum in place of a mean, or a turned sign."
    else:
        return None
    fault = _broken(facts, check, title, check)
    return fault._replace(
        explanation=fault.explanation._replace(label="Impossible scores"), warning=IMPOSSIBLE_SCORE, is_certain=True
    )


def _wrecked(run: TrainingRun) -> Fault | None:
    """A model may be ruined before its first evaluation, and then only the training loss knows where it began."""
    loss, start = run.loss, run.training_loss
    if not loss or not start or run.judged is None or not (run.is_fine_tune or start.count > len(run.steps)):
        return None
    return spiked(run) if (loss.validation.error_at(run.judged) or 0.0) > start.first else None


def _crashed(error: str, observed: Observed, earlier: Fault | None) -> Fault:
    """A run that had diverged is told that first, since the crash is then usually its result."""
    run, said = observed.run, f": {error.rstrip('.')}." if error else "."
    when = f" after {run.at(run.reached)}" if run else ""
    message = f"The run ended in an error{when if observed.pair or run else ' before its first evaluation'}{said}"
    if earlier and earlier.judgement.verdict == "diverged":
        return earlier._replace(message=message, warning=CRASHED)
    if _OUT_OF_MEMORY.search(error):
        title = "Use a smaller batch with gradient accumulation, and run again"
        reason = "Memory ran out. If it did so late, look for long inputs, and for tensors kept between steps."
    else:
        title, reason = (
            "Fix the error, and run again",
            "The scores of a run that was cut off do not stand for its model.",
        )
    explanation = Explanation(message, "The run did not finish", "Crashed")
    return Fault(_BROKEN, explanation, [Suggestion("fix_measurement", Priority.FIX, reason, title)], message, CRASHED)


def _never_evaluated(run: TrainingRun) -> Fault | None:
    if run.validation or not (train := run.train):
        return None
    facts = f"No evaluation has a finite score, while training stands at {train.say_at(train.end)}."
    causes = "The usual causes are overflow in half precision, and validation batches whose labels are all masked."
    return _broken(facts, causes, "Evaluate in full precision, and check the label mask", _OVERFLOW_CHECK)


def _dropped_to_zero(run: TrainingRun) -> Fault | None:
    loss = run.loss
    for side, series, least in (("Validation", loss.validation, 1), ("Training", loss.train, IN_A_ROW)) if loss else ():
        if series is None or (start := zeros_from(series, least)) is None:
            continue
        if start:
            place, last = run.place(series.good[start]), series.scale.say(float(series.errors[start - 1]))
            facts = f"{side} {series.scale.name} drops from {last} to exactly 0 at {place}, and stays there."
        elif side == "Validation":
            facts = f"Validation {series.scale.name} is exactly 0 from the first evaluation."
        else:
            continue
        causes = "Learning does not do that. The usual causes are an overflow logged as 0, and wholly masked labels."
        return _broken(facts, causes, "Look for an overflow or for masked labels", _OVERFLOW_CHECK)
    return None


def _worse_than_untrained(run: TrainingRun) -> Fault | None:
    if run.scale_ratio:
        return None
    for curves in run.metrics:
        train, validation = curves.train, curves.validation
        if train and (_loss_is_absurd(run, curves) if curves is run.loss else _never_reaches_its_start(run, curves)):
            facts = (
                f"Validation {curves.name} goes from {_course(validation)}, which is worse than an untrained model, "
                f"while training goes from {_course(train)}."
            )
            return _broken(facts, _CAUSES, "Run the validation code on training rows", _TELLING_CHECK)
    return None


def _loss_is_absurd(run: TrainingRun, loss: Curves) -> bool:
    start, validation, task = run.untrained(loss), loss.validation, run.task_metric
    if start is None or not loss.train or not exceeds(start, _MOVED * loss.train.late):
        return False
    if run.is_fine_tune:
        # Its first training loss is no untrained model's, and validation may well lie above it from the start.
        if task and not (task.scale.metric.counts_answers and exceeds(task.validation.lowest, _WORKING_RATE)):
            return False
        return exceeds(validation.lowest, (_FAR_ABOVE if task else _BEYOND_A_SHIFT) * start)
    if exceeds(validation.late, _EXPLODED * start) and validation.count >= MIN_POINTS:
        return True
    if not run.has_cross_entropy:
        gets_worse = exceeds(validation.late, _MOVED * validation.first)
        return exceeds(validation.lowest, (_FAR_ABOVE if gets_worse else _BEYOND_A_SHIFT) * start)
    # Where training overshot its own start, it is the steps that ruined validation.
    if exceeds(float(loss.train.errors[:MIN_POINTS].max()), _SOUND_START * start):
        return False
    # A cross-entropy under ln 2 beats guessing among any number of classes.
    untrained = _SOUND_START * max(start, math.log(2) / _MOVED)
    if exceeds(min(median(validation.errors[:MIN_POINTS]), validation.late), untrained):
        return True
    if exceeds(validation.first, untrained) and exceeds(validation.late, _FAR_ABOVE * start):
        return True
    if not task or not task.scale.metric.counts_answers or not exceeds(validation.late, start):
        return False
    classes = run.request.context.classes or classes_guessed_among(start)
    # Any honest model finds the commonest class, and so beats a guess among many.
    is_among_many = classes >= _MANY_CLASSES and exceeds(validation.late, _SOUND_START * start)
    least = (1 + _AROUND_CHANCE if is_among_many else 1 - _AROUND_CHANCE) / classes
    return exceeds(_MOVED * validation.lowest, start) and exceeds(least, 1 - task.validation.late)


def _never_reaches_its_start(run: TrainingRun, rate: Curves) -> bool:
    """At its best, validation gets far fewer answers right than training did before it had learned."""
    start = run.untrained(rate)
    if not rate.scale.metric.counts_answers or start is None or not rate.train:
        return False
    learns = exceeds(start, _MOVED * rate.train.late)
    return learns and exceeds(_COLLAPSED * min(1 - start, 0.5), 1 - rate.validation.lowest)


def _below_chance(pair: ErrorPair) -> Fault | None:
    guessing, scale, train = pair.criteria.guessing, pair.scale, pair.train
    if guessing is None or not scale.metric.is_rate or not train or not 0 < guessing < 1:
        return None
    is_far_below = exceeds((1 - _AROUND_CHANCE) * (1 - guessing), 1 - pair.validation.surely_above)
    if not is_far_below or pair.at_chance(train):
        return None
    facts = (
        f"Validation {scale.name} ({scale.say(pair.validation.error)}) is far worse than guessing "
        f"({scale.say(guessing)}), while training scores {scale.say(train.error)}."
    )
    return _broken(facts, _CAUSES, "Run the validation code on training rows", _TELLING_CHECK)


def _metric_lost(run: TrainingRun) -> Fault | None:
    for curves in run.metrics[1:]:
        series = curves.validation
        if run.judged is not None and series.points.ends_failed and series.end < run.judged:
            facts = f"Validation {curves.name} stood at {series.say_at(series.end)} at {run.place(series.end)}, and is "
            facts += "not a number since."
            causes = "The usual causes are outputs that overflow, and a class that is no longer predicted at all."
            check = "Print a few predictions of the last checkpoint, and count how often each class is predicted."
            return _broken(facts, causes, f"Find what changed after {run.place(series.end)}", check)
    return None


def _collapsed(run: TrainingRun) -> Fault | None:
    rates = (curves for curves in run.metrics if curves.scale.metric.is_rate and not curves.is_traded)
    return next(filter(None, (_collapse_of(run, rate) for rate in rates)), None)


def _collapse_of(run: TrainingRun, rate: Curves) -> Fault | None:
    loss, judged = run.loss, run.judged
    if not loss or judged is None or not (series := rate.validation.until(judged)):
        return None
    right = np.maximum(1 - series.errors, 0)
    for place in np.flatnonzero(right[1:] < _COLLAPSED * right[:-1])[-1:] + 1:
        level, index = median(right[:place][-MIN_POINTS:]), int(series.good[place])
        if place < MIN_POINTS - 1 or not exceeds(_COLLAPSED * level, float(right[place:].max())):
            continue
        before, after = loss.validation.error_at(index - 1), loss.validation.error_at(judged)
        if before is None or after is None or exceeds(after, _MOVED * before):
            continue
        facts = (
            f"Validation {rate.name} collapses from {series.say_at(index - 1)} to {series.say_at(index)} at "
            f"{run.place(index)}, while the {loss.name} goes from {loss.scale.say(before)} to {loss.scale.say(after)}."
        )
        causes = "The usual cause is a change to the metric, the labels, a threshold or the decoding."
        check = f"Score the checkpoint from before {run.place(index)} again, and read a few of its predictions. If it "
        check += "now scores as badly, the metric or the data changed, and not the model."
        return _broken(facts, causes, f"Find what changed at {run.place(index)}", check)
    return None


def _broken(facts: str, causes: str, title: str, check: str) -> Fault:
    pointless = "No change to the model can be judged until validation can be believed."
    candidates = [
        Suggestion("fix_measurement", Priority.FIX, check, title),
        Suggestion("regularize", Priority.FIX, f"This is not overfitting. {pointless}", against=True),
        Suggestion("train_longer", Priority.FIX, pointless, against=True),
    ]
    explanation = Explanation(
        facts, "The set-up is broken, so these scores say nothing about the fit", "Validation is broken"
    )
    return Fault(_BROKEN, explanation, candidates, f"{facts} {causes}", BROKEN_VALIDATION)


def _course(series: Series) -> str:
    return f"{series.scale.say(series.first)} to {series.say_at(series.end)}"
