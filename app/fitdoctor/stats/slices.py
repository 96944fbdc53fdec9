"""The search for slices: groups of examples, picked by one column, whose loss is higher than chance explains."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitdoctor.schemas import numerals
from fitdoctor.schemas.examples import Categories, Cells, Codes, are_iso_dates, name_of
from fitdoctor.stats.distributions import Floats, gamma_tail, normal_tail

# The share of reported slices that may be chance. Where none is real, it is also the chance of reporting any.
FALSE_DISCOVERY_RATE = 0.05
# More than anyone acts on at once.
MOST_SLICES = 20
# A score on fewer examples says more about those examples than about their group.
FEWEST_ROWS = 10

# Up to this many distinct numbers may be codes, such as those of shops, and each is tried by itself.
_MOST_CODES = 200
# Where ranges start and end: every twentieth of the rows, and the extremes, where models fail most often.
_CUTS = np.array([0, 0.01, *np.arange(1, 20) / 20, 0.99])
# Enough values to place those cuts.
_SAMPLE = 20_000
# Losses are capped at this many from the top, or a few outliers would make a slice of whichever group they are in.
_OUTLIERS, _OUTLIER_SHARE = 20, 0.01
_BLANK = "(blank)"


@dataclass(frozen=True)
class FoundSlice:
    column: str
    value: str
    members: NDArray[np.bool_]
    """Over all rows of the column, whether they were searched or not."""
    span: tuple[float, float] | None
    """For numbers: the lowest and the highest in it."""


class _Binned(NamedTuple):
    bins: NDArray[np.integer[Any]]
    """Bin 0 holds the blanks."""
    starts: Codes
    ends: Codes
    """Each candidate is the bins from its start up to, and not with, its end."""


class _Candidate(NamedTuple):
    chance: float
    """Its p-value, times the number of candidates in its column and the number of columns."""
    excess: float
    """In standard errors. It orders those whose p-value is too small for a float."""
    column: str
    members: NDArray[np.bool_]


def find_slices(columns: dict[str, Cells], rows: Codes, test: "ExcessTest") -> list[FoundSlice]:
    """The slices among these rows, whose losses the test holds, the surest first.

    This is Benjamini and Hochberg's procedure, with every column given the same weight however many candidates it has.
    """
    candidates: list[_Candidate] = []
    for name, cells in columns.items():
        binned = _bin(cells)
        tried, chances, excess = test.of_ranges(binned.bins[rows], binned.starts, binned.ends)
        candidates += _apart(name, binned, tried, chances * len(tried) * len(columns), excess)
        candidates = sorted(candidates, key=lambda each: (each.chance, -each.excess))[:MOST_SLICES]
    passing = [rank for rank, each in enumerate(candidates, 1) if each.chance <= FALSE_DISCOVERY_RATE * rank]
    return [_describe(each, columns[each.column]) for each in candidates[: max(passing, default=0)]]


def find_worsened(
    columns: dict[str, Cells], sides: Sequence[tuple[Codes, Floats]], paired: bool, tail: float
) -> list[FoundSlice]:
    """The slices whose losses rose from the first side to the second, each side being its rows and their losses.

    The chance of any false one is `tail`, shared equally among the columns and then among each one's candidates.
    """
    candidates: list[_Candidate] = []
    for name, cells in columns.items():
        binned = _bin(cells)
        sizes, rise, variance = _rises(binned, sides, paired)
        tried = np.flatnonzero((sizes >= FEWEST_ROWS) & (sizes < min(len(rows) for rows, _ in sides)))
        excess = rise[tried] / np.sqrt(np.where(variance[tried] > 0, variance[tried], np.inf))
        found = _apart(name, binned, tried, normal_tail(excess) * len(tried) * len(columns), excess)
        candidates += (each for each in found if each.chance <= tail)
    surest = sorted(candidates, key=lambda each: -each.excess)[:MOST_SLICES]
    return [_describe(each, columns[each.column]) for each in surest]


def _rises(binned: _Binned, sides: Sequence[tuple[Codes, Floats]], paired: bool) -> tuple[Floats, Floats, Floats]:
    """Each candidate's size, the rise of its losses, and the variance of that rise if the sides were exchangeable."""

    def moments(rows: Codes, losses: Floats) -> list[Floats]:
        return [_totals(binned._replace(bins=binned.bins[rows]), each) for each in (None, losses, losses * losses)]

    (_, before), (rows, after) = sides
    if paired:
        sizes, rise, squares = moments(rows, after - before)
        return sizes, rise, squares
    (few, old, old_squares), (many, new, new_squares) = (moments(at, losses - before.mean()) for at, losses in sides)
    first, second = np.maximum(few, 1), np.maximum(many, 1)
    pooled = (old_squares + new_squares - (old + new) ** 2 / (first + second)) / (first + second - 1)
    return np.minimum(few, many), new / second - old / first, pooled * (1 / first + 1 / second)


def _totals(binned: _Binned, weights: Floats | None) -> Floats:
    running = np.append(0.0, np.bincount(binned.bins, weights, minlength=binned.ends.max()).cumsum())
    return np.asarray(running[binned.ends] - running[binned.starts])


class ExcessTest:
    """How often a group of that size, drawn at random from the rows, would have as high a loss.

    The mean, variance and skew of such a group's sum are known exactly, and a gamma distribution is fitted to them.
    `repeats` is how many rows are worth one independent example, where examples were tried several times.
    `classes` are the rows' labels, for losses that are influences.
    """

    def __init__(self, losses: Floats, classes: Codes | None = None, repeats: float = 1.0) -> None:
        count = len(losses)
        place = max(count - max(_OUTLIERS, int(_OUTLIER_SHARE * count)), count * 3 // 4)
        middle, cap = np.partition(losses, [count // 2, place])[[count // 2, place]]
        capped = np.minimum(losses, cap) if cap > middle else losses
        if capped.min() == capped.max():
            capped = losses
        self._values = (capped - capped.mean()) / (capped.std() or 1.0)
        self._skew = float(np.dot(self._values * self._values, self._values)) / count
        # A sum moves in steps as large as its largest term: this is the continuity correction.
        self._half_step = float(self._values.max() - np.median(self._values[:: count // _SAMPLE + 1])) / 2
        self._repeats, self._class_variance = repeats, None
        if classes is not None:
            self._class_variance = (np.bincount(classes, self._values**2) / np.bincount(classes).clip(min=1))[classes]

    def of_group(self, members: NDArray[np.bool_]) -> float:
        _, chances, _ = self.of_ranges(members.astype(np.intp), np.array([1]), np.array([2]), fewest=1)
        return float(chances.min(initial=1.0))

    def of_ranges(
        self, bins: NDArray[np.integer[Any]], starts: Codes, ends: Codes, fewest: int = FEWEST_ROWS
    ) -> tuple[Codes, Floats, Floats]:
        """The candidates that leave enough rows inside and outside them, with the p-value and excess of each."""
        totals = partial(_totals, _Binned(bins, starts, ends))
        count, sizes = len(bins), totals(None)
        tried = np.flatnonzero((sizes >= fewest) & (count - sizes >= fewest) & (count > 2))
        sizes = sizes[tried]
        variance = self._repeats * sizes * (count - sizes) / (count - 1)
        skew = self._repeats * self._skew * (count - 2 * sizes) / (count - 2) / np.sqrt(variance)
        if self._class_variance is not None:
            # Influences are larger in a rare class, so a group that is rich in it varies more than a random one.
            variance *= np.maximum(totals(self._class_variance)[tried] / sizes, 1)
        excess = (totals(self._values)[tried] - self._repeats * self._half_step) / np.sqrt(variance)
        shape = 4 / skew.clip(min=1e-3) ** 2
        skewed = gamma_tail(shape, shape + excess * np.sqrt(shape))
        return tried, np.maximum(skewed, normal_tail(excess)), excess


def _bin(cells: Cells) -> _Binned:
    if not isinstance(cells, Categories):
        return _bin_numbers(cells)
    if are_iso_dates(cells):
        return _bin_numbers(np.append(np.argsort(np.argsort(cells.names)), np.nan)[cells.codes])
    starts = np.arange(len(cells.names) + 1)
    return _Binned(cells.codes + 1, starts, starts + 1)


def _bin_numbers(values: Floats) -> _Binned:
    sample = values if len(values) <= _SAMPLE else np.random.default_rng(0).choice(values, _SAMPLE)
    sample = np.sort(sample[~np.isnan(sample)])
    cuts = np.unique(sample[(_CUTS * len(sample)).astype(int)]) if len(sample) else np.zeros(1)
    distinct = np.unique(sample)
    are_codes = 0 < len(distinct) <= _MOST_CODES and (
        len(distinct) <= len(_CUTS) or not (distinct[np.isfinite(distinct)] % 1).any()
    )
    edges = distinct if are_codes else cuts
    # For so few edges this is several times as fast as a binary search, and it leaves NaN in bin 0.
    bins = (values >= -np.inf).astype(np.uint8)
    for edge in edges[1:]:
        bins += values >= edge
    bounds = np.append(np.searchsorted(edges, cuts), len(edges)) + 1
    starts, ends = (bounds[places] for places in np.triu_indices(len(bounds), 1))
    singles, wider = np.arange(len(edges) + 1), ends - starts > 1
    return _Binned(bins, np.append(singles, starts[wider]), np.append(singles + 1, ends[wider]))


def _apart(column: str, binned: _Binned, tried: Codes, chances: Floats, excess: Floats) -> list[_Candidate]:
    """The column's surest candidates that share no row."""
    chosen: list[_Candidate] = []
    taken = np.zeros(binned.ends.max(), bool)
    hopeful = np.flatnonzero(chances <= FALSE_DISCOVERY_RATE * MOST_SLICES)
    for place in hopeful[np.lexsort((-excess[hopeful], chances[hopeful]))]:
        start, end = binned.starts[tried[place]], binned.ends[tried[place]]
        if len(chosen) < MOST_SLICES and not taken[start:end].any():
            taken[start:end] = True
            members = (binned.bins >= start) & (binned.bins < end)
            chosen.append(_Candidate(float(chances[place]), float(excess[place]), column, members))
    return chosen


def _describe(candidate: _Candidate, cells: Cells) -> FoundSlice:
    inside, span = cells[candidate.members], None
    if isinstance(inside, Categories):
        names = [inside.names[code] for code in np.flatnonzero(np.bincount(inside.codes + 1)[1:])] or [_BLANK]
        ends = [min(names), max(names)]
    elif np.isnan(inside[0]):
        ends = [_BLANK]
    else:
        lowest, highest = float(inside.min()), float(inside.max())
        span = (lowest, highest) if np.isfinite([lowest, highest]).all() else None
        ends = [name_of(end) if end.is_integer() else numerals.number(end) for end in (lowest, highest)]
    return FoundSlice(candidate.column, " to ".join(dict.fromkeys(ends)), candidate.members, span)
