"""What a diagnosis of a run in progress means for whoever waits on it."""

from collections.abc import Iterator

from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.numerals import position

# Every run starts short of its target, and a program that printed a traceback may have caught it.
_ONLY_AT_THE_END = ("target_missed", "crashed")


def reason_to_stop(now: Diagnosis, before: Diagnosis | None) -> str | None:
    """`before` is the previous look. Without a plan there is no `stop`, and only a lasting divergence counts."""
    if now.stop:
        return now.stop.message
    if now.verdict != "diverged" or not now.progress or now.progress.state != "unknown":
        return None
    # A lone NaN may heal, and a second look at the same point proves nothing.
    has_held = before and before.verdict == "diverged" and before.progress and before.progress.step < now.progress.step
    # One look may also bring two failed points.
    curves = (now.curve.validation, now.curve.train) if now.curve else ()
    scores = next((curve for curve in curves if any(score is not None for score in curve)), [])
    return "Training has diverged, and has not come back." if has_held or scores[-2:] == [None, None] else None


def news(now: Diagnosis) -> Iterator[tuple[str, str]]:
    """Each thing that is worth a line, after the topic by which it is told only once."""
    if now.verdict == "diverged":
        yield "diverged", now.headline or now.summary
    for warning in now.warnings:
        if warning.severity == "critical" and warning.code not in _ONLY_AT_THE_END:
            yield warning.code, warning.message
    if now.best is None:
        return
    best = f"{now.best.validation:.4g}, at {now.parameter or 'step'} {position(now.best.x)}"
    if now.trend == "turned_up":
        yield "turn", f"Validation {now.metric} has turned for the worse. Its best was {best}."
    if now.target is None:
        return
    if now.best.validation >= now.target if now.higher_is_better else now.best.validation <= now.target:
        yield "target", f"Validation {now.metric} has reached the target of {now.target:g}: {best}."
    elif (ahead := now.step_for_target) and now.trend != "too_short":
        planned = now.progress and now.progress.planned
        # Not even the hopeful end of the forecast gets there.
        if (ahead.step is None and ahead.low is None) or (planned and ahead.low and ahead.low > planned):
            yield "out_of_reach", f"The target looks out of reach in this run. {ahead.message}"
