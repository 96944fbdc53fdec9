"""The model families: what their values mean, and what fitting them costs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from fitdoctor.schemas.codes import ModelFamily
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import MAX_ROWS, Family

# What is worked on at once then stays in the processor's cache.
BATCH_NUMBERS = 2**18
# scikit-learn's defaults.
FOREST_TREES, BOOSTED_DEPTH, NETWORK_PASSES = 100, 3, 200
# Below this, Adam's 200 epochs are too few steps to fit anything, and scikit-learn advises L-BFGS.
ROWS_FOR_ADAM = 2_000
# The most rows whose kernel matrix is held whole. A power of two.
KERNEL_ROWS = 4_096
# With more, a k-d tree visits so many rows that measuring every distance is quicker.
TREE_SEARCH_FEATURES = 5


class Shape(NamedTuple):
    """Of one fit."""

    rows: int
    points: int
    features: int
    values: list[float]
    """Sorted and distinct."""
    classes: int
    is_fresh: bool
    """Each trial has inputs of its own, so that nothing can be prepared."""


class Cost(NamedTuple):
    nanoseconds: float
    """Per trial, for all values. Measured on one core, and right to within a few times."""
    numbers: float = 0
    """What is held beside the data and the predictions."""
    numbers_per_trial: float = 0


def neighbor_depth(k: int, rows: int) -> int:
    """How many of the nearest rows hold k draws of a bootstrap, in all but one trial in 1e20."""
    return min(rows, int(2 * k + 10 * math.sqrt(k) + 40))


def solves_in_lanes(rows: int, terms: float) -> bool:
    """Whether least squares does better on all trials side by side than with LAPACK on one after another."""
    return terms <= 40 and rows * terms**2 <= 2**23


def starts_from_all_rows(rows: int, parameters: int) -> bool:
    """Whether the curvature of a logistic fit on all rows is like a resample's, and cheap enough to factor."""
    return parameters <= min(rows / 4, 1_000)


def _least_squares(shape: Shape, terms: float, solves: int) -> Cost:
    rows, points, values = shape.rows, shape.points, len(shape.values)
    gram = 2 * rows + rows * terms**2 / 25 + solves * (terms**3 / 8 + 20 * terms) + values * points * terms / 15
    return Cost(gram * max(shape.classes, 1), 2 * (rows + points) * terms + 3 * terms**2, solves * terms**2 / 2)


def _polynomial(shape: Shape) -> Cost:
    degree = int(shape.values[-1])
    terms = min(math.comb(shape.features + degree, degree), 10**12)
    cost = _least_squares(shape, terms, 2)
    # With few rows to a term, most trials take the slower, stable way.
    if shape.is_fresh or shape.rows < 5 * terms:
        stable = (shape.rows + shape.points) * terms * (terms / 2 + 8) * max(shape.classes, 1)
        return cost._replace(nanoseconds=cost.nanoseconds + stable)
    return cost


def _ridge(shape: Shape) -> Cost:
    cost = _least_squares(shape, min(shape.features, shape.rows) + 1, len(shape.values))
    return cost._replace(nanoseconds=cost.nanoseconds + 200_000 * shape.is_fresh)


def _neighbors(shape: Shape) -> Cost:
    k = int(shape.values[-1])
    nanoseconds = shape.points * (5 * k + 20 + shape.classes) + shape.rows * (40 if shape.is_fresh else 2)
    return Cost(nanoseconds, 3 * (shape.rows + shape.points) * neighbor_depth(k, shape.rows))


def _tree_nanoseconds(shape: Shape, depth: float) -> float:
    return (shape.rows * (shape.features + 3) + 2 * shape.points) * min(depth, 2 * math.log2(shape.rows))


def _tree(shape: Shape) -> Cost:
    return Cost(3 * _tree_nanoseconds(shape, shape.values[-1]) + 60_000 * shape.is_fresh)


def _forest(shape: Shape) -> Cost:
    trees = (_tree_nanoseconds(shape, math.log2(1 + shape.rows / leaf)) for leaf in shape.values)
    return Cost(sum(100 * (700_000 + 25 * tree) for tree in trees), 1_200 * shape.rows / shape.values[0])


def _boosting(shape: Shape) -> Cost:
    trees = shape.values[-1] * (shape.classes if shape.classes > 2 else 1)
    return Cost(trees * (500_000 + 50 * _tree_nanoseconds(shape, 3)), 400 * trees)


def _logistic(shape: Shape) -> Cost:
    return Cost(len(shape.values) * (2e6 + 40 * shape.rows * (shape.features + 30) * shape.classes))


def _svm(shape: Shape) -> Cost:
    pairs = shape.rows * (shape.rows + shape.points)
    return Cost(sum(1e6 + pairs * (shape.features + 20) * max(c, 1) ** 0.5 / 2 for c in shape.values))


def _mlp(shape: Shape) -> Cost:
    inputs = shape.features + shape.classes + 20
    passes = (200 * (200_000 + shape.rows * (100 + width * inputs / 4)) for width in shape.values)
    return Cost(sum(passes), shape.values[-1] * (shape.rows + shape.points + 30 * inputs))


@dataclass(frozen=True)
class Knob:
    parameter: str
    advised_as: ModelFamily | None
    cost: Callable[[Shape], Cost]
    least: float
    most: float
    is_whole: bool = True
    standardizes: bool = False
    """Its solver or its kernel fails on features of very different sizes."""
    scored_rows: int = MAX_ROWS
    """A table's training error is taken on at most this many of its rows."""

    def check(self, values: list[float]) -> None:
        for index, value in enumerate(values):
            if not self.least <= value <= self.most or (self.is_whole and not value.is_integer()):
                kind = "a whole number" if self.is_whole else "a number"
                raise InputError(
                    f"model.values[{index}]: {self.parameter} must be {kind} from {self.least:,} to {self.most:,}."
                )

    def shown(self, value: float) -> int | float:
        return int(value) if self.is_whole else value


KNOBS: dict[Family, Knob] = {
    "polynomial": Knob("degree", None, _polynomial, 0, 100),
    "ridge": Knob("alpha", "linear", _ridge, 0, 1e30, is_whole=False),
    "nearest_neighbors": Knob("k", "nearest_neighbors", _neighbors, 1, 100_000, scored_rows=5_000),
    "decision_tree": Knob("depth", "decision_tree", _tree, 1, 1_000_000),
    "random_forest": Knob("leaf size", "random_forest", _forest, 1, 1_000_000),
    "gradient_boosting": Knob("rounds", "gradient_boosting", _boosting, 1, 100_000),
    "logistic": Knob("C", "linear", _logistic, 1e-20, 1e20, is_whole=False, standardizes=True),
    "svm": Knob("C", "svm", _svm, 1e-20, 1e20, is_whole=False, standardizes=True),
    "mlp": Knob("width", "neural_network", _mlp, 1, 10_000, standardizes=True),
}
