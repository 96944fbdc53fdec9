"""Random numbers for kernels, by SplitMix64. A trial's draws hang on its seed alone, not on its batch or process."""

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Seeds
from fitdoctor.decomposition.learners.base import compiled

STEP = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@compiled
def mix(state: np.uint64) -> np.uint64:
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@compiled
def below(bits: np.uint64, bound: int) -> np.int64:
    """From the high half of the bits. Uneven by bound / 2³² at most."""
    return np.int64((bits >> _HALF) * np.uint64(bound) >> _HALF)


@compiled
def trial_seeds(seed: int, start: int, stop: int) -> Seeds:
    seeds = np.empty(stop - start, np.uint64)
    for trial in range(start, stop):
        seeds[trial - start] = mix(mix(np.uint64(seed) + STEP) + STEP * np.uint64(trial))
    return seeds


@compiled
def bootstrap_counts(seeds: Seeds, rows: int) -> tuple[Floats, Seeds]:
    """How often each trial draws each row, and a new seed for what its fit leaves to chance."""
    counts, following = np.zeros((len(seeds), rows)), np.empty_like(seeds)
    for trial in range(len(seeds)):
        state, drawn = mix(seeds[trial]), counts[trial]
        for draw in range(0, rows, 2):
            state += STEP
            bits = mix(state)
            drawn[below(bits, rows)] += 1
            drawn[below(bits << _HALF, rows)] += draw + 1 < rows
        following[trial] = mix(state + STEP)
    return counts, following
