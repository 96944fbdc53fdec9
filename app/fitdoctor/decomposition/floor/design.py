"""Which fits a floor takes. Quick enough to work out before a job is accepted."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitdoctor.decomposition.arrays import Integers
from fitdoctor.decomposition.holdout import Fold, deal, latest_rows, shuffled_units
from fitdoctor.decomposition.sources import Rows
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.floor import FloorRequest

FOLDS = 5
# Counted here so that sizing up a job need not load them.
MODEL_COUNT = 7
# With fewer, the interval would run from nothing to the dummy's error.
MIN_FLOOR_ROWS = 30
# Every model keeps a probability per class, and a tree a value per class in each leaf.
MAX_FLOOR_CLASSES = 100
# A column's commonest categories get a column each. The rest are known by their mean target.
CATEGORIES = 24
# Further folds are left out once this many rows are scored: the sampling error is then about 1%.
_SCORED_ROWS = 20_000
# Rows times classes, of which each model keeps several stages.
_SCORED_NUMBERS = 200_000
# A larger table is sampled, as the estimate allows for the rows that a fit has not seen.
_FITTED_ROWS, _FITTED_NUMBERS = 250_000, 40_000_000
# A time split scores the later half of the rows, so that every fit has at least the earlier half.
_LATER_SHARE = 0.5
# Of one core, measured on tables of 500 to 100,000 rows.
_FIT_SECONDS, _ROW_SECONDS, _CELL_SECONDS = 0.05, 1.3e-4, 4e-6
# A fit that takes longer is cut into its models, which keeps every core busy and the progress moving.
_PIECE_SECONDS = 2


class Round(NamedTuple):
    """Rows that are predicted thrice: from all their training rows, and from each half of those."""

    test: Integers
    fits: tuple[int, int, int]


class Design:
    def __init__(self, request: FloorRequest) -> None:
        source = request.source
        self.request, self.rows = request, Rows(source, request.loss)
        self.is_by_time = bool(source.holdout and source.holdout.scheme == "latest")
        self._units = self.rows.units
        self._check()
        width, outputs = self.rows.columns.width, max(self.rows.classes - 1, 1)
        self._most_fitted = min(_FITTED_ROWS, _FITTED_NUMBERS // max(width, 4 * outputs))
        self._rng = np.random.default_rng(request.seed)

        self.fits: list[Fold] = []
        """Each with all the rows that it predicts."""
        self.rounds: list[Round] = []
        most_scored = min(_SCORED_ROWS, _SCORED_NUMBERS // outputs)
        for test, *halves in self._by_time(most_scored) if self.is_by_time else self._at_random():
            if (room := most_scored - sum(len(each.test) for each in self.rounds)) <= most_scored // FOLDS**2:
                break
            test = self._sample(test, room)
            whole, first, second = (self._fit(train, test) for train in (np.union1d(*halves), *halves))
            self.rounds.append(Round(test, (whole, first, second)))

        row_seconds = _ROW_SECONDS * outputs**0.7 + _CELL_SECONDS * min(width, 200)
        costs = [_FIT_SECONDS + row_seconds * len(fit.train) for fit in self.fits]
        self.seconds = sum(costs)
        self.pieces: list[tuple[int, range]] = [
            (fit, models)
            for fit in sorted(range(len(costs)), key=lambda fit: -costs[fit])
            for models in (
                [range(m, m + 1) for m in range(MODEL_COUNT)] if costs[fit] > _PIECE_SECONDS else [range(MODEL_COUNT)]
            )
        ]
        """A fit, and which of its models. The longest come first."""

    def _check(self) -> None:
        if (distinct := len(self._units) - self.rows.copies) < MIN_FLOOR_ROWS:
            raise InputError(
                f"The floor takes at least {MIN_FLOOR_ROWS} distinct rows, and the table has {distinct}. Send more."
            )
        if not self.is_by_time and (groups := len(np.unique(self._units))) < FOLDS:
            raise InputError(
                f"groups: the floor holds out groups in {FOLDS} folds, and there are only {groups} groups."
            )
        if self.rows.classes > MAX_FLOOR_CLASSES:
            raise InputError(
                f"The target has {self.rows.classes:,} classes, past the floor's limit of {MAX_FLOOR_CLASSES}. "
                "Merge the rare ones or, if they are measurements, set loss to squared."
            )
        if not np.ptp(self.rows.y):
            raise InputError("Every row has the same target, so there is nothing to predict. Name another column.")

    def _at_random(self) -> list[tuple[Integers, Integers, Integers]]:
        """Each half is two neighbouring blocks, and so serves two rounds."""
        order = shuffled_units(self.rows.strata, self._units, self.request.seed)
        blocks = deal(order, self._units, FOLDS)
        fitted = [self._sample(self._distinct(block), self._most_fitted // (FOLDS - 1)) for block in blocks]
        pairs = [np.union1d(fitted[block], fitted[(block + 1) % FOLDS]) for block in range(FOLDS)]
        return [(test, pairs[(block + 1) % FOLDS], pairs[(block + 3) % FOLDS]) for block, test in enumerate(blocks)]

    def _by_time(self, most_scored: int) -> list[tuple[Integers, Integers, Integers]]:
        """The later rows in blocks, each predicted from all that came before it."""
        rows = len(self._units)
        later = min(int(_LATER_SHARE * rows), most_scored)
        blocks = max(min(FOLDS, math.floor(FOLDS * later / rows / _LATER_SHARE)), 1)
        rounds = []
        for start, stop in pairwise(np.linspace(rows - later, rows, blocks + 1).astype(int).tolist()):
            train, test = latest_rows(self._units, start, stop)
            train = self._distinct(train)[-self._most_fitted :]
            units = self._rng.permutation(np.unique(self._units[train]))
            is_first = np.isin(self._units[train], units[::2]) if len(units) > 1 else train % 2 == 0
            rounds.append((test, train[is_first], train[~is_first]))
        return rounds

    def _distinct(self, rows: Integers) -> Integers:
        """Copies would pass for agreement within a fit."""
        return np.extract(self.rows.originals[rows] == rows, rows)

    def _sample(self, rows: Integers, most: int) -> Integers:
        return rows if len(rows) <= most else np.sort(self._rng.choice(rows, most, replace=False))

    def _fit(self, train: Integers, test: Integers) -> int:
        if len(train) < 2:
            raise InputError("Too few distinct rows are left to train on. Send more rows, or more groups.")
        for index, fit in enumerate(self.fits):
            if np.array_equal(fit.train, train):
                self.fits[index] = Fold(train, np.union1d(fit.test, test))
                return index
        self.fits.append(Fold(train, test))
        return len(self.fits) - 1
