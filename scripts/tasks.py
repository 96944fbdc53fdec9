"""Forecast tasks cut from whole learning curves: a start to show, and what came after it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fitdoctor.evidence.features import Array
from scripts.data import read_rows

SOURCES = ("means", "folds", "regression")
_TO_ERROR = {"error_rate": (0, 1), "accuracy": (1, -1), "neg_mean_squared_error": (0, -1)}


@dataclass(frozen=True)
class WholeCurve:
    """Errors as (sizes, folds) arrays. `truth` is the best estimate there is of the expected validation error."""

    source: str
    dataset: str
    is_rate: bool
    sizes: Array
    train: Array
    validation: Array
    truth: Array


def read_curves(folder: Path) -> Iterator[WholeCurve]:
    for source in SOURCES:
        for row in read_rows(folder, f"curves_{source}"):
            offset, sign = _TO_ERROR[row["metric"]]
            sizes = np.array(row["sizes"], dtype=float)
            train, validation, truth = (
                offset + sign * np.reshape(scores, (len(sizes), -1))
                for scores in (row["train"], row["validation"], row.get("validation_mean", row["validation"]))
            )
            yield WholeCurve(
                source, str(row["dataset"]), source != "regression", sizes, train, validation, truth.mean(axis=1)
            )
