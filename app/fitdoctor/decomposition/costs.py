"""What fitting each family costs in time and memory.

Each formula counts its learner's inner loops, and its factors are nanoseconds measured on one core. The benchmark's
--cpu mode sets the estimates beside the real times.
"""

import math
from typing import NamedTuple

from fitdoctor.decomposition import methods

# The share of the rows that a bootstrap of a bootstrap holds.
_DRAWN_TWICE = 0.47
# The Python around the fit of one batch, and around setting a learner up.
_CALL, _SETUP = 60_000, 100_000


class Shape(NamedTuple):
    """Of one fit."""

    rows: int
    points: int
    features: int
    entries: float
    """How many of a row's features are above their lowest value. A one-hot category has one."""
    values: list[float]
    """Sorted and distinct."""
    classes: int
    is_fresh: bool
    """Each trial has inputs of its own, so that nothing can be prepared."""

    @property
    def outputs(self) -> int:
        return methods.outputs_for(self.classes)


class Cost(NamedTuple):
    trial: float
    """In nanoseconds and for all values, as are the next two."""
    setup: float = _SETUP
    batch: float = _CALL
    numbers: float = 0
    """What is held beside the data and the predictions."""
    numbers_per_trial: float = 0
    can_skip_predictions: bool = False
    """Whether a table's trials are tallied from their coefficients."""

    def set_up_anew(self, shape: Shape) -> "Cost":
        return self._replace(trial=self.trial + self.setup + self.batch) if shape.is_fresh else self


def _cholesky(size: float, outputs: int) -> float:
    return 2_000 + size**2 * (0.5 + outputs / 6 + size / 170)


def _least_squares(shape: Shape, used: list[float], *, is_dual: bool = False) -> Cost:
    rows, terms, scores = shape.rows, used[-1], len(used) * shape.outputs
    setup = 10 * _SETUP + (max(rows, shape.features) + shape.points) * terms * (80 + terms / 2) + 2 * terms**3
    if is_dual:
        drawn = methods.DRAWN * rows
        trial = drawn**2 + len(used) * _cholesky(drawn, shape.outputs + 1)
        batch, products, gram, setup = 3.0 * _CALL, 3 * terms**2, 0.0, setup / 8
    elif methods.solves_in_lanes(rows, terms):
        trial = rows * (2 + terms**2 / 20) + sum(each**3 / 25 + shape.outputs * each**2 / 2 for each in used)
        # Each batch reads every row's outer product from memory.
        batch, products, gram = 3 * _CALL + rows * terms * (3 + terms / 3), rows * terms**2 / 2, terms**2
    else:
        trial = rows * terms * (0.5 + terms / 90) + sum(_cholesky(each, shape.outputs) for each in used)
        batch, products, gram = 3 * _CALL, 3 * terms**2, 0
    can_skip = not shape.classes and not shape.is_fresh and terms * scores * shape.points <= 16 * methods.BATCH_NUMBERS
    if can_skip:
        batch += scores * shape.points * terms * (1 + min(terms, 40) / 15)
    else:
        trial += scores * shape.points * (2 * bool(shape.classes) + terms / 15)
    held = 3 * (rows + shape.points) * terms + products
    return Cost(trial, setup, batch, held, gram + scores * terms, can_skip)


def polynomial(shape: Shape) -> Cost:
    used = [float(min(math.comb(shape.features + int(degree), int(degree)), 10**12)) for degree in shape.values]
    cost, terms = _least_squares(shape, used), used[-1]
    stable = (shape.rows + shape.points) * terms * (terms / 2 + 12) * shape.outputs
    if shape.is_fresh:
        return cost._replace(trial=stable + len(used) * shape.points * terms / 5, batch=_CALL * terms)
    # With few rows to a term, most trials take the slower, stable way.
    is_unstable = shape.rows < (5 if shape.features == 1 else 2) * terms
    return cost._replace(trial=cost.trial + stable) if is_unstable else cost


def ridge(shape: Shape) -> Cost:
    if shape.is_fresh:
        return Cost(10 * shape.rows + 2 * len(shape.values) * shape.points)
    # With more rows than features, only a penalty makes the dual form solvable.
    if methods.has_smaller_dual(shape.rows, shape.features) and (shape.values[0] or shape.rows <= shape.features):
        return _least_squares(shape, [shape.rows + 1] * len(shape.values), is_dual=True)
    terms = min(shape.features + 1, shape.rows)
    cost = _least_squares(shape, [terms] * len(shape.values))
    if not shape.values[0] and methods.DRAWN * shape.rows < 1.2 * terms:
        return cost._replace(trial=cost.trial + shape.outputs * cost.setup / 3)
    return cost


def neighbors(shape: Shape) -> Cost:
    rows, points, k = shape.rows, shape.points, int(shape.values[-1])
    if shape.is_fresh:
        return Cost(points * (5 * k + 60) + 80 * rows)
    depth = methods.neighbor_depth(k, rows)
    if shape.features <= methods.TREE_SEARCH_FEATURES:
        search = 100 * depth * 1.55**shape.features
    else:
        search = rows * (0.6 + shape.features / 15) + depth * (100 * math.log(2 * rows / depth) + shape.features)
    # A long table leaves a batch few trials to walk together, and its rows fall out of the cache.
    slowing = min(1 + rows / 6_000, 10)
    walk = points * (1.5 * k + 10 + len(shape.values) * min(shape.classes, 20)) * slowing
    return Cost(walk, 3 * _SETUP + 300 * rows + points * search, numbers=3 * (rows + points) * depth)


def _grow(shape: Shape, drawn: float, levels: float, lists: float) -> float:
    """`lists` is how many sorted lists would take a row as long as its features do."""
    per_row = lists + 3 + (shape.features - shape.entries) / 50
    nodes = min(2**levels, drawn * shape.rows)
    return shape.rows * lists + levels * (3.2 * drawn * shape.rows * per_row + 2 * shape.points) + 50 * nodes


def _deep_lists(shape: Shape) -> float:
    """Small nodes are most of a deep tree, and past the first few features take a third of the time for each."""
    return shape.entries if shape.classes > 2 else min(shape.entries, 6 + shape.entries / 3)


def _on_sorted_lists(shape: Shape, trial: float, numbers: float = 0) -> Cost:
    rows, features = shape.rows, shape.features
    held = (4 * rows + shape.points) * features + 20 * rows + numbers
    return Cost(trial, _SETUP + features * (5_000 + 35 * rows), numbers=held).set_up_anew(shape)


def tree(shape: Shape) -> Cost:
    levels = min(shape.values[-1], 1.3 * math.log2(shape.rows))
    return _on_sorted_lists(
        shape, _grow(shape, methods.DRAWN, levels * (0.7 if shape.classes == 2 else 1), _deep_lists(shape))
    )


def forest(shape: Shape) -> Cost:
    lists, share = _deep_lists(shape), 1.0
    if shape.classes:
        # A classifier searches few of the features at each split.
        tried, classes = methods.forest_tries(shape.features, shape.classes), min(shape.classes, 5)
        lists, share = min(shape.entries, (1 + classes) * tried), 0.4 + 0.12 * classes / shape.features**0.25
    first, *others = (_grow(shape, _DRAWN_TWICE, math.log2(1 + shape.rows / leaf / 2), lists) for leaf in shape.values)
    # A larger leaf keeps some of the splits of the one before.
    trees = first + 0.6 * sum(others)
    return _on_sorted_lists(shape, methods.FOREST_TREES * trees * share, shape.classes * shape.points)


def boosting(shape: Shape) -> Cost:
    trees, scores = shape.values[-1] * shape.outputs, shape.outputs * (2 * shape.rows + shape.points)
    return _on_sorted_lists(
        shape, 0.7 * trees * _grow(shape, methods.DRAWN, methods.BOOSTED_DEPTH, shape.entries), scores
    )


def logistic(shape: Shape) -> Cost:
    rows, values, parameters = shape.rows, len(shape.values), shape.outputs * (shape.features + 1)
    iterations = 7 + 60 * min((shape.features + 1) / rows, 0.4)
    trial = values * iterations * (300 + 12 * parameters + rows * shape.outputs * (0.9 + shape.features / 30))
    curvatures = values * parameters**2 * (parameters <= methods.MOST_AXES)
    factoring = (rows + parameters) / 20 * methods.starts_from_all_rows(rows, parameters)
    setup = 10 * _SETUP + 30 * rows * shape.features + 4 * trial + curvatures * factoring
    numbers = values * (shape.outputs * shape.points + 30 * parameters)
    return Cost(trial, setup, iterations * _CALL / 3, 3 * curvatures + 2 * rows * (shape.features + 8), numbers)


def svm(shape: Shape) -> Cost:
    rows = shape.rows * (1 if shape.is_fresh else methods.DRAWN)
    pairs, in_parts = math.comb(max(shape.classes, 2), 2), rows > methods.KERNEL_ROWS
    kept = shape.rows * (shape.rows + shape.points) * methods.keeps_distances(shape.rows, shape.points, shape.features)
    distance = 0.8 + shape.features / 25
    kernel = rows * (2 * rows + max(shape.classes - 1, 1) * shape.points) * (1 if kept else distance)
    # The solver slows as C grows, until the rows can be fitted exactly. In many dimensions that is soon.
    steps = [rows * (1 + 5 * min(c, rows ** (4 / shape.features)) ** 0.7) for c in shape.values]
    solving = sum(min(each, methods.MOST_SVM_STEPS) for each in steps) * rows * (0.3 if shape.classes else 0.5)
    trial = (kernel * len(steps) if in_parts else kernel) + solving + pairs * (1 + len(steps)) * _CALL / 2
    lifted = (2 * shape.rows + shape.points) * (shape.features + 2)
    held = (
        min(rows, methods.KERNEL_ROWS) ** 2 / 2 + rows * shape.features + shape.classes * len(steps) * shape.points / 2
    )
    setup = _SETUP + 10 * lifted + kept * distance
    return Cost(trial, setup, numbers=lifted + kept, numbers_per_trial=held).set_up_anew(shape)


def mlp(shape: Shape) -> Cost:
    rows, units, widest = shape.rows, sum(shape.values), shape.values[-1]
    connections = shape.features + 1 + shape.outputs
    per_row = units * (0.6 + (shape.features + 3 * shape.classes) / 45)
    if rows < methods.ROWS_FOR_ADAM:
        passes = methods.NETWORK_PASSES
        trial = (
            0.7 * passes * (rows * (1 if shape.is_fresh else methods.DRAWN) * (5 + per_row) + 6 * units * connections)
        )
        batch, held = passes * len(shape.values) * _CALL / 10, widest * rows / 2
    else:
        # On a long table the loss stops improving within fewer epochs.
        epochs = min(methods.NETWORK_PASSES, 12 + 2.5e6 / rows)
        trial, batch, held = epochs * rows * ((70 + shape.features) * len(shape.values) + per_row), _CALL, 0
    numbers = (
        28 * widest * connections
        + min(rows, methods.ROWS_FOR_ADAM) * (connections + 8)
        + 2 * shape.outputs * shape.points
    )
    return Cost(trial + per_row * shape.points, batch=batch, numbers=held, numbers_per_trial=numbers).set_up_anew(shape)
