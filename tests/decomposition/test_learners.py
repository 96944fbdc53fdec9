"""Each fast path against scikit-learn, on the same resamples."""

import numpy as np
import pytest
from numpy.polynomial import Chebyshev
from sklearn import ensemble, linear_model, neighbors, pipeline, preprocessing, tree

from fitdoctor.decomposition.learners import LEARNERS
from fitdoctor.decomposition.learners.base import Setup
from fitdoctor.decomposition.learners.chance import bootstrap_counts, trial_seeds


def table(rows, features, classes=0):
    rng = np.random.default_rng(rows)
    x = rng.uniform(-1, 1, (rows + 30, features))
    y = np.sin(3 * x[:, 0]) + x[:, -1] ** 2 + rng.normal(0, 0.3, len(x))
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)).astype(float)
    return x[:rows], y[:rows], x[rows:]


def fitted(family, values, x, y, at, classes=0, trials=6):
    counts, seeds = bootstrap_counts(trial_seeds(0, 0, trials), len(x))
    result = LEARNERS[family](Setup(np.array(values, float), classes, False), x, at).predict(y[None], counts, seeds)
    return result, [np.repeat(np.arange(len(x)), drawn.astype(int)) for drawn in counts]


def polynomial(degree, last=linear_model.LinearRegression):
    return pipeline.make_pipeline(preprocessing.PolynomialFeatures(degree), last())


PEERS = [
    ("polynomial", [0, 1, 4, 6], (80, 1), polynomial),
    ("polynomial", [1, 2, 3], (200, 3), polynomial),
    ("polynomial", [3], (900, 6), polynomial),
    ("polynomial", [1, 2], (200, 2, 3), lambda d: polynomial(d, lambda: linear_model.RidgeClassifier(1e-9))),
    ("ridge", [0, 0.1, 1000], (80, 5), linear_model.Ridge),
    ("ridge", [1e-9, 0.1, 10], (15, 40), lambda alpha: linear_model.Ridge(alpha, solver="svd")),
    ("ridge", [0], (12, 10), lambda _: linear_model.LinearRegression()),
    ("ridge", [0.1, 100], (120, 4, 4), linear_model.RidgeClassifier),
    ("nearest_neighbors", [1, 2, 7, 80], (80, 3), neighbors.KNeighborsRegressor),
    ("nearest_neighbors", [1, 5], (600, 20), neighbors.KNeighborsRegressor),
    ("nearest_neighbors", [1, 4, 9], (150, 2, 5), neighbors.KNeighborsClassifier),
    ("decision_tree", [1, 3, 8, 50], (150, 1), lambda depth: tree.DecisionTreeRegressor(max_depth=depth)),
    ("decision_tree", [1, 2], (400, 5), lambda depth: tree.DecisionTreeRegressor(max_depth=depth)),
    ("decision_tree", [1, 3, 50], (150, 1, 3), lambda depth: tree.DecisionTreeClassifier(max_depth=depth)),
    ("decision_tree", [1, 2], (400, 4, 3), lambda depth: tree.DecisionTreeClassifier(max_depth=depth)),
    ("gradient_boosting", [1, 4, 9], (80, 1), lambda n: ensemble.GradientBoostingRegressor(n_estimators=n)),
]


@pytest.mark.parametrize(("family", "values", "shape", "peer"), PEERS)
def test_the_same_predictions_as_scikit_learn(family, values, shape, peer):
    x, y, at = table(*shape)
    result, resamples = fitted(family, values, x, y, at, classes=shape[2] if shape[2:] else 0)
    expected = [[peer(value).fit(x[rows], y[rows]).predict(at) for value in values] for rows in resamples]
    np.testing.assert_allclose(result.predictions, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("family", "value", "peer"),
    [
        ("decision_tree", 20, lambda seed: tree.DecisionTreeRegressor(random_state=seed)),
        ("nearest_neighbors", 3, lambda _: neighbors.KNeighborsRegressor(3, algorithm="brute")),
    ],
)
def test_where_ties_leave_a_choice_the_mean_and_spread_agree(family, value, peer):
    x, y, at = table(60, 3)
    x, at = x.round(), at.round()
    result, resamples = fitted(family, [value], x, y, at, trials=600)
    shuffled = map(np.random.default_rng(0).permutation, resamples)
    expected = np.array([peer(seed).fit(x[rows], y[rows]).predict(at) for seed, rows in enumerate(shuffled)])
    np.testing.assert_allclose(result.predictions[:, 0].mean(axis=0), expected.mean(axis=0), atol=0.07)
    assert result.predictions[:, 0].var(axis=0).mean() == pytest.approx(expected.var(axis=0).mean(), rel=0.08)


@pytest.mark.parametrize("place", [lambda x: x, lambda x: 2000 + x, lambda x: 1e-9 * x])
def test_degree_15_stays_accurate_wherever_x_lies(place):
    x, y, at = table(60, 1)
    result, resamples = fitted("polynomial", [15], place(x), y, place(at), trials=40)
    expected = [[Chebyshev.fit(x[rows, 0], y[rows], 15)(at[:, 0])] for rows in resamples]
    np.testing.assert_allclose(result.predictions, expected, rtol=1e-5, atol=1e-6)
    assert not result.deficient.any()


@pytest.mark.parametrize("features", [3, 40])
@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("ticks_per_second", [1e3, 1e9])
def test_ridge_keeps_small_features_beside_a_timestamp(features, alpha, ticks_per_second):
    x, y, at = table(200, features)
    # The column before the clock repeats another. A clock in seconds is already too wide to feel the penalty.
    rng = np.random.default_rng(0)
    x, at = (np.c_[rows, rows[:, 0], 1.7e9 + 3e7 * rng.random(len(rows))] for rows in (x, at))
    units, plain = np.r_[[1e-3] * (features + 1), ticks_per_second], np.r_[[1] * (features + 1), 1e-4]
    result, resamples = fitted("ridge", [alpha * 1e-6], x * units, y, at * units)
    peer = linear_model.Ridge(alpha or 1e-7)
    expected = [[peer.fit(x[rows] * plain, y[rows]).predict(at * plain)] for rows in resamples]
    np.testing.assert_allclose(result.predictions, expected, atol=1e-5)


def test_a_rank_deficient_trial_gets_the_lowest_degree_that_fits():
    x, y, at = table(8, 1)
    result, resamples = fitted("polynomial", [1, 5, 12], x, y, at, trials=30)
    distinct = [len(set(rows)) for rows in resamples]
    assert list(result.deficient) == [0, sum(count < 6 for count in distinct), 30]
    for predictions, rows, count in zip(result.predictions, resamples, distinct, strict=True):
        np.testing.assert_allclose(predictions[2], Chebyshev.fit(x[rows, 0], y[rows], count - 1)(at[:, 0]), rtol=1e-6)


def test_a_term_that_changes_no_prediction_is_no_deficiency():
    x, y, at = table(200, 2)
    x[:, 1], at[:, 1] = x[:, 1] > 0, at[:, 1] > 0
    result, resamples = fitted("polynomial", [2], x, y, at)
    np.testing.assert_allclose(
        result.predictions[0, 0], polynomial(2).fit(x[resamples[0]], y[resamples[0]]).predict(at)
    )
    assert not result.deficient.any()


@pytest.mark.parametrize("family", ["polynomial", "ridge", "nearest_neighbors", "decision_tree"])
def test_fresh_inputs_give_what_each_trial_gives_alone(family):
    x, y, at = np.random.default_rng(0).normal(size=(3, 5, 20))
    setup, seeds = Setup(np.array([1.0, 4.0]), 0, False), trial_seeds(0, 0, 5)
    together = LEARNERS[family].predict_fresh(setup, x, y, at, seeds).predictions
    for trial in range(5):
        learner = LEARNERS[family](setup, x[trial, :, None], at[trial, :, None])
        np.testing.assert_allclose(together[trial], learner.predict(y[[trial]], np.ones((1, 20)), seeds[[trial]])[0][0])


@pytest.mark.parametrize("family", ["logistic", "svm", "gradient_boosting"])
def test_a_sample_of_one_class_predicts_that_class(family):
    x, _, at = table(10, 2)
    assert (fitted(family, [1], x, np.ones(10), at, classes=2)[0].predictions == 1).all()


@pytest.mark.parametrize("rows", [7, 40])
def test_counts_are_multinomial(rows):
    counts, _ = bootstrap_counts(trial_seeds(1, 0, 40_000), rows)
    assert (counts.sum(axis=1) == rows).all()
    np.testing.assert_allclose(counts.mean(axis=0), 1, atol=0.025)
    np.testing.assert_allclose(np.cov(counts.T), np.eye(rows) - 1 / rows, atol=0.04)
    assert abs(np.corrcoef(counts[1:].ravel(), counts[:-1].ravel())[0, 1]) < 0.01
