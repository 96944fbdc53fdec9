"""What polynomials and ridge share: the normal equations of a whole batch, in a basis that keeps them well posed."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from fitdoctor.decomposition.arrays import Floats, Integers, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Learner
from fitdoctor.decomposition.learners.compiling import compiled, inlined
from fitdoctor.decomposition.learners.losses import decide
from fitdoctor.decomposition.methods import BATCH_NUMBERS, outputs_for, solves_in_lanes
from fitdoctor.decomposition.moments import Moments

# Normal equations lose as many digits as their condition number has. Past this, a trial is fitted the stable way.
_WORST_CONDITION = 1e8


class LeastSquares(Learner):
    """Classifies as RidgeClassifier does: one fit per class to targets of 1 and -1, and the highest wins."""

    always_deficient: Floats | float = 0.0
    """Per value, 1 where even all the rows leave a coefficient open."""

    def use_basis(self, basis: Floats, basis_at: Floats, penalties: list[Floats]) -> None:
        """Both bases are (terms, rows). The terms are orthonormal in the mean over the rows, and the first is 1.

        Each value's fit takes as many of the first terms as it has penalties.
        """
        terms, rows = basis.shape
        self._basis, self._basis_at = np.ascontiguousarray(basis.T), np.ascontiguousarray(basis_at)
        self._used = np.array([len(each) for each in penalties])
        self._penalties = np.array([np.r_[each, np.zeros(terms - len(each))] for each in penalties])
        self._products = None
        if solves_in_lanes(rows, terms):
            # With each row's outer product kept, one matrix product gives every trial's Gram matrix.
            first, second = np.tril_indices(terms)
            self._products = basis[first] * basis[second] / rows

    @abstractmethod
    def fit_stably(self, y: Floats, counts: Floats) -> Fitted:
        """Slower, and accurate whatever the rows. y has a row per trial."""

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        coefficients, failed = self._solve(y, counts)
        fitted, step = self.blank(len(counts)), max(BATCH_NUMBERS // coefficients[..., 0].size, 1)
        for points in (slice(start, start + step) for start in range(0, len(self.at), step)):
            scores = coefficients.reshape(-1, coefficients.shape[3]) @ self._basis_at[:, points]
            fitted.predictions[:, :, points] = self._answers(scores.reshape(*coefficients.shape[:3], -1), y, counts)
        for trials, (predictions, deficient) in self._refits(y, counts, failed):
            fitted.predictions[trials] = predictions
            fitted.deficient[:] += deficient
        return fitted._replace(deficient=np.maximum(fitted.deficient, len(counts) * self.always_deficient))

    def summarize(self, y: Floats, counts: Floats, seeds: Seeds) -> tuple[Moments, Floats]:
        """Predictions are linear in the coefficients, so their mean and spread follow without making them."""
        coefficients, failed = self._solve(y, counts)
        parts, deficient = [], np.zeros(len(self.setup.values))
        if len(failed) < len(counts):
            parts.append(self._moments(np.delete(coefficients[:, :, 0], failed, axis=0)))
        for _, fitted in self._refits(y, counts, failed):
            parts = [sum(parts, start=Moments.of(fitted.predictions))]
            deficient += fitted.deficient
        return parts[0], np.maximum(deficient, len(counts) * self.always_deficient)

    def _moments(self, coefficients: Floats) -> Moments:
        trials, _, terms = coefficients.shape
        mean = coefficients.mean(axis=0)
        apart = (coefficients - mean).swapaxes(0, 1)
        if trials > terms:
            squares = np.einsum("vtp,tp->vp", apart.mT @ apart @ self._basis_at, self._basis_at)
        else:
            squares = np.square(apart @ self._basis_at).sum(axis=1)
        return Moments(trials, mean @ self._basis_at, np.maximum(squares, 0))

    def _answers(self, scores: Floats, y: Floats, counts: Floats) -> Floats:
        return decide(scores, y, counts) if self.setup.classes else scores[:, :, 0]

    def _refits(self, y: Floats, counts: Floats, failed: Integers) -> Iterator[tuple[Integers, Fitted]]:
        classes, outputs = self.setup.classes, outputs_for(self.setup.classes)
        step = max(BATCH_NUMBERS // (len(self.setup.values) * len(self.at) * outputs), 1)
        for trials in (failed[start : start + step] for start in range(0, len(failed), step)):
            own, drawn = y[trials % len(y)], counts[trials]
            targets = (2.0 * (own == label) - 1 for label in range(classes - outputs, classes)) if classes else [own]
            scores, deficient = zip(*(self.fit_stably(each, drawn) for each in targets), strict=True)
            yield trials, Fitted(self._answers(np.stack(scores, axis=2), own, drawn), deficient[0])

    def _solve(self, y: Floats, counts: Floats) -> tuple[Floats, Integers]:
        """The coefficients as (trials, values, outputs, terms), and the trials that are too ill conditioned."""
        level = y.mean(axis=1, keepdims=True) * (not self.setup.classes)
        sides = self._right_sides(y - level, counts)
        coefficients = np.zeros((len(counts), len(self._used), *sides.shape[:2]))
        if self._products is None:
            is_solved = np.array([self._solve_one(*trial) for trial in zip(counts, sides.T, coefficients, strict=True)])
        else:
            is_solved = _solve_in_lanes(self._products @ counts.T, sides, self._used, self._penalties, coefficients)
        coefficients[:, :, 0, 0] += level
        return coefficients, np.flatnonzero(np.logical_not(is_solved))

    def _right_sides(self, y: Floats, counts: Floats) -> Floats:
        """(outputs, terms, trials)"""
        classes, rows = self.setup.classes, y.shape[1]
        if classes > 2:
            members = [np.flatnonzero(y[0] == label) for label in range(classes)]
            sums = np.array([self._basis[own].T @ counts[:, own].T for own in members]) / rows
            return np.asarray(2 * sums - sums.sum(axis=0))
        targets = (2 * y - 1 if classes else y) / rows
        sides: Floats = (self._basis.T * targets) @ counts.T if len(y) == 1 else self._basis.T @ (counts * targets).T
        return sides[None]

    def _solve_one(self, drawn: Floats, sides: Floats, coefficients: Floats) -> bool:
        """By LAPACK, which wins where there are many terms."""
        rows = np.flatnonzero(drawn)
        weighted = self._basis[rows]
        weighted *= np.sqrt(drawn[rows, None] / len(drawn))
        gram = (weighted.T @ weighted).T
        for own, used, penalties in zip(coefficients, self._used, self._penalties, strict=True):
            system = gram[:used, :used].copy(order="F")
            system.flat[:: used + 1] += penalties[:used]
            factor, is_singular = lapack.dpotrf(system, lower=True, clean=False, overwrite_a=True)
            # A penalty bounds the condition, and saves estimating it.
            is_held = used == 1 or penalties[1:used].min() * _WORST_CONDITION > used
            if is_singular or (not is_held and lapack.dpocon(factor, 1, uplo="L")[0] * _WORST_CONDITION < 1):
                return False
            own[:, :used] = lapack.dpotrs(factor, sides[:used], lower=True)[0].T
        return True


@compiled
def _solve_in_lanes(grams: Floats, sides: Floats, used: Integers, penalties: Floats, coefficients: Floats) -> Floats:
    """Cholesky of packed lower triangles. A lane is a trial and the innermost loop, which makes that vectorize."""
    outputs, terms, lanes = sides.shape
    factor, solution, is_solved = np.empty_like(grams), np.empty((terms, lanes)), np.ones(lanes)
    for value in range(len(used)):
        _factor(grams, penalties[value, : used[value]], factor, solution, is_solved)
        for output in range(outputs):
            _substitute(factor, sides[output], solution[: used[value]])
            for lane in range(lanes):
                for term in range(used[value]):
                    coefficients[lane, value, output, term] = solution[term, lane]
    return is_solved


@inlined
def _factor(grams: Floats, penalties: Floats, factor: Floats, bounds: Floats, is_solved: Floats) -> None:
    """The diagonal is stored inverted. `bounds` caps the row sums of the factor's inverse, and so the condition."""
    for row in range(len(penalties)):
        own, bound = row * (row + 1) // 2, bounds[row]
        bound.fill(1)
        for column in range(row + 1):
            other = column * (column + 1) // 2
            entry, gram, penalty = factor[own + column], grams[own + column], penalties[row] * (column == row)
            for lane in range(len(entry)):
                entry[lane] = gram[lane] + penalty
            for k in range(column):
                _subtract_product(entry, factor[own + k], factor[other + k])
            if column < row:
                pivot, earlier = factor[other + column], bounds[column]
                for lane in range(len(entry)):
                    entry[lane] *= pivot[lane]
                    bound[lane] += abs(entry[lane]) * earlier[lane]
            else:
                for lane in range(len(entry)):
                    entry[lane] = 1 / np.sqrt(entry[lane])
                    bound[lane] *= entry[lane]
                    is_solved[lane] *= bound[lane] ** 2 <= _WORST_CONDITION


@inlined
def _substitute(factor: Floats, side: Floats, solution: Floats) -> None:
    for row in range(len(solution)):
        own, entry = row * (row + 1) // 2, solution[row]
        for lane in range(len(entry)):
            entry[lane] = side[row, lane]
        for k in range(row):
            _subtract_product(entry, solution[k], factor[own + k])
        _multiply(entry, factor[own + row])
    for row in range(len(solution) - 1, -1, -1):
        own = row * (row + 1) // 2
        _multiply(solution[row], factor[own + row])
        for k in range(row):
            _subtract_product(solution[k], solution[row], factor[own + k])


@inlined
def _subtract_product(total: Floats, first: Floats, second: Floats) -> None:
    for lane in range(len(total)):
        total[lane] -= first[lane] * second[lane]


@inlined
def _multiply(product: Floats, factor: Floats) -> None:
    for lane in range(len(product)):
        product[lane] *= factor[lane]
