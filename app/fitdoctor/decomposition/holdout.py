"""Which rows are trained on, which choose the best value, and which are touched only once."""

from typing import NamedTuple

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import Holdout

DEFAULT_FRACTION = 0.25
DEFAULT_FOLDS = 5
# A bootstrap of one row never varies.
_LEAST_TRAINING_ROWS = 2


class Partition(NamedTuple):
    held_out: list[Integers]
    """Per fold. The other rows of `used` are that fold's training rows."""
    used: Integers
    final: Integers


def partition(holdout: Holdout, labels: Floats, seed: int) -> Partition:
    """Random shares keep the mix of labels. For numeric targets, give every row the same label."""
    rows: Integers = np.arange(len(labels))
    if holdout.scheme != "latest":
        rows = np.random.default_rng(seed).permutation(rows)
        rows = rows[np.argsort(labels[rows], kind="stable")]
    rows, final = _take(rows, holdout.test_fraction, holdout)
    if holdout.scheme == "k_fold":
        folds = holdout.folds or DEFAULT_FOLDS
        if folds > len(rows):
            raise InputError(f"source.holdout.folds: {len(rows)} rows cannot make {folds} folds. Ask for fewer.")
        held_out = [rows[fold::folds] for fold in range(folds)]
    else:
        held_out = [_take(rows, holdout.fraction or DEFAULT_FRACTION, holdout)[1]]
    require_training_rows(len(rows) - len(held_out[0]))
    return Partition([np.sort(fold) for fold in held_out], np.sort(rows), np.sort(final))


def require_training_rows(count: int) -> None:
    if count < _LEAST_TRAINING_ROWS:
        raise InputError(f"source.x: fewer than {_LEAST_TRAINING_ROWS} rows are left to train on. Send more rows.")


def _take(rows: Integers, fraction: float, holdout: Holdout) -> tuple[Integers, Integers]:
    count = min(max(round(fraction * len(rows)), 1), len(rows)) if fraction else 0
    if holdout.scheme == "latest":
        places = np.arange(len(rows) - count, len(rows))
    else:
        places = ((np.arange(count) + 0.5) * len(rows) / max(count, 1)).astype(int)
    return np.delete(rows, places), rows[places]
