"""A request's source, checked and as arrays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.copies import find_originals
from fitdoctor.decomposition.encoding import Features
from fitdoctor.decomposition.expression import Expression
from fitdoctor.decomposition.holdout import Fold, Partition, join_units, partition, require_training_rows
from fitdoctor.decomposition.targets import as_codes, as_numbers, check_floor, dummy_losses, is_fractional, label_codes
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.examples import name_of
from fitdoctor.schemas.experiment import DatasetSource, FunctionSource, Holdout, Loss, Scheme
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.scores import EstimatedBest
from fitdoctor.stats.two_classes import customary

# The mean over this many midpoints is within a percent of the integral, for any fit that is worth a look.
_TEST_POINTS = 200
# Smooth at the width of a chart.
_DRAWN_POINTS = 120
# A function is tried here before any trial, so that most that fail are refused at once.
_PROBE_POINTS = 2_001


def _midpoints(low: float, high: float, points: int) -> Floats:
    return low + (high - low) * (np.arange(points) + 0.5) / points


class Function:
    features, folds, classes, floor = 1, 1, 0, None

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
    x: Floats
    """Every row, encoded by what the training rows show."""


class Rows:
    """Every row of a data set, test rows last, and which of them must stay together."""

    def __init__(self, source: DatasetSource, loss: Loss) -> None:
        self.columns = Features.of(source)
        self.y, self.classes = _targets(source, loss)
        self.originals = find_originals(self.columns.cells, self.y, bool(self.classes))
        self.units = self.originals[: len(source.y)]
        if source.groups:
            groups = as_codes(label_codes("source.groups", source.groups), source.groups)
            self.units = join_units(self.units, groups)
        self.copies = int((self.originals != np.arange(len(self.y)))[: len(source.y)].sum())
        self.is_grouped, self._notes = bool(source.groups), source.notes
        self.names = list(source.x) if isinstance(source.x, dict) else []
        self.time_columns, self.ordered_by = source.time_columns, source.ordered_by
        labels = label_codes("source.y", source.y + (source.y_test or [])) if self.classes else {}
        self.labels = list(map(name_of, labels))

    @property
    def positive(self) -> int | None:
        """Of two classes, the one that a table of examples would be judged on."""
        return int(customary(self.labels) != 0) if self.classes == 2 else None

    @property
    def strata(self) -> Floats:
        """What a random split keeps the mix of."""
        return self.y * bool(self.classes)

    def dummy_losses(self, train: Integers, test: Integers) -> Floats:
        return dummy_losses(self.y[train], self.y[test], bool(self.classes))

    def describe(self) -> Iterator[str]:
        yield from self._notes
        if self.copies:
            yield (
                f"Found {count(self.copies, 'repeated row')}, and kept each on the same side of every split as the "
                "row that it repeats."
            )
        if self.is_grouped:
            yield f"Kept each of the {len(np.unique(self.units)):,} groups on one side of every split."


class Dataset(Rows):
    def __init__(self, source: DatasetSource, loss: Loss, seed: int, drop_first: bool = False) -> None:
        super().__init__(source, loss)
        self.noise_variance = source.noise_variance
        self.floor: EstimatedBest | None = None
        if isinstance(source.best_possible, EstimatedBest):
            self.use_floor(source.best_possible)
        self.features, self._drop_first = self.columns.width, drop_first
        self.scheme: Scheme | None = None
        rows, given = np.split(np.arange(len(self.y)), [len(source.y)])
        if given.size and not source.holdout:
            if source.groups:
                raise InputError("source.groups: x_test is already the held-out rows. Remove groups, or add holdout.")
            require_training_rows(len(rows))
            self.parts = Partition([Fold(rows, given)], Fold(np.r_[rows, given], given[:0]))
        else:
            holdout = source.holdout or Holdout()
            self.scheme = holdout.scheme
            folds, refit = partition(holdout, self.strata, self.units, seed)
            self.parts = Partition(folds, Fold(refit.train, np.r_[refit.test, given]))
        self.leaked = int((self.originals[given] < len(rows)).sum())
        """How many rows of x_test are copies of rows of x."""
        self.folds = len(self.parts.folds)
        self.n_train = min(len(fold.train) for fold in self.parts.folds)
        self.held_out = np.concatenate([fold.test for fold in self.parts.folds])
        self.targets = self.y[self.held_out]
        x = self.columns.cells
        can_be_drawn = self.features == 1 and self.columns.is_plain and not self.classes and np.ptp(x) > 0
        self.drawn_x = np.linspace(x.min(), x.max(), _DRAWN_POINTS) if can_be_drawn else np.empty(0)

    def use_floor(self, floor: EstimatedBest, luck: float = 1) -> None:
        """`luck` is how noisy the held-out rows are, as a multiple of all rows."""
        self.floor = check_floor(floor.in_loss, bool(self.classes))
        self.noise_variance = None if self.classes else luck * self.floor.best_possible

    def split(self, fold: Fold) -> Split:
        return Split(*fold, self.columns.encoded(fold.train, drop_first=self._drop_first))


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
