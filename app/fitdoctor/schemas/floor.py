"""The floor of a table: the best score that any model could reach on its columns."""

from typing import Literal

from fitdoctor.schemas.base import Frozen, Result
from fitdoctor.schemas.diagnosis import Caution
from fitdoctor.schemas.experiment import DatasetSource, Loss, Seed
from fitdoctor.schemas.numerals import number


class FloorRequest(Frozen):
    """A table that has been read, as a job stores it."""

    kind: Literal["floor"] = "floor"
    source: DatasetSource
    loss: Loss = "squared"
    seed: Seed = 0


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
    metric: Literal["mse", "error_rate"]
    best_possible: float
    """The lowest error that any model of these columns could reach on new rows, however many it was trained on."""
    low: float
    """With high, a 90% interval."""
    high: float
    reached: float
    """The lowest held-out error that a model really got."""
    dummy: float
    """The held-out error of always predicting the mean or the larger class."""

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
    def metric_in_words(self) -> str:
        return "mean squared error" if self.metric == "mse" else "error rate"

    @property
    def dummy_predicts(self) -> str:
        return "mean" if self.metric == "mse" else "larger class"

    def written(self, error: float) -> str:
        """To three digits, which is more than an estimate holds. A rate is in percent."""
        rounded = float(f"{error:.3g}")
        return number(rounded) if self.metric == "mse" else f"{number(100 * rounded)}%"
