"""Small functions for inner loops.

numba's own exp and log call the C library number by number. These are in single precision, and vectorize.
"""

import math

import numpy as np

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.decomposition.learners.compiling import inlined

ZERO, ONE, TWO = np.float32(0), np.float32(1), np.float32(2)
_LOG_2, _MANTISSA_BITS, _BIAS = np.float32(math.log(2)), 23, 127
# Below this a result is lost beside 1, and its square would be subnormal, which some processors are slow at.
_LOWEST_EXPONENT = np.float32(-40)
_EXP_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(6, -1, -1))
_ATANH_SERIES = tuple(np.float32(2 / power) for power in range(13, 0, -2))


@inlined
def exp(x: np.float32) -> np.float32:
    """For x up to 0."""
    x = x if x > _LOWEST_EXPONENT else _LOWEST_EXPONENT
    twos = np.rint(x * (ONE / _LOG_2))
    rest, series = x - twos * _LOG_2, ZERO
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * np.int32((np.int32(twos) + _BIAS) << _MANTISSA_BITS).view(np.float32)


@inlined
def log1p(x: np.float32) -> np.float32:
    """For x from 0 to 1."""
    ratio, series = x / (TWO + x), ZERO
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return series * ratio


@inlined
def log(x: np.float32) -> np.float32:
    """For x from 1."""
    bits = np.float32(x).view(np.int32)
    twos = np.int32((bits >> _MANTISSA_BITS) - _BIAS)
    return np.float32(twos) * _LOG_2 + log1p(np.int32(bits - (twos << _MANTISSA_BITS)).view(np.float32) - ONE)


@inlined
def highest(scores: Floats) -> int:
    """The place of the highest, or the first of several."""
    best = 0
    for label in range(len(scores)):
        if scores[label] > scores[best]:
            best = label
    return best
