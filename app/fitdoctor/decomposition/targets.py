"""Targets as floats: numbers stay themselves, and labels become 0, 1, 2 and so on. And their losses."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.scores import EstimatedBest

Target = float | str | bool


def as_numbers(field: str, targets: Sequence[Target]) -> Floats:
    if any(isinstance(target, str) for target in targets):
        raise InputError(f"{field}: squared loss needs numbers. For labels, set loss to zero_one.")
    return np.array(targets, dtype=float)


def label_codes(field: str, targets: Iterable[Target]) -> dict[Target, int]:
    """In sorted order, as scikit-learn numbers classes."""
    labels = set(targets)
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError(f"{field}: some labels are text and some are numbers. Write them all one way.")
    return {label: code for code, label in enumerate(sorted(labels))}


def as_codes(codes: dict[Target, int], targets: Sequence[Target]) -> Floats:
    return np.fromiter(map(codes.__getitem__, targets), float, len(targets))


def is_fractional(target: Target) -> bool:
    return isinstance(target, float) and not target.is_integer()


def losses(predicted: Floats | float, targets: Floats, is_labelled: bool) -> Floats:
    return np.array(predicted != targets, dtype=float) if is_labelled else np.square(predicted - targets)


def dummy_losses(known: Floats, targets: Floats, is_labelled: bool) -> Floats:
    """Of always predicting the mean or the larger class of the known targets."""
    return losses(float(np.bincount(known.astype(int)).argmax() if is_labelled else known.mean()), targets, is_labelled)


def metric_of(is_labelled: bool) -> dict[str, Any]:
    """The loss, as a request for a diagnosis names it."""
    return {"metric": "error_rate", "unit": "fraction"} if is_labelled else {"metric": "mse"}


def check_floor(floor: EstimatedBest, is_labelled: bool) -> EstimatedBest:
    if floor.metric not in (None, metric := metric_of(is_labelled)["metric"]) or floor.low < 0:
        raise InputError(f"best_possible: this loss needs a floor of {metric}. Estimate it with the same loss.")
    return floor
