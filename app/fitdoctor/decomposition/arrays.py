"""The array types of this package."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Seeds = NDArray[np.uint64]

# What groups of trials leave behind. Tallies are joined along the first axis of each array.
Tally = dict[str, NDArray[Any]]


def join(tallies: list[Tally]) -> Tally:
    names = {name for tally in tallies for name in tally}
    return {name: np.concatenate([tally[name] for tally in tallies if name in tally]) for name in sorted(names)}
