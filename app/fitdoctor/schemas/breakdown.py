"""The parts into which an answer is broken down: runs, and slices of the examples."""

from fitdoctor.schemas.base import Frozen
from fitdoctor.schemas.codes import Cell, Verdict


class RunDiagnosis(Frozen):
    name: str
    train: float | None
    validation: float | None
    """Null for a run that diverged."""
    cell: Cell | None
    verdict: Verdict
    bias: float | None
    variance: float | None
    gap: float | None
    change: str | None
    """Which gap moved since the run before, and whether validation really improved."""


class Slice(Frozen):
    """A group of examples on which the model is worse than chance explains."""

    column: str
    value: str
    rows: int
    validation: float
