import os
import threading

import numpy as np
import pandas as pd
import pytest
from mlxtend.evaluate import bias_variance_decomp
from pytest import approx
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fitdoctor import DecompositionPoint, InputError, decompose_estimator, render
from fitdoctor.reports import MEDIA_TYPES

RNG = np.random.default_rng(1)
X = RNG.uniform(-1, 1, (240, 1))
Y = 4 * X[:, 0] ** 2 + RNG.normal(0, 0.3, 240)
PARABOLA = X[:40], Y[:40], X[40:], Y[40:]
PIPELINE = make_pipeline(PolynomialFeatures(), Ridge(1e-9))
DEGREE = "polynomialfeatures__degree"


@pytest.mark.parametrize(("kind", "loss"), [(DecisionTreeRegressor, "mse"), (DecisionTreeClassifier, "0-1_loss")])
def test_any_estimator_agrees_with_mlxtend(kind, loss):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(260, 2))
    y = np.digitize(x.sum(axis=1) + rng.normal(0, 0.5, 260), [-1, 1])
    data = x[:60], y[:60], x[60:], y[60:]
    point = decompose_estimator(kind(max_depth=3), *data)
    total, bias, variance = bias_variance_decomp(kind(max_depth=3, random_state=0), *data, loss, 200, 0)
    names = "total", "bias_squared_plus_noise" if loss == "mse" else "bias", "variance"
    for name, theirs in zip(names, (total, bias, variance), strict=True):
        assert getattr(point, name) == approx(theirs, abs=4 * getattr(point.standard_error, name))


def test_an_estimator_takes_frames_and_text_repeats_itself_and_is_left_unfitted():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=list("abc"), index=range(100, 140))
    y, model = (x.a > 0).map({True: "up", False: "down"}), DecisionTreeClassifier(max_features=1)
    first, again = (decompose_estimator(model, x[:30], y[:30], x[30:], y[30:], trials=9) for _ in range(2))
    assert first == again
    assert 0 < first.total < 0.5
    assert not hasattr(model, "tree_")


def test_each_value_of_a_parameter_gives_what_it_gives_alone():
    swept = decompose_estimator(PIPELINE, *PARABOLA, parameter=DEGREE, values=np.array([9, 1, 2]), trials=8)
    alone = decompose_estimator(PIPELINE, *PARABOLA, trials=8)
    assert [point.value for point in swept.points] == [9, 1, 2]
    assert (swept.best.value, swept.diagnosis.judged_at, swept.family) == (2, 2, "Ridge")
    assert swept.total == swept.best.total == approx(alone.total)
    assert isinstance(alone, DecompositionPoint)
    fitted = make_pipeline(PolynomialFeatures(1), Ridge(1e-9)).fit(*PARABOLA[:2])
    assert swept.points[1].validation_error == approx(np.mean((fitted.predict(X[40:]) - Y[40:]) ** 2))


@pytest.mark.parametrize(
    "sweep",
    [
        {},
        {"parameter": "max_depth", "values": [None, 1, 3]},
        {"parameter": "splitter", "values": ["best", "random"]},
        {"parameter": "monotonic_cst", "values": [(0,), (1,)]},
    ],
)
def test_a_result_is_rendered_in_every_format(sweep):
    result = decompose_estimator(DecisionTreeRegressor(), *PARABOLA, trials=4, **sweep)
    for format in MEDIA_TYPES:
        assert "DecisionTreeRegressor" in render(result, format)


def test_a_model_that_ignores_its_inputs_has_not_learned():
    labels = Y > 1
    result = decompose_estimator(DummyClassifier(), X[:120], labels[:120], X[120:], labels[120:], trials=3)
    assert "no_learning" in result.diagnosis.gate.reasons


def test_a_floor_tells_bias_from_noise():
    floor = {"metric": "mse", "best_possible": 0.09, "low": 0.08, "high": 0.1}
    result = decompose_estimator(Ridge(), *PARABOLA, best_possible=floor, trials=8)
    assert result.bias_squared == approx(result.bias_squared_plus_noise - 0.09)
    assert "estimate" in result.summary
    assert result.diagnosis.verdict == "underfitting"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"parameter": "alpha", "values": [1]}, "Did you mean ridge__alpha"),
        ({"parameter": DEGREE}, "go together"),
        ({"values": [1]}, "go together"),
        ({"parameter": DEGREE, "values": [1, 1]}, "the same"),
        ({"best_possible": {"metric": "error_rate", "best_possible": 0, "low": 0, "high": 0}}, "floor of mse"),
        ({"cores": 0}, "cores"),
    ],
)
def test_wrong_options_name_the_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        decompose_estimator(PIPELINE, *PARABOLA, **options)


@pytest.mark.slow
def test_other_processes_give_the_same_numbers():
    class Process:
        def fit(self, x, y):
            return self

        def predict(self, x):
            return np.full(len(x), os.getpid())

    one, two = (decompose_estimator(DecisionTreeRegressor(), *PARABOLA, trials=8, cores=cores) for cores in (1, 2))
    assert one == two
    assert decompose_estimator(Process(), *PARABOLA[:3], [os.getpid()] * 200, trials=4, cores=2).total > 0


@pytest.mark.slow
def test_an_estimator_that_cannot_be_sent_to_a_process_is_fitted_here():
    class Locked(Ridge):
        lock = threading.Lock()

    assert decompose_estimator(Locked(), *PARABOLA, trials=4, cores=2).total == approx(
        decompose_estimator(Ridge(), *PARABOLA, trials=4).total
    )
