"""One row per example, held as arrays so that a million rows cost no million objects."""

import math
import re
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainSerializer, PlainValidator, WithJsonSchema, model_validator

from fitdoctor.schemas.base import FromArray, Name
from fitdoctor.schemas.codes import Kind
from fitdoctor.schemas.limits import MAX_SERIES
from fitdoctor.schemas.observations import Observation
from fitdoctor.schemas.ordering import DECIMAL, natural_order

# Far above the columns that anyone slices by; a wider table is a matrix of features.
MAX_SLICED_COLUMNS = 2_000

# An answer that never came is no pass.
GRADES = dict.fromkeys(("true", "pass", "passed", "yes", "y", "correct", "right", "ok", "success", "c"), 1.0)
GRADES |= dict.fromkeys(("false", "fail", "failed", "no", "n", "incorrect", "wrong", "failure", "i"), 0.0)
GRADES |= dict.fromkeys(("error", "timeout"), 0.0) | dict.fromkeys(("na", "n/a", "none", "null", "skipped"), math.nan)

_FLAGS = {"true": "1", "false": "0"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ].*)?")

Numbers = NDArray[np.float64]
Codes = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Categories:
    """A column of text: each row's place among the distinct names, or -1 where it is blank."""

    codes: Codes
    names: list[str]
    is_ordered: bool = False
    """The names are known to stand in their order, whatever numbers they hold."""

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Categories":
        return Categories(self.codes[rows], self.names)

    def tolist(self) -> list[str | None]:
        cells: list[str | None] = np.array([*self.names, None], object)[self.codes].tolist()
        return cells

    def renamed(self, names: list[str]) -> "Categories":
        """With a new name for each old one. Those that become equal are merged, and "" is blank."""
        merged = categories_of(names)
        return Categories(np.append(merged.codes, -1)[self.codes], merged.names)


Cells = Numbers | Categories
"""Among numbers, NaN is blank."""


def name_of(cell: object) -> str:
    """A cell as a category. 1 and 1.0 are the same one."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(int(cell)) if cell.is_integer() else repr(float(cell))
    return "" if cell is None else str(cell).strip()


def categories_of(cells: list[Any]) -> Categories:
    """The names come in the order in which they first appear."""
    places: dict[str, int] = {"": -1}
    codes = {cell: places.setdefault(name_of(cell), len(places) - 1) for cell in dict.fromkeys(cells)}
    return Categories(np.fromiter(map(codes.__getitem__, cells), np.intp, len(cells)), list(places)[1:])


def as_categories(cells: Cells) -> Categories:
    if isinstance(cells, Categories):
        return cells
    values, codes = np.unique(cells, return_inverse=True)
    return Categories(codes, []).renamed(values.tolist())


def stacked(parts: list[Cells]) -> Cells:
    """Columns one below the other."""
    numbers = [cells for cells in parts if not isinstance(cells, Categories)]
    if len(numbers) == len(parts):
        return np.concatenate(numbers)
    each = [as_categories(cells) for cells in parts]
    starts = np.cumsum([0, *(len(cells.names) for cells in each)])
    codes = [np.where(cells.codes < 0, -1, cells.codes + start) for cells, start in zip(each, starts, strict=False)]
    return Categories(np.concatenate(codes), []).renamed([name for cells in each for name in cells.names])


def align_classes(*columns: Cells) -> list[Categories]:
    """The columns over one list of classes, in sorted order. "Yes" is "yes", and true is 1."""
    each = [as_categories(cells) for cells in columns]
    spelled: dict[str, str] = {}
    for name in (name for cells in each for name in cells.names):
        spelled.setdefault(class_key(name), name)
    places = {key: place for place, key in enumerate(sorted(spelled, key=natural_order))}
    names = [spelled[key] for key in places]
    return [
        Categories(np.array([*(places[class_key(name)] for name in cells.names), -1])[cells.codes], names)
        for cells in each
    ]


def class_key(name: str) -> str:
    # Single letters are classes of their own in both cases, as in handwriting.
    key = name.casefold() if len(name) > 1 else name
    return _FLAGS.get(key, key)


def are_iso_dates(cells: Categories) -> bool:
    """Such names sort in the order of time. A few of them tell."""
    return len(cells.names) > 1 and all(map(_ISO_DATE.fullmatch, cells.names[:: len(cells.names) // 100 + 1]))


def as_grades(cells: Cells) -> Numbers | None:
    """Scores as numbers, with 1 for a pass and 0 for a fail. None if there is any other text."""
    if not isinstance(cells, Categories):
        return cells
    grades = [float(name) if DECIMAL.fullmatch(name) else GRADES.get(name.casefold()) for name in cells.names]
    return None if None in grades else np.array([*grades, math.nan])[cells.codes]


def _to_cells(given: Any) -> Cells:
    if isinstance(given, Categories):
        return given
    if hasattr(given, "__array__"):
        array = _flat(np.asarray(given))
        if array.dtype.kind in "iuf":
            return array.astype(float, copy=False)
        # pandas has several spellings of a blank, and knows them best.
        blank = np.asarray(given.isna()).ravel() if hasattr(given, "isna") else False
        given = np.where(blank, None, array.astype(str) if array.dtype.kind in "MS" else array).tolist()  # type: ignore[call-overload]
    if not isinstance(given, list | tuple | range):
        raise ValueError("send a list with one entry for each example")
    try:
        is_numeric = set(map(type, given)) <= {int, float, np.float64, np.float32, np.int64, np.int32, type(None)}
        return np.array(given, float) if is_numeric else categories_of(list(given))
    except (TypeError, OverflowError):
        raise ValueError("each entry must be a number, a text, true, false or null") from None


def _flat(array: NDArray[Any]) -> NDArray[Any]:
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise ValueError("send one entry for each example. A table of class probabilities goes in probability")
    return array.ravel()


def _to_probabilities(given: Any) -> Numbers:
    try:
        array = np.asarray(given, float)
    except (TypeError, ValueError, OverflowError):
        array = np.empty(())
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise ValueError("send one number for each example, or one list with a number for each class")
    return array.ravel() if array.shape[1:] == (1,) else array


_AsList = PlainSerializer(lambda cells: cells.tolist())
_NUMBER = {"type": ["number", "null"]}
Column = Annotated[
    Cells,
    PlainValidator(_to_cells),
    _AsList,
    WithJsonSchema({"type": "array", "items": {"type": ["number", "string", "boolean", "null"]}}),
]
Probabilities = Annotated[
    Numbers,
    PlainValidator(_to_probabilities),
    _AsList,
    WithJsonSchema({"type": "array", "items": {"anyOf": [_NUMBER, {"type": "array", "items": _NUMBER}]}}),
]
ClassName = Annotated[Name | int | float | bool, FromArray]


class Examples(Observation):
    """One entry per example in each list: a label with what was predicted for it, or a score such as pass or fail."""

    kind: ClassVar[Kind] = "examples"

    metric: Name | None = None  # type: ignore[assignment]
    """What to compute. Without it: accuracy for classes, roc_auc for two classes' probabilities, rmse for numbers."""
    label: Column | None = None
    """The true class or number."""
    prediction: Column | None = None
    """The predicted class or number."""
    probability: Probabilities | None = None
    """The probability of the positive class, or one list per example with that of each class."""
    classes: Annotated[list[ClassName], Field(fail_fast=True), FromArray] | None = None
    """The class that each probability in such a list belongs to; by default the labels in sorted order."""
    positive: ClassName | None = None
    """The class that precision, recall and f1 are about; by default the customary one, or the later of two."""
    score: Column | None = None
    """In place of a label and a prediction: a pass or a fail, a grade, or a loss."""
    other_scores: Annotated[dict[Name, Column], Field(max_length=MAX_SERIES)] = Field(default_factory=dict)
    """Further scores of each example, by metric. Versions are compared in these too."""
    split: Column | None = None
    """train, validation or test. Without it, every example counts as held out."""
    version: Column | None = None
    """The prompt or model that each row is about. The last is judged, and compared with the others."""
    example_id: Column | None = None
    """Lines up the versions, and joins repeated tries at one example."""
    columns: Annotated[dict[Name, Column], Field(max_length=MAX_SLICED_COLUMNS)] = Field(default_factory=dict)
    """Anything else that is known of each example. These are searched for slices where the model is worse."""

    @property
    def rows(self) -> int:
        return len(self.label if self.label is not None else self.score if self.score is not None else ())

    @model_validator(mode="before")
    @classmethod
    def _take_a_data_frame(cls, fields: Any) -> Any:
        columns = fields.get("columns") if isinstance(fields, dict) else None
        if columns is None or isinstance(columns, dict) or not hasattr(columns, "items"):
            return fields
        return fields | {"columns": {str(name): cells for name, cells in columns.items()}}

    @model_validator(mode="after")
    def _one_entry_per_example(self) -> Self:
        predicts = self.prediction is not None or self.probability is not None
        if (self.score is None) != predicts or (self.label is not None) != predicts:
            raise ValueError("Send either label with a prediction or a probability, or else score")
        fields = ("label", "prediction", "probability", "score", "split", "version", "example_id")
        lengths = {name: len(cells) for name in fields if (cells := getattr(self, name)) is not None}
        lengths |= {f"columns.{name}": len(cells) for name, cells in self.columns.items()}
        lengths |= {f"other_scores.{name}": len(cells) for name, cells in self.other_scores.items()}
        (first, rows), *others = lengths.items()
        if not rows:
            raise ValueError(f"{first} is empty. Send one entry for each example")
        for name, length in others:
            if length != rows:
                raise ValueError(f"{first} has {rows:,} entries and {name} has {length:,}. Give each one per example")
        return self
