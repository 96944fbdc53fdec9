"""Adding up bias, variance and noise that are already known."""

import math
from typing import Literal

from fitdoctor.schemas.decomposition import Budget, BudgetLine
from fitdoctor.schemas.diagnosis import Caution
from fitdoctor.schemas.experiment import BudgetRequest, Candidate
from fitdoctor.schemas.numerals import number


def budget(request: BudgetRequest) -> Budget:
    """Each candidate's expected squared error, and the best of them."""
    noise, claimed = request.noise_variance, request.claimed_error
    lines = [_line(candidate, noise) for candidate in request.candidates]
    warnings = []
    if claimed is not None and claimed < noise:
        message = (
            f"The claimed error of {number(claimed)} is below the noise of {number(noise)}, which no model can "
            "beat on new data. It was measured on training rows or with leakage, or the noise is overstated."
        )
        warnings.append(Caution(code="below_noise_floor", severity="critical", message=message))
    return Budget(candidates=lines, best=min(lines, key=lambda line: line.total), warnings=warnings)


def _line(candidate: Candidate, noise: float) -> BudgetLine:
    bias_squared = (candidate.bias or 0.0) ** 2 if candidate.bias_squared is None else candidate.bias_squared
    dominant: Literal["bias", "variance"] = "bias" if bias_squared > candidate.variance else "variance"
    return BudgetLine(
        name=candidate.name,
        bias_squared=bias_squared,
        variance=candidate.variance,
        noise_variance=noise,
        total=math.fsum((bias_squared, candidate.variance, noise)),
        dominant="none" if math.isclose(bias_squared, candidate.variance) else dominant,
    )
