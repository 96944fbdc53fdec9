"""What readers find in a log: each run's series as they were logged, its settings and its events."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fitdoctor.schemas.codes import Kind, ModelFamily
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_HISTORY_POINTS
from fitdoctor.schemas.metric import Metric
from fitdoctor.schemas.omissions import Note
from fitdoctor.schemas.signals import Signal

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
    repairs: tuple[Note, ...] = ()
    """What was skipped in it, which is told only if the series is used."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Mask | Rows | slice) -> Self:
        return replace(self, rows=self.rows[chosen], steps=self.steps[chosen], values=self.values[chosen], folds=None)


class Event(NamedTuple):
    """Something that a log says besides its series."""

    kind: Literal["kept", "closing_score", "plan", "finished", "stopped_early", "crashed"]
    value: float | None = None
    """The step that was kept, or None for the best one; the score of a closing evaluation; the step planned."""
    series: str = ""
    """The series that chose the checkpoint, or that the closing score belongs to."""
    row: int | None = None
    """The last row before it, which tells whose it is among runs that were appended. None is the end."""
    note: str = ""
    """What the user is told if this decides the answer. For a crash, the error."""


@dataclass(eq=False)
class Log:
    """One seed of a training run, or one set of separate fits such as a search."""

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
    fits: dict[int, tuple[Setting, ...]] = field(default_factory=dict)
    """Separate fits: each row's value in each of `x_columns`."""
    repeats: dict[int, str] = field(default_factory=dict)
    """Where a column names the seeds or folds of separate fits: which each row is, with or without a score."""
    seed: str = ""
    """Which seed or fold of its table it is, such as "fold 2"."""
    settings: dict[str, Setting] = field(default_factory=dict)
    signals: dict[Signal, LoggedSeries] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    learning_rate: LoggedSeries | None = None
    family: ModelFamily | None = None
    """Where the library that wrote it, or its parameters, allow only one."""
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
    repairs: list[Note] = field(default_factory=list)


def repeats_are_usual(steps: NDArray[np.float64]) -> bool:
    """Several evaluations in each epoch repeat half the steps or more. Fewer than a third are restarts."""
    return 3 * int((np.diff(steps) == 0).sum()) >= len(steps)


def too_many_points(count: int) -> InputError:
    return InputError(
        f"The file has {count:,} validation scores, and the limit is {MAX_HISTORY_POINTS:,}. Keep every tenth row."
    )
