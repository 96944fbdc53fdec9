"""The runs of an experiment side by side, and the run to make next."""

from pydantic import JsonValue

from fitdoctor.schemas.base import Frozen
from fitdoctor.schemas.codes import ActionCode, State, Unit, Verdict


class NextRun(Frozen):
    start_from: str
    """The name of the run whose settings are changed."""
    settings: dict[str, JsonValue]
    """Every setting that was given for it, with the new values."""
    threshold: float | None = None
    """The probability from which to predict the positive class, which for an estimator is the second of its two."""
    change: str
    """The same in words, also where no setting is known."""
    action: ActionCode
    reason: str
    validation: float | None = None
    """The best score to expect, in the answer's metric; null where the evidence does not reach."""
    low: float | None = None
    """With high, a 90% interval."""
    high: float | None = None
    p_helps: float | None = None
    """The probability that the best error falls by 2% or more."""


class TriedRun(Frozen):
    name: str
    settings: dict[str, JsonValue]
    """Those in which the runs differ."""
    validation: float | None
    """Its best score; null for a run that has none."""
    verdict: Verdict
    fault: str | None = None
    """The code under which it broke, such as crashed or no_learning."""
    state: State = "unknown"
    seeds: int = 1
    is_best: bool = False
    changed_from: str | None = None
    """The run that differs from it least, where that is in one or two settings."""
    change: str | None = None
    """Those settings, as in "lr 0.001 to 0.003"."""
    difference: float | None = None
    """What that change bought: its best score less that run's."""
    x: list[float] | None = None
    curve: list[float | None] | None = None
    """With x, its validation series, thinned for drawing. Only the best dozen runs have one."""


class ExperimentTable(Frozen):
    metric: str
    """What the runs are ranked by: the task's own metric where all have it, and else the loss."""
    higher_is_better: bool
    unit: Unit | None
    varied: list[str]
    """The settings in which the runs differ."""
    runs: list[TriedRun]
