"""A watcher knows how a run ended better than its log does, and says so to the pipeline as an event."""

from collections.abc import Sequence
from dataclasses import replace

from fitdoctor.diagnosis import assess
from fitdoctor.runs.from_files import experiment_in
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.log import Event, Log
from fitdoctor.schemas.reading import FileOptions, Reading

STOPPED = Event("stopped_early")


def judge(logs: Sequence[Log | Reading], options: FileOptions, ending: Event | None = None) -> Diagnosis:
    last = logs[-1] if logs else None
    if ending and isinstance(last, Log):
        # The traceback of our own interrupt is no crash. Otherwise the log's own error says more than an exit status.
        events = [event for event in last.events if event.kind != "crashed" or ending != STOPPED]
        logs = [*logs[:-1], replace(last, events=[ending, *events])]
    elif ending and ending.kind == "crashed":
        logs = [Log("", "history", "console", 0, [], [], events=[ending])]
    return assess(experiment_in({"": logs}, options))


def judge_ended(logs: Sequence[Log | Reading], options: FileOptions, ending: Event | None) -> Diagnosis:
    """Without an `ending`, the run came to an end by itself, which may be short of its plan."""
    diagnosis = judge(logs, options, ending)
    if ending or not diagnosis.progress or diagnosis.progress.state not in ("running", "unknown"):
        return diagnosis
    return judge(logs, options, STOPPED if diagnosis.progress.state == "running" else Event("finished"))
