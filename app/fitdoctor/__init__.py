"""Tells why a model fails and what to do next. Each name is loaded on first use, so importing this costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fitdoctor.client import Client, ServiceError
    from fitdoctor.decomposition import budget, decompose, decompose_predictions
    from fitdoctor.decomposition.estimator import decompose_estimator
    from fitdoctor.diagnosis import diagnose
    from fitdoctor.logs import compare_runs, diagnose_log
    from fitdoctor.reports import render
    from fitdoctor.schemas.decomposition import Budget, Decomposition, DecompositionPoint
    from fitdoctor.schemas.diagnosis import Diagnosis
    from fitdoctor.schemas.errors import InputError
    from fitdoctor.schemas.experiment import BudgetRequest, DecompositionRequest, PredictionsRequest
    from fitdoctor.schemas.observations import Context, History, Iterations, LearningCurve, Metrics, Run, Sweep
    from fitdoctor.schemas.reading import FileOptions

__all__ = [
    "Budget",
    "BudgetRequest",
    "Client",
    "Context",
    "Decomposition",
    "DecompositionPoint",
    "DecompositionRequest",
    "Diagnosis",
    "FileOptions",
    "History",
    "InputError",
    "Iterations",
    "LearningCurve",
    "Metrics",
    "PredictionsRequest",
    "Run",
    "ServiceError",
    "Sweep",
    "budget",
    "compare_runs",
    "decompose",
    "decompose_estimator",
    "decompose_predictions",
    "diagnose",
    "diagnose_log",
    "render",
]

# From the lightest to load to the heaviest.
_HOMES = (
    "schemas.errors",
    "schemas.observations",
    "schemas.diagnosis",
    "schemas.reading",
    "schemas.decomposition",
    "reports",
    "logs",
    "decomposition",
    "client",
    "decomposition.estimator",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = (import_module(f"{__name__}.{home}") for home in _HOMES)
        found = globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
        return found

    def __dir__() -> list[str]:
        return __all__
