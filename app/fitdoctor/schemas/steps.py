"""What a step that repeats means, to readers and diagnosis alike."""

import numpy as np
from numpy.typing import NDArray


def repeats_are_usual(steps: NDArray[np.float64]) -> bool:
    """Several evaluations in each epoch repeat half the steps or more. Fewer than a third are restarts."""
    return 3 * int((np.diff(steps) == 0).sum()) >= len(steps)
