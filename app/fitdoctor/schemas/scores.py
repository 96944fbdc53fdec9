"""The ways in which a score, or a series of scores, can be written."""

import re
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, ConfigDict, Discriminator, Field, Strict, Tag, model_validator

from fitdoctor.schemas.base import Count, FromArray, Frozen, Name, Number
from fitdoctor.schemas.limits import MAX_COUNT, MAX_FOLDS
from fitdoctor.schemas.metric import floor_name

_SPELLINGS = 'a number, a list of fold scores, "24%", "39/40", "1 in 10 wrong" or {"correct": 82, "total": 100}'
_LONGEST_PHRASE = 80
_DECIMAL = r"\d+(?:[.,]\d+)?|\.\d+"
_GROUPED = r"\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?"
_PERCENT = re.compile(rf"(?P<part>-?(?:{_DECIMAL}))\s*(?:%|percent)\s*(?P<side>[a-z]+)?")
_RATIO = re.compile(rf"(?P<part>{_GROUPED})\s*(?:in|of|out of|/)\s*(?P<whole>{_GROUPED})(?:\s+(?P<side>[a-z]+))?")

Side = Literal["right", "wrong"]
_SIDES: dict[str, Side] = {
    "right": "right",
    "correct": "right",
    "wrong": "wrong",
    "incorrect": "wrong",
    "error": "wrong",
    "errors": "wrong",
}


class Share(NamedTuple):
    """A fraction, of right or of wrong answers; without a side it is the metric's own value."""

    fraction: float
    side: Side | None
    rows: int | None = None
    """A bare count such as 39/40 also gives the sample size. "1 in 10 wrong" is only a way to say a rate."""


def read_phrase(text: str) -> Share:
    phrase = " ".join(text.lower().split())
    found = _PERCENT.fullmatch(phrase) or _RATIO.fullmatch(phrase)
    if not found or (found["side"] and found["side"] not in _SIDES):
        raise ValueError(f"write {_SPELLINGS}")
    side = _SIDES.get(found["side"])
    if found.re is _PERCENT:
        part, whole = float(found["part"].replace(",", ".")), 100.0
    else:
        part, whole = (float(found[name].replace(",", "")) for name in ("part", "whole"))
    if (side or found.re is _RATIO) and not (whole > 0 and 0 <= part <= whole):
        raise ValueError(f"{part:g} of {whole:g} is not a share; the first number must be from 0 to the second")
    is_count = found.re is _RATIO and not side and part.is_integer() and whole.is_integer() and whole <= MAX_COUNT
    return Share(part / whole, side, int(whole) if is_count else None)


class Counts(Frozen):
    """Right answers out of all, which also gives the sample size."""

    correct: Annotated[int, Strict(), Field(ge=0, le=MAX_COUNT), FromArray]
    total: Count

    @model_validator(mode="after")
    def _correct_within_total(self) -> Self:
        if self.correct > self.total:
            raise ValueError(f"correct ({self.correct}) is more than total ({self.total}); check both counts")
        return self


def _readable(text: str) -> str:
    read_phrase(text)
    return text


def _spelling(value: Any) -> str | None:
    match value:
        case bool():
            return None
        case int() | float() | None:
            return "<number>"
        case list() | tuple():
            return "<folds>"
        case str():
            return "<phrase>"
        case dict() | Counts():
            return "<counts>"
    return None


def _written_as(spellings: str) -> Discriminator:
    return Discriminator(_spelling, custom_error_type="score", custom_error_message=f"write {spellings}")


# Inside a series, null, NaN and Infinity are failed points: data, not errors.
Point = Annotated[float, Strict()] | None
Folds = Annotated[list[Point], Field(min_length=1, max_length=MAX_FOLDS, fail_fast=True)]

Score = Annotated[
    Annotated[Number, Tag("<number>")]
    | Annotated[Folds, Tag("<folds>")]
    | Annotated[str, Field(max_length=_LONGEST_PHRASE), AfterValidator(_readable), Tag("<phrase>")]
    | Annotated[Counts, Tag("<counts>")],
    _written_as(_SPELLINGS),
    FromArray,
]

PointOrFolds = Annotated[
    Annotated[Point, Tag("<number>")] | Annotated[Folds, Tag("<folds>")],
    _written_as("a number, null, or a list of fold scores"),
    FromArray,
]


class MetricFloor(Frozen):
    """A table's floor in one metric. A rate is a fraction."""

    metric: Name
    best_possible: Number
    low: Number
    """With high, a 90% interval."""
    high: Number
    reached: Number
    """The best held-out score that a model really got."""
    dummy: Number
    """The held-out score of a model that ignores the columns."""


class EstimatedBest(Frozen):
    """An estimate of the best possible score with its interval. The result of a floor job can be sent as it is."""

    model_config = ConfigDict(extra="ignore", from_attributes=True)

    metric: Name | None = None
    best_possible: Number
    low: Number
    high: Number
    dummy: Number | None = None
    metrics: list[MetricFloor] = []
    """The same floor in each metric that it was estimated in, its loss first."""

    @property
    def in_loss(self) -> "EstimatedBest":
        return EstimatedBest.model_validate(self.metrics[0]) if self.metrics else self

    def in_metric(self, name: str) -> MetricFloor | None:
        return next((each for each in self.metrics if each.metric == floor_name(name)), None)

    @model_validator(mode="after")
    def _within_its_interval(self) -> Self:
        if not self.low <= self.best_possible <= self.high:
            raise ValueError("best_possible must lie between low and high")
        return self


def _best_spelling(value: Any) -> str:
    is_estimate = "best_possible" in value if isinstance(value, dict) else hasattr(value, "best_possible")
    return "<estimate>" if is_estimate else "<score>"


BestPossible = Annotated[
    Annotated[Score, Tag("<score>")] | Annotated[EstimatedBest, Tag("<estimate>")], Discriminator(_best_spelling)
]
