"""Seven unlike models. Each predicts the held-out rows at several stages, from its stiffest to its most flexible.

Targets are standardized numbers, or a column of 0 and 1 per class; two classes share one column.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, softmax

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.decomposition.floor.trees import Bins, Growth, boost, forest, to_bins

# The sizes below suit a table of this many rows, and grow slowly with a larger one.
_USUAL_ROWS = 2_000
# Beyond this many standard deviations a value would set a kernel's width alone.
_FARTHEST = 4
# Kernel matrices are built this many rows at a time.
_BLOCK_ROWS = 4_096
# An additive model has at most this many terms, unless the table has more columns.
_MOST_TERMS = 600


@dataclass(frozen=True)
class Sample:
    x: Floats
    """The training rows, and then the rows to predict."""
    y: Floats
    """(training rows, outputs)"""
    is_labelled: bool
    seed: int

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def size(self) -> float:
        return max(self.rows / _USUAL_ROWS, 1)

    @cached_property
    def bins(self) -> Bins:
        return to_bins(self.x, self.rows)

    @cached_property
    def scaled(self) -> Floats:
        """Standardized, but a rare flag is not blown up."""
        known = self.x[: self.rows]
        is_flag = ((known == 0) | (known == 1)).all(axis=0)
        spread = np.where(is_flag, 0.5, known.std(axis=0))
        scaled: Floats = (self.x - known.mean(axis=0)) / np.where(spread > 0, spread, 1)
        return scaled

    def predicted(self, scores: Floats) -> Floats:
        if not self.is_labelled:
            return scores
        chances: Floats = expit(scores) if scores.shape[1] == 1 else softmax(scores, axis=1)
        return chances

    @property
    def start(self) -> Floats:
        """The score of a model that knows no column."""
        mean: Floats = (self.y.sum(axis=0) + 0.5 * self.is_labelled) / (self.rows + self.is_labelled)
        if not self.is_labelled:
            return mean
        return np.log(mean / (1 - mean) if len(mean) == 1 else mean)


def linear(sample: Sample) -> Iterator[Floats]:
    return _penalized(sample, sample.scaled, np.ones(sample.x.shape[1]), (1_000, 200, 40, 8, 1, 1e-4))


def additive(sample: Sample) -> Iterator[Floats]:
    """A broken line in each column, whose bends are penalized."""
    known = sample.scaled[: sample.rows]
    bends = min(round(8 * sample.size**0.25), _MOST_TERMS // known.shape[1])
    terms, weights = [sample.scaled], [0.2] * known.shape[1]
    for column, values in zip(sample.scaled.T, known.T, strict=True):
        knots = np.unique(np.quantile(values, np.linspace(0, 1, bends + 2), method="nearest"))
        if len(knots) > 2:
            # Ramps from knot to knot, which stay level beyond the training rows.
            terms.append(np.clip((column[:, None] - knots[:-1]) / np.diff(knots), 0, 1))
            weights += [0.5] * (len(knots) - 1)
    return _penalized(sample, np.hstack(terms), np.array(weights), (1_000, 200, 40, 8, 1, 1e-2))


def _penalized(sample: Sample, terms: Floats, weights: Floats, penalties: tuple[float, ...]) -> Iterator[Floats]:
    """Ridge regression, or for labels logistic regression, each stage starting from the last."""
    terms = terms - terms[: sample.rows].mean(axis=0)
    known, unknown = terms[: sample.rows], terms[sample.rows :]
    if not sample.is_labelled:
        gram, moments = known.T @ known, known.T @ (sample.y - sample.start)
        for penalty in penalties:
            yield sample.start + unknown @ _solve(gram + np.diag(penalty * weights), moments)
        return
    from scipy.optimize import minimize

    known = np.c_[known, np.ones(sample.rows)]
    gram, outputs = known.T @ known, sample.y.shape[1]
    coefficients = np.r_[np.zeros((terms.shape[1], outputs)), sample.start[None]]
    curvature = float(sample.y.var(axis=0).mean()) / 2 + 1e-3
    for penalty in penalties:
        ridge = np.r_[0.2 * max(penalty, 0.1) * weights, 1e-3][:, None]
        # In these coordinates the loss is nearly round, and few steps find its bottom.
        whiten = np.linalg.inv(np.linalg.cholesky(curvature * gram + np.diag(ridge[:, 0]))).T

        def loss(
            step: Floats, ridge: Floats = ridge, whiten: Floats = whiten, at: Floats = coefficients
        ) -> tuple[float, Floats]:
            trial = at + whiten @ step.reshape(-1, outputs)
            chances = sample.predicted(known @ trial)
            right = np.abs(chances + sample.y - 1) if outputs == 1 else (chances * sample.y).sum(axis=1)
            slope = whiten.T @ (known.T @ (chances - sample.y) + ridge * trial)
            return (ridge * trial**2).sum() / 2 - np.log(right + 1e-300).sum(), slope.ravel()

        found = minimize(
            loss, np.zeros(coefficients.size), jac=True, method="L-BFGS-B", options={"maxiter": 15, "gtol": 0.02}
        )
        coefficients = coefficients + whiten @ found.x.reshape(-1, outputs)
        yield sample.predicted(unknown @ coefficients[:-1] + coefficients[-1])


def kernel(sample: Sample) -> Iterator[Floats]:
    """Ridge regression with a Gaussian kernel, centred on a sample of the rows."""
    rng = np.random.default_rng(sample.seed)
    x, mean = sample.scaled.clip(-_FARTHEST, _FARTHEST), sample.y.mean(axis=0)
    order = rng.permutation(sample.rows)
    few = order[: round(1_500 * sample.size**0.5)]
    x = x * _relevance(x[few], sample.y[few] - mean, round(150 * sample.size**0.25))
    centres = x[order[: min(round(400 * sample.size**0.33), 1_500)]]
    for width in (6, 1.2):
        gram, moments = np.zeros((len(centres), len(centres))), np.zeros((len(centres), len(mean)))
        for start in range(0, sample.rows, _BLOCK_ROWS):
            block = slice(start, min(start + _BLOCK_ROWS, sample.rows))
            near = _gaussian(x[block], centres, width)
            gram, moments = gram + near.T @ near, moments + near.T @ (sample.y[block] - mean)
        among, near = _gaussian(centres, centres, width), _gaussian(x[sample.rows :], centres, width)
        for penalty in np.array([10, 2, 0.4, 0.05, 0.002]) / width:
            yield mean + near @ _solve(gram + penalty * among, moments)


def _relevance(x: Floats, y: Floats, centres: int) -> Floats:
    """A scale per column: how steeply a fit depends on it, refitted a few times (Radhakrishnan et al. 2024)."""
    spread, scales, width = x.var(axis=0), np.ones(x.shape[1]), 2
    for _ in range(4):
        scales = scales / math.sqrt(spread @ scales**2 + 1e-30)
        scaled = x * scales
        near = _gaussian(scaled, scaled[:centres], width)
        weights = _solve(near.T @ near + 0.2 * near[:centres], near.T @ y)
        steepness = np.zeros_like(scales)
        for column in weights.T[:8]:
            steepness += np.square(near @ (column[:, None] * scaled[:centres]) - (near @ column)[:, None] * scaled).sum(
                axis=0
            )
        scales = np.sqrt(scales * np.sqrt(steepness)) ** 1.5
    relevance: Floats = scales / math.sqrt(spread @ scales**2 + 1e-30)
    return relevance


def _gaussian(x: Floats, centres: Floats, width: float) -> Floats:
    exponents = x @ (centres.T * (2 / width))
    exponents -= np.square(x).sum(axis=1, keepdims=True) / width
    exponents -= np.square(centres).sum(axis=1) / width
    return np.exp(exponents, out=exponents)


def _solve(gram: Floats, moments: Floats) -> Floats:
    gram[np.diag_indices(len(gram))] += 1e-13 * np.trace(gram) + 1e-300
    solution: Floats = cho_solve(cho_factor(gram, check_finite=False), moments, check_finite=False)
    return solution


def _boosted(depth: int, columns: float, is_random: bool, pace: float) -> Callable[[Sample], Iterator[Floats]]:
    def stages(sample: Sample) -> Iterator[Floats]:
        """The rate grows with each stage, so that noisy tables get small steps and clean ones are still finished."""
        deeper = round(math.log2(sample.size) * depth / 8)
        growth = Growth(depth + deeper, 3, _tried(sample, columns), is_random, 0.6, 5.0)
        rng, scores = np.random.default_rng(sample.seed), np.tile(sample.start, (len(sample.x), 1))
        trees = round(36 * sample.size**0.2)
        for stage in range(9):
            rates = np.full(trees, min(pace * 1.45**stage, 0.4))
            boost(sample.bins, sample.y, scores, sample.is_labelled, growth, rates, rng)
            yield sample.predicted(scores[sample.rows :].copy())

    return stages


def random_trees(sample: Sample) -> Iterator[Floats]:
    rng = np.random.default_rng(sample.seed)
    for leaf_rows in (8, 2):
        growth = Growth(30, leaf_rows, _tried(sample, 0.5), True, 0.8, 0.0)
        yield forest(sample.bins, sample.y, growth, 40, rng)


def _tried(sample: Sample, share: float) -> int:
    """A share of the columns, which for a wide table grows only as their root."""
    columns = sample.x.shape[1]
    return math.ceil(share * min(columns, 5 * math.sqrt(columns)))


MODELS: dict[str, Callable[[Sample], Iterator[Floats]]] = {
    "deep boosted trees": _boosted(5, 0.4, False, 0.014),
    "boosted random trees": _boosted(5, 0.5, True, 0.02),
    "shallow boosted trees": _boosted(2, 0.6, False, 0.03),
    "extremely randomized trees": random_trees,
    "Gaussian kernel": kernel,
    "additive model": additive,
    "linear model": linear,
}
