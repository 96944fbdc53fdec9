"""One logged series: its points, its seeds, and its errors."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_HISTORY_POINTS
from fitdoctor.schemas.scores import Point
from fitdoctor.stats.log_curve import LogCurve, median
from fitdoctor.stats.scale import Floats, Scale, as_array

Indices = NDArray[np.intp]


class Points(NamedTuple):
    scores: Floats
    """NaN where a point failed or is missing. With several seeds, their mean."""
    missing: NDArray[np.bool_]
    """Sent as null."""
    seeds: Floats | None = None
    """Points by seeds, NaN where a seed has no score."""
    lost_seeds: int = 0
    """How many seeds end in NaN or infinity. They are not in the mean."""

    def at(self, kept: Indices | slice) -> "Points":
        seeds = None if self.seeds is None else self.seeds[kept]
        return Points(self.scores[kept], self.missing[kept], seeds, self.lost_seeds)

    @property
    def ends_failed(self) -> bool:
        """Its last logged value is NaN or infinite."""
        logged = np.flatnonzero(~self.missing)
        return len(logged) > 0 and bool(np.isnan(self.scores[logged[-1]]))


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

    def written_at(self, index: int) -> float | list[Point] | None:
        """The score at this index, or that of each seed."""
        if self.points.seeds is None or self.place_of(index) < 0:
            return self.score_at(index)
        latest = np.sort(_carried_forward(self.points.seeds[: index + 1])[-1])
        return [float(score) for score in latest[~np.isnan(latest)]]

    def say_at(self, index: int) -> str:
        return self.scale.say(float(self.errors[max(self.place_of(index), 0)]))

    def until(self, index: int) -> "Series | None":
        return self if index >= self.end else series_of(self.scale, self.points.at(slice(index + 1)))

    def each_seed(self) -> list["Series"]:
        if self.points.seeds is None:
            return []
        return [each for seed in self.points.seeds.T if (each := series_of(self.scale, Points(seed, np.isnan(seed))))]


def series_of(scale: Scale, points: Points | None) -> Series | None:
    return None if points is None or np.isnan(points.scores).all() else Series(scale, points)


def read_points(field: str, logged: Sequence[Any]) -> Points:
    """Each entry is a score, or a list with one slot for each seed."""
    if list not in set(map(type, logged)):
        return _plain_points(logged)
    rows = [entry if isinstance(entry, list) else [entry] for entry in logged]
    width = max(map(len, rows))
    if width * len(rows) > MAX_HISTORY_POINTS:
        raise InputError(
            f"{field}: {len(rows):,} points of {width:,} seeds are more than {MAX_HISTORY_POINTS:,} scores. "
            "Send every tenth point."
        )
    padded = [score for row in rows for score in (*row, *[None] * (width - len(row)))]
    flat = _plain_points(padded)
    scores, nulls = flat.scores.reshape(-1, width), flat.missing.reshape(-1, width)
    is_lost = np.array([Points(scores[:, seed], nulls[:, seed]).ends_failed for seed in range(width)])
    is_lost &= not is_lost.all()
    seeds = scores[:, ~is_lost]
    # A seed that stopped early stays at its last score, or the mean would jump when it leaves. Sorted, the seeds
    # give the same sum in any order.
    latest = np.sort(_carried_forward(seeds), axis=1)
    mean = np.nansum(latest, axis=1) / np.maximum((~np.isnan(latest)).sum(axis=1), 1)
    mean[np.isnan(seeds).all(axis=1)] = np.nan
    return Points(mean, np.asarray(nulls[:, ~is_lost].all(axis=1)), seeds if width > 1 else None, int(is_lost.sum()))


def _plain_points(logged: Sequence[Point]) -> Points:
    scores = as_array(logged)
    nulls = np.isnan(scores)
    nulls[nulls] = [logged[index] is None for index in np.flatnonzero(nulls).tolist()]
    return Points(scores, nulls)


def _carried_forward(seeds: Floats) -> Floats:
    latest = np.maximum.accumulate(np.where(np.isnan(seeds), 0, np.arange(len(seeds))[:, None]), axis=0)
    return np.take_along_axis(seeds, latest, axis=0)
