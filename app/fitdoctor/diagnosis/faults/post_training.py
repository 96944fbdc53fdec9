"""Preference and reward training, judged by their own signs. Their losses say little."""

from fitdoctor.diagnosis.observed import Fault
from fitdoctor.runs.training_run import TrainingRun


def post_training_fault(run: TrainingRun) -> Fault | None:
    return None


def course_of(run: TrainingRun) -> str:
    """A sentence on the reward, or on the preferences that were learned. Empty for any other objective."""
    return ""
