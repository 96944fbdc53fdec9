"""One fit of a floor's design: the table as numbers, learnt from its training rows, and what the models predict."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.encoding import Features
from fitdoctor.decomposition.floor.design import CATEGORIES, FOLDS, Design
from fitdoctor.decomposition.floor.models import MODELS, Sample
from fitdoctor.decomposition.sources import Rows

# Of more columns than this, those are kept that go most with the target in the training rows.
_MOST_COLUMNS = 1_000
# From this many categories on, trees do better with each one's mean target than with its own column alone.
_MANY_CATEGORIES = 8
# A category's mean is pulled toward that of all rows as if by this many more.
_PRIOR_ROWS = 2


def outputs_of(rows: Rows) -> Floats:
    """(rows, outputs): a column of 0 and 1 per class, but one for two classes; or the numbers, standardized."""
    if rows.classes:
        return np.array(rows.y[:, None] == np.arange(rows.classes == 2, rows.classes), dtype=float)
    standardized: Floats = (rows.y - rows.y.mean()) / rows.y.std()
    return standardized[:, None]


def predict(design: Design, fit: int, models: range) -> dict[str, NDArray[Any]]:
    """Per model, (stages, rows, outputs), under the name "fit/model"."""
    train, test = design.fits[fit]
    y, seed = outputs_of(design.rows)[train], design.request.seed + fit
    columns = design.rows.columns
    x = _inputs(Features(columns.cells[np.r_[train, test]], columns.categories), y, design.rows.units[train])
    sample = Sample(x, y, bool(design.rows.classes), seed)
    # A line that is carried far beyond the training rows must not decide the score alone.
    reach = 0 if design.rows.classes else np.ptp(y)
    limits = y.min() - reach, y.max() + reach
    return {
        f"{fit}/{model}": np.nan_to_num(np.array(list(stages(sample)))).clip(*limits).astype(np.float32)
        for model, stages in enumerate(MODELS.values())
        if model in models
    }


def _inputs(columns: Features, y: Floats, units: Integers) -> Floats:
    train = np.arange(len(y))
    many = np.flatnonzero(columns.categories >= _MANY_CATEGORIES)
    means = [_mean_targets(columns.cells[:, column].astype(int), y, units) for column in many]
    x = np.hstack([columns.encoded(train, most=CATEGORIES), *means])
    spread = x[train].std(axis=0)
    strength = np.abs((y - y.mean(axis=0)).T @ x[train]).max(axis=0) / np.where(spread > 0, spread, np.inf)
    return x[:, np.sort(np.argsort(-strength)[: np.count_nonzero(spread) or 1][:_MOST_COLUMNS])]


def _mean_targets(codes: Integers, y: Floats, units: Integers) -> Floats:
    """Each row's category as its mean target. A training row takes it from other folds, so as not to see its own."""
    commonest = y[:, np.argsort(-y.mean(axis=0))[:FOLDS]]
    fold = np.r_[np.unique(units, return_inverse=True)[1] % (2 * FOLDS), np.full(len(codes) - len(y), -1)]
    means = np.zeros((len(codes), commonest.shape[1]))
    for part in np.unique(fold):
        others = np.flatnonzero(fold[: len(y)] != part)
        counts = np.bincount(codes[others], minlength=codes.max() + 1) + _PRIOR_ROWS
        for output, target in enumerate(commonest[others].T if len(others) else ()):
            sums = np.bincount(codes[others], target - target.mean(), len(counts))
            means[fold == part, output] = (sums / counts)[codes[fold == part]]
    return means
