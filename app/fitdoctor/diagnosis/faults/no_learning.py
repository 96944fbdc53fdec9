"""A model that has learned nothing of use: it scores at chance, predicts one class, or only memorises."""

import math
from typing import Literal, NamedTuple

import numpy as np

from fitdoctor.diagnosis.actions import cures, upper_first
from fitdoctor.diagnosis.catalog import declare
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.faults.learning_rate import wrong_rate
from fitdoctor.diagnosis.observed import Explanation, Fault, Judgement, Observed, Priority, Suggestion
from fitdoctor.diagnosis.verdict import at_chance
from fitdoctor.runs.training_run import Curves, TrainingRun
from fitdoctor.schemas.numerals import count
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.log_curve import MIN_POINTS, NEVER_MOVED, STEADY_GAIN, STILL_IMPROVING, median
from fitdoctor.stats.scale import Floats

NO_LEARNING = declare(
    "no_learning",
    "The model scores no better than one that ignores its inputs, or validation never improved.",
    fails_gate=True,
)

# A score that only rounding separates from 0, or from 1 / k.
_EXACTLY = 1e-3
# Past this many classes, 1 / k and ln k lie too close together for a match to mean anything.
_FEW_CLASSES = 20
# Except for the counts of the usual benchmarks.
_USUAL_CLASSES = (100, 200, 1000)
# A loss that rests this near ln k, on both sets, is that of equal probabilities for every class.
_AT_UNIFORM = 0.004
# How near a loss must be to the one that constant predictions with this accuracy have. The class shares of two
# samples differ by about this much.
_AT_ENTROPY = 0.06
# Where one class is predicted, this share of the evaluations give the very same accuracy.
_FROZEN = 0.4
# Or these shares, where the loss gives a weaker second sign of it, or none.
_MOSTLY, _ALL_BUT_THE_START = 0.55, 0.8
# Tossing a coin gives an accuracy this near a half on a few hundred rows.
_COIN_TOSS = 0.1
# A model that has learned has a loss well above minus the logarithm of its accuracy: half again, in 98% of real runs.
_AT_GUESSING = 0.12
# A network that only finds the class shares gains up to this share of its first loss.
_PRIOR_GAIN = 0.13
# And the share of its errors that it sheds is under this.
_FEW_ERRORS_SHED = 0.12
# The commonest class holds at most about this many times the share that its entropy suggests.
_COMMONEST_CLASS = 5.0
# A first epoch that lowers the training loss by more than this has learned, before the first evaluation.
_LEARNED_AT_ONCE = 0.08
# Training that halves its error has fitted its rows.
_FITTED = 2.0
# It takes this many evaluations to show that validation never leaves its start; twice as many if training hardly does.
_LEAST_POINTS = 5
# Validation must have improved by more than this at some time, to count as having left its start.
_LEFT_ITS_START = 0.06
# However noisy it is, it has where one evaluation was this many times as good as the first.
_FAR_BETTER = 1.2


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
    if name != "balanced_accuracy" or score < 1 / _FEW_CLASSES or score > 0.5 + _EXACTLY:
        return False
    scores = [1 - estimate.error for estimate in (pair.train, pair.validation) if estimate]
    return all(abs(each * round(1 / score) - 1) < _EXACTLY for each in scores)


def _score(pair: ErrorPair) -> str:
    return f"Validation {pair.scale.name} ({pair.scale.say(pair.validation.error)})"


def _shown_by_the_run(run: TrainingRun) -> Symptom | None:
    if not run.main or run.main.validation.count < MIN_POINTS:
        return None
    return _rests_at_the_prior(run) or _answers_never_change(run) or _stuck(run) or _only_memorises(run)


def _answers_never_change(run: TrainingRun) -> Symptom | None:
    """An accuracy that is frozen on both sets, with no loss to show that the model tells rows apart."""
    task, loss = run.task_metric, run.loss
    if not task or not task.scale.metric.counts_answers or task.validation.count <= _LEAST_POINTS:
        return None
    wrong = median(task.validation.errors)
    if not 0 < wrong < 1 or not _is_frozen(task.validation.errors, _ALL_BUT_THE_START):
        return None
    if task.train and (not _is_frozen(task.train.errors, _MOSTLY) or abs(task.train.late - wrong) > _AT_ENTROPY):
        return None
    if loss and run.has_cross_entropy:
        # A constant answer scores at least this, with any number of classes.
        ends = (side.late for side in (loss.validation, loss.train) if side)
        if exceeds((1 - _AT_ENTROPY) * _entropy(wrong), min(ends)) or loss.validation.curve.late_fall().beyond(
            STEADY_GAIN
        ):
            return None
    elif loss or not task.train or task.validation.first != wrong:
        return None
    level = f"{task.scale.say(wrong)} through {count(task.validation.count, 'evaluation')}"
    return Symptom(
        f"Validation {task.name} is frozen at {level}, as the share of the largest class would be.", "one_class"
    )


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


def _rests_at_the_prior(run: TrainingRun) -> Symptom | None:
    """Constant predictions have a cross-entropy that follows from the number of classes, or from their accuracy."""
    loss, task = run.loss, run.task_metric
    if not loss or loss.scale.metric.name not in ("loss", "log_loss") or loss.validation.lowest <= 0:
        return None
    if classes := _uniform_classes(loss):
        level = loss.scale.say(loss.validation.lowest)
        return Symptom(
            f"Validation {loss.name} rests at {level}, the score of a guess among {classes} classes.", "stuck"
        )
    if not task or not task.scale.metric.counts_answers or task.validation.count < MIN_POINTS:
        return None
    errors, late_fall = task.validation.errors, loss.validation.curve.late_fall()
    # Of many classes the commonest holds under half of the rows, and the loss cannot show that it alone is predicted.
    is_poor = median(errors) > 0.5 and loss.validation.lowest > math.log(2) and len(errors) >= 2 * _LEAST_POINTS
    if is_poor and not late_fall.beyond(STILL_IMPROVING) and _is_frozen(errors, _MOSTLY):
        facts = f"Validation {task.name} is frozen at {task.scale.say(median(errors))} for most of the run."
        return Symptom(facts, "one_class")
    early, at_best = median(errors[: max(3, len(errors) // 5)]), task.validation.error_at(loss.validation.best) or 0.0
    has_shed_errors = exceeds(early - min(at_best, task.validation.late), _FEW_ERRORS_SHED * early)
    if has_shed_errors or late_fall.beyond(STILL_IMPROVING / 2) or not 0 < at_best < 1:
        return None
    return _like_a_constant_answer(run, loss, task, at_best)


def _like_a_constant_answer(run: TrainingRun, loss: Curves, task: Curves, wrong: float) -> Symptom | None:
    lowest, errors = loss.validation.lowest, task.validation.errors
    facts = f"Validation {loss.name} gets no lower than {loss.scale.say(lowest)}"
    accuracy = f"{task.name} ({task.scale.say(wrong)})"
    # A model that has learned, and is equally sure of every row, has such a loss too. But its accuracy moves.
    if wrong <= 0.5 and _is_entropy_of(wrong, loss) and _is_frozen(errors[: 2 * len(errors) // 3], _FROZEN):
        return Symptom(f"{facts}, which a constant answer with this {accuracy} also scores.", "one_class")

    never_beats_a_toss = abs(math.log(lowest / math.log(2))) < _AT_ENTROPY / 2
    ends_at_a_toss = loss.validation.late > (1 - 2 * _AT_UNIFORM) * math.log(2)
    tosses_a_coin = abs(wrong - 0.5) < _COIN_TOSS and never_beats_a_toss and ends_at_a_toss
    # Equal probabilities for k classes score ln k and get one answer in k right, wherever the run began.
    # Among hundreds of classes an accuracy in percent stays under 1, and so was read as a fraction.
    readings = [1 - wrong] * (wrong > 0.5) + [(1 - wrong) / 100] * (task.scale.unit == "fraction")
    lows = lowest, math.exp(float(loss.validation.curve.smooth.min()))
    guesses = any(all(abs(math.log(low / -math.log(right))) < _AT_GUESSING for low in lows) for right in readings)
    if tosses_a_coin or guesses:
        return Symptom(f"{facts}, and with its {accuracy} that is what guessing scores.", _stuck_or_memorises(loss))

    # On a hard task a sound model gains little more than the class shares. If it then overfits, it is told that.
    start, most_gain = run.untrained(loss), _AT_ENTROPY if run.trend == "turned_up" else _PRIOR_GAIN
    is_untrained = start is not None and run.criteria.family != "fine_tune" and exceeds(lowest, (1 - most_gain) * start)
    # A language model gets many tokens right at a high loss, which no constant answer does.
    is_poor = wrong > 0.5 and math.log(2) < lowest < math.log(_COMMONEST_CLASS) - math.log1p(-wrong)
    if is_untrained and is_poor:
        facts += f", about where the untrained model began, and {accuracy} stays poor."
        return Symptom(facts, _stuck_or_memorises(loss))
    return None


def _is_frozen(errors: Floats, share: float) -> bool:
    return bool(np.unique(errors, return_counts=True)[1].max() >= share * len(errors))


def _entropy(share: float) -> float:
    return -share * math.log(share) - (1 - share) * math.log1p(-share)


def _is_entropy_of(error_rate: float, loss: Curves) -> bool:
    entropy = _entropy(error_rate)
    train = loss.train and loss.train.error_at(loss.validation.best)
    is_no_better_trained = train is None or exceeds(train, (1 - 2 * _AT_ENTROPY) * entropy)
    return is_no_better_trained and abs(math.log(loss.validation.lowest / entropy)) < _AT_ENTROPY


def _uniform_classes(loss: Curves) -> int | None:
    level = loss.validation.late
    if not loss.train:
        return None
    classes = min((*range(2, _FEW_CLASSES + 1), *_USUAL_CLASSES), key=lambda each: abs(math.log(each) - level))
    halves = [series.errors[series.count // 2 :] for series in (loss.train, loss.validation)]
    lows = [loss.validation.lowest, *(float(half.min()) for half in halves), *map(median, halves)]
    return classes if all(abs(low / math.log(classes) - 1) < _AT_UNIFORM for low in lows) else None


def _stuck_or_memorises(loss: Curves) -> Literal["stuck", "memorises"]:
    return "memorises" if loss.train and loss.train.curve.settled_fall().beyond(_LEARNED_AT_ONCE) else "stuck"


def _only_memorises(run: TrainingRun) -> Symptom | None:
    curves = run.loss or run.main
    if not curves or not (train := curves.train) or run.trend != "plateau" or run.scale_ratio:
        return None
    validation, start, task = curves.validation, run.untrained(curves), run.task_metric
    if start is None or run.judged != validation.end or validation.lowest <= 0:
        return None
    has_fitted = exceeds(start, _FITTED * train.late)
    if validation.count < (_LEAST_POINTS if has_fitted else 2 * _LEAST_POINTS):
        return None
    curve = validation.curve
    has_left = curve.whole_fall().beyond(_LEFT_ITS_START) or exceeds(validation.first, _FAR_BETTER * validation.lowest)
    # A regression first finds the mean of its targets, and that fall is no learning.
    is_regression = curves.scale.metric.name in ("mse", "rmse", "mae") and run.criteria.family != "fine_tune"
    if has_left or (curve.settled_fall() if is_regression else -curve.rise_since(0)).beyond(STEADY_GAIN):
        return None
    learned_at_once = exceeds((1 - _LEARNED_AT_ONCE) * start, median(train.errors[1:2]))
    if learned_at_once and exceeds((1 - _LEARNED_AT_ONCE) * start, validation.first):
        return None
    if task and task is not curves and (task.validation.late < 0.5 or task.validation.curve.whole_fall().beyond(0.1)):
        return None
    say = curves.scale.say
    facts = (
        f"Validation {curves.name} hardly improves on its first {say(validation.first)}, while training goes from "
        f"{say(start)} to {train.say_at(train.end)}."
    )
    return Symptom(facts, "memorises" if train.curve.settled_fall().beyond(NEVER_MOVED) else "stuck")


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
        remedies.append(Suggestion("lower_learning_rate", Priority.USUAL, reason))
    return [
        *remedies,
        Suggestion(
            "add_features", Priority.LATER, "If the labels and the steps are sound, the inputs lack the signal."
        ),
        Suggestion("train_longer", Priority.FIX, "More of the same steps would change nothing.", against=True),
    ]
