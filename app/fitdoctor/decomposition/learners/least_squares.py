"""What polynomials and ridge share: the normal equations of a whole batch, in a basis that keeps them well posed."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Learner
from fitdoctor.decomposition.learners.cholesky import WORST_CONDITION, Room, room_for, solve_system
from fitdoctor.decomposition.learners.compiling import compiled, inlined
from fitdoctor.decomposition.learners.losses import decide
from fitdoctor.decomposition.learners.products import DEPTH, add_product
from fitdoctor.decomposition.learners.vectors import padded
from fitdoctor.decomposition.methods import BATCH_NUMBERS, outputs_for, solves_in_lanes
from fitdoctor.decomposition.moments import Moments


class LeastSquares(Learner):
    """Classifies as RidgeClassifier does: one fit per class to targets of 1 and -1, and the highest wins."""

    def use_basis(self, basis: Floats, basis_at: Floats, penalties: list[Floats]) -> None:
        """Both bases are (terms, rows). The terms are orthonormal in the mean over the rows, and the first is 1.

        Each value's fit takes as many of the first terms as it has penalties. `basis` may go on with made-up rows of
        target 0, which `with_made_up_rows` counts.
        """
        terms, rows = len(basis), len(self.x)
        self._basis, self.basis_at = np.ascontiguousarray(basis.T), np.ascontiguousarray(basis_at)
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

    @abstractmethod
    def surely_deficient(self, counts: Floats) -> Floats:
        """Per value, how many of these well-conditioned trials leave a coefficient open."""

    def with_made_up_rows(self, counts: Floats) -> Floats:
        return counts

    def targets(self, y: Floats) -> list[Floats]:
        """Those of each output."""
        classes = self.setup.classes
        return [2.0 * (y == label) - 1 for label in range(classes)[-outputs_for(classes) :]] if classes else [y]

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        coefficients, failed = self.solve(y, counts)
        fitted, step = self.blank(len(counts)), max(BATCH_NUMBERS // coefficients[..., 0].size, 1)
        for points in (slice(start, start + step) for start in range(0, len(self.at), step)):
            scores = coefficients.reshape(-1, coefficients.shape[3]) @ self.basis_at[:, points]
            fitted.predictions[:, :, points] = self._answers(scores.reshape(*coefficients.shape[:3], -1), y, counts)
        for trials, (predictions, deficient) in self._refits(y, counts, failed):
            fitted.predictions[trials] = predictions
            fitted.deficient[:] += deficient
        fitted.deficient[:] += self._deficient_among_solved(counts, failed)
        return fitted

    def summarize(self, y: Floats, counts: Floats, seeds: Seeds) -> tuple[Moments, Floats]:
        """Predictions are linear in the coefficients, so their mean and spread follow without making them."""
        coefficients, failed = self.solve(y, counts)
        parts, deficient = [], np.zeros(len(self.setup.values))
        if len(failed) < len(counts):
            parts.append(self._moments(np.delete(coefficients[:, :, 0], failed, axis=0)))
        for _, fitted in self._refits(y, counts, failed):
            parts = [sum(parts, start=Moments.of(fitted.predictions))]
            deficient += fitted.deficient
        return parts[0], deficient + self._deficient_among_solved(counts, failed)

    def _deficient_among_solved(self, counts: Floats, failed: Integers) -> Floats:
        return self.surely_deficient(np.delete(counts, failed, axis=0) if failed.size else counts)

    def _moments(self, coefficients: Floats) -> Moments:
        trials, _, terms = coefficients.shape
        mean = coefficients.mean(axis=0)
        apart = (coefficients - mean).swapaxes(0, 1)
        if trials > terms:
            squares = np.einsum("vtp,tp->vp", apart.mT @ apart @ self.basis_at, self.basis_at)
        else:
            squares = np.square(apart @ self.basis_at).sum(axis=1)
        return Moments(trials, mean @ self.basis_at, np.maximum(squares, 0))

    def _answers(self, scores: Floats, y: Floats, counts: Floats) -> Floats:
        return decide(scores, y, counts) if self.setup.classes else scores[:, :, 0]

    def _refits(self, y: Floats, counts: Floats, failed: Integers) -> Iterator[tuple[Integers, Fitted]]:
        step = max(BATCH_NUMBERS // (len(self.setup.values) * len(self.at) * outputs_for(self.setup.classes)), 1)
        for trials in (failed[start : start + step] for start in range(0, len(failed), step)):
            own, drawn = y[trials % len(y)], counts[trials]
            scores, deficient = zip(*(self.fit_stably(each, drawn) for each in self.targets(own)), strict=True)
            yield trials, Fitted(self._answers(np.stack(scores, axis=2), own, drawn), deficient[0])

    def solve(self, y: Floats, counts: Floats) -> tuple[Floats, Integers]:
        """The coefficients as (trials, values, outputs, terms), and the trials that are too ill conditioned."""
        level = y.mean(axis=1, keepdims=True) * (not self.setup.classes)
        sides, counts = self._right_sides(y - level, counts), self.with_made_up_rows(counts)
        coefficients = np.zeros((len(counts), len(self._used), *sides.shape[:2]))
        if self._products is None:
            terms, by_trial = sides.shape[1], np.ascontiguousarray(sides.transpose(2, 0, 1))
            shares = counts / len(self.x)
            room = padded((terms, terms)), padded((DEPTH, terms)), room_for(terms, len(sides))
            is_solved = _solve_in_turn(self._basis, shares, by_trial, self._used, self._penalties, room, coefficients)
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
        basis, targets = self._basis[:rows].T, self.targets(y)[0] / rows
        sides: Floats = (basis * targets) @ counts.T if len(y) == 1 else basis @ (counts * targets).T
        return sides[None]


@compiled
def _solve_in_turn(
    basis: Floats,
    shares: Floats,
    sides: Floats,
    used: Integers,
    penalties: Floats,
    room: tuple[Floats, Floats, Room],
    coefficients: Floats,
) -> Floats:
    """Trial by trial, which wins where there are many terms. `sides` is (trials, outputs, terms)."""
    (gram, weighted, system), is_solved = room, np.ones(len(shares))
    for trial in range(len(shares)):
        _find_gram(basis, shares[trial], weighted, gram)
        for value in range(len(used)):
            if not solve_system(
                gram, penalties[value, : used[value]], sides[trial], system, coefficients[trial, value]
            ):
                is_solved[trial] = 0
                break
    return is_solved


@inlined
def _find_gram(basis: Floats, drawn: Floats, weighted: Floats, gram: Floats) -> None:
    """Its upper triangle, from as many of the drawn rows at a time as `weighted` holds."""
    gram.fill(0)
    terms, taken = len(gram), 0
    for row in range(len(drawn)):
        if drawn[row]:
            root, source, copy = np.sqrt(drawn[row]), basis[row], weighted[taken]
            for term in range(terms):
                copy[term] = root * source[term]
            taken += 1
        if taken == len(weighted) or row + 1 == len(drawn):
            add_product(gram, weighted[:taken, :terms].T, weighted[:taken], 1.0, True)
            taken = 0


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
                    is_solved[lane] *= bound[lane] ** 2 <= WORST_CONDITION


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
