"""The Monte Carlo decomposition: arrays in, figures out. scikit-learn and numba load only when trials are run."""

from fitdoctor.decomposition import planning
from fitdoctor.decomposition.budgets import budget
from fitdoctor.decomposition.cores import Progress, run
from fitdoctor.decomposition.floor import design
from fitdoctor.decomposition.planning import plan
from fitdoctor.decomposition.predictions import decompose_predictions
from fitdoctor.schemas import experiment
from fitdoctor.schemas.decomposition import Decomposition, DecompositionRequest

__all__ = ["LIMITS", "budget", "decompose", "decompose_predictions", "plan"]

LIMITS: dict[str, int | float] = {
    name.lower(): value
    for module in (experiment, planning, design)
    for name, value in vars(module).items()
    if name.startswith("MAX_")
}


def decompose(
    request: DecompositionRequest, progress: Progress | None = None, *, cores: int | None = None
) -> Decomposition:
    """Run a whole decomposition here, on all cores by default. `progress` is told the share that is done."""
    return run(request, progress, cores)
