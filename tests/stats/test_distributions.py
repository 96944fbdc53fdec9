import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from fitdoctor.stats.distributions import critical_value, gamma_tail, normal_tail


@pytest.mark.parametrize("degrees", [1, 1.01, 1.5, 2, 3, 4.7, 9, 30, 999, 1e5, 1e7, math.inf])
def test_critical_values_are_scipys(degrees):
    tails = np.array([0.4, 0.2, 0.025, 0.005, 1e-4, 1e-8])
    found = [critical_value(tail, degrees) for tail in tails]
    assert_allclose(found, -special.stdtrit(degrees, tails), rtol=1e-7 if degrees > 1_000 else 1e-10)


def test_the_normal_tail_is_scipys():
    x = np.linspace(-10, 37, 500)
    assert_allclose(normal_tail(x), special.ndtr(-x), rtol=1e-12)


@pytest.mark.parametrize("shape", [1e-6, 1e-3, 0.1, 0.5, 1, 3, 20, 1e3, 1e5, 4e6])
def test_the_gamma_tail_is_scipys_wherever_a_slice_may_fall(shape):
    excess = np.r_[np.linspace(-40, 40, 801), 100, 1_000]
    x = np.r_[(shape + excess * math.sqrt(shape)).clip(min=0), shape * np.logspace(-6, 0, 20)]
    assert_allclose(gamma_tail(np.full(len(x), shape), x), special.gammaincc(shape, x), rtol=1e-7, atol=1e-300)


def test_no_candidates_have_no_tails():
    assert gamma_tail(np.empty(0), np.empty(0)).tolist() == normal_tail(np.empty(0)).tolist() == []
