"""The Monte Carlo decomposition: arrays in, figures out. scikit-learn and numba load only when trials are run."""

from collections.abc import Callable

from fitdoctor.decomposition import limits
from fitdoctor.decomposition.budgets import budget
from fitdoctor.decomposition.planning import plan
from fitdoctor.decomposition.predictions import decompose_predictions
from fitdoctor.schemas import experiment
from fitdoctor.schemas.decomposition import Decomposition, DecompositionRequest

__all__ = ["LIMITS", "budget", "decompose", "decompose_predictions", "plan"]

LIMITS: dict[str, int | float] = {
    name.lower(): value
    for module in (experiment, limits)
    for name, value in vars(module).items()
    if name.startswith("MAX_")
}


def decompose(request: DecompositionRequest, progress: Callable[[float], None] | None = None) -> Decomposition:
    """Run a whole decomposition in this process. `progress` is told the share that is done."""
    planned = plan(request)
    from fitdoctor.decomposition.simulation import Simulation

    return Simulation(planned).run(progress or (lambda _: None))
