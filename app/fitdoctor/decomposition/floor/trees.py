"""Boosted trees and a forest, on binned columns.

A floor grows some ten thousand small trees, and scikit-learn spends ten times as long calling for each as growing it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.decomposition.learners.compiling import compiled, inlined
from fitdoctor.decomposition.learners.elementary import highest

Bins = NDArray[np.uint8]
"""(columns, rows), the training rows first."""

_MOST_BINS = 256


class Growth(NamedTuple):
    depth: int
    leaf_rows: int
    columns: int
    """How many each node tries."""
    is_random: bool
    """Each column is tried at one random cut, as in extremely randomized trees, which makes the sum smoother."""
    sample: float
    """The share of the rows that each tree sees."""
    shrinkage: float
    """Each leaf is pulled toward 0 as if by this many more rows."""


def to_bins(x: Floats, train_rows: int) -> Bins:
    """Cut at the quantiles of the first rows, half way between neighbouring values."""
    most = int(np.clip(train_rows // 12, 32, _MOST_BINS))
    bins = np.empty(x.shape[::-1], np.uint8)
    for place, column in enumerate(x.T):
        values, counts = np.unique(column[:train_rows], return_counts=True)
        cuts = (values[:-1] + values[1:]) / 2
        if len(values) > most:
            below = np.searchsorted(np.cumsum(counts[:-1]), np.arange(1, most) * train_rows / most)
            cuts = cuts[np.unique(below.clip(max=len(cuts) - 1))]
        bins[place] = np.searchsorted(cuts, column)
    return bins


@compiled
def boost(
    bins: Bins, y: Floats, scores: Floats, is_labelled: bool, growth: Growth, rates: Floats, rng: np.random.Generator
) -> None:
    """Adds one tree per rate to `scores`, which are logits for labels. With several classes, each has its turn to shape
    the tree, and every leaf moves them all."""
    rows, outputs = y.shape
    slopes, curvatures = np.empty_like(y), np.ones_like(y)
    for rate in rates:
        sample = _draw(rows, growth.sample, rng)
        for row in sample:
            if is_labelled:
                _class_slopes(scores[row], y[row], slopes[row], curvatures[row])
            else:
                slopes[row, 0] = y[row, 0] - scores[row, 0]
        leader = int(rng.random() * outputs)
        nodes, values = _grow(bins, sample, slopes, curvatures, leader, growth, rng)
        _add(bins, 0, nodes, values, rate, scores)


@compiled
def forest(bins: Bins, y: Floats, growth: Growth, trees: int, rng: np.random.Generator) -> Floats:
    """The mean prediction for the rows after the training rows."""
    rows, outputs = y.shape
    predictions, ones = np.zeros((bins.shape[1], outputs)), np.ones_like(y)
    for _ in range(trees):
        nodes, values = _grow(bins, _draw(rows, growth.sample, rng), y, ones, -outputs, growth, rng)
        _add(bins, rows, nodes, values, 1 / trees, predictions)
    return predictions[rows:]


@compiled
def _draw(rows: int, share: float, rng: np.random.Generator) -> NDArray[np.uint32]:
    sample, size = np.zeros(rows, np.uint32), 0
    for row in range(rows):
        sample[size] = row
        size += rng.random() < share
    return sample[: max(size, 1)]


@inlined
def _class_slopes(logits: Floats, is_class: Floats, slopes: Floats, curvatures: Floats) -> None:
    """Of the log loss. Of two classes, only the second has a logit."""
    total = 1.0 if len(logits) == 1 else 0.0
    for output in range(len(logits)):
        slopes[output] = np.exp(min(max(logits[output], -30.0), 30.0))
        total += slopes[output]
    for output in range(len(logits)):
        chance = slopes[output] / total
        slopes[output], curvatures[output] = is_class[output] - chance, chance * (1 - chance) + 1e-6


@compiled
def _grow(
    bins: Bins,
    sample: NDArray[np.uint32],
    slopes: Floats,
    curvatures: Floats,
    leader: int,
    growth: Growth,
    rng: np.random.Generator,
) -> tuple[NDArray[np.uint32], Floats]:
    """Each node's column, last bin on the left and first child (0 in a leaf), and each leaf's Newton step.

    Splits follow the output `leader` or, if that is negative, the class of a random row of each node.
    """
    room = 2 * min(2**growth.depth, len(sample) // growth.leaf_rows + 1)
    nodes, spans = np.zeros((room, 3), np.uint32), np.zeros((room, 3), np.int64)
    values = np.zeros((room, slopes.shape[1]))
    sums, ordered, spare = np.zeros((_MOST_BINS, 3)), np.empty((len(sample), 2)), np.empty_like(sample)
    columns = np.arange(len(bins))
    penalty = 0.0
    for row in sample:
        penalty += growth.shrinkage / len(sample) * curvatures[row, max(leader, 0)]
    spans[0, 1], node, count = len(sample), 0, 1
    while node < count:
        start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        rows, best = sample[start:stop], 0.0
        if depth < growth.depth and len(rows) >= 2 * growth.leaf_rows:
            output = leader if leader >= 0 else highest(slopes[rows[int(rng.random() * len(rows))]])
            for place, row in enumerate(rows):
                ordered[place, 0], ordered[place, 1] = slopes[row, output], curvatures[row, output]
            for tried in range(len(columns)):
                # A node goes on trying until one column can split it, but not through all of a wide table.
                if tried >= growth.columns * (1 if best else 3):
                    break
                pick = tried + int(rng.random() * (len(columns) - tried))
                columns[tried], columns[pick] = columns[pick], columns[tried]
                where = rng.random() if growth.is_random else -1.0
                gain, cut = _best_cut(bins[columns[tried]], rows, ordered, sums, growth.leaf_rows, penalty, where)
                if gain > best:
                    best, nodes[node, 0], nodes[node, 1] = gain, columns[tried], cut
        if best:
            middle = start + _partition(bins[nodes[node, 0]], nodes[node, 1], rows, spare)
            nodes[node, 2] = count
            spans[count, 0], spans[count, 1], spans[count, 2] = start, middle, depth + 1
            spans[count + 1, 0], spans[count + 1, 1], spans[count + 1, 2] = middle, stop, depth + 1
            count += 2
        else:
            _newton_step(rows, slopes, curvatures, penalty, values[node])
        node += 1
    return nodes, values[:count]


@inlined
def _best_cut(
    column: Bins, rows: NDArray[np.uint32], ordered: Floats, sums: Floats, leaf_rows: int, penalty: float, where: float
) -> tuple[float, int]:
    """The gain and the last bin on the left. A `where` from 0 to 1 allows only the cut that far along the range."""
    low, high, slope, curvature = _MOST_BINS, 0, 0.0, 0.0
    for place, row in enumerate(rows):
        code = column[row]
        low, high = min(low, code), max(high, code)
        slope, curvature = slope + ordered[place, 0], curvature + ordered[place, 1]
        if where < 0:
            sums[code, 0] += ordered[place, 0]
            sums[code, 1] += ordered[place, 1]
            sums[code, 2] += 1
    if where >= 0 and low < high:
        low += int(where * (high - low))
        high, left_slope, left_curvature, left_rows = low + 1, 0.0, 0.0, 0.0
        for place, row in enumerate(rows):
            is_left = 1.0 * (column[row] <= low)
            left_slope += is_left * ordered[place, 0]
            left_curvature += is_left * ordered[place, 1]
            left_rows += is_left
        sums[low, 0], sums[low, 1], sums[low, 2] = left_slope, left_curvature, left_rows
    unsplit = slope**2 / (curvature + penalty)
    best, cut, left_slope, left_curvature, left_rows = unsplit * (1 + 1e-9), -1, 0.0, 0.0, 0.0
    for code in range(low, high):
        left_slope += sums[code, 0]
        left_curvature += sums[code, 1]
        left_rows += sums[code, 2]
        left, right = left_curvature + penalty, curvature - left_curvature + penalty
        gain = (left_slope**2 * right + (slope - left_slope) ** 2 * left) / (left * right)
        if (gain > best) & (left_rows >= leaf_rows) & (len(rows) - left_rows >= leaf_rows):
            best, cut = gain, code
    for code in range(low, high + 1):
        sums[code, 0] = sums[code, 1] = sums[code, 2] = 0
    return (best - unsplit, cut) if cut >= 0 else (0.0, 0)


@inlined
def _partition(column: Bins, cut: int, rows: NDArray[np.uint32], spare: NDArray[np.uint32]) -> int:
    """Moves the rows of the left child to the front, in their order, and counts them."""
    left = right = 0
    for row in rows:
        is_left = column[row] <= cut
        rows[left], spare[right] = row, row
        left, right = left + is_left, right + (not is_left)
    for place in range(right):
        rows[left + place] = spare[place]
    return left


@inlined
def _newton_step(rows: NDArray[np.uint32], slopes: Floats, curvatures: Floats, penalty: float, step: Floats) -> None:
    for output in range(len(step)):
        slope, curvature = 0.0, penalty
        for row in rows:
            slope, curvature = slope + slopes[row, output], curvature + curvatures[row, output]
        step[output] = slope / curvature


@inlined
def _add(bins: Bins, first: int, nodes: NDArray[np.uint32], values: Floats, rate: float, scores: Floats) -> None:
    for row in range(first, bins.shape[1]):
        node = np.uint32(0)
        while nodes[node, 2]:
            node = np.uint32(nodes[node, 2] + (bins[nodes[node, 0], row] > nodes[node, 1]))
        for output in range(values.shape[1]):
            scores[row, output] += rate * values[node, output]
