import numpy as np
import pytest
from pytest import approx

from fitdoctor import BudgetRequest, InputError, PredictionsRequest, budget, decompose_predictions


def split(**fields):
    return decompose_predictions(PredictionsRequest(**fields))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_squared_loss_is_the_unbiased_pair(offset):
    rng = np.random.default_rng(0)
    y, predictions = rng.normal(size=9), rng.normal(size=(50, 9))
    point = split(y=y + offset, predictions=predictions + offset)
    losses, variance = np.mean((predictions - y) ** 2, axis=1), predictions.var(axis=0, ddof=1).mean()
    assert (point.total, point.variance) == approx((losses.mean(), variance))
    assert point.bias_squared_plus_noise == approx(np.mean((predictions.mean(axis=0) - y) ** 2) - variance / 50)
    assert point.standard_error.total == approx(losses.std(ddof=1) / np.sqrt(50), rel=1e-5)
    assert point.bias_squared is None


def test_the_truth_tells_bias_from_noise():
    point = split(y=[1, -1], truth=[0, 0], predictions=[[2, 2], [4, 4]])
    assert (point.total, point.bias_squared, point.variance, point.noise_variance) == (11, 8, 2, 1)
    assert point.standard_error.variance is None


def test_a_negative_estimate_is_zero():
    assert split(y=[0], predictions=[[-1], [1]]).bias_squared_plus_noise == 0


def test_zero_one_loss_with_any_number_of_labels():
    point = split(loss="zero_one", y=["a", "b"], predictions=[["a", "c"], ["a", "c"], ["a", "b"], ["d", "a"]])
    assert (point.total, point.bias, point.variance, point.net_variance) == (0.5, 0.5, 0.375, 0)


@pytest.mark.parametrize("y", ["a", "b"])
def test_a_tied_majority_is_half_right_whatever_the_labels(y):
    assert split(loss="zero_one", y=[y], predictions=[["a"], ["b"]]).bias == 0.5


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"y": ["a"], "predictions": [["a"], ["b"]]}, "zero_one"),
        ({"loss": "zero_one", "y": [1], "predictions": [[0.9], [0.2]]}, "scores"),
        ({"loss": "zero_one", "y": [1], "predictions": [["1"], ["0"]]}, "some labels are text"),
        ({"loss": "zero_one", "y": [1], "predictions": [[1], [0]], "truth": [1]}, "truth"),
    ],
)
def test_predictions_of_the_wrong_kind(fields, cause):
    with pytest.raises(InputError, match=cause):
        split(**fields)


def test_a_budget_squares_a_signed_bias_and_doubts_an_error_below_the_noise():
    candidates = [{"name": "a", "bias": -3, "variance": 9}, {"name": "b", "bias_squared": 1, "variance": 2}]
    got = budget(BudgetRequest(noise_variance=4, candidates=candidates, claimed_error=3))
    assert [(line.total, line.dominant) for line in got.candidates] == [(22, "none"), (7, "variance")]
    assert (got.best.name, got.warnings[0].code) == ("b", "below_noise_floor")
