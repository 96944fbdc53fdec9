"""The model families, and what their values mean."""

from collections.abc import Callable
from dataclasses import dataclass

from fitdoctor.decomposition import costs
from fitdoctor.schemas.codes import ModelFamily
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import MAX_ROWS, Family

# Finding the neighbours of every training row would take time as the square of the table. This many measure the
# training error to about 2%.
_SCORED_NEIGHBORS = 5_000


@dataclass(frozen=True)
class Hyperparameter:
    parameter: str
    advised_as: ModelFamily | None
    cost: Callable[[costs.Shape], costs.Cost]
    usual: tuple[float, ...]
    """The values that are compared where none are given, the cheapest first."""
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


HYPERPARAMETERS: dict[Family, Hyperparameter] = {
    "polynomial": Hyperparameter("degree", None, costs.polynomial, (1, 2, 3, 4, 5, 6, 7, 8), 0, 100),
    "ridge": Hyperparameter("alpha", "linear", costs.ridge, (1000, 100, 10, 1, 0.1, 0.01), 0, 1e30, is_whole=False),
    "nearest_neighbors": Hyperparameter(
        "k", "nearest_neighbors", costs.neighbors, (1, 2, 3, 5, 8, 12, 20), 1, 100_000, scored_rows=_SCORED_NEIGHBORS
    ),
    "decision_tree": Hyperparameter("depth", "decision_tree", costs.tree, (1, 2, 3, 4, 6, 8, 12), 1, 1_000_000),
    "random_forest": Hyperparameter("leaf size", "random_forest", costs.forest, (16, 8, 4, 2, 1), 1, 1_000_000),
    "gradient_boosting": Hyperparameter(
        "rounds", "gradient_boosting", costs.boosting, (10, 25, 50, 100, 200, 400), 1, 100_000
    ),
    "logistic": Hyperparameter(
        "C", "linear", costs.logistic, (0.01, 0.1, 1, 10, 100), 1e-20, 1e20, is_whole=False, standardizes=True
    ),
    "svm": Hyperparameter(
        "C", "svm", costs.svm, (0.01, 0.1, 1, 10, 100), 1e-20, 1e20, is_whole=False, standardizes=True
    ),
    "mlp": Hyperparameter("width", "neural_network", costs.mlp, (2, 8, 32), 1, 10_000, standardizes=True),
}
