"""The options that come beside a table, flat, as a query, a form or a command line gives them."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from fitdoctor.schemas.base import FromArray, Frozen, Name
from fitdoctor.schemas.experiment import Estimate, Family, Loss, Scheme
from fitdoctor.schemas.floor import FloorMetric


class ColumnRoles(Frozen):
    target: Name
    """The column to predict. The other columns are the features."""
    groups: Name | None = None
    """A column such as a customer or a patient. Rows that share its value stay on one side of every split."""
    time: Name | None = None
    """A column of dates or numbers to sort the rows by. The latest rows are then held out."""
    ignore: list[Name] = Field(default_factory=list)
    """Columns to leave out, between commas, such as those that are not known when a prediction is made."""


class _TableOptions(ColumnRoles):
    loss: Loss | None = None
    """By default zero_one where the targets are text or take only two values, and otherwise squared."""
    seed: int | None = None
    """The same seed gives the same numbers."""
    holdout: Scheme | None = None

    @model_validator(mode="after")
    def _time_holds_out_the_latest(self) -> Self:
        if self.time and self.holdout not in (None, "latest"):
            raise ValueError(f"time holds out the latest rows, but holdout is {self.holdout}; keep one")
        return self

    @property
    def scheme(self) -> Scheme:
        return "latest" if self.time else self.holdout or "random"


class FloorOptions(_TableOptions):
    """How to estimate the floor of a table."""

    holdout: Scheme | None = None
    """Write latest to score on the last rows of a table that is in order of time. Otherwise rows fall into folds."""
    metric: FloorMetric | None = None
    """The metric that leads the result, such as roc_auc, f1 or mae. The others are estimated too."""


class TableOptions(_TableOptions):
    """How to decompose a model's error on a table."""

    family: Family = "gradient_boosting"
    """The model family. The default suits most tables, whatever their columns and their target."""
    values: Annotated[list[float], FromArray] | None = None
    """The values of the family's parameter to compare, between commas. By default, some that suit the table."""
    trials: int | None = None
    """How many bootstrap samples to draw and fit: 200, or without values as many of them as a minute allows."""
    standardize: bool | None = None
    """Scale features to mean 0 and variance 1 first."""
    noise_variance: float | None = None
    """Known noise, which lets bias be told apart from it."""
    best_possible: Estimate | None = None
    """Write estimate to have the table's floor estimated first, and used as the noise."""
    holdout: Scheme | None = None
    """How rows are held out to choose the best value."""
    fraction: float | None = None
    """For the holdouts random and latest: the share of rows held out."""
    folds: int | None = None
    """For the holdout k_fold: how many."""
    test_fraction: float | None = None
    """The share of rows set aside first, on which only the best value is scored."""
