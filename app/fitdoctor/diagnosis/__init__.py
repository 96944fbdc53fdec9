"""An observation to its diagnosis. pipeline.py has the steps, and kinds/ what is particular to each kind of request."""

from fitdoctor.diagnosis.kinds import observe
from fitdoctor.diagnosis.pipeline import assess
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.observations import Observation

__all__ = ["diagnose", "diagnose_own_split"]


def diagnose(observation: Observation) -> Diagnosis:
    """Say why a model fails and what to do next. Raises InputError for scores that make no sense."""
    return assess(observe(observation))


def diagnose_own_split(observation: Observation) -> Diagnosis:
    """For rows that fitdoctor itself split and scored, so that the advice does not blame the caller for that work."""
    return assess(observe(observation), own_split=True)
