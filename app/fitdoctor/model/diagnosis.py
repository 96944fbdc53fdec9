"""The answer to a diagnosis request. Scores are in the request's units, with their own sign and direction."""

from fitdoctor.model.base import Frozen
from fitdoctor.model.codes import ActionCode, Cell, Dominant, Kind, Severity, Trend, Unit, Verdict, WarningCode

Position = int | float | str | bool | None


class Action(Frozen):
    code: ActionCode
    title: str
    reason: str


class Caution(Frozen):
    """A warning: something that the verdict alone does not say."""

    code: WarningCode
    severity: Severity
    message: str


class Gate(Frozen):
    passed: bool
    reasons: list[str]
    """The verdict and warning codes that failed the gate."""


class Interval(Frozen):
    """A 95% interval."""

    low: float
    high: float


class Corrected(Frozen):
    """The two rulers after allowing for how far this model family flatters its training score.

    They count only what a change of capacity can reach, so they need not add up as the plain rulers do.
    """

    bias: float
    variance: float


class Best(Frozen):
    x: Position
    train: float | None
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


class Source(Frozen):
    """What was read from a file."""

    format: str
    train_column: str | None = None
    validation_column: str | None = None
    x_column: str | None = None
    secondary_column: str | None = None
    repairs: list[str] = []
    """Each thing that was skipped, joined or assumed while reading."""


class Diagnosis(Frozen):
    verdict: Verdict
    summary: str
    gate: Gate
    cell: Cell | None
    """The one of C1 to C7 that describes the numbers; null where none does."""
    cells: list[Cell]
    actions: list[Action]
    """What to do, best first."""
    avoid: list[Action]
    """What would waste effort here."""
    warnings: list[Caution]

    kind: Kind
    metric: str
    higher_is_better: bool
    unit: Unit | None
    """How rates were read; null for a metric that is not a rate."""
    train: float | None = None
    """The training score that was judged."""
    validation: float | None = None
    """The validation score that was judged."""
    perfect: float | None = None
    """The metric's perfect score, where it has one."""
    best_possible: float | None = None
    target: float | None = None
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
    trend: Trend | None = None
    curve: Curve | None = None
    points: list[CurvePoint] | None = None
    runs: list[RunDiagnosis] | None = None
    forecast: list[Forecast] | None = None
    size_for_target: SizeForTarget | None = None
    source: Source | None = None
