"""Random numbers for kernels, by SplitMix64. A trial's draws hang on its seed alone, not on its batch or process."""

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Seeds
from fitdoctor.decomposition.learners.compiling import compiled, inlined

STEP = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@inlined
def mix(state: np.uint64) -> np.uint64:
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inlined
def below(bits: np.uint64, bound: int) -> np.uint32:
    """From the high half of the bits. Uneven by bound / 2³² at most."""
    return np.uint32((bits >> _HALF) * np.uint64(bound) >> _HALF)


@inlined
def draw_with_replacement(seed: np.uint64, drawn: Floats) -> np.uint64:
    """Adds as many draws as there are rows to `drawn`, and returns a new seed."""
    state, rows = mix(seed), len(drawn)
    for _ in range(rows // 2):
        state += STEP
        bits = mix(state)
        drawn[below(bits, rows)] += 1
        drawn[below(bits << _HALF, rows)] += 1
    if rows % 2:
        state += STEP
        drawn[below(mix(state), rows)] += 1
    return mix(state + STEP)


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
        following[trial] = draw_with_replacement(seeds[trial], counts[trial])
    return counts, following
