"""One subject for each kind of request."""

from collections.abc import Callable
from typing import Any

from fitdoctor.diagnosis.kinds.curve import ObservedCurve
from fitdoctor.diagnosis.kinds.history import ObservedHistory
from fitdoctor.diagnosis.kinds.runs import ObservedRuns
from fitdoctor.diagnosis.kinds.scores import read_scores
from fitdoctor.diagnosis.kinds.sweep import ObservedSweep
from fitdoctor.diagnosis.observed import Observed
from fitdoctor.schemas.observations import History, Iterations, LearningCurve, Metrics, Observation, Sweep

_READERS: dict[type[Observation], Callable[[Any], Observed]] = {
    Metrics: read_scores,
    Iterations: ObservedRuns,
    LearningCurve: ObservedCurve,
    History: ObservedHistory,
    Sweep: ObservedSweep,
}


def observe(observation: Observation) -> Observed:
    if getattr(observation, "kind", None) == "examples":
        # Only a table of examples pays for loading its metrics and slices.
        from fitdoctor.diagnosis.kinds.examples import ObservedExamples

        return ObservedExamples(observation)  # type: ignore[arg-type]
    for kind, read in _READERS.items():
        if isinstance(observation, kind):
            return read(observation)
    raise TypeError(f"diagnose takes {', '.join(kind.__name__ for kind in _READERS)}, not {type(observation)}")
