"""The tails of the normal, Student's and the gamma distribution, which the light install has no scipy for."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# A density is integrated until its logarithm has fallen by this much, where it no longer moves a float.
_FALL = 40
_NODES = 64
# Newton's method has settled after five.
_NEWTON_STEPS = 7


@lru_cache(maxsize=256)
def critical_value(tail: float, degrees: float = math.inf) -> float:
    """The point that Student's t exceeds with this probability, which is at most a half."""
    normal = -NormalDist().inv_cdf(tail)
    if math.isinf(degrees):
        return normal
    # Where t is sqrt(degrees) * sinh(s), s has a smooth density whose tail is log-concave, so Newton cannot stray.
    factor = math.exp(math.lgamma((degrees + 1) / 2) - math.lgamma(degrees / 2)) / math.sqrt(math.pi)

    def density(s: Floats) -> Floats:
        return np.asarray(factor * np.exp(-degrees / 2 * np.log1p(np.sinh(s) ** 2)))

    s = np.arcsinh([normal / math.sqrt(degrees)])
    for _ in range(_NEWTON_STEPS):
        beyond = _integral(density, s, s + _reach(degrees) / degrees)
        s += np.log(beyond / tail) * beyond / density(s)
    return math.sqrt(degrees) * math.sinh(s[0])


def normal_tail(x: Floats) -> Floats:
    """The probability that a standard normal variable exceeds x."""
    return _each(math.erfc, x / math.sqrt(2)) / 2


def gamma_tail(shape: Floats, x: Floats) -> Floats:
    """The probability that a gamma variable of this shape, and of scale 1, exceeds x."""
    log_factor = shape * (np.log(shape) - 1) - _each(math.lgamma, shape)
    # Over u = log(x / shape) the density is one smooth hump, however small or large the shape is.
    start = np.maximum(np.log(np.where(x > 0, x / shape, 1)), -_reach(shape) / shape)
    end = np.log((np.maximum(x, shape) + _reach(shape)) / shape)
    tail = _integral(lambda u: np.exp(log_factor - shape * (np.expm1(u) - u)), start, end)
    return np.where(x > 0, np.minimum(tail, 1), 1)


def _reach(size: float | Floats) -> Floats:
    """How far a density takes to fall, if it starts as a normal one of this variance and ends as an exponential."""
    return np.asarray(np.sqrt(2 * _FALL * size) + _FALL)


def _each(function: Callable[[float], float], values: Floats) -> Floats:
    return np.fromiter(map(function, values.tolist()), float, len(values))


def _integral(density: Callable[[Floats], Floats], starts: Floats, ends: Floats) -> Floats:
    """Gauss-Legendre quadrature. Unlike a series, it takes the same few array operations for any arguments."""
    nodes, weights = _quadrature()
    half = (ends - starts) / 2
    return np.asarray(half * (weights @ density(starts + np.outer(nodes + 1, half))))


@cache
def _quadrature() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(_NODES)
