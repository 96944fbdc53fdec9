"""Picking a few of many."""

import numpy as np
from numpy.typing import NDArray


def evenly_spaced(count: int, most: int) -> NDArray[np.intp]:
    """At most this many places of range(count), from its first to its last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
