"""0-1 loss: running counts of predicted labels, and Domingos' split around the majority prediction."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers, Tally
from fitdoctor.schemas.decomposition import DecompositionPoint, StandardErrors

# A key is a value and point in its high bits, and a label in these low ones.
_LABEL_BITS = 32
# Enough that their own noise is small beside that of the groups.
_HALF_SAMPLES = 100
# Up to here a pass for each label is quicker than sorting.
_FEW_CLASSES = 16
# This many keys are counted at once in all the halves.
_BLOCK_KEYS = 1_000


@dataclass(frozen=True)
class Votes:
    """Of some trials. Only labels that were predicted are listed, so any number of classes fits."""

    trials: int
    keys: Integers
    counts: Integers

    @classmethod
    def of(cls, predictions: Floats) -> Self:
        """From label codes, as (trials, values, points)."""
        labels = predictions.reshape(len(predictions), -1)
        cells, classes = np.arange(labels.shape[1]) << _LABEL_BITS, int(labels.max()) + 1
        if classes > _FEW_CLASSES:
            return cls(len(labels), *np.unique(cells | labels.astype(np.int64), return_counts=True))
        codes = labels.astype(np.uint8)
        counts = np.array([(codes == label).sum(axis=0, dtype=np.int32) for label in range(classes)]).T.ravel()
        listed = np.flatnonzero(counts)
        return cls(len(labels), (cells[:, None] | np.arange(classes)).ravel()[listed], counts[listed])

    def __add__(self, other: Self) -> Self:
        keys, counts = np.concatenate([self.keys, other.keys]), np.concatenate([self.counts, other.counts])
        # A stable sort merges runs that are already in order.
        order = np.argsort(keys, kind="stable")
        starts = _starts(keys := keys[order])
        return type(self)(self.trials + other.trials, keys[starts], np.add.reduceat(counts[order], starts))

    def tally(self) -> Tally:
        sizes = {"trials": np.array([self.trials]), "entries": np.array([len(self.keys)])}
        return {**sizes, "keys": self.keys, "counts": self.counts.astype(np.int32)}


def split_zero_one(tally: Tally, targets: Floats) -> list[DecompositionPoint]:
    """Standard errors are from random halves of the groups: a majority flips, which the jackknife overrates."""
    groups = len(tally["trials"])
    half = np.arange(groups) < (groups + 1) // 2
    halves = np.random.default_rng(0).permuted(np.tile(half, (_HALF_SAMPLES, 1)), axis=1)
    total, variance, bias = 1 - _shares(tally, targets, np.r_[np.ones((1, groups)), halves])
    figures = np.array([total, variance, bias, total - bias])
    errors = figures[:, :, 1:].std(axis=2) * np.sqrt(half.sum() / (groups - half.sum()))
    names = ("total", "variance", "bias", "net_variance")
    return [
        DecompositionPoint(
            **dict(zip(names, estimates, strict=True)),
            standard_error=StandardErrors(**dict(zip(names, spreads, strict=True))),
        )
        for estimates, spreads in zip(figures[:, :, 0].T.tolist(), errors.T.tolist(), strict=True)
    ]


def _shares(tally: Tally, targets: Floats, samples: Floats) -> Floats:
    """How often a vote is right, a vote is the majority's, and the majority is right, as (3, values, samples).

    Each row of `samples` says which groups it includes.
    """
    order = np.argsort(tally["keys"], kind="stable")
    keys, counts = tally["keys"][order], tally["counts"][order]
    groups = np.repeat(np.arange(samples.shape[1]), tally["entries"])[order]
    entries = np.append(_starts(keys), len(keys))
    cells, labels = np.divmod(keys[entries[:-1]], 2**_LABEL_BITS)
    values, is_right = cells // len(targets), labels == targets[cells % len(targets)]
    shares, trials = np.zeros((3, values[-1] + 1, len(samples))), samples @ tally["trials"]
    for start, end in pairwise([*np.unique(np.searchsorted(cells, cells[::_BLOCK_KEYS])), len(cells)]):
        own, listed = slice(entries[start], entries[end]), np.diff(entries[start : end + 1])
        by_group = np.zeros((end - start, samples.shape[1]))
        by_group[np.repeat(np.arange(end - start), listed), groups[own]] = counts[own]
        votes, is_own_right = by_group @ samples.T, is_right[start:end, None]
        starts, places = _starts(cells[start:end]), cells[start:end] - cells[start]
        leads = votes == np.maximum.reduceat(votes, starts)[places]
        # Tied labels share the win, so that no figure hangs on how labels are spelled.
        wins = leads / np.add.reduceat(leads, starts, dtype=float)[places]
        is_of_value = np.arange(values[start], values[end - 1] + 1)[:, None] == values[start:end]
        parts = is_of_value @ np.array([votes * is_own_right, votes * wins, wins * is_own_right])
        shares[:, values[start] : values[end - 1] + 1] += parts
    shares[:2] /= trials
    return shares / len(targets)


def _starts(ascending: Integers) -> Integers:
    return np.flatnonzero(np.diff(ascending, prepend=-1))
