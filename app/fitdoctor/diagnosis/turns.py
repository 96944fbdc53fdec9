"""A validation series that has turned up: whether that is overfitting, and what to do about it."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from fitdoctor.diagnosis.catalog import check
from fitdoctor.diagnosis.faults.learning_rate import change_rate, is_too_high
from fitdoctor.diagnosis.observed import Finding, Judgement, Observed, Priority, Suggestion
from fitdoctor.runs.series import Series
from fitdoctor.runs.training_run import Curves, TrainingRun
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.log_curve import STILL_IMPROVING, TURNED_UP

# A gap that grew by this share is overfitting, however unsteady the training.
_OPENED = 0.1
# A task's metric that gained much since the best loss outranks it while it still sheds this share of its errors.
_STILL_GAINING = 0.01
# Validation sets of a few thousand rows tell rates apart by about a point, and a fifth of that is a tie.
_A_POINT, _AT_ITS_BEST = 0.01, 0.002


class Turn(NamedTuple):
    """A validation series that has got worse for good by the checkpoint that is judged."""

    curves: Curves
    best: int
    judged: int
    cause: Literal["overfitting", "overconfidence", "setback"]
    still_gains: bool = False
    """For overconfidence: whether the task's metric goes on improving, and does not only hold."""


def find_turn(run: TrainingRun) -> Turn | None:
    """The task's own metric outranks the loss. Any further set that turned up counts as well."""
    all_curves = [run.main, run.deciding, *(curves for curves in run.others if curves.role == "set")]
    turns = filter(None, (_turn_of(run, curves) for curves in dict.fromkeys(all_curves) if curves))
    return min(turns, key=lambda turn: turn.cause != "overfitting", default=None)


def after_a_turn(run: TrainingRun, turn: Turn, decides_verdict: bool) -> Iterator[Suggestion]:
    task, best = run.deciding, run.best_checkpoint
    if turn.cause == "overconfidence" and task:
        reason = f"Validation {task.name} stands at {task.validation.say_at(turn.judged)}, and "
        reason += "is still improving." if turn.still_gains else f"was best at {run.place(best)}."
        if turn.still_gains:
            yield Suggestion("train_longer", Priority.SUGGESTED, reason, f"Train on, and keep the best {task.name}")
        if not turn.still_gains and not run.is_fine_tune:
            title = f"Keep {run.place(best)} for its answers, or {run.place(turn.best)} for its probabilities"
            yield Suggestion("stop_early", Priority.SHOWN, reason, title)
        elif turn.still_gains or best == turn.judged:
            reason += " Stopping at the best loss loses that."
            yield Suggestion("stop_early", Priority.SHOWN, reason, against=True)
        else:
            yield Suggestion("stop_early", Priority.SHOWN, reason, f"Keep the checkpoint of {run.place(best)}")
        return
    is_its_turn = task is not None and turn.curves.role != "set" and best < turn.judged
    curves, best = (task, best) if task and is_its_turn else (turn.curves, turn.best)
    cost = (curves.validation.error_at(turn.judged) or 0.0) - (curves.validation.error_at(best) or 0.0)
    place = run.place(best)
    lost = f"{curves.scale.say_distance(cost)} of {curves.title}"
    reason = f"Training on from {place} to {run.place(turn.judged)} cost {lost}."
    if turn.cause == "overfitting":
        where = "" if curves is turn.curves else f", where {curves.name} was best"
        priority = Priority.SHOWN if decides_verdict else Priority.FOLLOW_UP
        yield Suggestion("stop_early", priority, reason, f"Stop at {place}{where}, or restore that checkpoint")
        yield Suggestion("train_longer", Priority.SHOWN, reason, against=True)
    elif run.rate_restart is not None:
        reason = f"The schedule restarted at {run.place(run.rate_restart)}, and both scores recover as the rate falls."
        yield Suggestion(
            "train_longer",
            Priority.SHOWN,
            reason,
            f"Finish the cycle, or use the checkpoint of {place}",
            is_same_run=True,
        )
    else:
        yield Suggestion("stop_early", Priority.FOLLOW_UP, reason, f"Until then, use the checkpoint of {place}")
        if not is_too_high(run):
            reason += " Training got worse too, which steps that are too large do."
            yield change_rate(run, 1 / 3, Priority.SUGGESTED, reason)


@check("overconfidence", "The validation loss rose while a rate such as accuracy improved.")
def overconfidence(observed: Observed, judgement: Judgement) -> Finding | None:
    run = observed.run
    if not run or run.trend != "turned_up" or not run.main or not run.deciding or not run.deciding.scale.unit:
        return None
    best, name, rate = run.main.validation.best, run.deciding.name, run.deciding.validation
    if rate.place_of(best) < 0 or rate.curve.rise_since(rate.place_of(best)).size >= 0:
        return None
    return Finding(
        "warning",
        f"Since {run.place(best)} validation {run.main.name} got worse, but {name} went from {rate.say_at(best)} to "
        f"{rate.say_at(rate.end)}: the model is growing too sure of its mistakes. If only its answers matter, judge "
        f"it by {name}. If you use its probabilities, calibrate them.",
    )


@check("part_turned_up", "One part of a summed loss has turned up on validation.")
def part_turned_up(observed: Observed, judgement: Judgement) -> Finding | None:
    if not (run := observed.run):
        return None
    turns = (_turn_of(run, curves) for curves in run.others if curves.role == "part")
    told = [
        f"{curves.name} was best at {run.place(best)} ({curves.validation.say_at(best)}) and has risen to "
        f"{curves.validation.say_at(judged)}"
        for curves, best, judged, cause, _ in filter(None, turns)
        if cause == "overfitting"
    ]
    if not told:
        return None
    message = f"On validation, {', and '.join(told)}{'' if run.trend == 'turned_up' else ', which the sum hides'}."
    remedy = Suggestion("augment_data", Priority.FOLLOW_UP, f"{message} That part of the task is being memorised.")
    return Finding("warning", f"{message} Watch the task's own metric, and regularise for that part.", [remedy])


def _turn_of(run: TrainingRun, curves: Curves) -> Turn | None:
    if (judged := run.judged) is None or not (series := curves.validation.until(judged)):
        return None
    train = curves.train or (run.train if curves.role != "part" else None)
    if (run.trend if series is run.validation else run.trend_of(series)) != "turned_up":
        # One evaluation after a restart looks like a spike.
        has_restarted = run.rate_restart == judged and curves is run.main and _got_worse_too(run, train, series)
        return Turn(curves, series.best, judged, "setback") if has_restarted else None
    if _got_worse_too(run, train and train.until(judged), series) or (is_too_high(run) and not _gap_opened(curves)):
        return Turn(curves, series.best, judged, "setback")
    has_learned = run.is_fine_tune or series.lowest < (run.untrained(curves) or math.inf)
    task = run.deciding.validation.until(judged) if run.deciding and run.deciding is not curves else None
    if curves is run.main and not curves.scale.metric.is_rate and has_learned and task and task.scale.metric.is_rate:
        still_gains = _still_improves(run, task, series.best)
        if still_gains or _holds(run, task):
            return Turn(curves, series.best, judged, "overconfidence", still_gains)
    return Turn(curves, series.best, judged, "overfitting")


def _holds(run: TrainingRun, task: Series) -> bool:
    """The loss of a fine-tune turns up early as a rule, so there the task's metric must itself have lost ground."""
    behind = float(task.errors[-1]) - task.lowest
    if run.is_fine_tune:
        return not exceeds(behind, max(_A_POINT, TURNED_UP * task.lowest))
    return not exceeds(behind, _AT_ITS_BEST) and task.errors[-1] < task.first


def _got_worse_too(run: TrainingRun, train: Series | None, validation: Series) -> bool:
    if not train or train.place_of(validation.best) < 0:
        return False
    rise = train.curve.rise_since(train.place_of(validation.best))
    return rise.size > 0 if run.rate_restart is not None else rise.beyond(STILL_IMPROVING)


def _gap_opened(curves: Curves) -> bool:
    if not curves.train:
        return False
    return exceeds(curves.train.curve.settled_fall().size - curves.validation.curve.settled_fall().size, _OPENED)


def _still_improves(run: TrainingRun, task: Series, since: int) -> bool:
    if task.place_of(since) < 0 or (trend := run.trend_of(task)) == "turned_up":
        return False
    if trend == "too_short":
        return task.best == task.end and exceeds(task.error_at(since) or 0.0, task.lowest)
    has_gained = (-task.curve.rise_since(task.place_of(since))).beyond(TURNED_UP)
    return trend == "improving" or (has_gained and task.curve.late_fall().size > _STILL_GAINING)
