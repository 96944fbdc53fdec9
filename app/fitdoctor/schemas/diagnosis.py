"""The answer to a diagnosis request. Scores are in the request's units, with their own sign and direction."""

from typing import Literal

from pydantic import JsonValue

from fitdoctor.schemas.base import Frozen, Result
from fitdoctor.schemas.breakdown import RunDiagnosis, Slice, SplitScore
from fitdoctor.schemas.codes import (
    ActionCode,
    Cell,
    Dominant,
    Kind,
    ModelFamily,
    Objective,
    Severity,
    State,
    Trend,
    Unit,
    Verdict,
    WarningCode,
)
from fitdoctor.schemas.next_run import ExperimentTable, NextRun
from fitdoctor.schemas.omissions import LeftOut
from fitdoctor.schemas.source import Source

Position = int | float | str | bool | None


class Action(Frozen):
    code: ActionCode
    title: str
    reason: str
    from_prospects: bool = False
    """Whether the reason only quotes this action's entry in `prospects`."""


class Caution(Frozen):
    """A warning: something that the verdict alone does not say."""

    code: WarningCode
    severity: Severity
    message: str


class Gate(Frozen):
    passed: bool
    reasons: list[str]
    """The verdict and warning codes that failed the gate."""
    checked: str | None = None
    """What the gate checked, and what it could not check, in a sentence or two."""


class Interval(Frozen):
    """A 95% interval."""

    low: float
    high: float


class Corrected(Frozen):
    """Bias and variance, after allowing for how optimistic this model family's training score is.

    They count only what a change of capacity can reach, so they need not add up as the plain figures do.
    """

    bias: float
    variance: float


class Best(Frozen):
    x: Position
    train: float | None
    validation: float


class Stop(Frozen):
    """Why a run that is short of its plan should end now."""

    reason: Literal["broken", "past_its_best", "little_to_gain"]
    message: str


class Keep(Frozen):
    """The checkpoint to keep, by the task's own metric where there is one."""

    x: Position
    metric: str
    validation: float


class CurvePoint(Frozen):
    x: Position
    train: float | None
    validation: float | None
    gap: float | None
    verdict: Verdict


class Curve(Frozen):
    """A history thinned for drawing. It keeps the first, best and last points; failed ones are null."""

    x: list[float]
    train: list[float | None]
    validation: list[float | None]
    seeds: list[list[float | None]] | None = None
    """The validation series of each seed or fold, where there are several. `validation` is then their mean."""
    learning_rate: list[float | None] | None = None
    train_metric: str | None = None
    """What train measures, where that is not what validation measures."""


class Progress(Frozen):
    """How far a run has come."""

    step: int | float
    planned: int | float | None
    """The step at which it is meant to end, where that is known."""
    state: State


class OtherSeries(Frozen):
    """Another series of a history: a second metric, a part of the loss, or a further evaluation set."""

    name: str
    role: Literal["metric", "part", "set"]
    higher_is_better: bool
    unit: Unit | None
    train: float | None
    validation: float | None
    """With train, its score at the checkpoint that was judged."""
    best: Best | None
    trend: Trend
    curve: list[float | None]
    """Its validation scores at the x of the answer's curve."""
    train_curve: list[float | None] | None = None
    seeds: list[list[float | None]] | None = None
    """The same for each seed or fold, where there are several."""


class Forecast(Frozen):
    size: int | float
    validation: float
    low: float
    """With high, a 90% interval."""
    high: float
    p_helps: float
    """The probability that the error falls by at least a tenth (for rates, also by at least half a point)."""
    tested: bool
    """Whether forecasts this far ahead were checked against real curves."""


class SizeForTarget(Frozen):
    size: int | float | None
    """The training size expected to reach the target; null where data alone is not expected to."""
    low: int | float | None
    high: int | float | None
    message: str


class StepForecast(Frozen):
    step: int | float
    validation: float
    """The best validation score that the run is expected to have reached by that step."""
    low: float
    """With high, a 90% interval."""
    high: float
    p_helps: float
    """The probability that the best validation error falls by 2% or more."""
    tested: bool
    """Whether forecasts this far ahead were checked against real runs."""


class StepForTarget(Frozen):
    step: int | float | None
    """The step at which the target is expected to be reached; null where training alone is not expected to."""
    low: int | float | None
    high: int | float | None
    message: str


class Prospect(Frozen):
    """What one change to the run is expected to give."""

    action: ActionCode
    change: str
    validation: float
    """The best validation score expected after the change."""
    low: float
    """With high, a 90% interval."""
    high: float
    p_helps: float
    """The probability that the best validation error falls by 2% or more."""


class Likely(Frozen):
    """What runs like this one turned out to be, where the numbers alone prove no verdict."""

    verdict: Literal["underfitting", "overfitting", "good_fit"]
    probability: float


class Evidence(Frozen):
    """What the forecast and the prospects of a history rest on."""

    basis: str
    familiar: bool
    """False where this run is unlike all of those runs, so that the figures are less sure."""


class ParameterEffect(Frozen):
    name: str
    importance: float
    """The share of the variation in the validation score that this parameter explains."""
    best: Position
    at_edge: bool
    """Whether its best value is the lowest or highest of three or more that were tried."""


class Search(Frozen):
    """What a sweep or a search says besides its best setting."""

    simplest: Best | None
    """The simplest setting within one standard error of the best; null where that cannot be told."""
    optimism: float | None
    """By how much the best score is expected to be too good, because it was picked from many."""
    parameters: list[ParameterEffect]
    """The parameters, the one that matters most first."""


class Diagnosis(Result):
    verdict: Verdict
    """What the numbers prove."""
    headline: str | None = None
    """The answer in one line. Results that were stored by version 0.1 have none."""
    summary: str
    gate: Gate
    cell: Cell | None
    """The one of C1 to C7 that describes the numbers; null where none does."""
    cells: list[Cell]
    actions: list[Action]
    """What to do, best first."""
    avoid: list[Action]
    """What would waste effort here."""
    next_run: NextRun | None = None
    """The run to make next; null where none is worth making."""
    warnings: list[Caution]
    left_out: list[LeftOut] = []
    """Every run, file, line of scores, row or metric that was seen and not judged."""

    kind: Kind
    metric: str
    higher_is_better: bool
    unit: Unit | None
    """How rates were read; null for a metric that is not a rate."""
    model_family: ModelFamily | None = None
    """The family that the advice is for, whether it was given or assumed."""
    objective: Objective | None = None
    """What training optimises, where that was given or the log shows it."""
    settings: dict[str, JsonValue] | None = None
    """The run's hyperparameters, as they were given or found."""
    progress: Progress | None = None
    stop: Stop | None = None
    """For a history that is short of its plan: why it should end now; null where it should go on."""
    train: float | None = None
    """The training score that was judged."""
    validation: float | None = None
    """The validation score that was judged."""
    perfect: float | None = None
    """The metric's perfect score, where it has one."""
    best_possible: float | None = None
    target: float | None = None
    dummy: float | None = None
    """The score of a model that ignores its inputs, where that is given or known."""
    tolerance: float | None = None
    """The largest bias or variance that counted as small."""

    bias: float | None = None
    """How far the training score is from best_possible; never negative."""
    bias_interval: Interval | None = None
    bias_at_most: float | None = None
    """How far the training score is from a perfect one."""
    variance: float | None = None
    """How far validation is behind training; never negative."""
    variance_interval: Interval | None = None
    gap: float | None = None
    """The gap with its sign: positive where validation is the worse."""
    dominant: Dominant | None = None
    flips_at: float | None = None
    """The best_possible at which dominant changes."""
    corrected: Corrected | None = None

    parameter: str | None = None
    """Sweeps and histories: what x is."""
    judged_at: Position = None
    """Curves and sweeps: the x whose scores were judged."""
    best: Best | None = None
    keep: Keep | None = None
    trend: Trend | None = None
    curve: Curve | None = None
    points: list[CurvePoint] | None = None
    runs: list[RunDiagnosis] | None = None
    experiment: ExperimentTable | None = None
    """Every run that was sent or found, where there are several."""
    series: list[OtherSeries] | None = None
    scores: list[SplitScore] | None = None
    """From examples: the judged metric on each split, and other usual metrics on validation."""
    slices: list[Slice] | None = None
    search: Search | None = None
    forecast: list[Forecast] | list[StepForecast] | None = None
    """Against the training size for a learning curve, and against the step for a history."""
    step_for_target: StepForTarget | None = None
    prospects: list[Prospect] | None = None
    """Networks and boosting: what each change is expected to give, the most promising first."""
    likely: Likely | None = None
    evidence: Evidence | None = None
    size_for_target: SizeForTarget | None = None
    source: Source | None = None
