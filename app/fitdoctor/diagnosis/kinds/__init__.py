"""One subject for each kind of request."""

from collections.abc import Callable
from typing import Any

from fitdoctor.diagnosis.kinds.curve import CurveSubject
from fitdoctor.diagnosis.kinds.history import HistorySubject
from fitdoctor.diagnosis.kinds.runs import RunsSubject
from fitdoctor.diagnosis.kinds.scores import read_scores
from fitdoctor.diagnosis.kinds.sweep import SweepSubject
from fitdoctor.diagnosis.subject import Subject
from fitdoctor.schemas.observations import History, Iterations, LearningCurve, Metrics, Observation, Sweep

_SUBJECTS: dict[type[Observation], Callable[[Any], Subject]] = {
    Metrics: read_scores,
    Iterations: RunsSubject,
    LearningCurve: CurveSubject,
    History: HistorySubject,
    Sweep: SweepSubject,
}


def read_subject(observation: Observation) -> Subject:
    if getattr(observation, "kind", None) == "examples":
        # Only a table of examples pays for loading its metrics and slices.
        from fitdoctor.diagnosis.kinds.examples import ExamplesSubject

        return ExamplesSubject(observation)  # type: ignore[arg-type]
    for kind, read in _SUBJECTS.items():
        if isinstance(observation, kind):
            return read(observation)
    raise TypeError(f"diagnose takes {', '.join(kind.__name__ for kind in _SUBJECTS)}, not {type(observation)}")
