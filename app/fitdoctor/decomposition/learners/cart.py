"""Growing one tree as scikit-learn does.

A split divides the sorted lists between its two sides, and so nothing is sorted again until the nodes are small.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.learners.chance import STEP, mix
from fitdoctor.decomposition.learners.compiling import Singles, compiled, inlined
from fitdoctor.decomposition.learners.elementary import highest
from fitdoctor.decomposition.learners.grower import Grower, Rules
from fitdoctor.decomposition.learners.small_nodes import HEAVIEST
from fitdoctor.decomposition.learners.splits import best_split


@compiled
def grow(grower: Grower, rules: Rules, y: Floats, weights: Floats, samples: Floats, seed: np.uint64) -> int:
    """Returns how many of `grower.nodes` the tree has. A row counts as `samples` toward the size of a leaf."""
    # Inlined so as to count no references, and in this one place so as to be compiled once.
    return _grow(grower, rules, y, weights, samples, seed)


@inlined
def _grow(grower: Grower, rules: Rules, y: Floats, weights: Floats, samples: Floats, seed: np.uint64) -> int:
    nodes, rows, points, pending = grower.nodes, grower.rows, grower.points, grower.pending
    drawn, small = _plant(grower, weights, samples)
    _open(nodes[0], 0, drawn, 0, len(points), 0, seed)
    nodes[0].twin = 0 if rules.follows else -1
    pending[1], slot, count = 0, 1, 1
    while slot:
        node = nodes[pending[slot]]
        own = rows[node.start : node.end]
        _describe(grower, node, own, y, rules.classes)
        if not (_may_split(node, rules) and node.samples >= 2 * rules.leaf and node.least < node.most):
            slot -= 1
            continue
        twin = _split_as_twin(grower.earlier_nodes, node, rules.leaf)
        if twin < 0:
            node.feature = best_split(grower, rules, slot, node, own, y, len(own) <= small)
            node.threshold = grower.thresholds[node.feature]
        if node.feature < 0:
            slot -= 1
            continue

        column, threshold, low, high = grower.columns[node.feature], node.threshold, nodes[count], nodes[count + 1]
        middle = node.start + _partition(own, column, threshold)
        divide = node.first + _partition(points[node.first : node.last], column[len(y) :], threshold)
        # A seed per node, so that asking for a deeper tree leaves the shallower ones as they were.
        _open(low, node.start, middle, node.first, divide, node.depth + 1, mix(node.seed - STEP))
        _open(high, middle, node.end, divide, node.last, node.depth + 1, mix(node.seed - STEP - STEP))
        node.low, low.twin, high.twin = count, twin, twin + (twin >= 0)
        node.is_leaf, high_moves = False, node.end - middle < middle - node.start
        if _needs_lists(low, rules, small) or _needs_lists(high, rules, small):
            for place in range(len(own)):
                grower.moves[own[place]] = (node.start + place >= middle) == high_moves
            _divide_lists(grower, slot, slot, grower.bounds[slot, 0])
        pending[slot], pending[slot + 1] = count + 1 - high_moves, count + high_moves
        slot, count = slot + 1, count + 2
    return count


@inlined
def _split_as_twin(earlier: NDArray[Any], node: Any, leaf: int) -> int:
    """Takes the twin's split if it is allowed, and returns the twin of the low child. Otherwise -1."""
    if node.twin < 0 or earlier[node.twin].is_leaf:
        return -1
    twin = earlier[node.twin]
    if min(earlier[twin.low].samples, earlier[twin.low + 1].samples) < leaf:
        return -1
    node.feature, node.threshold = twin.feature, twin.threshold
    return int(np.int64(twin.low))


@inlined
def _plant(grower: Grower, weights: Floats, samples: Floats) -> tuple[int, int]:
    """Gives slot 1 the rows that were drawn. Returns how many they are, and the most that a small node has."""
    drawn, is_light = 0, True
    for row in range(len(weights)):
        grower.rows[drawn], grower.moves[row] = row, weights[row] == 0
        grower.sums[row].weight, grower.sums[row].samples = weights[row], samples[row]
        drawn, is_light = drawn + (weights[row] > 0), is_light & (weights[row] <= HEAVIEST)
    for point in range(len(grower.points)):
        grower.points[point] = point
    small = grower.ranks.rows * is_light
    if drawn > small:
        _divide_lists(grower, 0, 1, grower.bounds[0, grower.listed[0]])
    return drawn, small


@inlined
def _open(node: Any, start: int, end: int, first: int, last: int, depth: int, seed: np.uint64) -> None:
    node.start, node.end, node.first, node.last = start, end, first, last
    node.depth, node.seed, node.is_leaf = depth, seed, True


@inlined
def _may_split(node: Any, rules: Rules) -> bool:
    return bool((node.depth < rules.depth) & (node.end - node.start > 1) & (rules.is_whole | (node.first < node.last)))


@inlined
def _needs_lists(node: Any, rules: Rules, small: int) -> bool:
    return bool(_may_split(node, rules) & (node.end - node.start > max(small, 2)))


@inlined
def _describe(grower: Grower, node: Any, rows: Integers, y: Floats, classes: int) -> None:
    """Sets the node's weight, samples and answer, and its least and most target."""
    sums, first = grower.sums, y[rows[0]]
    weight, size, excess, least, most = 0.0, 0, 0.0, first, first
    for row in rows:
        weight += sums[row].weight
        size += sums[row].samples
        excess += sums[row].weight * (y[row] - first)
        least, most = y[row] if y[row] < least else least, y[row] if y[row] > most else most
    node.weight, node.samples, node.answer, node.least, node.most = weight, size, first + excess / weight, least, most
    if classes:
        count_classes(grower, rows, y)
        node.answer = highest(grower.by_class[0])


@inlined
def count_classes(grower: Grower, rows: Integers, y: Floats) -> None:
    """Puts the weight of each class among the rows in `grower.by_class[0]`."""
    by_class = grower.by_class[0]
    by_class.fill(0)
    for row in rows:
        by_class[np.uint32(y[row])] += grower.sums[row].weight


@inlined
def _partition(items: Integers, column: Singles, threshold: float) -> int:
    """Puts first the items up to the threshold, without a branch, and returns how many they are."""
    low = 0
    for place in range(len(items)):
        item = items[place]
        items[place] = items[np.uint64(low)]
        items[np.uint64(low)] = item
        low += column[item] <= threshold
    return low


@inlined
def _divide_lists(grower: Grower, source: int, slot: int, stay: int) -> None:
    """Writes the rows of `source` that stay to `slot`, from the place `stay`, and those that move to the next slot."""
    lists, moves, features, bounds = grower.lists, grower.moves, grower.features, grower.bounds
    start, listed = bounds[source, 0], grower.listed[source]
    move = stay + bounds[source, listed] - start
    bounds[slot, 0], bounds[slot + 1, 0] = stay, move
    staying = moving = 0
    for index in range(listed):
        feature, end = features[source, index], bounds[source, index + 1]
        for place in range(start, end):
            row = lists[np.uint64(place)]
            moved = moves[row]
            lists[np.uint64(stay)] = lists[np.uint64(move)] = row
            stay, move = stay + 1 - moved, move + moved
        # An empty list is overwritten by the next.
        features[slot, staying], bounds[slot, staying + 1] = feature, stay
        features[slot + 1, moving], bounds[slot + 1, moving + 1] = feature, move
        staying += stay > bounds[slot, staying]
        moving += move > bounds[slot + 1, moving]
        start = end
    grower.listed[slot], grower.listed[slot + 1] = staying, moving
