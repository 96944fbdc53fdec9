"""What is asked of a file, and what is read from it."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from fitdoctor.schemas.base import Name
from fitdoctor.schemas.limits import MAX_FORECAST_SIZES
from fitdoctor.schemas.observations import Observation, Options, Setting, Size
from fitdoctor.schemas.source import Source


class FileOptions(Options):
    """Each field that is set wins over what the file says."""

    train_column: Name | None = None
    """The training series, where the headers do not tell or offer several."""
    validation_column: Name | None = None
    """The validation series, where the headers do not tell or offer several."""
    x_column: Name | None = None
    """The column of epochs, steps, training sizes or parameter values."""
    current: Setting | None = None
    """For a file that holds a sweep: the value in use, which is then the one judged."""
    forecast_sizes: Annotated[list[Size], Field(max_length=MAX_FORECAST_SIZES, fail_fast=True)] | None = None
    """For a file that holds a learning curve: where to forecast the validation score."""


@dataclass(frozen=True)
class Reading:
    observation: Observation
    source: Source


@dataclass(frozen=True)
class Dataset:
    """A table of numeric features and one target, every cell filled."""

    x: list[list[float]]
    y: list[float] | list[str]
    features: list[str]
    """The name of each column of x."""
    repairs: list[str]
