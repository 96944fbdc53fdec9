import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitdoctor.forecast.data_forecast import outlook

SIZES = 100 * 2.0 ** np.arange(6)
ERRORS = st.floats(0, 1) | st.sampled_from([0.0, 1.0])


@pytest.mark.parametrize("is_rate", [True, False])
@pytest.mark.parametrize("exponent", [0.3, 0.5, 1])
def test_a_clean_power_law_is_carried_on(exponent, is_rate):
    def truth(size):
        return 0.1 + 0.3 * (size / 100) ** -exponent

    validation = truth(SIZES)[:, None]
    (ahead,) = outlook(SIZES, 0.1 - (validation - 0.1) / 4, validation, is_rate).at([4 * SIZES[-1]])
    assert ahead.error == pytest.approx(truth(4 * SIZES[-1]), rel=0.12)
    assert ahead.low < truth(4 * SIZES[-1]) < ahead.high


@given(st.lists(st.tuples(st.floats(0.01, 3), ERRORS, ERRORS, ERRORS), min_size=3, max_size=90), st.booleans())
def test_forecasts_at_all_sizes_agree(points, is_rate):
    table = np.array(points)
    sizes = 2 ** np.cumsum(table[:, 0] / 6)
    ahead = outlook(sizes, table[:, 1:2], table[:, 2:], is_rate).at(sizes[-1] * np.geomspace(1, 1e9, 60))
    error, low, high, p_helps, tested = np.array(ahead).T
    assert ((low >= 0) & (low <= error) & (error <= high) & np.isfinite(high)).all()
    assert (np.diff(error) <= 1e-12).all() or (np.diff(error) >= -1e-12).all()
    assert (np.diff(high - low) >= -1e-12).all() or high.max() == 1
    assert (np.diff(p_helps) >= 0).all()
    assert (tested[0], tested[-1]) == (True, False)


def test_within_the_measured_sizes_it_follows_the_curve():
    validation = np.array([[0.5], [0.4], [0.33], [0.28], [0.25], [0.23]])
    (inside,) = outlook(SIZES, validation / 4, validation, True).at([400])
    assert (inside.error, inside.p_helps) == (pytest.approx(0.33), 0)
