"""The learners on many features and on one-hot columns, against scikit-learn or a plainer way of their own."""

import numba
import numpy as np
import pytest
from sklearn import ensemble, linear_model, svm, tree

from fitdoctor.decomposition.learners import LEARNERS, cholesky, grower, small_nodes
from fitdoctor.decomposition.learners.base import Setup
from fitdoctor.decomposition.learners.chance import bootstrap_counts, trial_seeds
from fitdoctor.decomposition.learners.products import multiply_add
from fitdoctor.decomposition.learners.vectors import LANES, padded, padded_copy
from tests.decomposition.test_learners import fitted, one_hot, table


def correlated(rows, features, classes=0):
    x, y, at = table(rows, features, classes)
    return x + 2 * x[:, :1], y, at + 2 * at[:, :1]


def rare_levels(rows, levels):
    """A number, and a category less its commonest level. Some of the others are in one row, and every one is tested."""
    x, y, at = table(rows, 1)
    codes = np.r_[np.repeat(np.arange(1, levels), np.arange(1, levels) % 4 + 1), np.zeros(rows, int)][:rows]
    tested = np.linspace(0, levels - 1, len(at)).astype(int)
    return np.c_[np.eye(levels)[codes, 1:], x], y + codes % 3, np.c_[np.eye(levels)[tested, 1:], at]


def never_stably(monkeypatch, family):
    monkeypatch.setattr(LEARNERS[family], "fit_stably", lambda *_: pytest.fail("took the slow way"))


@pytest.mark.parametrize(("rows", "inner", "columns"), [(1, 1, 1), (5, 130, 17), (8, 3, 47), (7, 300, 113)])
def test_a_product_is_added_whatever_its_sides(rows, inner, columns):
    rng = np.random.default_rng(0)
    total, left, right = (rng.integers(-9, 9, s) for s in [(rows, columns), (rows, inner), (inner, columns)])
    summed = padded_copy(total, np.float32)
    multiply_add(summed, left.astype(np.float32), padded_copy(right, np.float32), columns)
    np.testing.assert_array_equal(summed[:, :columns], total + left @ right)


@pytest.mark.parametrize("size", [1, 3, 16, 17, 45, 150])
def test_a_system_is_solved_from_its_upper_triangle(size):
    rng = np.random.default_rng(size)
    rows, sides, diagonal = rng.normal(size=(2 * size, size)), rng.normal(size=(2, size)), rng.random(size)
    matrix, solutions = padded_copy(np.triu(rows.T @ rows)), np.empty((2, size))
    assert cholesky.solve_system(matrix, diagonal, sides, cholesky.room_for(size + 5, 2), solutions)
    np.testing.assert_allclose(solutions @ (rows.T @ rows + np.diag(diagonal)), sides, atol=1e-12)


@pytest.mark.parametrize(("lowest", "is_good"), [(1e-6, True), (1e-11, False), (0, False), (-1, False)])
def test_a_system_tells_whether_its_condition_is_good(lowest, is_good):
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(60, 60)))[0]
    matrix, (sides, solutions) = padded_copy(axes * np.r_[lowest, np.ones(59)] @ axes.T), np.ones((2, 1, 60))
    assert cholesky.solve_system(matrix, np.zeros(60), sides, cholesky.room_for(60, 1), solutions) == is_good


@pytest.mark.parametrize(
    ("shape", "alphas"),
    [
        ((400, 130), [1e-3, 1, 1e3]),
        ((300, 70, 4), [0.1, 100]),
        ((90, 70), [0.1, 10]),
        ((60, 200), [1e-9, 1, 1e30]),
        ((60, 200, 2), [0.1, 100]),
        ((60, 200, 3), [0.1, 100]),
    ],
)
def test_wide_ridge_is_scikit_learns_in_either_form(shape, alphas, monkeypatch):
    never_stably(monkeypatch, "ridge")
    (x, y, at), classes = correlated(*shape), shape[2] if shape[2:] else 0
    result, resamples = fitted("ridge", alphas, x + 50, y, at + 50, classes)
    kind = linear_model.RidgeClassifier if classes else linear_model.Ridge
    expected = [[kind(a, solver="svd").fit(x[rows], y[rows]).predict(at) for a in alphas] for rows in resamples]
    np.testing.assert_allclose(result.predictions, expected, atol=1e-6)


def test_the_dual_form_without_a_penalty_is_the_fit_of_least_norm(monkeypatch):
    never_stably(monkeypatch, "ridge")
    x, y, at = table(60, 200)
    result, resamples = fitted("ridge", [0, 1], x, y, at)
    distinct = map(np.unique, resamples)
    expected = [linear_model.LinearRegression().fit(x[rows], y[rows]).predict(at) for rows in distinct]
    np.testing.assert_allclose(result.predictions[:, 0], expected, atol=1e-9)
    assert list(result.deficient) == [6, 0]


def test_a_timestamp_among_more_features_than_rows_does_not_swamp_them():
    x, y, at = table(60, 100)
    wide, plain = (np.r_[unit, np.ones(99)] for unit in (1e12, 1e4))
    result, resamples = fitted("ridge", [1], x * wide, y, at * wide)
    peer = linear_model.Ridge(solver="svd")
    expected = [[peer.fit(x[rows] * plain, y[rows]).predict(at * plain)] for rows in resamples]
    np.testing.assert_allclose(result.predictions, expected, atol=1e-5)


@pytest.mark.parametrize("levels", [4, 60])
def test_a_line_gives_no_slope_to_a_level_that_was_not_drawn(levels, monkeypatch):
    never_stably(monkeypatch, "polynomial")
    x, y, at = rare_levels(250, levels)
    result, resamples = fitted("polynomial", [0, 1], x, y, at, trials=20)
    expected = [linear_model.LinearRegression().fit(x[rows], y[rows]).predict(at) for rows in resamples]
    np.testing.assert_allclose(result.predictions[:, 1], expected, atol=1e-9)
    np.testing.assert_allclose(result.predictions[:, 0, 0], [y[rows].mean() for rows in resamples])
    missed = sum(not x[rows].any(axis=0).all() for rows in resamples)
    assert missed
    assert list(result.deficient) == [0, missed]


def test_the_network_sorts_any_number_of_keys():
    sort, rng = numba.njit(lambda keys, count: small_nodes._sort(keys, count)), np.random.default_rng(0)
    for count in [*range(1, 140), 513, 1000, 4096]:
        keys = padded((2 * count + 8, LANES), np.int64)
        keys[:count] = rng.integers(0, 2**62, keys[:count].shape)
        expected = np.sort(keys[:count, :LANES], axis=0)
        sort(keys, count)
        np.testing.assert_array_equal(keys[:count, :LANES], expected)


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize(("family", "values"), [("decision_tree", [2, 30]), ("random_forest", [1, 6])])
def test_small_nodes_split_as_sorted_lists_do(family, values, classes, monkeypatch):
    x, y, at = table(150, 21, classes)
    x, at = (
        np.c_[each[:, :8], each[:, 8:14].round(1), each[:, 14:18].clip(0), one_hot(each[:, 17:])] for each in (x, at)
    )
    # Whole targets are packed exactly, and so leave the same ties.
    y, results = y if classes else (1000 * y).round(), []
    for rows in (0, 20, 150):
        monkeypatch.setattr(grower, "small_node_rows", lambda *_, rows=rows: rows)
        results.append(fitted(family, values, x, y, at, classes, trials=3)[0].predictions)
    np.testing.assert_allclose(results[1:], [results[0]] * 2, atol=1e-9)


@pytest.mark.parametrize("place", [lambda y: y, lambda y: 1e6 + y, lambda y: 1e-4 * y])
def test_a_wide_tree_is_scikit_learns(place):
    x, y, at = table(400, 37)
    result, resamples = fitted("decision_tree", [2], x, place(y), at)
    expected = [[tree.DecisionTreeRegressor(max_depth=2).fit(x[rows], y[rows]).predict(at)] for rows in resamples]
    np.testing.assert_allclose(result.predictions, place(np.array(expected)), rtol=1e-11)


def test_a_row_too_heavy_for_a_key_still_counts_in_full():
    x, y, at = table(200, 16)
    counts = np.r_[101, np.ones(99), np.zeros(100)]
    learner = LEARNERS["decision_tree"](Setup(np.array([1.0]), 0, False), x, at)
    predictions = learner.predict(y[None], counts[None], trial_seeds(0, 0, 1)).predictions
    np.testing.assert_allclose(predictions[0, 0], tree.DecisionTreeRegressor(max_depth=1).fit(x, y, counts).predict(at))


def test_boosting_on_flags_of_any_two_values_is_scikit_learns():
    x, y, at = table(400, 6)
    x, at = (np.where(each > np.linspace(-0.6, 0.6, 6), 7.0, -2.0) for each in (x, at))
    at[:4, 0] = [2.4, 2.6, -50, 50]
    result, resamples = fitted("gradient_boosting", [4], x, y, at)
    peer = ensemble.GradientBoostingRegressor(n_estimators=4, random_state=0)
    np.testing.assert_allclose(result.predictions, [[peer.fit(x[rows], y[rows]).predict(at)] for rows in resamples])


def test_equal_splits_are_chosen_evenly_among_flags_and_ordered_features():
    y = np.arange(40.0) // 20
    x = np.column_stack([y, 1 - y, *(y + np.random.default_rng(0).uniform(0, 0.5, (10, 40)))])
    # Each point is high in one feature alone.
    at = np.where(np.eye(12), x[-1], x[0])
    shares = fitted("decision_tree", [1], x, y, at, trials=3000)[0].predictions[:, 0].mean(axis=0)
    np.testing.assert_allclose(shares, 1 / 12, atol=0.02)


def test_a_forest_that_follows_a_smaller_leaf_is_the_one_grown_alone():
    x, y, at = table(300, 12)
    x, at = (np.c_[each[:, :9], each[:, 9:] > 0] for each in (x, at))
    together = fitted("random_forest", [1, 9, 30], x, y, at, trials=2)[0].predictions
    np.testing.assert_allclose(together[:, 2:], fitted("random_forest", [30], x, y, at, trials=2)[0].predictions)


@pytest.mark.parametrize("shape", [(100, 70, 2), (100, 40, 3), (450, 40, 2), (400, 3, 40)])
def test_logistic_regression_on_correlated_features_finds_the_optimum(shape):
    (x, y, at), values = correlated(*shape), [0.05, 5]
    result, resamples = fitted("logistic", values, x, y, at, classes=shape[2], trials=5)
    peers = [linear_model.LogisticRegression(C=c, solver="newton-cg", tol=1e-9, max_iter=500) for c in values]
    chances = np.array([[peer.fit(x[rows], y[rows]).predict_proba(at) for peer in peers] for rows in resamples])
    is_clear = np.diff(np.log(np.sort(chances)))[..., -1] > 0.02
    assert is_clear.mean() > 0.6
    assert (result.predictions == chances.argmax(axis=-1))[is_clear].all()


def test_support_vectors_from_kept_distances_are_scikit_learns():
    x, y, at = correlated(150, 40)
    result, resamples = fitted("svm", [0.1, 10], x + 3, y, at + 3)
    peers = [svm.SVR(C=c, tol=1e-6) for c in (0.1, 10)]
    expected = [[peer.fit(x[rows] + 3, y[rows]).predict(at + 3) for peer in peers] for rows in resamples]
    np.testing.assert_allclose(result.predictions, expected, atol=0.01)


def test_support_vectors_of_rows_at_one_place_predict_their_level():
    x, at = np.array([[0.1], [0.1], [0.1], [7.3], [7.3], [7.3], [7.3]]), np.array([[0.1], [5.0]])
    learner = LEARNERS["svm"](Setup(np.array([1.0]), 0, False), x, at)
    y, counts = np.array([[1.0, 2, 3, 9, 9, 9, 9]]), np.array([[2.0, 3, 2, 0, 0, 0, 0]])
    np.testing.assert_allclose(learner.predict(y, counts, trial_seeds(0, 0, 1)).predictions, 2, atol=0.11)


def test_a_network_is_the_same_alone_as_beside_a_trial_of_more_rows():
    x, y, at = table(100, 20)
    learner = LEARNERS["mlp"](Setup(np.array([5.0]), 0, False), x, at)
    counts, seeds = bootstrap_counts(trial_seeds(0, 0, 2), len(x))
    counts[1] = 1
    alone, together = (learner.predict(y[None], counts[:n], seeds[:n]).predictions[0] for n in (1, 2))
    np.testing.assert_array_equal(alone, together)
