"""One logged series: its points, its seeds, and its errors."""

from bisect import bisect_right
from functools import cached_property
from typing import Literal, NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from fitdoctor.schemas.codes import Unit
from fitdoctor.schemas.limits import MAX_MAGNITUDE
from fitdoctor.stats.log_curve import LogCurve, median
from fitdoctor.stats.scale import Floats, Scale

Indices = NDArray[np.intp]
Role = Literal["metric", "part", "set"]


class Points(NamedTuple):
    scores: Floats
    """NaN where a point failed or is missing. With several seeds, their mean."""
    missing: NDArray[np.bool_]
    """Not logged, as against logged and not finite."""
    seeds: Floats | None = None
    """Points by seeds, NaN where a seed has no score."""

    @classmethod
    def of(cls, scores: Floats, missing: NDArray[np.bool_] | None = None) -> "Points":
        usable = np.where(np.abs(scores) <= MAX_MAGNITUDE, scores, np.nan)
        return cls(usable, np.zeros(scores.shape, bool) if missing is None else missing)

    @classmethod
    def absent(cls, shape: tuple[int, ...]) -> "Points":
        return cls(np.full(shape, np.nan), np.ones(shape, bool))

    def at(self, kept: Indices | slice) -> "Points":
        seeds = None if self.seeds is None else self.seeds[kept]
        return Points(self.scores[kept], self.missing[kept], seeds)

    @property
    def ends_failed(self) -> bool:
        """Its last logged value is NaN or infinite."""
        logged = np.flatnonzero(~self.missing)
        return len(logged) > 0 and bool(np.isnan(self.scores[logged[-1]]))


class Quantity(NamedTuple):
    """One thing that a run logged on held-out rows, as it was logged, with its training series."""

    name: str
    """The metric, or for a part of the loss or a further set its own name."""
    role: Role
    validation: Points
    train: Points | None = None
    higher_is_better: bool | None = None
    unit: Unit | None = None

    def at(self, kept: Indices | slice) -> "Quantity":
        return self._replace(validation=self.validation.at(kept), train=self.train and self.train.at(kept))


@final
class Series:
    """Points that have at least one finite score."""

    def __init__(self, scale: Scale, points: Points) -> None:
        self.scale, self.points, self.scores = scale, points, points.scores
        self.good = np.flatnonzero(~np.isnan(points.scores))
        self.errors = scale.error(points.scores[self.good])
        self.count = len(self.good)

    @cached_property
    def curve(self) -> LogCurve:
        return LogCurve(self.scale, self.errors)

    @cached_property
    def best(self) -> int:
        """The index of the best point; of equals, the first."""
        return int(self.good[self.errors.argmin()])

    @cached_property
    def late(self) -> float:
        """The typical error over the last quarter."""
        return median(self.errors[-max(1, self.count // 4) :])

    @property
    def first(self) -> float:
        return float(self.errors[0])

    @property
    def lowest(self) -> float:
        return float(self.errors.min())

    @property
    def end(self) -> int:
        return int(self.good[-1])

    def place_of(self, index: int) -> int:
        """Which of the errors was the latest at this index; -1 before the first, as no score is borrowed from later."""
        return bisect_right(self.good, index) - 1

    def error_at(self, index: int) -> float | None:
        place = self.place_of(index)
        return None if place < 0 else float(self.errors[place])

    def score_at(self, index: int) -> float | None:
        place = self.place_of(index)
        return None if place < 0 else float(self.scores[self.good[place]])

    def written_at(self, index: int | Indices) -> float | list[float | None] | None:
        """The score at this index, or that of each seed at its own."""
        if self.points.seeds is None:
            return self.score_at(int(index))
        latest = np.sort(carried_forward(self.points.seeds)[index, np.arange(self.points.seeds.shape[1])])
        return latest[~np.isnan(latest)].tolist() or None

    def say_at(self, index: int) -> str:
        return self.scale.say(float(self.errors[max(self.place_of(index), 0)]))

    def until(self, index: int) -> "Series | None":
        return self if index >= self.end else series_of(self.scale, self.points.at(slice(index + 1)))

    @cached_property
    def each_seed(self) -> list["Series"]:
        if self.points.seeds is None:
            return []
        return [each for seed in self.points.seeds.T if (each := series_of(self.scale, Points(seed, np.isnan(seed))))]


def series_of(scale: Scale, points: Points | None) -> Series | None:
    return None if points is None or np.isnan(points.scores).all() else Series(scale, points)


def carried_forward(seeds: Floats) -> Floats:
    """A seed that stopped early stays at its last score, or their mean would jump when it leaves."""
    latest = np.maximum.accumulate(np.where(np.isnan(seeds), 0, np.arange(len(seeds))[:, None]), axis=0)
    return np.take_along_axis(seeds, latest, axis=0)
