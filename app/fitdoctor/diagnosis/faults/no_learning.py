"""A model that has learned nothing of use: it scores at chance, predicts one class, or only memorises."""

import math
from typing import Literal, NamedTuple

import numpy as np

from fitdoctor.diagnosis.actions import cures, upper_first
from fitdoctor.diagnosis.catalog import declare
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.faults.learning_rate import ABSURD_CROSS_ENTROPY, change_rate, wrong_rate
from fitdoctor.diagnosis.observed import Explanation, Fault, Judgement, Observed, Priority, Suggestion
from fitdoctor.diagnosis.verdict import at_chance
from fitdoctor.runs.series import Series
from fitdoctor.runs.training_run import Curves, TrainingRun
from fitdoctor.schemas.numerals import count
from fitdoctor.stats.criteria import Criteria
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.log_curve import MIN_POINTS, NEVER_MOVED, STEADY_GAIN, median

NO_LEARNING = declare(
    "no_learning",
    "The model scores no better than one that ignores its inputs, or validation never improved.",
    fails_gate=True,
)

# Only rounding separates a score this near 0, or this near 1 / k, from that of a constant answer.
_EXACTLY = 1e-3
# Past 20 classes, 1 / k and ln k lie too close together for a match to mean anything, except at a benchmark's count.
_CLASS_COUNTS = (*range(2, 21), 100, 200, 1000)
# A loss that rests within this share of ln k, on both sets, is that of equal probabilities for every class.
_AT_UNIFORM = 0.004
# The mean of batches, under steps that still move, stays within this share of the variance.
_AT_UNIT_VARIANCE = 0.015
# For any other k, it must be within this share of the way to ln (k + 1).
_OF_THE_SPACING = 0.05
# A loss need only come within this share of ln k where the accuracy confirms the guess.
_NEAR_UNIFORM = 0.03
# On a few hundred rows, luck lifts the accuracy of a guess by up to this share.
_LUCKY_GUESS = 0.2
# The class shares of two samples differ, so a constant answer's loss can be this share under their entropy.
_UNDER_ENTROPY = 0.06
# Where one class is predicted, at least this share of the evaluations give the very same accuracy.
_FROZEN = 1 / 3
# A loss that falls by this share over the last third of the run has not come to rest.
_STILL_FALLING = 0.01
# A network that only finds the class shares gains up to this share of its first loss.
_PRIOR_GAIN = 0.13
# The commonest class holds at most about this many times the share that its entropy suggests.
_COMMONEST_CLASS = 5.0
# An error that falls by more than this share has left its start. Less is only the output bias settling.
_LEFT_ITS_START = 0.07
# However noisy it is, validation has left its start where one evaluation was this many times as good as the first.
_FAR_BETTER = 1.2
# A model that has cut its training error this many times over has fitted its rows.
_FITTED = 2.0
# Until it has, fewer evaluations than this cannot tell a slow start from none.
_SLOW_START = 10
# One evaluation at chance may be a spike. This many have stayed there.
_STAYED = 2
# A model that was wrecked still wobbles, so both of its losses need only be within this share of ln k.
_BACK_AT_UNIFORM = 0.015
# Without a known chance level, an accuracy that freezes under this share of its best is that of one class.
_FELL_TO = 0.75


class Symptom(NamedTuple):
    facts: str
    cause: Literal["stuck", "one_class", "memorises"]


def learned_nothing(observed: Observed) -> Fault | None:
    pair, run = observed.pair, observed.run
    if pair is None or not (symptom := _at_chance(observed, pair) or (run and _shown_by_the_run(run))):
        return None
    judgement = Judgement("underfitting", "chance", "bias")
    if symptom.cause == "memorises":
        judgement = Judgement("overfitting", "chance", "variance")
    conclusion = {
        "stuck": "The model has learned nothing",
        "one_class": "The model predicts only one class",
        "memorises": "Nothing that the model learns carries over to new rows",
    }[symptom.cause]
    message = f"{symptom.facts} Find out why before tuning anything."
    explanation = Explanation(
        symptom.facts, conclusion, "Only one class is predicted" if symptom.cause == "one_class" else "Nothing learned"
    )
    return Fault(judgement, explanation, _remedies(observed, symptom), message, NO_LEARNING)


def nothing_learned(facts: str, title: str, check: str) -> Fault:
    candidates = [
        Suggestion("fix_measurement", Priority.FIX, check, title),
        Suggestion("train_longer", Priority.FIX, "More of the same steps would change nothing.", against=True),
    ]
    explanation = Explanation(facts, "The model has learned nothing", "Nothing learned")
    return Fault(
        Judgement("underfitting", "chance", "bias"),
        explanation,
        candidates,
        f"{facts} Find out why before tuning anything.",
        NO_LEARNING,
        is_certain=True,
    )


def _at_chance(observed: Observed, pair: ErrorPair) -> Symptom | None:
    chance, reached = pair.criteria.chance, pair.validation
    # A loss also passes chance when a model that did learn grows overconfident, so its best point counts.
    if chance is not None and not pair.scale.metric.is_rate and observed.run and (series := observed.run.validation):
        reached = pair.criteria.validation(float(series.scores[series.best]))
    if chance is not None and pair.at_chance(reached):
        model = "a model that ignores its inputs" + (f" ({pair.scale.say(chance)})" if pair.criteria.dummy else "")
        if pair.train and at_chance(pair).verdict == "overfitting":
            training = pair.scale.say(pair.train.error)
            return Symptom(f"{_score(pair)} is no better than {model}, while training scores {training}.", "memorises")
        return Symptom(f"{_score(pair)} is no better than {model}.", "stuck")
    for other in (pair, *observed.other_metrics):
        beside = "" if other is pair else f", though {pair.scale.name} is {pair.scale.say(pair.validation.error)}"
        if _is_one_class(other):
            return Symptom(f"{_score(other)} is what a constant answer scores{beside}.", "one_class")
        if other is not pair and _has_real_chance_level(other) and other.at_chance(other.validation):
            cause: Literal["stuck", "memorises"] = "memorises" if at_chance(other).lead == "variance" else "stuck"
            return Symptom(f"{_score(other)} is no better than guessing{beside}.", cause)
    return None


def _has_real_chance_level(pair: ErrorPair) -> bool:
    """Where chance is just the worst score, as for BLEU or mAP, a low score can be a fair one on a hard task."""
    metric, chance = pair.scale.metric, pair.criteria.chance
    return metric.chance is not None and (metric.worst is None or chance != abs(metric.worst - (metric.perfect or 0)))


def _is_one_class(pair: ErrorPair) -> bool:
    name, score = pair.scale.metric.name, 1 - pair.validation.error
    if name in ("recall", "f1", "specificity", "dice", "jaccard"):
        return score < _EXACTLY
    scores = [1 - estimate.error for estimate in (pair.train, pair.validation) if estimate]
    return name == "balanced_accuracy" and any(_are_near(scores, 1 / classes, _EXACTLY) for classes in _CLASS_COUNTS)


def _are_near(values: list[float], expected: float, share: float) -> bool:
    return all(exceeds(share * expected, abs(value - expected)) for value in values)


def _score(pair: ErrorPair) -> str:
    return f"Validation {pair.scale.name} ({pair.scale.say(pair.validation.error)})"


def _shown_by_the_run(run: TrainingRun) -> Symptom | None:
    if not run.main or run.main.validation.count < MIN_POINTS:
        return None
    rules = [_rests_at_uniform, _rests_at_unit_variance]
    rules += [] if run.setup.objective == "preference" else [_answers_never_change, _scores_like_a_guess]
    # A pretrained model starts near its end, and the loss of diffusion is mostly noise.
    rules += [] if run.is_fine_tune or run.setup.objective == "denoising" else [_stuck, _only_memorises]
    return next(filter(None, (rule(run) for rule in rules)), None)


def _rests_at_uniform(run: TrainingRun) -> Symptom | None:
    """So close a match with ln k is itself the sign that an unnamed loss is a cross-entropy."""
    loss = run.loss
    if not loss or not loss.train or not (run.has_cross_entropy or loss.scale.metric.name == "loss"):
        return None
    validation = loss.validation
    classes = classes_guessed_among(validation.late)
    train_half, validation_half = (series.errors[series.count // 2 :] for series in (loss.train, validation))
    levels = [validation.lowest, median(validation_half), float(train_half.min()), median(train_half)]
    classes = min((*_CLASS_COUNTS, classes), key=lambda each: (not is_uniform(levels, each), abs(each - classes)))
    if not is_uniform(levels, classes):
        return None
    level = loss.scale.say(validation.lowest)
    return Symptom(f"Validation {loss.name} rests at {level}, the score of a guess among {classes} classes.", "stuck")


def _rests_at_unit_variance(run: TrainingRun) -> Symptom | None:
    """Predicting the mean of standardised targets scores 1 on the rows that they were standardised on."""
    loss = run.loss
    if not loss or not loss.train or run.has_cross_entropy or loss.scale.metric.name not in ("loss", "mse", "rmse"):
        return None
    late = loss.train.errors[loss.train.count // 2 :]
    if not _are_near([float(late.min()), median(late)], 1, _AT_UNIT_VARIANCE) or _still_falls(loss):
        return None
    facts = f"Training {loss.name} rests at {loss.scale.say(loss.train.late)}, which is what predicting the mean of "
    return Symptom(f"{facts}standardised targets scores.", "stuck") if _found_little(loss.train) else None


def _found_little(train: Series) -> bool:
    """A model that fell far may have reached a noise floor that happens to be 1."""
    return exceeds(_FITTED * train.late, train.first)


def is_uniform(losses: list[float], classes: int) -> bool:
    """Whether these are ln k. Among many classes some k is always near, so they must be far nearer than the next."""
    share = _AT_UNIFORM if classes in _CLASS_COUNTS else _OF_THE_SPACING / classes / math.log(classes)
    return _are_near(losses, math.log(classes), share)


def is_back_at_chance(run: TrainingRun, curves: Curves) -> bool:
    """It had learned, and its last evaluations are those of a constant answer. Training has lost its gain too."""
    series, train = curves.validation, run.train
    has_lost = not train or exceeds(
        float(train.errors[-1]), max((1 + _LEFT_ITS_START) * train.lowest, (train.first + train.lowest) / 2)
    )
    if series.count <= _STAYED or not has_lost:
        return False
    last, metric = series.errors[-_STAYED:].tolist(), curves.scale.metric
    if not exceeds((1 - _LEFT_ITS_START) * min(last), series.lowest):
        return False
    if curves is run.loss and (run.has_cross_entropy or metric.name == "loss"):
        classes = classes_guessed_among(last[-1])
        both = [*last, float(curves.train.errors[-1])] if curves.train and classes in _CLASS_COUNTS else None
        return _are_near(both, math.log(classes), _BACK_AT_UNIFORM) if both else is_uniform(last, classes)
    criteria = run.criteria if curves is run.main else Criteria(run.request, curves.scale)
    if criteria.chance is not None:
        pair = ErrorPair(criteria, None, criteria.validation(curves.scale.score(min(last))))
        if pair.at_chance(pair.validation):
            return not pair.at_chance(criteria.validation(curves.scale.score(series.lowest)))
    return metric.counts_answers and last[0] == last[-1] and exceeds(_FELL_TO * (1 - series.lowest), 1 - last[-1])


def _answers_never_change(run: TrainingRun) -> Symptom | None:
    """The accuracy is frozen, and no loss shows that the model tells rows apart."""
    task, loss = run.task_metric, run.loss
    if not task or not task.scale.metric.counts_answers or (wrong := _frozen_at(task.validation)) is None:
        return None
    if not 0 < wrong < 1 or (task.train and _frozen_at(task.train) is None):
        return None
    if loss and run.has_cross_entropy:
        # A constant answer scores at least the entropy of its class against the rest, with any number of classes.
        least = (1 - _UNDER_ENTROPY) * _entropy(min(wrong, 0.5))
        train = loss.train and loss.train.error_at(loss.validation.best)
        if exceeds(least, min(loss.validation.lowest, train or math.inf)) or _still_falls(loss):
            return None
    elif loss or not task.train:
        return None
    level = f"{task.scale.say(wrong)} for much of the run"
    return Symptom(
        f"Validation {task.name} is frozen at {level}, as the share of the largest class would be.", "one_class"
    )


def _frozen_at(rate: Series) -> float | None:
    errors, repeats = np.unique(rate.errors, return_counts=True)
    is_frozen = repeats.max() >= max(_FROZEN * rate.count, MIN_POINTS)
    return float(errors[repeats.argmax()]) if is_frozen else None


def _entropy(share: float) -> float:
    return -share * math.log(share) - (1 - share) * math.log1p(-share)


def _still_falls(loss: Curves) -> bool:
    return loss.validation.curve.late_fall().beyond(_STILL_FALLING)


def _scores_like_a_guess(run: TrainingRun) -> Symptom | None:
    """The accuracy moves, but it and the cross-entropy stay where a model that ignores its inputs would put them."""
    loss, task = run.loss, run.task_metric
    if not loss or not run.has_cross_entropy or not task or not task.scale.metric.counts_answers:
        return None
    lowest, wrong = loss.validation.lowest, task.validation.error_at(loss.validation.best)
    if wrong is None or _still_falls(loss):
        return None
    right, start, classes = 1 - wrong, run.untrained(loss), classes_guessed_among(lowest)
    # On a hard task a sound model gains little more than the class shares. If it then overfits, it is told that.
    most_gain = _LEFT_ITS_START if run.trend == "turned_up" else _PRIOR_GAIN
    if _are_near([lowest], math.log(classes), _NEAR_UNIFORM) and exceeds(1 + _LUCKY_GUESS, right * classes):
        level = "which is what guessing scores"
    elif start and exceeds(lowest, max((1 - most_gain) * start, math.log(2))) and exceeds(wrong, right):
        # A language model gets many tokens right at a high loss, which no constant answer does.
        if run.criteria.family == "fine_tune" or exceeds(right * classes, _COMMONEST_CLASS):
            return None
        level = "about where the untrained model began"
    else:
        return None
    facts = f"Validation {loss.name} gets no lower than {loss.scale.say(lowest)}, with {task.name} at "
    return Symptom(f"{facts}{task.scale.say(wrong)}, {level}.", _stuck_or_memorises(loss, _LEFT_ITS_START))


def classes_guessed_among(cross_entropy: float) -> int:
    """Equal probabilities for k classes score ln k."""
    return max(2, round(math.exp(min(cross_entropy, ABSURD_CROSS_ENTROPY))))


def _stuck_or_memorises(curves: Curves, least_fall: float) -> Literal["stuck", "memorises"]:
    return "memorises" if curves.train and curves.train.curve.settled_fall().beyond(least_fall) else "stuck"


def _stuck(run: TrainingRun) -> Symptom | None:
    all_curves = [curves for curves in (run.main, run.loss) if curves]
    sides = [series for curves in all_curves for series in (curves.validation, curves.train or run.train) if series]
    if run.trend != "plateau" or any(curves.validation.curve.swings for curves in all_curves):
        return None
    if not all(series.curve.never_moved for series in sides):
        return None
    series = all_curves[0].validation
    level = f"{series.say_at(series.end)} through {count(series.count, 'evaluation')}"
    also = ", and training does not improve either" if run.train else ""
    return Symptom(f"Validation {all_curves[0].name} stays at about {level}{also}.", "stuck")


def _only_memorises(run: TrainingRun) -> Symptom | None:
    curves = run.loss or run.main
    if not curves or not (train := curves.train) or run.trend != "plateau" or run.scale_ratio:
        return None
    validation, start, task = curves.validation, run.untrained(curves), run.task_metric
    if start is None or validation.count <= MIN_POINTS:
        return None
    if validation.count < _SLOW_START and not exceeds(start, _FITTED * train.late):
        return None
    curve = validation.curve
    has_left = curve.whole_fall().beyond(_LEFT_ITS_START) or exceeds(validation.first, _FAR_BETTER * validation.lowest)
    # A regression first finds the mean of its targets, and that fall is no learning.
    is_regression = curves.scale.metric.name in ("mse", "rmse", "mae") and run.criteria.family != "fine_tune"
    if has_left or (curve.settled_fall() if is_regression else -curve.rise_since(0)).beyond(STEADY_GAIN):
        return None
    # A model can learn all that it will before its first evaluation.
    if exceeds((1 - _LEFT_ITS_START) * start, max(validation.first, median(train.errors[:MIN_POINTS]))):
        return None
    if task and task is not curves and exceeds(0.5, task.validation.late):
        return None
    say = curves.scale.say
    facts = (
        f"Validation {curves.name} hardly improves on its first {say(validation.first)}, while training goes from "
        f"{say(start)} to {train.say_at(train.end)}."
    )
    return Symptom(facts, _stuck_or_memorises(curves, NEVER_MOVED))


def _remedies(observed: Observed, symptom: Symptom) -> list[Suggestion]:
    is_trained_in_steps = "train_longer" in cures(observed.criteria.family)
    labels = "Print a few rows with their labels, just as the model gets them, and check that they belong together."
    match symptom.cause:
        case "one_class":
            title = "Weight the rare class or move the threshold, and check the labels"
            reason = "A score that the larger class alone gives hides that the other class is never found. Judge by "
            reason += f"recall or balanced accuracy. {labels}"
        case "memorises":
            title = "Check that the labels line up with their inputs"
            reason = f"A model can memorise any labels, but only true ones carry over. {labels} If they do, the inputs "
            reason += "lack the signal, or there are too few rows to find it."
        case "stuck":
            title = "Check the labels, and that the model can fit a single batch"
            title = title if is_trained_in_steps else "Check the labels and the pipeline"
            causes = (
                "frozen weights, a learning rate of 0, or " if is_trained_in_steps else "inputs with no signal, or "
            )
            reason = f"{upper_first(causes)}labels out of line with their inputs would do this. {labels}"
    remedies = [Suggestion("fix_measurement", Priority.SUGGESTED, reason, title)]
    if not observed.run:
        return remedies
    if rate := wrong_rate(observed.run, Priority.FIX):
        remedies.append(rate)
    elif symptom.cause != "memorises":
        reason = "A rate that is too high can end learning in the first steps."
        remedies.append(change_rate(observed.run, 1 / 10, Priority.USUAL, reason))
    return [
        *remedies,
        Suggestion(
            "add_features", Priority.LATER, "If the labels and the steps are sound, the inputs lack the signal."
        ),
        Suggestion("train_longer", Priority.FIX, "More of the same steps would change nothing.", against=True),
    ]
