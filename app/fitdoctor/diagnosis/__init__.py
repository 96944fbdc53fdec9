"""An observation to its diagnosis. pipeline.py has the steps, and kinds/ what is particular to each kind of request."""

from fitdoctor.diagnosis.kinds import read_subject
from fitdoctor.diagnosis.pipeline import assess
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.observations import Observation

__all__ = ["diagnose"]


def diagnose(observation: Observation, *, own_split: bool = False) -> Diagnosis:
    """Say why a model fails and what to do next. Raises InputError for scores that make no sense.

    `own_split` says that fitdoctor itself split and scored the rows, so that the advice does not doubt that work.
    """
    return assess(read_subject(observation), own_split)
