"""A request to compare two groups of scores, and its answer."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Discriminator, Field, Strict, Tag, model_validator

from fitdoctor.schemas.base import Flag, FromArray, Frozen, Name, NonNegative, Result
from fitdoctor.schemas.breakdown import Outcome
from fitdoctor.schemas.codes import Breakage, Method, Unit, Verdict
from fitdoctor.schemas.diagnosis import Caution, Gate
from fitdoctor.schemas.errors import validate
from fitdoctor.schemas.limits import MAX_HISTORY_POINTS
from fitdoctor.schemas.observations import GateCodes
from fitdoctor.schemas.omissions import LeftOut
from fitdoctor.schemas.reading import FileOptions
from fitdoctor.schemas.source import Source

Over = Literal["seeds", "folds", "examples"]
ChangeRole = Literal["training", "gap", "metric", "set", "slice"]

_PERCENTAGE = r"^(\d{1,6}(\.\d{0,12})?|\.\d{1,12}) ?%$"
Drop = Annotated[
    Annotated[NonNegative, Tag("<number>")] | Annotated[str, Field(pattern=_PERCENTAGE), Tag("<text>")],
    Discriminator(lambda given: "<text>" if isinstance(given, str) else "<number>"),
]


def _as_list(given: object) -> object:
    """A lone score is a group of one, and a pass or a fail is 1 or 0."""
    scores = [given] if isinstance(given, int | float) else given
    if isinstance(scores, list) and bool in set(map(type, scores)):
        return [float(score) if isinstance(score, bool) else score for score in scores]
    return scores


Scores = Annotated[
    list[Annotated[float, Strict()] | None],
    Field(min_length=1, max_length=MAX_HISTORY_POINTS, fail_fast=True),
    BeforeValidator(_as_list),
    FromArray,
]


class CompareRules(Frozen):
    """How two groups are compared, and what fails the gate."""

    metric: Name | None = None
    """The only metric that decides. Without it, every metric of the task does, or else the loss."""
    higher_is_better: Flag | None = None
    """Required with a metric that the service does not know."""
    unit: Unit | None = None
    """For rates. Without it, a rate above 1 means that the scores are in percent."""
    paired: Flag | None = None
    """The scores line up: the first of each group comes from the same fold or example, and so on."""
    over: Over | None = None
    """What one score stands for. Without it: examples for passes and fails or more than 30 scores, else seeds."""
    folds: Annotated[int, Strict(), Field(ge=2, le=MAX_HISTORY_POINTS)] | None = None
    """Over folds: how many make one pass, where cross-validation was repeated. Without it, five at most."""
    max_drop: Drop = 0.0
    """The largest drop that passes, in the units of the scores. "1%" is one point of a rate, or 1% of a loss."""
    seed_spread: NonNegative | None = None
    """The standard deviation between seeds, if it is known from earlier runs. One run a side is then enough."""
    fail_on: Annotated[list[Literal["failed_points", "inconclusive"]], Field(fail_fast=True)] = Field(
        default_factory=list
    )
    """Also fail if any new score is missing (failed_points), or unless a drop is ruled out (inconclusive)."""
    allow: GateCodes = Field(default_factory=list)
    """Reasons that do not fail the gate, such as incomplete after examples were removed on purpose."""


class CompareRequest(CompareRules):
    """Validation scores before and after a change: one for each seed, fold or example."""

    # A run that broke survives the trip to a server as it was logged.
    model_config = ConfigDict(ser_json_inf_nan="constants")

    metric: Name
    """What the scores measure, such as accuracy, loss or a scikit-learn scorer name."""
    before: Scores
    """The scores without the change. null, NaN and Infinity stand for a run that broke."""
    after: Scores
    """The scores with the change."""

    @model_validator(mode="after")
    def _pairs_are_whole(self) -> Self:
        if self.paired and len(self.before) != len(self.after):
            raise ValueError(
                f"paired needs as many scores before as after, but there are {len(self.before):,} and "
                f"{len(self.after):,}. Write null for a run that broke, or remove paired"
            )
        return self


class CompareOptions(CompareRules):
    """How the logs on both sides are read and compared."""

    restores_best: Flag | None = None
    """The best checkpoint is the one kept, so each run is scored there."""
    train_column: Name | None = None
    """The training series, where the headers do not tell or offer several."""
    validation_column: Name | None = None
    """The validation series, where the headers do not tell or offer several."""
    label_column: Name | None = None
    """For tables of examples: the true class or number."""
    prediction_column: Name | None = None
    """For tables of examples: what was predicted."""
    score_column: Name | None = None
    """For tables of examples: each one's own score, such as a pass or a fail."""
    split_column: Name | None = None
    """For tables of examples: which rows were held out."""
    version_column: Name | None = None
    """For one table of examples: which model or prompt made the prediction. The last two are compared."""
    id_column: Name | None = None
    """For tables of examples: what lines up the rows of both sides."""
    positive: Name | None = None
    """For tables of examples: the class that precision, recall and f1 are about."""

    def for_reading(self) -> FileOptions:
        context = {} if self.restores_best is None else {"context": {"restores_best": self.restores_best}}
        shared = FileOptions.model_fields.keys() - {"fail_on", "allow"}
        return validate(FileOptions, self.model_dump(include=shared, exclude_unset=True, exclude_none=True) | context)


class ComparedRun(Frozen):
    name: str
    train: float | None = None
    validation: float | None
    verdict: Verdict | None = None
    """From a log: the run's own verdict."""
    broken: Breakage | None = None
    """Why the run was left out. Beside the other seeds, one that collapsed is far worse, an unfinished one short."""
    source: Source | None = None


class Group(Frozen):
    count: int
    """How many scores were compared. Those that broke are not among them."""
    broken: int = 0
    validation: float | None
    """Their mean; null where all of them broke."""
    low: float | None = None
    """With high, the 95% interval of that mean."""
    high: float | None = None
    spread: float | None = None
    """The standard deviation between seeds or folds."""
    runs: list[ComparedRun] = []
    """Each seed or fold. Examples are not listed."""


class Change(Frozen):
    """How another figure of the same runs changed."""

    name: str
    role: ChangeRole
    """The compared metric in training, its gap, another metric, a further evaluation set, or a slice of examples."""
    unit: Unit | None
    before: float
    after: float
    difference: float
    low: float
    high: float
    outcome: Outcome
    fails_gate: bool = False
    """It fell by more than max_drop, and by more than chance explains among so many figures."""


class Comparison(Result):
    outcome: Outcome
    headline: str
    summary: str
    gate: Gate
    difference: float | None
    """The mean after less the mean before; null where every run of one side broke."""
    low: float | None
    """With high, the 95% interval of the difference."""
    high: float | None
    more_needed: int | None = None
    """For an unclear outcome: how many more seeds or examples on each side would probably settle it."""
    moved: Literal["training", "gap", "both"] | None = None
    """From logs: whether the change in validation came from the training score, from the gap to it, or from both."""
    broke: int | None = None
    """On the same examples: how many passed before and fail now."""
    fixed: int | None = None
    """On the same examples: how many failed before and pass now."""
    broke_examples: list[str] = []
    """The ids of the first of those that broke, or without ids their numbers in the table."""
    warnings: list[Caution] = []
    left_out: list[LeftOut] = []
    """Every run, file, line of scores, row or metric that was seen and not compared."""

    metric: str
    higher_is_better: bool
    unit: Unit | None
    max_drop: float
    """The largest drop that passes, in the units of the scores."""
    over: Over
    paired: bool
    method: Method | None
    before: Group
    after: Group
    changes: list[Change] = []
    notes: list[str] = []
    """What was assumed."""
