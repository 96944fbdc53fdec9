"""How far a run has come, and what that leaves to do."""

from collections.abc import Iterator

from fitdoctor.diagnosis.observed import Priority, Suggestion
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.diagnosis import Progress
from fitdoctor.schemas.numerals import position
from fitdoctor.stats.floats import whole_if_possible


def progress_of(run: TrainingRun) -> Progress:
    planned = None if run.plan is None else whole_if_possible(float(f"{run.plan:.6g}" if run.plan % 1 else run.plan))
    return Progress(step=whole_if_possible(run.reached), planned=planned, state=run.state)


def finishing(run: TrainingRun) -> Iterator[Suggestion]:
    if run.state == "running":
        reason = f"It is at {run.at(run.reached)} of {position(progress_of(run).planned)}, and nothing is wrong. "
        reason += "Much of a run's gain comes as its rate decays."
        yield Suggestion("train_longer", Priority.DOUBT, reason, "Let it finish", is_same_run=True)
