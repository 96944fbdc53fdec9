"""What is particular to each kind of request."""

from fitdoctor.diagnosis.kinds.curve import ObservedCurve
from fitdoctor.diagnosis.kinds.history import ObservedHistory
from fitdoctor.diagnosis.kinds.scores import read_scores
from fitdoctor.diagnosis.kinds.sweep import ObservedSweep
from fitdoctor.diagnosis.kinds.training_only import ObservedTraining
from fitdoctor.diagnosis.kinds.unscored import ObservedNothing
from fitdoctor.diagnosis.observed import Observed
from fitdoctor.runs.run import Run, UnscoredRun
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.observations import LearningCurve, Metrics, Sweep


def observe(run: Run) -> Observed:
    if isinstance(run, TrainingRun):
        return ObservedHistory(run) if run.is_validated else ObservedTraining(run)
    if isinstance(run, UnscoredRun):
        return ObservedNothing(run)
    match run.request:
        case Metrics():
            return read_scores(run.request, run.leeway)
        case LearningCurve():
            return ObservedCurve(run.request, run.best_is_of_this_size)
        case Sweep():
            return ObservedSweep(run.request, run.leeway)
    if getattr(run.request, "kind", None) != "examples":
        raise TypeError(f"diagnose takes a request such as Metrics or History, not {type(run.request)}")
    # Only a table of examples pays for loading its metrics and slices.
    from fitdoctor.diagnosis.kinds.predictions import ObservedExamples

    return ObservedExamples(run.request)  # type: ignore[arg-type]
