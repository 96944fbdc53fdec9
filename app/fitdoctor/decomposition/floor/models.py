"""Seven unlike models. Each predicts the held-out rows at several stages, from its stiffest to its most flexible.

Targets are standardized numbers, or a column of 0 and 1 per class; two classes share one column. The settings were
chosen on the tables of benchmarks/floor_tables.py, and `excess` is calibrated to them: after a change, fit it again.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import expit, softmax

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.decomposition.floor.trees import Bins, Growth, boost, forest, to_bins

# The sizes below suit a table of this many rows, and grow slowly with a larger one.
_USUAL_ROWS = 2_000
# Beyond this many standard deviations a value would set a kernel's width alone.
_FARTHEST = 4
# Kernel matrices are built this many rows at a time.
_BLOCK_ROWS = 4_096
# An additive model has at most this many bends in all its columns.
_MOST_BENDS = 600
_PENALTIES = (1_000, 200, 40, 8, 1, 1e-3)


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

    @property
    def start(self) -> Floats:
        """The score of a model that knows no column. For labels, scores are logits."""
        mean: Floats = (self.y.sum(axis=0) + 0.5 * self.is_labelled) / (self.rows + self.is_labelled)
        if not self.is_labelled:
            return mean
        return np.log(mean / (1 - mean) if len(mean) == 1 else mean)

    def predicted(self, scores: Floats) -> Floats:
        if not self.is_labelled:
            return scores.copy()
        chances: Floats = expit(scores) if scores.shape[1] == 1 else softmax(scores, axis=1)
        return chances

    def tried(self, share: float) -> int:
        """A share of the columns, which for a wide table grows only as their root."""
        columns = self.x.shape[1]
        return math.ceil(share * min(columns, 5 * math.sqrt(columns)))


def linear(sample: Sample) -> Iterator[Floats]:
    stages = _penalized(sample, sample.scaled, np.ones(sample.x.shape[1]), _PENALTIES)
    return (sample.predicted(scores[sample.rows :]) for scores in stages)


def additive(sample: Sample) -> Iterator[Floats]:
    """A broken line in each column, which goes on straight beyond the training rows."""
    known = sample.scaled[: sample.rows]
    bends = min(round(8 * sample.size**0.25), _MOST_BENDS // known.shape[1])
    terms, weights = [sample.scaled], [0.2] * known.shape[1]
    for column, values in zip(sample.scaled.T, known.T, strict=True):
        knots = np.unique(np.quantile(values, np.linspace(0, 1, bends + 2), method="nearest"))
        if len(knots) > 2:
            terms.append(np.clip((column[:, None] - knots[:-1]) / np.diff(knots), 0, 1))
            weights += [0.5] * (len(knots) - 1)
    stages = _penalized(sample, np.hstack(terms), np.array(weights), _PENALTIES)
    return (sample.predicted(scores[sample.rows :]) for scores in stages)


def _penalized(sample: Sample, terms: Floats, weights: Floats, penalties: tuple[float, ...]) -> Iterator[Floats]:
    """Every row's score by ridge regression or, for labels, by logistic regression. The intercept is free."""
    terms = np.c_[terms - terms[: sample.rows].mean(axis=0), np.ones(len(terms))]
    known = terms[: sample.rows]
    gram, coefficients = known.T @ known, np.r_[np.zeros((len(weights), len(sample.start))), sample.start[None]]
    for penalty in penalties:
        if sample.is_labelled:
            ridge = np.r_[0.2 * max(penalty, 0.1) * weights, 1e-3]
            coefficients = _logistic(sample, known, gram, ridge, coefficients)
        else:
            coefficients = _solve(gram + np.diag(np.r_[penalty * weights, 0]), known.T @ sample.y)
        yield terms @ coefficients


def _logistic(sample: Sample, known: Floats, gram: Floats, ridge: Floats, start: Floats) -> Floats:
    curvature = float(sample.y.var(axis=0).mean()) / 2 + 1e-3
    # In these coordinates the loss is nearly round, and few steps find its bottom.
    whiten = np.linalg.inv(np.linalg.cholesky(curvature * gram + np.diag(ridge))).T

    def loss(step: Floats) -> tuple[float, Floats]:
        coefficients = start + whiten @ step.reshape(start.shape)
        chances, pull = sample.predicted(known @ coefficients), ridge[:, None] * coefficients
        right = np.abs(chances + sample.y - 1) if chances.shape[1] == 1 else (chances * sample.y).sum(axis=1)
        slope = whiten.T @ (known.T @ (chances - sample.y) + pull)
        return (pull * coefficients).sum() / 2 - np.log(right + 1e-300).sum(), slope.ravel()

    found = minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options={"maxiter": 15, "gtol": 0.02})
    coefficients: Floats = start + whiten @ found.x.reshape(start.shape)
    return coefficients


def kernel(sample: Sample) -> Iterator[Floats]:
    """Ridge regression with a Gaussian kernel, centred on a sample of the rows."""
    x, mean = sample.scaled.clip(-_FARTHEST, _FARTHEST), sample.y.mean(axis=0)
    order = np.random.default_rng(sample.seed).permutation(sample.rows)
    few = order[: round(1_500 * sample.size**0.5)]
    x = x * _relevance(x[few], sample.y[few] - mean, round(150 * sample.size**0.25))
    centres = x[order[: min(round(350 * sample.size**0.33), 1_500)]]
    for width in (5, 0.8):
        gram, moments = np.zeros((len(centres), len(centres))), np.zeros((len(centres), len(mean)))
        for start in range(0, sample.rows, _BLOCK_ROWS):
            block = slice(start, min(start + _BLOCK_ROWS, sample.rows))
            near = _gaussian(x[block], centres, width)
            gram, moments = gram + near.T @ near, moments + near.T @ (sample.y[block] - mean)
        among, near = _gaussian(centres, centres, width), _gaussian(x[sample.rows :], centres, width)
        for penalty in np.array([15, 2.5, 0.4, 0.04, 0.001]) / width:
            yield mean + near @ _solve(gram + penalty * among, moments)


def _relevance(x: Floats, y: Floats, centres: int) -> Floats:
    """A scale per column: how steeply a fit depends on it, found again a few times with the last scales."""
    spread, scales = x.var(axis=0), np.ones(x.shape[1])

    def normalized(scales: Floats) -> Floats:
        return scales / math.sqrt(spread @ scales**2 + 1e-30)

    for _ in range(5):
        scaled = x * (scales := normalized(scales))
        near = _gaussian(scaled, scaled[:centres], 1.5)
        weights = _solve(near.T @ near + 0.05 * near[:centres], near.T @ y)
        slopes = (near @ (each * scaled[:centres]) - near @ each * scaled for each in weights.T[:8, :, None])
        scales = (scales * np.sqrt(sum(np.square(slope).sum(axis=0) for slope in slopes))) ** 0.7
    return normalized(scales)


def _gaussian(x: Floats, centres: Floats, width: float) -> Floats:
    exponents = x @ (centres.T * (2 / width))
    exponents -= np.square(x).sum(axis=1, keepdims=True) / width
    exponents -= np.square(centres).sum(axis=1) / width
    # Products of far smaller numbers would be subnormal, and many times slower.
    return np.exp(np.maximum(exponents, -50, out=exponents), out=exponents)


def _solve(gram: Floats, moments: Floats) -> Floats:
    gram[np.diag_indices(len(gram))] += 1e-13 * np.trace(gram) + 1e-300
    solution: Floats = cho_solve(cho_factor(gram, check_finite=False), moments, check_finite=False)
    return solution


def shallow_boosting(sample: Sample) -> Iterator[Floats]:
    return _boosted(sample, sample.start, depth=2, columns=0.6, is_random=False, pace=0.03)


def random_boosting(sample: Sample) -> Iterator[Floats]:
    return _boosted(sample, sample.start, depth=5, columns=0.5, is_random=True, pace=0.02)


def boosting_on_a_line(sample: Sample) -> Iterator[Floats]:
    """Trees draw a slope only in many small steps, so these start from a linear model."""
    (line,) = _penalized(sample, sample.scaled.clip(-_FARTHEST, _FARTHEST), np.ones(sample.x.shape[1]), (20,))
    return _boosted(sample, line, depth=4, columns=0.4, is_random=False, pace=0.012)


def _boosted(
    sample: Sample, start: Floats, *, depth: int, columns: float, is_random: bool, pace: float
) -> Iterator[Floats]:
    """The rate grows with each stage, so that noisy tables get small steps and clean ones are still finished."""
    depth += round(math.log2(sample.size) * depth / 7)
    growth = Growth(depth, 3, sample.tried(columns), is_random, 0.6 / sample.size**0.25, 5.0)
    rng, scores = np.random.default_rng(sample.seed), np.zeros((len(sample.x), 1)) + start
    for stage in range(9):
        rates = np.full(round(32 * sample.size**0.2), min(pace * 1.5**stage, 0.4))
        boost(sample.bins, sample.y, scores, sample.is_labelled, growth, rates, rng)
        yield sample.predicted(scores[sample.rows :])


def random_forest(sample: Sample) -> Iterator[Floats]:
    rng, share = np.random.default_rng(sample.seed), 0.8 / sample.size**0.2
    for leaf_rows in (8, 2):
        yield forest(sample.bins, sample.y, Growth(30, leaf_rows, sample.tried(0.5), True, share, 0.0), 40, rng)


MODELS: dict[str, Callable[[Sample], Iterator[Floats]]] = {
    "boosted trees on a line": boosting_on_a_line,
    "boosted random trees": random_boosting,
    "shallow boosted trees": shallow_boosting,
    "forest of random trees": random_forest,
    "Gaussian kernel": kernel,
    "additive model": additive,
    "linear model": linear,
}
