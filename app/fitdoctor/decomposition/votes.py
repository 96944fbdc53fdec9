"""0-1 loss: running counts of predicted labels, and Domingos' split around the majority prediction."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers, Tally
from fitdoctor.schemas.decomposition import DecompositionPoint, StandardErrors

# A key is a value and point in its high bits, and a label in these low ones.
_LABEL_BITS = 32
# Enough that their own noise is small beside that of the groups.
_HALF_SAMPLES = 100


@dataclass(frozen=True)
class Votes:
    """Of some trials. Only labels that were predicted are listed, so any number of classes fits."""

    trials: int
    keys: Integers
    counts: Integers

    @classmethod
    def of(cls, predictions: Floats) -> Self:
        """From label codes, as (trials, values, points)."""
        labels = predictions.reshape(len(predictions), -1).astype(np.int64)
        return cls(len(labels), *np.unique(np.arange(labels.shape[1]) << _LABEL_BITS | labels, return_counts=True))

    def __add__(self, other: Self) -> Self:
        keys, places = np.unique(np.r_[self.keys, other.keys], return_inverse=True)
        counts = np.bincount(places, np.r_[self.counts, other.counts]).astype(np.int64)
        return type(self)(self.trials + other.trials, keys, counts)

    def tally(self) -> Tally:
        sizes = {"trials": np.array([self.trials]), "entries": np.array([len(self.keys)])}
        return {**sizes, "keys": self.keys, "counts": self.counts.astype(np.int32)}


def split_zero_one(tally: Tally, targets: Floats) -> list[DecompositionPoint]:
    """Standard errors are from random halves of the groups: a majority flips, which the jackknife overrates."""
    keys, places = np.unique(tally["keys"], return_inverse=True)
    cells = keys >> _LABEL_BITS
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    is_right = keys - (cells << _LABEL_BITS) == targets[cells % len(targets)]

    def figures(included: Floats) -> Floats:
        counts = np.bincount(places, tally["counts"] * np.repeat(included, tally["entries"]))
        trials, top = included @ tally["trials"], np.maximum.reduceat(counts, starts)
        leads = counts == top[cells]
        right, tied, right_leads = (
            np.add.reduceat(each, starts, dtype=float) for each in (counts * is_right, leads, leads & is_right)
        )
        # Tied labels share the win, so that no figure hangs on how labels are spelled.
        shares = np.array([right / trials, top / trials, right_leads / tied])
        total, variance, bias = 1 - shares.reshape(3, -1, len(targets)).mean(axis=2)
        return np.array([total, variance, bias, total - bias])

    groups, rng = len(tally["trials"]), np.random.default_rng(0)
    half = np.arange(groups) < (groups + 1) // 2
    halves = [figures(rng.permutation(half).astype(float)) for _ in range(_HALF_SAMPLES)]
    errors = np.std(halves, axis=0) * np.sqrt(half.sum() / (groups - half.sum()))
    names = ("total", "variance", "bias", "net_variance")
    return [
        DecompositionPoint(
            **dict(zip(names, estimates, strict=True)),
            standard_error=StandardErrors(**dict(zip(names, spreads, strict=True))),
        )
        for estimates, spreads in zip(figures(np.ones(groups)).T.tolist(), errors.T.tolist(), strict=True)
    ]
