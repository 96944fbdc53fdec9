"""A table as trees read it, and the room in which one tree after another is grown.

A feature of two values is a flag. It has one split, and each row lists the flags at whose rarer value it is, which
makes a one-hot column cost only its ones. Every other feature is ordered. It is sorted once for all trials, into a list
of rows from its highest value down, which leaves out the rows at its lowest.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.learners.compiling import Singles
from fitdoctor.decomposition.learners.vectors import LANES, padded
from fitdoctor.decomposition.methods import small_node_rows

# Gains that agree this closely differ only by rounding, which must not settle a tie.
TIED = 1e-12
# The gain of a feature that allows no split, or was not tried.
NO_SPLIT = -1.0
# A row's excess is its weight times its target's distance from the node's mean.
_ROW = np.dtype([("excess", float), ("weight", float), ("samples", np.int64)])
# A node holds rows[start:end] and points[first:last]. Its answer is their mean target or their commonest label. Its
# children are the nodes `low` and the next, and its twin is the node of the same rows in the tree before, or -1.
_NODE = np.dtype(
    [
        (name, np.int32)
        for name in ("start", "end", "first", "last", "depth", "samples", "is_leaf", "feature", "low", "twin")
    ]
    + [(name, float) for name in ("weight", "answer", "least", "most", "threshold")]
    + [("seed", np.uint64)],
    align=True,
)


class Rules(NamedTuple):
    depth: int
    leaf: int
    """The fewest samples on either side of a split."""
    classes: int
    is_whole: bool
    """Otherwise a branch that no point reaches is never grown."""
    follows: bool = False
    """Whether the tree before differed only by a smaller leaf. Its splits then stay the best, where allowed."""


class FlagLists(NamedTuple):
    starts: Integers
    raised: Integers
    """Between two starts, the flags at whose rarer value a row is."""
    tallies: Floats
    """(4 and then classes, flags), and all 0 between nodes."""

    @classmethod
    def of(cls, is_high: NDArray[np.bool_], classes: int) -> Self:
        """From (flags, rows)."""
        flags, rows = is_high.shape
        is_rare = is_high.T ^ (2 * np.count_nonzero(is_high, axis=1) > rows)
        starts = np.r_[0, np.cumsum(np.count_nonzero(is_rare, axis=1))].astype(np.uint64)
        raised = np.broadcast_to(np.arange(flags, dtype=np.uint32), is_rare.shape)[is_rare]
        return cls(starts, raised, np.zeros((4 + classes, flags)))


class Ranks(NamedTuple):
    """What a small node sorts its rows by."""

    rows: int
    """The most that a small node has."""
    shift: int
    shifted: Integers
    """(blocks of ordered features times rows, lanes). The first place in a feature's list that has the row's value."""
    payloads: Integers
    keys: Integers
    """(rows of a small node and then up to a power of two, lanes)"""
    gains: Floats
    cuts: Integers
    """(2, lanes). The keys on either side of the best split."""

    @classmethod
    def of(cls, descending: Singles, orders: Integers, small: int) -> Self:
        """From each ordered feature's values, and the rows that they are of."""
        (features, rows), blocks = orders.shape, math.ceil(len(orders) / LANES) * bool(small)
        # What lies below the rank must fit the mantissa of a float.
        shift, shifted = min(63 - rows.bit_length(), 52), padded((1, blocks * rows * LANES), np.int64)
        shifted = shifted[0, : blocks * rows * LANES].reshape(-1, LANES)
        for feature in range(features * bool(small)):
            firsts = np.maximum.accumulate(np.arange(rows) * (np.diff(descending[feature], prepend=np.inf) < 0))
            shifted[feature // LANES * rows + orders[feature], feature % LANES] = firsts << shift
        keys, cuts = padded((2 * small + 8, LANES), np.int64), padded((2, LANES), np.int64)
        return cls(small, shift, shifted, np.empty(small, np.int64), keys, padded((1, LANES)), cuts)


class Grower(NamedTuple):
    """The lists of a node lie end to end in `lists`, and its slot in `features` and `bounds` says whose they are and
    where. Slot 0 has every row. A node's larger child takes over its slot, and the smaller one gets the next and is
    grown first, so that each slot has at most half the rows of the one before.
    """

    columns: Singles
    """(ordered features and then flags, rows and then points)"""
    ordered: int
    tried: int
    """How many features a split is chosen among."""
    lowest: Singles
    flags: FlagLists
    ranks: Ranks
    lists: Integers
    features: Integers
    bounds: Integers
    listed: Integers
    """Per slot, how many lists it has."""
    pending: Integers
    """Per slot, its node."""
    nodes: NDArray[Any]
    earlier_nodes: NDArray[Any]
    rows: Integers
    points: Integers
    sums: NDArray[Any]
    by_class: Floats
    moves: Integers
    """Per row, 1 if it leaves its node's slot."""
    untried: Integers
    chosen: Integers
    """What a node tries: ordered features from the start, and flags from the end unless it tries them all."""
    spare_list: Integers
    gains: Floats
    thresholds: Floats
    """Per feature, of its best split. That of a flag never changes."""
    cuts: Integers
    """Per ordered feature, its `Ranks.cuts`. Only the best feature's are turned into a threshold."""

    @classmethod
    def of(cls, x: Floats, at: Floats, classes: int, tried: int) -> Self:
        (rows, features), slots = x.shape, len(x).bit_length() + 3
        # In scikit-learn's precision, so that a point on a threshold falls on the same side.
        columns = np.empty((features, rows + len(at)), np.float32)
        columns[:, :rows], columns[:, rows:] = x.T, at.T
        ends = columns[:, :rows].min(axis=1, keepdims=True), columns[:, :rows].max(axis=1, keepdims=True)
        is_flag = ((columns[:, :rows] == ends[0]) | (columns[:, :rows] == ends[1])).all(axis=1)
        order, ordered = np.argsort(is_flag, kind="stable"), int(np.count_nonzero(~is_flag))
        columns, lowest, highest = (each[order] for each in (columns, *ends))
        is_high, orders = columns[:, :rows] > lowest, np.argsort(-columns[:ordered, :rows])
        descending = np.take_along_axis(columns[:ordered], orders, axis=1)
        bounds = np.zeros((slots, ordered + 1), np.int64)
        bounds[0, 1:] = np.cumsum(np.count_nonzero(is_high[:ordered], axis=1))
        lists = np.empty(bounds[0, -1] + 2 * rows * ordered + slots, np.uint32)
        lists[: bounds[0, -1]] = orders[descending > lowest[:ordered]]
        small = small_node_rows(ordered, bounds[0, -1] / rows, tried / features, classes, LANES)
        return cls(
            columns,
            ordered,
            tried,
            lowest.ravel(),
            FlagLists.of(is_high[ordered:], classes),
            Ranks.of(descending, orders, min(small, rows)),
            lists,
            features=np.tile(np.arange(ordered, dtype=np.uint32), (slots, 1)),
            bounds=bounds,
            listed=np.full(slots, ordered),
            pending=np.empty(slots, np.uint32),
            nodes=np.empty(2 * rows, _NODE),
            earlier_nodes=np.empty(2 * rows, _NODE),
            rows=np.empty(rows + 1, np.uint32),
            points=np.empty(len(at), np.uint32),
            sums=np.empty(rows, _ROW),
            by_class=np.zeros((2, classes)),
            moves=np.empty(rows, np.uint8),
            untried=np.empty(features, np.uint32),
            chosen=np.empty(features, np.uint32),
            spare_list=np.empty(rows, np.uint32),
            gains=np.empty(features),
            cuts=np.empty((ordered, 2), np.int64),
            thresholds=(lowest.ravel() / np.float64(2) + highest.ravel() / np.float64(2)),
        )
