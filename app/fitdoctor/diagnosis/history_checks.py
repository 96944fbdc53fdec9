"""Warnings about a history. A check is one function, and one line in HISTORY_CHECKS."""

import numpy as np

from fitdoctor.diagnosis import double_descent, trend
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.run import Run
from fitdoctor.diagnosis.units import secondary_scale
from fitdoctor.schemas.numerals import count


def restarted(draft: Draft, run: Run) -> None:
    timeline = run.timeline
    if timeline.restarts:
        draft.warn(
            "restarted",
            "warning",
            f"The run was started again {count(timeline.restarts, 'time')}. Only its last start is judged: "
            f"{count(len(timeline.steps), 'point')}, without the {timeline.overwritten:,} that it replaced. "
            "To judge an earlier one, send it alone.",
        )


def failed_points(draft: Draft, run: Run) -> None:
    if failed := run.timeline.failed_points:
        draft.warn(
            "failed_points",
            "warning",
            f"A score is missing or not finite at {failed:,} of {count(len(run.timeline.steps), 'point')}; "
            "the rest were used.",
        )


def not_comparable(draft: Draft, run: Run) -> None:
    if other := run.request.train_metric:
        cause = f"Training is measured in {other} and validation in {run.task.scale.name}"
    elif run.train is None and run.trend != "diverged":
        cause = "There is no training score"
    else:
        return
    message = f"{cause}, so no gap is taken and only the trend is judged. Log one metric on both sets."
    draft.warn("not_comparable", "warning", message)


def overconfidence(draft: Draft, run: Run) -> None:
    secondary, series = next(iter(run.request.secondaries), None), run.timeline.secondary
    if not secondary or not series:
        return
    scale, good = secondary_scale(secondary, series.scores), series.good
    if run.trend != "turned_up" or run.best is None or run.task.scale.metric.is_rate or not scale.metric.is_rate:
        return
    since = scale.error(series.scores[good[good >= run.best]])
    if len(since) < 2:
        return
    width = max(1, len(since) // 4)
    then, now = float(np.median(since[:width])), float(np.median(since[-width:]))
    if now < then:
        draft.warn(
            "overconfidence",
            "warning",
            f"Since {run.place(run.best)} validation {run.task.scale.name} got worse, but {scale.name} improved from "
            f"{scale.say(then)} to {scale.say(now)}: the model is growing too sure of its mistakes. If only its "
            f"answers matter, judge it by {scale.name}; otherwise calibrate it, or keep the earlier checkpoint.",
        )


def second_descent(draft: Draft, run: Run) -> None:
    hump = run.validation and run.trend != "diverged" and trend.second_descent(run.validation)
    if not hump:
        return
    valley, peak, recovery = run.timeline.validation.good[list(hump)].tolist()
    scale, before, during = run.task.scale, run.train_at(valley), run.train_at(peak)
    # Where training got worse as well, the hump is a restart of the learning rate.
    if before is None or during is None or scale.error(during) <= scale.error(before):
        turns = [(run.place(index), run.validation_error(index)) for index in (valley, peak, recovery)]
        double_descent.warn(draft, turns, "Give early stopping enough patience to get past the rise.")


HISTORY_CHECKS = (restarted, failed_points, not_comparable, overconfidence, second_descent)
