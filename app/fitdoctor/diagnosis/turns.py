"""A validation series that has turned up: whether that is overfitting, and what to do about it."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from fitdoctor.diagnosis.catalog import check
from fitdoctor.diagnosis.learning_rate import is_too_high, rate_title
from fitdoctor.diagnosis.subject import Candidate, Finding, Priority, Standing, Subject
from fitdoctor.diagnosis.training_run import Track, TrainingRun
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.log_curve import STILL_IMPROVING, TURNED_UP, UNMISTAKABLE
from fitdoctor.stats.series import Series

# Training has got worse too where it rose by this share of what validation did.
_RISES_TOO = 0.3
# A gap that grew by this share is overfitting, however unsteady the training.
_OPENED = 0.1


class Turn(NamedTuple):
    """A validation series that has got worse for good by the checkpoint that is judged."""

    track: Track
    best: int
    judged: int
    cause: Literal["overfitting", "overconfidence", "setback"]


def find_turn(run: TrainingRun) -> Turn | None:
    """The task's own metric outranks the loss. Any further set that turned up counts as well."""
    tracks = [run.main, run.task_metric, *(track for track in run.others if track.role == "set")]
    turns = filter(None, (_turn_of(run, track) for track in dict.fromkeys(tracks) if track))
    return min(turns, key=lambda turn: turn.cause != "overfitting", default=None)


def after_a_turn(run: TrainingRun, turn: Turn, decides_verdict: bool) -> Iterator[Candidate]:
    task = run.task_metric
    if turn.cause == "overconfidence" and task:
        reason = f"Validation {task.name} is still improving, and stands at {task.validation.say_at(turn.judged)}."
        yield Candidate("train_longer", Priority.SUGGESTED, reason, f"Train on, and keep the best {task.name}")
        yield Candidate("stop_early", Priority.SHOWN, f"{reason} Stopping at the best loss loses that.", against=True)
        return
    track, best = _stopping_point(run, turn)
    cost = (track.validation.error_at(turn.judged) or 0.0) - (track.validation.error_at(best) or 0.0)
    place = run.place(best)
    reason = (
        f"Training on from {place} to {run.place(turn.judged)} cost {track.scale.say_distance(cost)} of {track.title}."
    )
    if turn.cause == "overfitting":
        where = "" if track is turn.track else f", where {track.name} was best"
        priority = Priority.SHOWN if decides_verdict else Priority.FOLLOW_UP
        yield Candidate("stop_early", priority, reason, f"Stop at {place}{where}, or restore that checkpoint")
        yield Candidate("train_longer", Priority.SHOWN, reason, against=True)
    elif run.rate_restart is not None:
        reason = f"The schedule restarted at {run.place(run.rate_restart)}, and both scores recover as the rate falls."
        yield Candidate("train_longer", Priority.SHOWN, reason, f"Finish the cycle, or use the checkpoint of {place}")
    else:
        yield Candidate("stop_early", Priority.FOLLOW_UP, reason, f"Until then, use the checkpoint of {place}")
        if not is_too_high(run):
            reason += " Training got worse too, which steps that are too large do."
            yield Candidate("lower_learning_rate", Priority.SUGGESTED, reason, rate_title(run, 1 / 3))


@check("overconfidence", "The validation loss rose while a rate such as accuracy improved.")
def overconfidence(subject: Subject, standing: Standing) -> Finding | None:
    run = subject.run
    if not run or run.trend != "turned_up" or not run.main or not run.task_metric or run.task_metric is run.main:
        return None
    best, name, rate = run.main.validation.best, run.task_metric.name, run.task_metric.validation
    if rate.place_of(best) < 0 or rate.curve.rise_since(rate.place_of(best)).size >= 0:
        return None
    return Finding(
        "warning",
        f"Since {run.place(best)} validation {run.main.name} got worse, but {name} went from {rate.say_at(best)} to "
        f"{rate.say_at(rate.end)}: the model is growing too sure of its mistakes. If only its answers matter, judge "
        f"it by {name}. If you use its probabilities, calibrate them.",
    )


@check("part_turned_up", "One part of a summed loss has turned up on validation.")
def part_turned_up(subject: Subject, standing: Standing) -> Finding | None:
    if not (run := subject.run):
        return None
    turns = (_turn_of(run, track) for track in run.others if track.role == "part")
    told = [
        f"{track.name} was best at {run.place(best)} ({track.validation.say_at(best)}) and has risen to "
        f"{track.validation.say_at(judged)}"
        for track, best, judged, cause in filter(None, turns)
        if cause == "overfitting"
    ]
    if not told:
        return None
    message = f"On validation, {', and '.join(told)}{'' if run.trend == 'turned_up' else ', which the sum hides'}."
    remedy = Candidate("augment_data", Priority.FOLLOW_UP, f"{message} That part of the task is being memorised.")
    return Finding("warning", f"{message} Watch the task's own metric, and regularise for that part.", [remedy])


def _turn_of(run: TrainingRun, track: Track) -> Turn | None:
    if (judged := run.judged) is None or not (series := track.validation.until(judged)):
        return None
    train = track.train or (run.train if track.role != "part" else None)
    if (run.trend if series is run.validation else run.trend_of(series)) != "turned_up":
        # One evaluation after a restart looks like a spike.
        has_restarted = run.rate_restart == judged and track is run.main and _got_worse_too(run, train, series)
        return Turn(track, series.best, judged, "setback") if has_restarted else None
    if _got_worse_too(run, train and train.until(judged), series) or (is_too_high(run) and not _gap_opened(track)):
        return Turn(track, series.best, judged, "setback")
    has_learned = series.lowest < (run.untrained(track) or math.inf)
    is_a_loss = track is run.main and not track.scale.metric.is_rate
    is_outranked = is_a_loss and has_learned and _task_still_improves(run, series.best, judged)
    return Turn(track, series.best, judged, "overconfidence" if is_outranked else "overfitting")


def _got_worse_too(run: TrainingRun, train: Series | None, validation: Series) -> bool:
    if not train or train.place_of(validation.best) < 0:
        return False
    rise = train.curve.rise_since(train.place_of(validation.best))
    if run.rate_restart is not None:
        return rise.size > 0
    least = _RISES_TOO * validation.curve.rise_since(validation.place_of(validation.best)).size
    return rise.beyond(STILL_IMPROVING) and exceeds(rise.size, least)


def _gap_opened(track: Track) -> bool:
    if not track.train:
        return False
    return exceeds(track.train.curve.settled_fall().size - track.validation.curve.settled_fall().size, _OPENED)


def _task_still_improves(run: TrainingRun, since: int, judged: int) -> bool:
    series = run.task_metric and run.task_metric.validation.until(judged)
    if not series or series.place_of(since) < 0 or (trend := run.trend_of(series)) == "turned_up":
        return False
    if trend == "too_short":
        return series.best == series.end and exceeds(series.error_at(since) or 0.0, series.lowest)
    has_gained = (-series.curve.rise_since(series.place_of(since))).beyond(TURNED_UP)
    return trend == "improving" or (has_gained and series.curve.late_fall().size > STILL_IMPROVING / 2)


def _stopping_point(run: TrainingRun, turn: Turn) -> tuple[Track, int]:
    """Where the task's own metric is clearly better later than the loss's best point, that is where to stop."""
    task = run.task_metric
    series = task.validation.until(turn.judged) if task and turn.track is run.main else None
    if task and series and turn.best < series.best < series.end and (then := series.error_at(turn.best)) is not None:
        gained, lost = then - series.lowest, float(series.errors[-1]) - series.lowest
        luck = UNMISTAKABLE * series.curve.noise() * (then + series.curve.offset)
        if exceeds(min(gained, lost), max(TURNED_UP * then, luck)):
            return task, series.best
    return turn.track, turn.best
