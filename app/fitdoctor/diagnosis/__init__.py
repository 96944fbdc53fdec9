"""An observation to its diagnosis."""

from fitdoctor.diagnosis.history import diagnose_history
from fitdoctor.diagnosis.iterations import diagnose_iterations
from fitdoctor.diagnosis.learning_curve import diagnose_learning_curve
from fitdoctor.diagnosis.metrics import diagnose_metrics
from fitdoctor.diagnosis.sweep import diagnose_sweep
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.observations import History, Iterations, LearningCurve, Metrics, Observation, Sweep

__all__ = ["diagnose"]


def diagnose(observation: Observation) -> Diagnosis:
    """Say why a model fails and what to do next. Raises InputError for scores that make no sense."""
    match observation:
        case Metrics():
            return diagnose_metrics(observation)
        case Iterations():
            return diagnose_iterations(observation)
        case LearningCurve():
            return diagnose_learning_curve(observation)
        case History():
            return diagnose_history(observation)
        case Sweep():
            return diagnose_sweep(observation)
    raise TypeError(f"diagnose takes Metrics, Iterations, LearningCurve, History or Sweep, not {type(observation)}")
