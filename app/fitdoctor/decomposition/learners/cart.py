"""Growing one tree as scikit-learn does: squared error or Gini, thresholds at midpoints, equal splits at random.

Each feature is sorted once for all trials, into a list of rows from its highest value down. A split divides the
lists between its two sides, and so nothing is sorted again. A list leaves out the rows at its feature's lowest value,
which makes a one-hot column cost only its ones.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.learners.chance import STEP, below, mix
from fitdoctor.decomposition.learners.compiling import Singles, compiled, inlined
from fitdoctor.decomposition.learners.elementary import highest

# Gains that agree this closely differ only by rounding, which must not settle a tie.
_TIED = 1e-12
# A row's excess is its weight times its target's distance from the node's mean.
_ROW = np.dtype([("excess", float), ("weight", float), ("samples", np.int64)])
# A node holds rows[start:end] and points[first:last]. Its answer is their mean target or their commonest label.
_NODE = np.dtype(
    [(name, np.int32) for name in ("start", "end", "first", "last", "depth", "is_leaf")]
    + [("weight", float), ("answer", float), ("seed", np.uint64)]
)


class Rules(NamedTuple):
    depth: int
    leaf: int
    """The fewest samples on either side of a split."""
    tried: int
    """How many features a split is chosen among."""
    classes: int
    is_whole: bool
    """Otherwise a branch that no point reaches is never grown."""


class Grower(NamedTuple):
    """The sorted features, and the room in which one tree after another is grown.

    The lists of a node lie end to end in `lists`, and its slot in `features` and `bounds` says whose they are and
    where. Slot 0 has every row. A node's larger child takes over its slot, and the smaller one gets the next and is
    grown first, so that each slot has at most half the rows of the one before.
    """

    columns: Singles
    """(features, rows and then points)"""
    lowest: Singles
    lists: Integers
    features: Integers
    bounds: Integers
    listed: Integers
    """Per slot, how many lists it has."""
    pending: Integers
    """Per slot, its node."""
    nodes: NDArray[Any]
    rows: Integers
    points: Integers
    sums: NDArray[Any]
    by_class: Floats
    moves: Integers
    """Per row, 1 if it leaves its node's slot."""
    untried: Integers

    @classmethod
    def of(cls, x: Floats, at: Floats, classes: int) -> Self:
        (rows, features), slots = x.shape, len(x).bit_length() + 3
        # In scikit-learn's precision, so that a point on a threshold falls on the same side.
        columns = np.empty((features, rows + len(at)), np.float32)
        columns[:, :rows], columns[:, rows:] = x.T, at.T
        lowest = columns[:, :rows].min(axis=1)
        lengths = np.count_nonzero(columns[:, :rows] > lowest[:, None], axis=1)
        bounds = np.zeros((slots, features + 1), np.int64)
        bounds[0, 1:] = np.cumsum(lengths)
        lists = np.empty(bounds[0, -1] + 2 * rows * features + slots, np.uint32)
        for feature, length in enumerate(lengths):
            lists[bounds[0, feature] : bounds[0, feature + 1]] = np.argsort(-columns[feature, :rows])[:length]
        return cls(
            columns,
            lowest,
            lists,
            features=np.tile(np.arange(features, dtype=np.uint32), (slots, 1)),
            bounds=bounds,
            listed=np.full(slots, features),
            pending=np.empty(slots, np.uint32),
            nodes=np.empty(2 * rows, _NODE),
            rows=np.empty(rows + 1, np.uint32),
            points=np.empty(len(at), np.uint32),
            sums=np.empty(rows, _ROW),
            by_class=np.zeros((2, classes)),
            moves=np.empty(rows, np.uint8),
            untried=np.empty(features, np.uint32),
        )


@compiled
def grow(grower: Grower, rules: Rules, y: Floats, weights: Floats, samples: Floats, seed: np.uint64) -> int:
    """Returns how many of `grower.nodes` the tree has. A row counts as `samples` toward the size of a leaf."""
    # Inlined so as to count no references, and in this one place so as to be compiled once.
    return _grow(grower, rules, y, weights, samples, seed)


@inlined
def _grow(grower: Grower, rules: Rules, y: Floats, weights: Floats, samples: Floats, seed: np.uint64) -> int:
    nodes, rows, points, pending = grower.nodes, grower.rows, grower.points, grower.pending
    _open(nodes[0], 0, _plant(grower, weights, samples), 0, len(points), 0, seed)
    pending[1], slot, count = 0, 1, 1
    while slot:
        node = nodes[pending[slot]]
        own = rows[node.start : node.end]
        size, is_pure = _describe(grower, node, own, y, rules.classes)
        feature, threshold = -1, 0.0
        if _may_split(node, rules) and size >= 2 * rules.leaf and not is_pure:
            feature, threshold = _best_split(grower, rules, slot, node, own, y, size)
        if feature < 0:
            slot -= 1
            continue

        column, low, high = grower.columns[feature], nodes[count], nodes[count + 1]
        middle = node.start + _partition(own, column, threshold)
        divide = node.first + _partition(points[node.first : node.last], column[len(y) :], threshold)
        # A seed per node, so that asking for a deeper tree leaves the shallower ones as they were.
        _open(low, node.start, middle, node.first, divide, node.depth + 1, mix(node.seed - STEP))
        _open(high, middle, node.end, divide, node.last, node.depth + 1, mix(node.seed - STEP - STEP))
        node.is_leaf, high_moves = False, node.end - middle < middle - node.start
        if _may_split(low, rules) or _may_split(high, rules):
            for place in range(len(own)):
                grower.moves[own[place]] = (node.start + place >= middle) == high_moves
            _divide_lists(grower, slot, slot, grower.bounds[slot, 0])
        pending[slot], pending[slot + 1] = count + 1 - high_moves, count + high_moves
        slot, count = slot + 1, count + 2
    return count


@inlined
def _plant(grower: Grower, weights: Floats, samples: Floats) -> int:
    """Gives slot 1 the rows that were drawn, and returns how many they are."""
    drawn = 0
    for row in range(len(weights)):
        grower.rows[drawn], grower.moves[row] = row, weights[row] == 0
        grower.sums[row].weight, grower.sums[row].samples = weights[row], samples[row]
        drawn += weights[row] > 0
    for point in range(len(grower.points)):
        grower.points[point] = point
    _divide_lists(grower, 0, 1, grower.bounds[0, grower.listed[0]])
    return drawn


@inlined
def _open(node: Any, start: int, end: int, first: int, last: int, depth: int, seed: np.uint64) -> None:
    node.start, node.end, node.first, node.last = start, end, first, last
    node.depth, node.seed, node.is_leaf = depth, seed, True


@inlined
def _may_split(node: Any, rules: Rules) -> bool:
    return bool((node.depth < rules.depth) & (node.end - node.start > 1) & (rules.is_whole | (node.first < node.last)))


@inlined
def _describe(grower: Grower, node: Any, rows: Integers, y: Floats, classes: int) -> tuple[int, bool]:
    """Sets the node's weight and answer. Returns its samples, and whether all its targets are equal."""
    sums = grower.sums
    weight, size, excess, spread, first = 0.0, 0, 0.0, 0.0, y[rows[0]]
    for row in rows:
        weight += sums[row].weight
        size += sums[row].samples
        excess += sums[row].weight * (y[row] - first)
        spread += abs(y[row] - first)
    node.weight, node.answer = weight, first + excess / weight
    if classes:
        count_classes(grower, rows, y)
        node.answer = highest(grower.by_class[0])
    return size, spread == 0


@inlined
def count_classes(grower: Grower, rows: Integers, y: Floats) -> None:
    """Puts the weight of each class among the rows in `grower.by_class[0]`."""
    by_class = grower.by_class[0]
    by_class.fill(0)
    for row in rows:
        by_class[np.uint32(y[row])] += grower.sums[row].weight


@inlined
def _best_split(
    grower: Grower, rules: Rules, slot: int, node: Any, rows: Integers, y: Floats, size: int
) -> tuple[int, float]:
    """The feature and the threshold, or -1 where no split is allowed."""
    # With two classes, Gini ranks splits as the squared error of the labels does.
    mean = grower.by_class[0, 1] / node.weight if rules.classes == 2 else node.answer
    for row in rows:
        grower.sums[row].excess = grower.sums[row].weight * (y[row] - mean)
    left, order, state = grower.listed[slot], grower.untried, node.seed
    for place in range(left):
        order[place] = place
    # As in scikit-learn, a constant feature counts as tried, and the search goes on until one is not constant.
    unlisted = len(grower.lowest) - left if rules.tried < len(grower.lowest) else 0
    bar, best, threshold, tried, varies = 0.0, -1, 0.0, 0, False
    while left and (tried < rules.tried or not varies):
        state, tried = state + STEP, tried + 1
        pick = np.int64(below(mix(state), left + unlisted))
        if pick >= left:
            unlisted -= 1
            continue
        index, left = order[pick], left - 1
        order[pick] = order[left]
        feature = grower.features[slot, index]
        listed, column = (
            grower.lists[grower.bounds[slot, index] : grower.bounds[slot, index + 1]],
            grower.columns[feature],
        )
        if len(listed) == len(rows) and column[listed[0]] == column[listed[-1]]:
            continue
        varies = True
        gain, place = _scan(grower, rules, listed, column, y, node.weight, size, bar)
        if place >= 0:
            following = column[listed[place + 1]] if place + 1 < len(listed) else grower.lowest[feature]
            bar, best, threshold = (
                gain * (1 + 2 * _TIED),
                int(np.int64(feature)),
                column[listed[place]] / 2 + following / 2,
            )
            if len(rows) == 2:
                break
    return best, threshold


@inlined
def _scan(
    grower: Grower, rules: Rules, listed: Integers, column: Singles, y: Floats, weight: float, size: int, bar: float
) -> tuple[float, int]:
    """The best gain that reaches `bar` and the place after which it splits, or -1. Of equals the lowest wins."""
    sums, in_node, above = grower.sums, grower.by_class[0], grower.by_class[1]
    best, upper, upper_size, excess, upper_squares, lower_squares = -1, 0.0, 0, 0.0, 0.0, 0.0
    is_gini = rules.classes > 2
    if is_gini:
        for label in range(rules.classes):
            above[label] = 0
            lower_squares += in_node[label] ** 2
    for place in range(len(listed)):
        row = listed[place]
        count = sums[row].weight
        upper += count
        upper_size += sums[row].samples
        # Either gain is times the product of the two sides' weights, which saves dividing.
        if is_gini:
            code = np.uint32(y[row])
            upper_squares += count * (2 * above[code] + count)
            lower_squares -= count * (2 * (in_node[code] - above[code]) - count)
            above[code] += count
            gain = upper_squares * (weight - upper) + lower_squares * upper
        else:
            excess += sums[row].excess
            gain = excess * excess
        sides = upper * (weight - upper)
        if (
            gain >= bar * sides
            and rules.leaf <= upper_size <= size - rules.leaf
            and (place + 1 == len(listed) or column[row] > column[listed[place + 1]])
        ):
            bar, best = gain / sides * (1 - _TIED), place
    return bar, best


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
