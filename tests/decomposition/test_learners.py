"""Each learner against scikit-learn, on the same resamples."""

import numba
import numpy as np
import pytest
from numpy.polynomial import Chebyshev
from scipy.optimize import rosen, rosen_der
from sklearn import compose, ensemble, linear_model, neighbors, neural_network, pipeline, preprocessing, svm, tree

from fitdoctor.decomposition.learners import LEARNERS, elementary
from fitdoctor.decomposition.learners import svm as support_vectors
from fitdoctor.decomposition.learners.base import Setup
from fitdoctor.decomposition.learners.chance import bootstrap_counts, trial_seeds
from fitdoctor.decomposition.learners.lbfgs import Stopping, minimize
from fitdoctor.schemas.errors import InputError


def table(rows, features, classes=0):
    rng = np.random.default_rng(rows)
    x = rng.uniform(-1, 1, (rows + 30, features))
    y = np.sin(3 * x[:, 0]) + x[:, -1] ** 2 + rng.normal(0, 0.3, len(x))
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)).astype(float)
    return x[:rows], y[:rows], x[rows:]


def fitted(family, values, x, y, at, classes=0, trials=6, standardize=False):
    counts, seeds = bootstrap_counts(trial_seeds(0, 0, trials), len(x))
    setup = Setup(np.array(values, float), classes, standardize)
    result = LEARNERS[family](setup, x, at).predict(y[None], counts, seeds)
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
    ("ridge", [0.1, 100], (120, 4, 2), linear_model.RidgeClassifier),
    ("ridge", [0, 1, 100], (200, 60), linear_model.Ridge),
    ("ridge", [1e-9, 10], (70, 60, 3), lambda alpha: linear_model.RidgeClassifier(alpha, solver="svd")),
    ("nearest_neighbors", [1, 2, 7, 80], (80, 3), neighbors.KNeighborsRegressor),
    ("nearest_neighbors", [1, 5], (600, 20), neighbors.KNeighborsRegressor),
    ("nearest_neighbors", [1, 30], (30, 8), neighbors.KNeighborsRegressor),
    ("nearest_neighbors", [1, 4, 9], (150, 2, 5), neighbors.KNeighborsClassifier),
    ("decision_tree", [1, 3, 8, 50], (150, 1), lambda depth: tree.DecisionTreeRegressor(max_depth=depth)),
    ("decision_tree", [1, 2], (400, 5), lambda depth: tree.DecisionTreeRegressor(max_depth=depth)),
    ("decision_tree", [1, 3, 50], (150, 1, 3), lambda depth: tree.DecisionTreeClassifier(max_depth=depth)),
    ("decision_tree", [1, 2], (400, 4, 3), lambda depth: tree.DecisionTreeClassifier(max_depth=depth)),
    ("gradient_boosting", [1, 4, 9], (80, 1), lambda n: ensemble.GradientBoostingRegressor(n_estimators=n)),
    ("gradient_boosting", [1, 5, 20], (120, 1, 2), lambda n: ensemble.GradientBoostingClassifier(n_estimators=n)),
    ("gradient_boosting", [1, 8], (120, 1, 3), lambda n: ensemble.GradientBoostingClassifier(n_estimators=n)),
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


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_neighbours_of_many_trials_at_once_are_those_of_each_alone(classes):
    x, y, at = table(90, 2, classes)
    # Some points then meet a tie, and some do not.
    x[:4] = x[4:8]
    learner = LEARNERS["nearest_neighbors"](Setup(np.array([1.0, 2, 9]), classes, False), x, at)
    counts, seeds = bootstrap_counts(trial_seeds(0, 0, 37), len(x))
    alone = [learner.predict(y[None], counts[[trial]], seeds[[trial]]).predictions[0] for trial in range(37)]
    np.testing.assert_allclose(learner.predict(y[None], counts, seeds).predictions, alone)


@pytest.mark.parametrize(
    ("rows", "values", "trials"), [(200, [1, 4], 40), (200, [1, 4], 3), (14, [1, 7], 40), (8, [9], 5)]
)
def test_moments_from_coefficients_are_those_of_the_predictions(rows, values, trials):
    x, y, at = table(rows, 1)
    learner = LEARNERS["polynomial"](Setup(np.array(values, float), 0, False), x, at)
    drawn = y[None] + 1e6, *bootstrap_counts(trial_seeds(0, 0, trials), rows)
    (moments, deficient), result = learner.summarize(*drawn), learner.predict(*drawn)
    assert (moments.trials, list(deficient)) == (trials, list(result.deficient))
    np.testing.assert_allclose(moments.mean, result.predictions.mean(axis=0), rtol=1e-10)
    np.testing.assert_allclose(moments.squares, trials * result.predictions.var(axis=0), rtol=1e-6)


def one_hot(x):
    """The first feature stays, and each other becomes four columns of 0 and 1."""
    return np.c_[x[:, 0], np.eye(4)[np.digitize(x[:, 1:], [-0.5, 0, 0.5])].reshape(len(x), -1)]


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("encode", [one_hot, np.round, lambda x: np.maximum(x, 0), lambda x: np.c_[x, np.ones(len(x))]])
def test_a_tree_on_repeated_values_is_one_that_scikit_learn_can_grow(encode, classes):
    x, y, at = table(400, 3, classes)
    result, resamples = fitted("decision_tree", [3], encode(x), y, encode(at), classes)
    kind = tree.DecisionTreeClassifier if classes else tree.DecisionTreeRegressor
    for (predictions,), rows in zip(result.predictions, resamples, strict=True):
        peers = (kind(max_depth=3, random_state=seed).fit(encode(x)[rows], y[rows]) for seed in range(30))
        assert any(np.allclose(predictions, peer.predict(encode(at))) for peer in peers)


@pytest.mark.slow
@pytest.mark.parametrize("encode", [np.array, one_hot])
def test_a_forest_differs_from_scikit_learns_as_two_of_its_own_do(encode):
    x, y, at = table(120, 3)
    x, at, leaves = encode(x), encode(at), [1, 12]
    result, resamples = fitted("random_forest", leaves, x, y, at, trials=4)

    def peer(seed):
        forests = [ensemble.RandomForestRegressor(min_samples_leaf=leaf, random_state=seed) for leaf in leaves]
        return np.array([[forest.fit(x[rows], y[rows]).predict(at) for forest in forests] for rows in resamples])

    first, second = peer(0), peer(1)
    ours, theirs = (np.square(each - first).mean(axis=(0, 2)) for each in (result.predictions, second))
    assert (ours < 2 * theirs).all()


@pytest.mark.slow
@pytest.mark.parametrize(("classes", "leaf"), [(2, 1), (2, 25), (4, 6)])
def test_a_forest_of_labels_votes_as_scikit_learns(classes, leaf):
    x, y, at = table(150, 4, classes)
    x, at = one_hot(x), one_hot(at)
    once = LEARNERS["random_forest"](Setup(np.array([leaf], float), classes, False), x, at)
    labels = once.predict(y[None], np.ones((20, len(x))), trial_seeds(0, 0, 20)).predictions[:, 0]
    chances = ensemble.RandomForestClassifier(600, min_samples_leaf=leaf, random_state=0).fit(x, y).predict_proba(at)
    is_clear = np.diff(np.sort(chances))[:, -1] > 0.1
    assert is_clear.sum() >= 8
    assert (labels == chances.argmax(axis=1))[:, is_clear].mean() > 0.97


@pytest.mark.parametrize(
    ("shape", "values", "units"),
    [
        ((200, 5, 2), [1e-4, 0.1, 10, 1e6], 1),
        ((200, 4, 4), [0.01, 1, 100], 1),
        ((40, 60, 2), [0.1, 3], 1),
        ((200, 3, 2), [0.01, 1], np.array([1, 1e3, 1e-3])),
    ],
)
def test_logistic_regression_finds_the_optimum(shape, values, units):
    x, y, at = table(*shape)
    x, at = x * units + 5, at * units + 5
    result, resamples = fitted("logistic", values, x, y, at, classes=shape[2])
    peers = [linear_model.LogisticRegression(C=c, solver="newton-cg", tol=1e-9, max_iter=500) for c in values]
    chances = np.array([[peer.fit(x[rows], y[rows]).predict_proba(at) for peer in peers] for rows in resamples])
    is_clear = np.diff(np.sort(chances))[..., -1] > 0.005
    assert is_clear.mean() > 0.8
    assert (result.predictions == chances.argmax(axis=-1))[is_clear].all()


@pytest.mark.parametrize("c", [1e3, 1e12])
def test_a_logistic_fit_on_separable_rows_owes_nothing_to_the_rows_left_out(c):
    x, _, _ = table(60, 2)
    y, at = 1.0 * (x.sum(axis=1) > 0), np.random.default_rng(0).uniform(-1, 1, (2000, 2))
    result, resamples = fitted("logistic", [c], x, y, at, classes=2, trials=40)
    expected = np.array([linear_model.LogisticRegression(C=c).fit(x[rows], y[rows]).predict(at) for rows in resamples])
    assert result.predictions[:, 0].var(axis=0).mean() == pytest.approx(expected.var(axis=0).mean(), rel=0.2)


@pytest.mark.parametrize(("rows", "features", "in_parts"), [(100, 1, False), (100, 8, False), (300, 4, True)])
def test_support_vectors_agree_to_the_solvers_tolerance(rows, features, in_parts, monkeypatch):
    if in_parts:
        monkeypatch.setattr(support_vectors, "KERNEL_ROWS", 64)
        monkeypatch.setattr(support_vectors, "_WORKING_ROWS", 32)
    x, y, at = table(rows, features)
    x, at, values = x + np.arange(features), at + np.arange(features), [0.1, 1, 30]
    result, resamples = fitted("svm", values, x, y, at)
    expected = [[svm.SVR(C=c, tol=1e-6).fit(x[rows], y[rows]).predict(at) for c in values] for rows in resamples]
    np.testing.assert_allclose(result.predictions, expected, atol=0.01)


def test_standardized_targets_are_scaled_by_each_resample():
    x, y, at = table(80, 2)
    result, resamples = fitted("svm", [3], x, 1e6 * y, at, standardize=True)
    peer = compose.TransformedTargetRegressor(svm.SVR(C=3), transformer=preprocessing.StandardScaler())
    expected = [[peer.fit(x[rows], y[rows]).predict(at)] for rows in resamples]
    np.testing.assert_allclose(result.predictions / 1e6, expected, atol=0.01)


def test_support_vectors_that_never_converge_are_the_inputs_fault(monkeypatch):
    monkeypatch.setattr(support_vectors, "MOST_SVM_STEPS", 3)
    x, y, at = table(80, 2)
    with pytest.raises(InputError, match="smaller C"):
        fitted("svm", [100], x, y, at)


@pytest.mark.parametrize("classes", [2, 4])
def test_support_vectors_vote_as_scikit_learns(classes):
    x, y, at = table(150, 3, classes)
    result, resamples = fitted("svm", [0.05, 1, 100], x, y, at, classes)
    expected = [[svm.SVC(C=c).fit(x[rows], y[rows]).predict(at) for c in (0.05, 1, 100)] for rows in resamples]
    assert (result.predictions == expected).mean() > 0.995


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("rows", "classes", "trials"), [(200, 0, 20), (200, 2, 20), (200, 3, 20), (2000, 0, 3), (2000, 3, 2)]
)
def test_a_network_learns_as_well_as_scikit_learns(rows, classes, trials):
    x, y, _ = table(rows + 500, 3, classes)
    (x, at), (y, truth) = np.split(x, [rows]), np.split(y, [rows])
    result, resamples = fitted("mlp", [16], x, y, at, classes, trials)
    kind = neural_network.MLPClassifier if classes else neural_network.MLPRegressor
    peers = (
        kind(hidden_layer_sizes=16, solver="lbfgs" if rows < 2000 else "adam", random_state=seed)
        for seed in range(trials)
    )
    expected = np.array([peer.fit(x[rows], y[rows]).predict(at) for peer, rows in zip(peers, resamples, strict=True)])
    ours, theirs = (
        np.mean(each != truth if classes else (each - truth) ** 2) for each in (result.predictions, expected)
    )
    assert ours == pytest.approx(theirs, rel=0.08)
    if trials > 10:
        assert result.predictions.var(axis=0).mean() == pytest.approx(expected.var(axis=0).mean(), rel=0.25)


def test_a_network_that_overflows_is_the_inputs_fault():
    x, y, at = table(30, 2)
    with pytest.raises(InputError, match="a fit failed"):
        fitted("mlp", [4], 1e29 * x, y, at)


def test_lbfgs_brings_each_start_to_the_foot_of_rosenbrocks_valley():
    def objective(points, problems):
        return np.array([rosen(each) for each in points[problems]]), np.array([rosen_der(p) for p in points[problems]])

    starts = np.r_[np.random.default_rng(0).uniform(-2, 2, (6, 3)), np.ones((1, 3))]
    np.testing.assert_allclose(minimize(objective, starts, Stopping(1e-8, 0, 100), has_unit_curvature=False), 1, 1e-6)


@pytest.mark.parametrize(("name", "low", "high"), [("exp", -39, 0), ("log1p", 0, 1), ("log", 1, 5000)])
def test_exp_and_log_are_right_to_single_precision(name, low, high):
    function, x = getattr(elementary, name), np.linspace(low, high, 999, dtype=np.float32)
    computed = list(map(numba.njit(lambda value: function(value)), x))
    np.testing.assert_allclose(computed, getattr(np, name)(x.astype(float)), rtol=2e-6)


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


@pytest.mark.parametrize("family", ["polynomial", "ridge", "nearest_neighbors", "decision_tree", "svm"])
def test_fresh_inputs_give_what_each_trial_gives_alone(family):
    x, y, at = np.random.default_rng(0).normal(size=(3, 5, 20))
    setup, seeds = Setup(np.array([1.0, 4.0]), 0, False), trial_seeds(0, 0, 5)
    together = LEARNERS[family].predict_fresh(setup, x, y, at, seeds).predictions
    for trial in range(5):
        learner = LEARNERS[family](setup, x[trial, :, None], at[trial, :, None])
        np.testing.assert_allclose(together[trial], learner.predict(y[[trial]], np.ones((1, 20)), seeds[[trial]])[0][0])


@pytest.mark.parametrize("family", ["logistic", "svm", "gradient_boosting", "random_forest", "mlp"])
def test_a_sample_of_one_class_predicts_that_class(family):
    x, _, at = table(10, 2)
    assert (fitted(family, [1], x, np.ones(10), at, classes=2)[0].predictions == 1).all()


@pytest.mark.parametrize("family", ["logistic", "svm", "gradient_boosting", "random_forest", "mlp"])
def test_a_class_that_was_not_drawn_is_never_predicted(family):
    x, _, at = table(60, 2)
    y = np.where(x[:, 0] > 0, 3.0, 1.0)
    predictions = fitted(family, [10], x, y, np.r_[at, 100 * at], classes=4)[0].predictions
    assert set(predictions.ravel()) == {1, 3}
    assert (predictions[:, 0, : len(at)] == np.where(at[:, 0] > 0, 3, 1)).mean() > 0.85


@pytest.mark.parametrize("rows", [7, 40])
def test_counts_are_multinomial(rows):
    counts, _ = bootstrap_counts(trial_seeds(1, 0, 40_000), rows)
    assert (counts.sum(axis=1) == rows).all()
    np.testing.assert_allclose(counts.mean(axis=0), 1, atol=0.025)
    np.testing.assert_allclose(np.cov(counts.T), np.eye(rows) - 1 / rows, atol=0.04)
    assert abs(np.corrcoef(counts[1:].ravel(), counts[:-1].ravel())[0, 1]) < 0.01
