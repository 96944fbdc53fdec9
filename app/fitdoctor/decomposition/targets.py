"""Targets as floats: numbers stay themselves, and labels become 0, 1, 2 and so on."""

from collections.abc import Iterable, Sequence

import numpy as np

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.schemas.errors import InputError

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
