"""The warnings that only a history can raise."""

from fitdoctor.diagnosis.catalog import check
from fitdoctor.diagnosis.kinds.history import HistorySubject
from fitdoctor.diagnosis.subject import Candidate, Finding, Priority, Standing
from fitdoctor.schemas.numerals import count


@check(
    "restarted",
    "The steps go back. Only the last start is judged, unless the run went on from the same weights.",
    on=HistorySubject,
    when_broken=True,
)
def restarted(subject: HistorySubject, standing: Standing) -> Finding | None:
    order, logged = subject.run.order, len(subject.run.request.validation)
    if order.restarts:
        return Finding(
            "warning",
            f"The run was started again {count(order.restarts, 'time')}. Only its last start is judged: "
            f"{count(len(order.kept), 'point')}, without the {logged - len(order.kept):,} that it replaced.",
        )
    if order.resets:
        return Finding(
            "info",
            f"The counter starts again {count(order.resets, 'time')}, but the scores go on from where they were. "
            "This is judged as one run, and its steps are counted on.",
        )
    return None


@check("overconfidence", "The validation loss rose while a rate such as accuracy improved.", on=HistorySubject)
def overconfidence(subject: HistorySubject, standing: Standing) -> Finding | None:
    run, main, task = subject.run, subject.run.main, subject.run.task_metric
    if run.trend != "turned_up" or not main or not task or task is main:
        return None
    best, rate = main.validation.best, task.validation
    if rate.place_of(best) < 0 or rate.curve.rise_since(rate.place_of(best)).size >= 0:
        return None
    return Finding(
        "warning",
        f"Since {run.place(best)} validation {main.name} got worse, but {task.name} went from {rate.say_at(best)} to "
        f"{rate.say_at(rate.end)}: the model is growing too sure of its mistakes. If only its answers matter, judge "
        f"it by {task.name}. If you use its probabilities, calibrate them.",
    )


@check("part_turned_up", "One part of a summed loss has turned up on validation.", on=HistorySubject)
def part_turned_up(subject: HistorySubject, standing: Standing) -> Finding | None:
    run = subject.run
    turns = (subject.turn_of(track) for track in run.others if track.role == "part")
    told = [
        f"{track.name} was best at {run.place(best)} ({track.validation.say_at(best)}) and has risen to "
        f"{track.validation.say_at(subject.judged)}"
        for track, best, cause in filter(None, turns)
        if cause == "overfitting"
    ]
    if not told:
        return None
    hidden = "" if run.trend == "turned_up" else ", which the sum hides"
    message = f"On validation, {', and '.join(told)}{hidden}."
    remedy = Candidate("augment_data", Priority.FOLLOW_UP, f"{message} That part of the task is being memorised.")
    return Finding(
        "warning", f"{message} Watch the task's own metric, and augment or regularise for that part.", [remedy]
    )
