"""The parts into which an answer is broken down: runs, and slices of the examples."""

from typing import Literal

from fitdoctor.schemas.base import Frozen
from fitdoctor.schemas.codes import Cell, Unit, Verdict

Outcome = Literal["better", "worse", "unclear"]


class RunDiagnosis(Frozen):
    name: str
    train: float | None
    validation: float | None
    """Null for a run that broke."""
    cell: Cell | None
    verdict: Verdict
    bias: float | None
    variance: float | None
    gap: float | None
    change: str | None
    """Which gap moved since the run before, and whether validation really improved."""
    compared_by: str | None = None
    """The metric of outcome, difference and is_best: the task's own where the runs have one, and else the loss."""
    score: float | None = None
    """Its validation score in that metric."""
    outcome: Outcome | None = None
    """Whether validation got better or worse than in the run before, beyond noise."""
    difference: float | None = None
    """Its validation score less that of the run before."""
    low: float | None = None
    """With high, the 95% interval of that difference."""
    high: float | None = None
    train_difference: float | None = None
    gap_difference: float | None = None
    broke: int | None = None
    """On the same examples: how many passed in the run before and fail in this one."""
    fixed: int | None = None
    """On the same examples: how many failed in the run before and pass in this one."""
    seeds: int = 1
    """How many seeds or folds its scores are the mean of."""
    is_best: bool = False
    """Whether it has the best validation score of all the runs."""


class Slice(Frozen):
    """A group of examples on which the model is worse than chance explains."""

    column: str
    value: str
    """A category, or a range such as "70 to 89" that includes both ends."""
    rows: int
    """Its validation examples."""
    validation: float
    low: float
    """With high, a 95% interval. The slice was picked for being bad, so the truth tends toward the better end."""
    high: float
    elsewhere: float | None
    """The validation score on all other examples."""
    train_rows: int = 0
    train: float | None = None
    cause: Literal["bias", "variance", "both"] | None = None
    """bias where training is as bad there, variance where only validation is; null where too few rows tell."""
    smallest: float | None = None
    """With largest, for a column of numbers: the ends of the range."""
    largest: float | None = None


class SplitScore(Frozen):
    """One metric on one split of a table of examples."""

    metric: str
    unit: Unit | None
    split: Literal["train", "validation", "test"]
    rows: int
    score: float
    low: float
    """With high, a 95% interval."""
    high: float
