"""The floor of a table: the best score that any model could reach on its columns."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, model_validator

from fitdoctor.schemas.base import Frozen, Name, Result
from fitdoctor.schemas.diagnosis import Caution
from fitdoctor.schemas.experiment import DatasetSource, Loss, Seed
from fitdoctor.schemas.metric import FLOOR_METRICS, find_metric, floor_name
from fitdoctor.schemas.numerals import number
from fitdoctor.schemas.scores import MetricFloor


def _has_floor(name: str) -> str:
    known = [each for names in FLOOR_METRICS.values() for each in names]
    if floor_name(name) not in known:
        raise ValueError(f"no floor is estimated in this metric; choose one of {', '.join(known)}")
    return floor_name(name)


FloorMetric = Annotated[Name, AfterValidator(_has_floor)]


class FloorRequest(Frozen):
    """A table that has been read, as a job stores it."""

    kind: Literal["floor"] = "floor"
    source: DatasetSource
    loss: Loss = "squared"
    seed: Seed = 0
    metric: FloorMetric | None = None

    @model_validator(mode="after")
    def _metric_suits_the_target(self) -> Self:
        if self.metric not in (None, *(names := FLOOR_METRICS[self.loss])):
            target = "numbers" if self.loss == "squared" else "classes"
            raise ValueError(f"metric {self.metric} does not suit a target of {target}; choose {', '.join(names)}")
        return self


class ModelScore(Frozen):
    name: str
    error: float
    """On held-out rows."""
    weight: float
    """Its share in the blend of all the models."""


class SizeScore(Frozen):
    rows: int
    """Training rows."""
    error: float
    """Of the blend, on held-out rows."""


class Floor(Result):
    """It can be sent whole as the best_possible of a diagnosis."""

    summary: str
    metric: str
    """Of the five figures that follow: the one that was asked for, or else mse or error_rate."""
    best_possible: float
    """The best score that any model of these columns could reach on new rows, however many it was trained on."""
    low: float
    """With high, a 90% interval."""
    high: float
    reached: float
    """The best held-out score that a model really got."""
    dummy: float
    """The held-out score of always predicting the mean or the larger class."""
    metrics: list[MetricFloor] = []
    """The same in every metric that suits the target. The first is the loss, which models and curve are in."""

    loss: Loss
    rows: int
    n_test: int
    """Rows on which the models were scored."""
    split: Literal["random", "time", "group"]
    """How those were held out."""
    seed: int
    models: list[ModelScore]
    """The best first."""
    curve: list[SizeScore]
    """How the error falls with the number of rows."""
    warnings: list[Caution]
    notes: list[str]
    """How the table was read and split, with each repair."""

    @property
    def in_loss(self) -> Self:
        return self.led_by(self.metrics[0]) if self.metrics else self

    def led_by(self, lead: MetricFloor) -> Self:
        return self.model_copy(update=lead.model_dump())

    @property
    def higher_is_better(self) -> bool:
        metric = find_metric(self.metric)
        return metric is not None and metric.higher_is_better

    @property
    def metric_in_words(self) -> str:
        return FLOOR_METRICS[self.loss][self.metric]

    @property
    def dummy_predicts(self) -> str:
        if self.metric == "log_loss":
            return "shares of the classes"
        return "mean" if self.loss == "squared" else "larger class"

    def written(self, score: float) -> str:
        """To three digits, which is more than an estimate holds. A share of the answers is in percent."""
        rounded = float(f"{score:.3g}")
        return f"{number(100 * rounded)}%" if self.metric in ("error_rate", "accuracy") else number(rounded)
