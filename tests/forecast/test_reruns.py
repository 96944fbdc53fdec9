"""What the same run would give at another rate."""

import numpy as np

from fitdoctor.forecast.reruns import LENGTHS, RATE_FACTORS, Shape, forecast_reruns


def test_an_interval_has_room_on_both_sides_where_the_gain_is_as_large_as_any_seen():
    validation = np.linspace(2.3, 1.1, 15)
    reruns = forecast_reruns(Shape(np.arange(1.0, 16), validation, validation + np.linspace(0.07, 0, 15), rate=3e-4))
    outlooks = [reruns.at(factor, length) for factor in RATE_FACTORS for length in LENGTHS if factor != 1]
    assert all(each.low < each.middle < each.high for each in outlooks)
