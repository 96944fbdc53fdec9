"""What readers find in a log: whole runs, with every series as it was logged. Nothing here is chosen or judged."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from fitdoctor.schemas.codes import Kind, ModelFamily
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_HISTORY_POINTS
from fitdoctor.schemas.metric import Metric

Side = Literal["train", "validation", "test"]
Rows = NDArray[np.intp]
Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]
Setting = int | float | str | bool | None


@dataclass(frozen=True)
class Meaning:
    """What a column's name says."""

    side: Side | None
    quantity: str
    """Equal for columns that measure the same thing."""
    metric: Metric | None
    qualifier: str
    """What the name says besides side and metric, such as "box" in val/box_loss."""
    label: str
    """The quantity in the file's own words, such as "f1_macro"."""
    is_score: bool
    """False for times, counts, spreads and the like, and for names that show neither side nor metric."""
    is_fold: bool
    is_per_batch: bool
    """Logged per batch, smoothed or summed. The same quantity without such a mark is the better one."""
    in_percent: bool
    set_name: str = ""
    """Which of several held-out sets it was taken on, where a framework says so."""


@dataclass(frozen=True, eq=False)
class LoggedSeries:
    """The points of one column that were really logged. NaN and infinity are failed points."""

    name: str
    meaning: Meaning
    rows: Rows
    steps: Numbers
    """NaN where the row has none."""
    values: Numbers
    higher_is_better: bool | None = None
    """Where the file or its framework says so."""
    folds: Numbers | None = None
    """Where the values are means of separate fits: one row of fold scores for each."""
    repairs: tuple[str, ...] = ()
    """What was skipped in it, which is told only if the series is used."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Mask | Rows) -> Self:
        return replace(self, rows=self.rows[chosen], steps=self.steps[chosen], values=self.values[chosen], folds=None)


@dataclass(frozen=True)
class Checkpoint:
    """The one that a run kept as its best."""

    step: float | None
    """None where it is the best of whichever series chose it."""
    chosen_by: str | None = None
    """The name of that series."""


@dataclass(eq=False)
class Log:
    """One training run, or one set of separate fits such as a search."""

    name: str
    """Empty where the file gives none."""
    kind: Kind
    format: str
    length: int
    """How many rows it has."""
    series: list[LoggedSeries]
    x_columns: list[str]
    steps: Numbers | None = None
    """A history: each row's epoch or step, and NaN where it has none. None where nothing counts them."""
    step_name: str = "step"
    in_epochs: bool = False
    settings: dict[int, tuple[Setting, ...]] = field(default_factory=dict)
    """Separate fits: each row's value in each of `x_columns`."""
    seeds: list["Log"] = field(default_factory=list)
    """A history that was repeated: each seed or fold by itself, with series of the same names."""
    learning_rate: LoggedSeries | None = None
    kept: Checkpoint | None = None
    family: ModelFamily | None = None
    is_search: bool = False
    """A tuner wrote it, so "test" means the folds that the candidates were chosen on."""
    named: dict[Side, LoggedSeries] = field(default_factory=dict)
    """The columns that the options name."""
    columns: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    """Why each column that is named as a held-out score gives no series."""
    fix: str = ""
    """How to make its framework log a validation score."""
    part: str = ""
    """The file of a folder, or the sheet, that it came from. Runs from different parts have no order."""
    lines: dict[int, str] = field(default_factory=dict)
    """The text that some of the rows were read from."""
    repairs: list[str] = field(default_factory=list)


def without_seed(name: str) -> str:
    """A file's name with the number of its seed or fold as a star, so that repeats of one run share it."""
    return re.sub(r"(?<![a-z])(seed|fold|split|rep|repeat)([-_= ]?)\d+", r"\1\2*", name, flags=re.IGNORECASE)


def too_many_points(count: int) -> InputError:
    return InputError(
        f"The file has {count:,} validation scores, and the limit is {MAX_HISTORY_POINTS:,}. Keep every tenth row."
    )
