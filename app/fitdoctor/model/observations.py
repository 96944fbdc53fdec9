"""What a user can ask a diagnosis of."""

from collections.abc import Sized
from typing import Annotated, ClassVar, Literal, Self

from pydantic import ConfigDict, Discriminator, Field, Strict, Tag, model_validator

from fitdoctor.model.base import Count, Flag, FromArray, Frozen, Name, NonNegative, Number, scalar_kind
from fitdoctor.model.codes import GateCode, Kind, ModelFamily, Unit
from fitdoctor.model.limits import (
    MAX_COUNT,
    MAX_CURVE_POINTS,
    MAX_FORECAST_SIZES,
    MAX_HISTORY_POINTS,
    MAX_MAGNITUDE,
    MAX_RUNS,
)
from fitdoctor.model.scores import Point, PointOrFolds, Score

_Measured = Field(
    description="What the scores measure, such as error_rate, accuracy, loss, mse, r2 or a scikit-learn scorer name."
)
_HistoryLength = Field(min_length=1, max_length=MAX_HISTORY_POINTS, fail_fast=True)
_CurveLength = Field(min_length=1, max_length=MAX_CURVE_POINTS, fail_fast=True)
_Step = Annotated[float, Strict(), Field(allow_inf_nan=False, ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]

Series = Annotated[list[Point], _HistoryLength, FromArray]
FoldSeries = Annotated[list[PointOrFolds], _CurveLength, FromArray]
Size = Annotated[float, Strict(), Field(allow_inf_nan=False, ge=1 / MAX_COUNT, le=MAX_COUNT), FromArray]
GateCodes = Annotated[list[GateCode], Field(fail_fast=True)]
Setting = Annotated[
    Annotated[Number, Tag("<number>")] | Annotated[Name, Tag("<text>")] | Annotated[Flag, Tag("<flag>")],
    Discriminator(scalar_kind, custom_error_type="setting", custom_error_message="write a number or a text"),
    FromArray,
]


def _require_equal_lengths(**series: Sized | None) -> None:
    lengths = {name: len(values) for name, values in series.items() if values is not None}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(
            f"The series differ in length: {counts}. Give each one entry per point, null where none exists"
        )


class Retention(Frozen):
    """The score on a general set around a fine-tune, in the request's metric."""

    before: Score
    after: Score


class Context(Frozen):
    """What the scores alone do not tell."""

    model_family: ModelFamily | None = None
    """Fits the advice to the model, and says whether a wide gap is normal for it."""
    train_time_regularization: Flag = False
    """Dropout or augmentation was on while the training score was taken."""
    restores_best: Flag = False
    """The best checkpoint is the one kept, so a history is judged there."""
    candidates_tried: Count | None = None
    """How many models or prompts were compared on this validation set."""
    test: Score | None = None
    """The score on an untouched set."""
    time_ordered: Flag = False
    """The rows have an order in time."""
    split: Literal["random", "time", "group"] | None = None
    """How rows were assigned to the validation set."""
    retention: Retention | None = None


class Options(Frozen):
    """The fields that every request takes, none of them required."""

    metric: Annotated[Name | None, _Measured] = None
    higher_is_better: Flag | None = None
    """Required with a metric that the service does not know."""
    unit: Unit | None = None
    """For rates. Without it, a rate above 1 means that the request is in percent."""
    best_possible: Score | None = None
    """The best score that any model could reach: the noise floor, or human level."""
    target: Score | None = None
    """The score that is good enough."""
    tolerance: NonNegative | None = None
    """How large a gap still counts as small, in the units of the scores."""
    n_train: Count | None = None
    """Rows behind the training score."""
    n_validation: Count | None = None
    """Rows behind the validation score; with folds, in one fold."""
    context: Context = Field(default_factory=Context)
    fail_on: GateCodes = Field(default_factory=list)
    """Verdicts and warnings that also fail the gate."""
    allow: GateCodes = Field(default_factory=list)
    """Verdicts and warnings that do not fail the gate."""

    @model_validator(mode="after")
    def _gate_is_unambiguous(self) -> Self:
        if both := sorted(set(self.fail_on) & set(self.allow)):
            raise ValueError(f"fail_on and allow both list {', '.join(both)}. Keep it in one of them")
        return self


class Observation(Options):
    # A failed point survives the trip to a server as it was logged.
    model_config = ConfigDict(ser_json_inf_nan="constants")

    kind: ClassVar[Kind]

    metric: Annotated[Name, _Measured]


class Metrics(Observation):
    """One run's training and validation scores."""

    kind: ClassVar[Kind] = "metrics"

    train: Score
    """The score on the rows that the model was fitted on."""
    validation: Score
    """The score on rows that were held out."""


class Run(Frozen):
    name: Name | None = None
    train: Score
    validation: Score


class Iterations(Observation):
    """A sequence of runs on one task."""

    kind: ClassVar[Kind] = "iterations"

    runs: Annotated[list[Run], Field(min_length=1, max_length=MAX_RUNS, fail_fast=True)]
    """The runs, oldest first, each with train and validation."""


class LearningCurve(Observation):
    """Scores against the size of the training set, as scikit-learn's learning_curve returns them."""

    kind: ClassVar[Kind] = "learning-curve"

    sizes: Annotated[list[Size], _CurveLength, FromArray]
    """The training set sizes."""
    train: FoldSeries
    """One training score, or one list of folds, per size."""
    validation: FoldSeries
    """One validation score, or one list of folds, per size."""
    forecast_sizes: Annotated[list[Size], Field(max_length=MAX_FORECAST_SIZES, fail_fast=True), FromArray] | None = None
    """Where to forecast the validation score; by default at 2, 4 and 10 times the largest size."""

    @model_validator(mode="after")
    def _one_entry_per_size(self) -> Self:
        _require_equal_lengths(sizes=self.sizes, train=self.train, validation=self.validation)
        return self


class Secondary(Frozen):
    """A second validation series, such as accuracy beside the loss."""

    metric: Name
    higher_is_better: Flag | None = None
    validation: Series


class History(Observation):
    """Scores against epochs or steps."""

    kind: ClassVar[Kind] = "history"

    train: Series
    """One training score per epoch or step."""
    validation: Series
    """One validation score per epoch or step."""
    steps: Annotated[list[_Step], _HistoryLength, FromArray] | None = None
    """The epoch or step of each point; counted from 0 without it. Steps that repeat mark a restarted run."""
    step_name: Name = "step"
    """What steps count, such as epoch. It only words the answer."""
    secondary: Secondary | None = None
    train_metric: Name | None = None
    """What train measures, where that is not what validation measures. No gap is then taken."""

    @model_validator(mode="after")
    def _one_entry_per_step(self) -> Self:
        secondary = self.secondary.validation if self.secondary else None
        _require_equal_lengths(train=self.train, validation=self.validation, steps=self.steps, secondary=secondary)
        return self


class Sweep(Observation):
    """Scores against one parameter, as scikit-learn's validation_curve returns them."""

    kind: ClassVar[Kind] = "sweep"

    parameter: Name
    """The name of the parameter that was varied."""
    values: Annotated[list[Setting | None], _CurveLength, FromArray]
    """The values tried: numbers, or labels for candidates that have no order."""
    train: FoldSeries
    """One training score, or one list of folds, per value."""
    validation: FoldSeries
    """One validation score, or one list of folds, per value."""
    current: Setting | None = None
    """The value in use, which is then the one judged; "None" picks a null value. Without it, the best is judged."""

    @model_validator(mode="after")
    def _one_entry_per_value(self) -> Self:
        _require_equal_lengths(values=self.values, train=self.train, validation=self.validation)
        return self


OBSERVATIONS: dict[Kind, type[Observation]] = {
    model.kind: model for model in (Metrics, Iterations, LearningCurve, History, Sweep)
}
