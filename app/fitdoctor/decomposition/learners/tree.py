"""A decision tree, a random forest and gradient boosting, each with scikit-learn's defaults."""

import math

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Learner, Setup
from fitdoctor.decomposition.learners.cart import count_classes, grow
from fitdoctor.decomposition.learners.chance import draw_with_replacement
from fitdoctor.decomposition.learners.compiling import compiled, inlined
from fitdoctor.decomposition.learners.elementary import highest
from fitdoctor.decomposition.learners.grower import Grower, Rules
from fitdoctor.decomposition.methods import BOOSTED_DEPTH, FOREST_TREES, forest_tries

_LEARNING_RATE = 0.1
# As in scikit-learn: a leaf whose probabilities are this sure takes no step.
_NO_CURVATURE = 1e-150


class Trees(Learner):
    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        super().__init__(setup, x, at)
        self._grower, self._values = self._prepare(), setup.values.astype(np.int64)

    def _prepare(self) -> Grower:
        return Grower.of(self.x, self.at, self.setup.classes, self.x.shape[1])


class Tree(Trees):
    """One deep tree answers for every depth."""

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        fitted = self.blank(len(counts))
        rules = Rules(int(self._values[-1]), 1, self.setup.classes, is_whole=False)
        _trees(self._grower, rules, self._values, y, counts, seeds, fitted.predictions)
        return fitted


class Forest(Trees):
    """Each tree is grown for one leaf size after another, and keeps the splits that the next one allows."""

    def _prepare(self) -> Grower:
        return Grower.of(self.x, self.at, self.setup.classes, forest_tries(self.x.shape[1], self.setup.classes))

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        fitted, rows, classes = self.blank(len(counts)), len(self.x), self.setup.classes
        for trial, drawn in enumerate(counts):
            resample = np.repeat(np.arange(rows, dtype=np.uint32), drawn.astype(np.int64))
            totals = np.zeros((len(self._values), len(self.at), max(classes, 1)))
            _forests(self._grower, self._values, classes, y[trial % len(y)], resample, seeds[trial], totals)
            fitted.predictions[trial] = totals.argmax(axis=2) if classes else totals[..., 0] / FOREST_TREES
        return fitted


class Boosting(Trees):
    """The longest run passes through every shorter one."""

    def _prepare(self) -> Grower:
        return Grower.of(self.x, self.at, 0, self.x.shape[1])

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        fitted, rules = self.blank(len(counts)), Rules(BOOSTED_DEPTH, 1, 0, is_whole=True)
        for trial, drawn in enumerate(counts):
            targets, labels, start = self._start(y[trial % len(y)], drawn)
            scores = np.repeat(start[:, None], len(self.x) + len(self.at), axis=1)
            predictions = fitted.predictions[trial]
            _boost(self._grower, rules, self._values, len(labels), targets, drawn, seeds[trial], scores, predictions)
            if len(labels):
                predictions[:] = labels[predictions.astype(np.int64)]
        return fitted

    def _start(self, y: Floats, drawn: Floats) -> tuple[Floats, Floats, Floats]:
        """The targets, the labels that were drawn and that these now index, and each output's first score."""
        if not self.setup.classes:
            return y, np.empty(0), np.array([np.average(y, weights=drawn)])
        labels = np.unique(y[drawn > 0])
        codes = np.searchsorted(labels, y)
        logs = np.log(np.bincount(codes, drawn)[: len(labels)])
        return codes.astype(float), labels, np.diff(logs) if len(labels) == 2 else logs


@compiled
def _trees(
    grower: Grower, rules: Rules, depths: Integers, y: Floats, counts: Floats, seeds: Seeds, predictions: Floats
) -> None:
    for trial in range(len(counts)):
        for index in range(grow(grower, rules, y[trial % len(y)], counts[trial], counts[trial], seeds[trial])):
            node = grower.nodes[index]
            for value in range(len(depths)):
                if depths[value] == node.depth or (node.is_leaf and depths[value] > node.depth):
                    for place in range(node.first, node.last):
                        predictions[trial, value, grower.points[place]] = node.answer


@compiled
def _forests(
    grower: Grower, leaves: Integers, classes: int, y: Floats, resample: Integers, seed: np.uint64, totals: Floats
) -> None:
    """Each tree draws again from the resample, in which two copies of a row are two samples toward a leaf's size."""
    drawn, weights, samples = np.zeros(len(resample)), np.empty(len(y)), np.empty(len(y))
    for _ in range(FOREST_TREES):
        seed = draw_with_replacement(seed, drawn)
        for row in range(len(y)):
            weights[row] = samples[row] = 0
        for copy in range(len(resample)):
            weights[resample[copy]] += drawn[copy]
            samples[resample[copy]] += drawn[copy] > 0
            drawn[copy] = 0
        for value in range(len(leaves)):
            nodes = grow(grower, Rules(len(y), leaves[value], classes, False, value > 0), y, weights, samples, seed)
            _add_leaves(grower, nodes, y, totals[value])
            for index in range(nodes if value + 1 < len(leaves) else 0):
                grower.earlier_nodes[index] = grower.nodes[index]


@inlined
def _add_leaves(grower: Grower, nodes: int, y: Floats, totals: Floats) -> None:
    """Adds to each point its leaf's mean, or its leaf's share of each class."""
    by_class = grower.by_class[0]
    for index in range(nodes):
        node = grower.nodes[index]
        if not node.is_leaf or node.first == node.last:
            continue
        if len(by_class):
            count_classes(grower, grower.rows[node.start : node.end], y)
        for point in grower.points[node.first : node.last]:
            if not len(by_class):
                totals[point, 0] += node.answer
            for label in range(len(by_class)):
                totals[point, label] += by_class[label] / node.weight


@compiled
def _boost(
    grower: Grower,
    rules: Rules,
    rounds: Integers,
    classes: int,
    y: Floats,
    weights: Floats,
    seed: np.uint64,
    scores: Floats,
    predictions: Floats,
) -> None:
    """`scores` is (outputs, rows and then points). Two classes have one output, the log odds of the second."""
    residuals, done = np.zeros((len(scores), len(y))), 0
    for value in range(len(rounds)):
        for _ in range(done, rounds[value]):
            _find_residuals(scores, classes, y, weights, residuals)
            for output in range(len(scores)):
                seed += np.uint64(1)
                nodes = grow(grower, rules, residuals[output], weights, weights, seed)
                _step(grower, nodes, classes, residuals[output], weights, scores[output])
        done = rounds[value]
        for point in range(predictions.shape[1]):
            own = scores[:, len(y) + point]
            predictions[value, point] = own[0] if classes == 0 else own[0] >= 0 if classes == 2 else highest(own)


@inlined
def _find_residuals(scores: Floats, classes: int, y: Floats, weights: Floats, residuals: Floats) -> None:
    if classes == 0:
        for row in range(len(y)):
            residuals[0, row] = y[row] - scores[0, row]
        return
    for row in range(len(y)):
        if not weights[row]:
            continue
        if classes == 2:
            residuals[0, row] = y[row] - 1 / (1 + math.exp(-scores[0, row]))
            continue
        top, total = scores[highest(scores[:, row]), row], 0.0
        for label in range(classes):
            residuals[label, row] = math.exp(scores[label, row] - top)
            total += residuals[label, row]
        for label in range(classes):
            residuals[label, row] = (y[row] == label) - residuals[label, row] / total


@inlined
def _step(grower: Grower, nodes: int, classes: int, residuals: Floats, weights: Floats, scores: Floats) -> None:
    """Moves each leaf's scores by its mean residual, or for labels by Friedman's Newton step."""
    for index in range(nodes):
        node = grower.nodes[index]
        if not node.is_leaf:
            continue
        rows, step = grower.rows[node.start : node.end], _LEARNING_RATE * node.answer
        if classes:
            curvature = 0.0
            for row in rows:
                curvature += weights[row] * abs(residuals[row]) * (1 - abs(residuals[row])) / node.weight
            step *= (1 - (classes > 2) / classes) / curvature if curvature > _NO_CURVATURE else 0
        for row in rows:
            scores[row] += step
        for point in grower.points[node.first : node.last]:
            scores[len(weights) + point] += step
