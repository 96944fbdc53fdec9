"""What a user can ask a diagnosis of."""

from collections.abc import Mapping, Sequence, Sized
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, cast

from pydantic import ConfigDict, Discriminator, Field, JsonValue, Strict, Tag, model_validator

from fitdoctor.schemas.base import Count, Flag, FromArray, Frozen, Name, NonNegative, Number, scalar_kind
from fitdoctor.schemas.codes import GateCode, Kind, ModelFamily, Objective, Unit
from fitdoctor.schemas.limits import (
    MAX_COUNT,
    MAX_CURVE_POINTS,
    MAX_FORECAST_SIZES,
    MAX_HISTORY_POINTS,
    MAX_MAGNITUDE,
    MAX_RUNS,
    MAX_SERIES,
    MAX_SETTINGS,
)
from fitdoctor.schemas.scores import BestPossible, Point, PointOrFolds, Score

Request = TypeVar("Request", bound="Observation")


def _series_kind(series: object) -> str:
    has_seeds = isinstance(series, list | tuple) and not set(map(type, series)) <= {float, int, type(None)}
    return "<seeds>" if has_seeds else "<points>"


_Measured = Field(
    description="What the scores measure, such as error_rate, accuracy, loss, mse, r2 or a scikit-learn scorer name."
)
_HistoryLength = Field(min_length=1, max_length=MAX_HISTORY_POINTS, fail_fast=True)
_CurveLength = Field(min_length=1, max_length=MAX_CURVE_POINTS, fail_fast=True)
_FewSeries = Field(max_length=MAX_SERIES, fail_fast=True)
_Step = Annotated[float, Strict(), Field(allow_inf_nan=False, ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]

Series = Annotated[list[Point], _HistoryLength, FromArray]
FoldSeries = Annotated[list[PointOrFolds], _CurveLength, FromArray]
# Told apart once for the whole series, so that a long one is not checked for lists point by point.
SeedSeries = Annotated[
    Annotated[Series, Tag("<points>")] | Annotated[list[PointOrFolds], _HistoryLength, Tag("<seeds>")],
    Discriminator(_series_kind),
    FromArray,
]
Size = Annotated[float, Strict(), Field(allow_inf_nan=False, ge=1 / MAX_COUNT, le=MAX_COUNT), FromArray]
GateCodes = Annotated[list[GateCode], Field(fail_fast=True)]
Setting = Annotated[
    Annotated[Number, Tag("<number>")] | Annotated[Name, Tag("<text>")] | Annotated[Flag, Tag("<flag>")],
    Discriminator(scalar_kind, custom_error_type="setting", custom_error_message="write a number or a text"),
    FromArray,
]
Settings = Annotated[dict[Name, Annotated[JsonValue, FromArray]], Field(max_length=MAX_SETTINGS)]
Values = Annotated[list[Setting | None], _CurveLength, FromArray]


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
    """The score on a general set before a fine-tune."""
    after: Score
    """The score on that set after it."""


class Context(Frozen):
    """What the scores alone do not tell."""

    model_family: ModelFamily | None = None
    """Fits the advice to the model, and says whether a wide gap is normal for it."""
    objective: Objective | None = None
    """What training optimises: preference is DPO and its kin, reward is GRPO or PPO, and denoising is diffusion."""
    adapter: Flag | None = None
    """Only an adapter, such as LoRA, is trained."""
    train_time_regularization: Flag = False
    """Dropout or augmentation was on while the training score was taken."""
    restores_best: Flag = False
    """The best checkpoint is the one kept, so a history is judged there."""
    candidates_tried: Count | None = None
    """How many models or prompts were compared on this validation set."""
    classes: Annotated[int, Strict(), Field(ge=2, le=MAX_COUNT), FromArray] | None = None
    """The number of classes, which gives the chance level of a rate or a log loss."""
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
    best_possible: BestPossible | None = None
    """The best score that any model could reach: the noise floor, human level, or the result of a floor job."""
    dummy: Score | None = None
    """The score of a model that always predicts the larger class or the mean."""
    target: Score | None = None
    """The score that is good enough."""
    tolerance: NonNegative | None = None
    """How large a gap still counts as small, in the units of the scores."""
    n_train: Count | None = None
    """Rows behind the training score."""
    n_validation: Count | None = None
    """Rows behind the validation score; with folds, in one fold."""
    # A context is frozen, so all requests without one can share it.
    context: Context = Field(default_factory=cache(lambda: Context()))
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

    def as_kind(self, model: type[Request], **fields: Any) -> Request:
        """Its metric and options as a request of another kind. The fields must be valid already."""
        shared: dict[str, Any] = {name: getattr(self, name) for name in Observation.model_fields}
        return cast(Request, model.model_construct(**shared | fields))


class OtherScore(Frozen):
    """Another metric of the same model on the same rows, such as recall beside accuracy."""

    metric: Name
    higher_is_better: Flag | None = None
    validation: Score
    train: Score | None = None


class Metrics(Observation):
    """One run's training and validation scores."""

    kind: ClassVar[Kind] = "metrics"

    train: Score | None
    """The score on the rows that the model was fitted on, or null where it was not taken."""
    validation: Score
    """The score on rows that were held out."""
    secondary: Annotated[list[OtherScore], _FewSeries] | None = None
    """Further metrics. They can show that a good-looking score comes from a model that has learned nothing."""
    settings: Settings | None = None
    """The run's hyperparameters, under your own names."""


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
    """Another metric on the same rows, such as accuracy beside the loss."""

    metric: Name
    higher_is_better: Flag | None = None
    validation: SeedSeries
    train: SeedSeries | None = None


class NamedSeries(Frozen):
    """A series in the request's own metric, with one entry per step."""

    name: Name
    validation: SeedSeries
    train: SeedSeries | None = None


def _sides_of(groups: Mapping[str, Sequence[Secondary | NamedSeries]]) -> dict[str, Sized | None]:
    return {
        f"{field}[{index}].{side}": getattr(series, side)
        for field, group in groups.items()
        for index, series in enumerate(group)
        for side in ("validation", "train")
    }


Secondaries = Annotated[
    Annotated[Secondary, Tag("<one>")] | Annotated[list[Secondary], _FewSeries, Tag("<several>")],
    Discriminator(lambda given: "<several>" if isinstance(given, list | tuple) else "<one>"),
]
LearningRate = Annotated[
    Annotated[NonNegative, Tag("<number>")] | Annotated[Series, Tag("<series>")],
    Discriminator(lambda given: "<series>" if isinstance(given, list | tuple) else "<number>"),
    FromArray,
]


class HistoryOptions(Observation):
    """What a request for a history says besides its series."""

    kind: ClassVar[Kind] = "history"

    settings: Settings | None = None
    """The run's hyperparameters, under your own names."""
    forecast_steps: Annotated[list[_Step], Field(max_length=MAX_FORECAST_SIZES, fail_fast=True), FromArray] | None = (
        None
    )
    """Where to forecast the best validation score; by default at the planned end, or at twice the last step."""


class HistorySeries(Frozen):
    """The series of one run. A point is one score, or a list with one score for each seed or fold."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    train: SeedSeries | None = None
    """One training score per epoch or step. Without it no gap is taken."""
    validation: SeedSeries | None = None
    """One validation score per epoch or step. Without it, only training is judged."""
    steps: Annotated[list[_Step], _HistoryLength, FromArray] | None = None
    """The epoch or step of each point; counted from 0 without it. Steps that repeat mark a restarted run."""
    step_name: Name = "step"
    """What steps count, such as epoch. The name round marks boosting, unless model_family says otherwise."""
    secondary: Secondaries | None = None
    """One further metric, or a list of them, the task's own metric first."""
    train_metric: Name | None = None
    """What train measures, where that is not what validation measures. No gap is then taken."""
    learning_rate: LearningRate | None = None
    """One number, or one per point."""
    test: SeedSeries | None = None
    """The same metric on a third set, which no choice was made on."""
    parts: Annotated[list[NamedSeries], _FewSeries] | None = None
    """The terms that add up to the loss, such as box_loss and cls_loss."""
    other_sets: Annotated[list[NamedSeries], _FewSeries] | None = None
    """The same metric on further validation sets."""
    kept_step: _Step | None = None
    """The step of the checkpoint that was kept, which is then the one judged."""
    planned_steps: _Step | None = None
    """The step at which training is meant to end."""
    logged: Annotated[dict[Name, Series], Field(max_length=MAX_SERIES)] | None = None
    """Other series of training, under the trainer's own names, such as grad_norm, reward or rewards/margins."""

    @property
    def secondaries(self) -> list[Secondary]:
        return [self.secondary] if isinstance(self.secondary, Secondary) else self.secondary or []

    @model_validator(mode="after")
    def _one_entry_per_step(self) -> Self:
        if self.train is None and self.validation is None:
            raise ValueError("send validation, train or both")
        further = _sides_of(
            {"secondary": self.secondaries, "parts": self.parts or [], "other_sets": self.other_sets or []}
        )
        rates = self.learning_rate if isinstance(self.learning_rate, list) else None
        _require_equal_lengths(
            train=self.train,
            validation=self.validation,
            steps=self.steps,
            test=self.test,
            learning_rate=rates,
            **further,
            **{f"logged.{name}": series for name, series in (self.logged or {}).items()},
        )
        return self


class History(HistorySeries, HistoryOptions):
    """Scores against epochs or steps. A point is one score, or a list with one score for each seed or fold."""


class Run(Frozen):
    """One of several runs: its two final scores, or its history."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    name: Name | None = None
    train: Score | None = None
    validation: Score | None = None
    history: HistorySeries | None = None
    """In place of train and validation."""
    settings: Settings | None = None
    """The run's hyperparameters, under your own names."""

    @model_validator(mode="after")
    def _has_scores_or_a_history(self) -> Self:
        if {self.train is None, self.validation is None} != {self.history is not None}:
            raise ValueError("send either train and validation, or history")
        return self


class Iterations(Observation):
    """A sequence of runs on one task."""

    kind: ClassVar[Kind] = "iterations"

    runs: Annotated[list[Run], Field(min_length=1, max_length=MAX_RUNS, fail_fast=True)]
    """The runs, oldest first."""


class Sweep(Observation):
    """Scores against one parameter, as scikit-learn's validation_curve returns them."""

    kind: ClassVar[Kind] = "sweep"

    parameter: Name
    """The name of the parameter that was varied."""
    values: Values
    """The values tried: numbers, or labels for candidates that have no order."""
    train: FoldSeries | None = None
    """One training score, or one list of folds, per value. Without it no gap is taken."""
    validation: FoldSeries
    """One validation score, or one list of folds, per value."""
    current: Setting | None = None
    """The value in use, which is then the one judged; "None" picks a null value. Without it, the best is judged."""
    settings: Annotated[dict[Name, Values], Field(max_length=MAX_SERIES)] | None = None
    """For a search over several parameters: each parameter's value in each candidate."""
    test: FoldSeries | None = None
    """The same metric on a third set, which no choice was made on."""
    secondary: Annotated[list[Secondary], _FewSeries] | None = None
    """Further metrics, with one entry per value."""

    @model_validator(mode="after")
    def _one_entry_per_value(self) -> Self:
        settings = {f"settings.{name}": values for name, values in (self.settings or {}).items()}
        further = _sides_of({"secondary": self.secondary or []})
        _require_equal_lengths(
            values=self.values, train=self.train, validation=self.validation, test=self.test, **settings, **further
        )
        return self


OBSERVATIONS: dict[Kind, type[Observation]] = {
    model.kind: model for model in (Metrics, Iterations, LearningCurve, History, Sweep)
}
