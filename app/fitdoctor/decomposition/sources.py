"""A request's source, checked and as arrays."""

from typing import NamedTuple

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.expression import Expression
from fitdoctor.decomposition.holdout import Partition, partition, require_training_rows
from fitdoctor.decomposition.targets import as_codes, as_numbers, is_fractional, label_codes
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import DatasetSource, FunctionSource, Holdout, Loss, Scheme

# The mean over this many midpoints is within a percent of the integral, for any fit that is worth a look.
_TEST_POINTS = 200
# Smooth at the width of a chart.
_DRAWN_POINTS = 120
# A function is tried here before any trial, so that most that fail are refused at once.
_PROBE_POINTS = 2_001


def _midpoints(low: float, high: float, count: int) -> Floats:
    return low + (high - low) * (np.arange(count) + 0.5) / count


class Function:
    features, folds, classes = 1, 1, 0

    def __init__(self, source: FunctionSource, loss: Loss) -> None:
        if loss != "squared":
            raise InputError("loss: a function gives numbers, not labels. Use squared, or send a dataset.")
        self.source, self.n_train = source, source.n_train
        self.noise_variance: float | None = source.noise_sd**2
        self.truth = Expression(source.expression)
        self.grid = np.linspace(source.low, source.high, source.n_train) if source.design == "grid" else None
        self.x_test = np.array(source.x_test or _midpoints(source.low, source.high, _TEST_POINTS))
        self.drawn_x = _midpoints(source.low, source.high, _DRAWN_POINTS)
        self.truth(np.r_[self.drawn_x, _midpoints(source.low, source.high, _PROBE_POINTS)])
        if self.grid is not None:
            self.truth(self.grid[[0, len(self.grid) // 2, -1]])
        self.targets = self.truth(self.x_test)

    def standardized(self, x: Floats) -> Floats:
        low, high = self.source.low, self.source.high
        scaled: Floats = (x - (low + high) / 2) / (high - low) * np.sqrt(12)
        return scaled


class Split(NamedTuple):
    train: Integers
    test: Integers


class Dataset:
    """`x` and `y` hold every row of the request, test rows last. `splits` and `refit` pick from them."""

    def __init__(self, source: DatasetSource, loss: Loss, seed: int) -> None:
        self.noise_variance = source.noise_variance
        self.x = _rows(source)
        self.y, self.classes = _targets(source, loss)
        self.features = self.x.shape[1]
        self.scheme: Scheme | None = None
        rows, given = np.split(np.arange(len(self.y)), [len(source.y)])
        if given.size and not source.holdout:
            require_training_rows(len(rows))
            parts = Partition([given], np.r_[rows, given], given[:0])
        else:
            holdout = source.holdout or Holdout()
            self.scheme = holdout.scheme
            parts = partition(holdout, self.y[rows] * bool(self.classes), seed)
            parts = parts._replace(final=np.r_[parts.final, given])
        self._parts = parts
        self.refit = Split(parts.used, parts.final)
        self.folds = len(parts.held_out)
        self.n_train = len(parts.used) - len(parts.held_out[0])
        self.targets = self.y[np.concatenate(parts.held_out)]
        can_be_drawn = self.features == 1 and not self.classes and np.ptp(self.x) > 0
        self.drawn_x = np.linspace(self.x.min(), self.x.max(), _DRAWN_POINTS if can_be_drawn else 0)

    def split(self, fold: int) -> Split:
        held_out = self._parts.held_out[fold]
        return Split(np.setdiff1d(self._parts.used, held_out, assume_unique=True), held_out)


def _rows(source: DatasetSource) -> Floats:
    x, x_test = (np.array(table, dtype=float).reshape(len(table), -1) for table in (source.x, source.x_test or [0]))
    if source.x_test is None:
        return x
    if x.shape[1] != x_test.shape[1]:
        raise InputError(f"source.x_test: its rows have {x_test.shape[1]} features and those of x have {x.shape[1]}.")
    return np.concatenate([x, x_test])


def _targets(source: DatasetSource, loss: Loss) -> tuple[Floats, int]:
    targets = source.y + (source.y_test or [])
    if loss == "squared":
        return as_numbers("source.y", targets), 0
    if source.noise_variance is not None:
        raise InputError("source.noise_variance: it applies only to squared loss. Remove it.")
    codes = label_codes("source.y", targets)
    if len(codes) == 1:
        raise InputError("source.y: every row has the same label, so there is nothing to tell apart.")
    if 2 * len(codes) > len(targets) and any(map(is_fractional, codes)):
        raise InputError("source.y: these look like measurements, not labels. Set loss to squared.")
    return as_codes(codes, targets), len(codes)
