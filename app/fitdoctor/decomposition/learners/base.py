"""What every learner is given, and gives back."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Seeds
from fitdoctor.decomposition.moments import Moments


class Setup(NamedTuple):
    values: Floats
    """Sorted and distinct."""
    classes: int
    """0 for numeric targets. Labels are coded from 0."""
    standardize: bool


class Fitted(NamedTuple):
    predictions: Floats
    """(trials, values, points)"""
    deficient: Floats
    """Per value, how many trials did not determine every coefficient."""


class Learner(ABC):
    """Prepared once for training inputs x and the points `at` which to predict, both as (rows, features)."""

    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        self.setup, self.x, self.at = setup, x, at

    @abstractmethod
    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        """`counts` says how often each trial drew each row, in as many draws as there are rows.

        y has one row for all trials, or for numeric targets it may have a row for each.
        """

    def summarize(self, y: Floats, counts: Floats, seeds: Seeds) -> tuple[Moments, Floats]:
        """For numeric targets: the moments of the predictions, and `Fitted.deficient`."""
        predictions, deficient = self.predict(y, counts, seeds)
        return Moments.of(predictions), deficient

    @classmethod
    def predict_fresh(cls, setup: Setup, x: Floats, y: Floats, at: Floats, seeds: Seeds) -> Fitted:
        """For one feature and numeric targets, where each trial has its own row of x, y and `at`."""
        once = np.ones((1, x.shape[1]))
        trials = [
            cls(setup, x[trial, :, None], at[trial, :, None]).predict(y[trial, None], once, seeds[trial, None])
            for trial in range(len(x))
        ]
        predictions, deficient = zip(*trials, strict=True)
        return Fitted(np.concatenate(predictions), np.sum(deficient, axis=0))

    def target_scales(self, y: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Each trial's level and spread. The width of an SVM's tube and a network's first weights suit targets of 1."""
        if self.setup.classes or not self.setup.standardize:
            return np.zeros(len(counts)), np.ones(len(counts))
        shares = counts / counts.sum(axis=1, keepdims=True)
        levels = np.vecdot(shares, y)
        spreads = np.sqrt(np.vecdot(shares, np.square(y - levels[:, None])))
        return levels, np.where(spreads > 0, spreads, 1)

    def blank(self, trials: int) -> Fitted:
        return Fitted(np.empty((trials, len(self.setup.values), len(self.at))), np.zeros(len(self.setup.values)))
