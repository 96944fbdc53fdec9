"""An experiment to its diagnosis. pipeline.py has the steps, and kinds/ what is particular to each kind of request."""

from fitdoctor.diagnosis.pipeline import assess
from fitdoctor.runs.experiment import experiment_of
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.observations import Observation

__all__ = ["assess", "diagnose"]


def diagnose(observation: Observation) -> Diagnosis:
    """Say why a model fails and what to do next. Raises InputError for scores that make no sense."""
    return assess(experiment_of(observation))
