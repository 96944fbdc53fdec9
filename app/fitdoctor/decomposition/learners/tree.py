"""CART as scikit-learn grows it: squared error or Gini, thresholds at midpoints, ties between features at random.

Features are sorted once for all trials, one deep tree answers for every depth, and a branch that no test point
reaches is never grown.
"""

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Learner, Setup, compiled
from fitdoctor.decomposition.learners.chance import STEP, below, mix

# A split must beat the best by more than rounding, so that chance and not rounding settles a tie.
_CLEARLY_BETTER = 1 + 1e-12


class Tree(Learner):
    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        super().__init__(setup, x, at)
        # In scikit-learn's precision, so that a point on a threshold falls on the same side.
        self._columns, self._columns_at = (each.T.astype(np.float32).astype(float, order="C") for each in (x, at))
        self._sorted = np.argsort(self._columns, axis=1, kind="stable").astype(np.uint32)

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        fitted, depths = self.blank(len(counts)), self.setup.values.astype(np.int64)
        prepared = self._columns, self._sorted, self._columns_at, depths, self.setup.classes
        for trial, predictions in enumerate(fitted.predictions):
            _grow(*prepared, y[trial % len(y)], counts[trial], seeds[trial], predictions)
        return fitted


@compiled
def _grow(
    columns: Floats,
    by_feature: Integers,
    columns_at: Floats,
    depths: Integers,
    classes: int,
    y: Floats,
    counts: Floats,
    seed: np.uint64,
    predictions: Floats,
) -> None:
    """A node is a slice of every row of `rows`, and a slice of `points`."""
    rows, points = by_feature.copy(), np.arange(columns_at.shape[1], dtype=np.uint32)
    room = max(len(y), len(points))
    goes_left, spare = np.empty(room, np.uint8), np.empty(room, np.uint32)
    features, sums = np.empty(len(rows), np.int64), np.zeros((2, classes))
    stack = [(0, _drawn_first(rows, counts, goes_left, spare), 0, len(points), 0, 0, seed)]
    while stack:
        start, end, first, last, depth, value, state = stack.pop()
        weight, answer, is_pure = _describe(rows[0], start, end, y, counts, sums[0])
        feature = middle = -1
        if depth < depths[-1] and not is_pure:
            _shuffle(features, state)
            feature, middle = _best_split(columns, rows, start, end, y, counts, weight, answer, sums, features)
        while value < len(depths) and (feature < 0 or depths[value] == depth):
            for place in range(first, last):
                predictions[value, points[place]] = answer
            value += 1
        if feature < 0:
            continue

        threshold = columns[feature, rows[feature, middle - 1]] / 2 + columns[feature, rows[feature, middle]] / 2
        _mark(points, first, last, columns_at[feature], threshold, goes_left)
        divide = _partition(points, first, last, goes_left, spare)
        _mark(rows[feature], start, end, columns[feature], threshold, goes_left)
        for other in range(len(rows) if depth + 1 < depths[-1] else 1):
            _partition(rows[other], start, end, goes_left, spare)
        # A seed per node, so that asking for a deeper tree leaves the shallower ones as they were.
        if first < divide:
            stack.append((start, middle, first, divide, depth + 1, value, mix(state - STEP)))
        if divide < last:
            stack.append((middle, end, divide, last, depth + 1, value, mix(state - STEP - STEP)))


@compiled
def _drawn_first(rows: Integers, counts: Floats, goes_left: Integers, spare: Integers) -> int:
    for row in range(len(counts)):
        goes_left[row] = counts[row] > 0
    for feature in range(len(rows)):
        drawn = _partition(rows[feature], 0, len(counts), goes_left, spare)
    return drawn


@compiled
def _mark(items: Integers, start: int, end: int, column: Floats, threshold: float, goes_left: Integers) -> None:
    for place in range(start, end):
        goes_left[items[place]] = column[items[place]] <= threshold


@compiled
def _partition(items: Integers, start: int, end: int, goes_left: Integers, spare: Integers) -> int:
    """Stable, and without a branch. Returns where the right side starts."""
    left, right = start, 0
    for place in range(start, end):
        item = items[place]
        items[left] = spare[right] = item
        left += goes_left[item]
        right += 1 - goes_left[item]
    for place in range(right):
        items[left + place] = spare[place]
    return left


@compiled
def _shuffle(features: Integers, state: np.uint64) -> None:
    for feature in range(len(features)):
        other = below(mix(state + STEP * np.uint64(feature)), feature + 1)
        features[feature] = features[other]
        features[other] = feature


@compiled
def _describe(
    rows: Integers, start: int, end: int, y: Floats, counts: Floats, by_class: Floats
) -> tuple[float, float, bool]:
    """A node's weight, its mean or its commonest label, and whether all its targets are equal. Fills `by_class`."""
    weight, total, is_pure = 0.0, 0.0, True
    by_class[:] = 0
    for place in range(start, end):
        row = rows[place]
        weight += counts[row]
        total += counts[row] * y[row]
        is_pure &= y[row] == y[rows[start]]
        if len(by_class):
            by_class[int(y[row])] += counts[row]
    commonest = 0
    for label in range(len(by_class)):
        if by_class[label] > by_class[commonest]:
            commonest = label
    return weight, float(commonest) if len(by_class) else total / weight, is_pure


@compiled
def _best_split(
    columns: Floats,
    rows: Integers,
    start: int,
    end: int,
    y: Floats,
    counts: Floats,
    weight: float,
    mean: float,
    sums: Floats,
    features: Integers,
) -> tuple[int, int]:
    """The feature, and where its right side starts; -1 where every feature is constant."""
    best, best_feature, best_middle, all_squares = -1.0, -1, -1, 0.0
    for label in range(sums.shape[1]):
        all_squares += sums[0, label] ** 2
    for feature in features:
        left, excess, left_squares, right_squares = 0.0, 0.0, 0.0, all_squares
        for label in range(sums.shape[1]):
            sums[1, label] = 0
        for place in range(start, end - 1):
            row = rows[feature, place]
            count = counts[row]
            left += count
            # Either gain is times the product of the two sides' weights, which saves dividing.
            if sums.shape[1]:
                label = int(y[row])
                left_squares += count * (2 * sums[1, label] + count)
                right_squares -= count * (2 * (sums[0, label] - sums[1, label]) - count)
                sums[1, label] += count
                gain = left_squares * (weight - left) + right_squares * left
            else:
                excess += count * (y[row] - mean)
                gain = excess * excess
            sides = left * (weight - left)
            if gain > best * sides and columns[feature, row] < columns[feature, rows[feature, place + 1]]:
                best, best_feature, best_middle = gain / sides * _CLEARLY_BETTER, feature, place + 1
    return best_feature, best_middle
