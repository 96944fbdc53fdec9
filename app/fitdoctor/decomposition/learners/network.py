"""A network with one hidden layer of ReLUs, with scikit-learn's first weights, penalty and solvers.

Its parameters are one vector: each hidden unit's weights and then its bias, and then each output's likewise.
"""

import math
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Learner, Setup
from fitdoctor.decomposition.learners.compiling import Singles, compiled, inlined
from fitdoctor.decomposition.learners.elementary import ONE, ZERO
from fitdoctor.decomposition.learners.lbfgs import Stopping, minimize
from fitdoctor.decomposition.learners.losses import decide, to_slopes
from fitdoctor.decomposition.learners.products import multiply_add
from fitdoctor.decomposition.learners.vectors import LANES, padded
from fitdoctor.decomposition.methods import BATCH_NUMBERS, NETWORK_PASSES, ROWS_FOR_ADAM, outputs_for
from fitdoctor.schemas.errors import InputError

# scikit-learn's defaults.
_PENALTY, _TOLERANCE, _PATIENCE, _BATCH = 1e-4, 1e-4, 10, 200
_LEARNING_RATE, _MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 1e-3, 0.9, 0.999, 1e-8
_STOPPING = Stopping(gradient=_TOLERANCE, gain=2.2e-9, iterations=NETWORK_PASSES)
# The moments of a dead unit decay for ever, and subnormal numbers are slow.
_NEGLIGIBLE = np.float32(1e-15)


class Batches(NamedTuple):
    """Room for some batches of rows, laid out for both products, and for passing one through the network. Padded."""

    by_input: Singles
    """(batches, inputs, rows)"""
    by_row: Singles
    y: Singles
    weights: Singles
    sizes: Integers
    activities: Singles
    """Flat, as its shape follows each batch."""
    inner_slopes: Singles

    @classmethod
    def of(cls, batches: int, rows: int, inputs: int, width: int, outputs: int) -> Self:
        shapes = (batches, inputs, rows), (batches, rows, inputs), (batches, rows), (batches, rows)
        by_input, by_row, y, weights = (padded(shape, np.float32) for shape in shapes)
        activities, slopes = padded((width + outputs + 2, rows), np.float32), padded((width, inputs), np.float32)
        return cls(by_input, by_row, y, weights, np.zeros(batches, np.int64), activities.ravel(), slopes)


class Network(Learner):
    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        super().__init__(setup, x, at)
        self._inputs, self._inputs_at = (np.c_[each, np.ones(len(each))].astype(np.float32, "C") for each in (x, at))
        self._outputs = outputs_for(setup.classes)

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        fitted, (levels, spreads) = self.blank(len(counts)), self.target_scales(y, counts)
        targets = ((y - levels[:, None]) / spreads[:, None]).astype(np.float32)
        train = self._by_lbfgs if len(self.x) < ROWS_FOR_ADAM else self._by_adam
        for value, width in enumerate(self.setup.values.astype(int).tolist()):
            chances = [np.random.default_rng(seed) for seed in seeds.tolist()]
            trained = train(width, targets, counts, chances).astype(np.float32)
            if not np.isfinite(trained).all():
                raise InputError("source: a fit failed (it overflowed). Rescale the data, or set model.standardize.")
            scores = np.array([self._scores(width, parameters) for parameters in trained], float)
            if self.setup.classes:
                fitted.predictions[:, value] = decide(scores[:, None], y, counts)[:, 0]
            else:
                fitted.predictions[:, value] = levels[:, None] + spreads[:, None] * scores[:, 0]
        return fitted

    def _first_parameters(self, width: int, chance: np.random.Generator) -> Floats:
        """Glorot's."""
        layers = (self.x.shape[1], width), (width, self._outputs)
        return np.concatenate(
            [chance.uniform(-1, 1, (ins + 1) * outs) * math.sqrt(6 / (ins + outs)) for ins, outs in layers]
        )

    def _by_lbfgs(self, width: int, y: Singles, counts: Floats, chances: list[np.random.Generator]) -> Floats:
        most = int(np.count_nonzero(counts, axis=1).max())
        batches = Batches.of(len(counts), most, self._inputs.shape[1], width, self._outputs)
        for trial, drawn in enumerate(counts):
            _gather(np.flatnonzero(drawn), self._inputs, y[trial], batches, trial)
            batches.weights[trial, : batches.sizes[trial]] = drawn[drawn > 0]
        objective = partial(_evaluate, self.setup.classes, batches)
        starts = np.array([self._first_parameters(width, chance) for chance in chances])
        return minimize(objective, starts, _STOPPING, has_unit_curvature=False)

    def _by_adam(self, width: int, y: Singles, counts: Floats, chances: list[np.random.Generator]) -> Floats:
        trained, batch = [], Batches.of(1, _BATCH, self._inputs.shape[1], width, self._outputs)
        for targets, drawn, chance in zip(y, counts, chances, strict=True):
            state = np.zeros((3, len(first := self._first_parameters(width, chance))), np.float32)
            state[0], resample = first, np.repeat(np.arange(len(drawn)), drawn.astype(np.int64))
            best, stalled, steps = np.inf, 0, math.ceil(len(resample) / _BATCH)
            for epoch in range(NETWORK_PASSES):
                chance.shuffle(resample)
                loss = _epoch(state, epoch * steps, self.setup.classes, resample, self._inputs, targets, batch)
                best, stalled = min(best, loss), 0 if loss <= best - _TOLERANCE else stalled + 1
                if stalled > _PATIENCE:
                    break
            trained.append(state[0])
        return np.array(trained)

    def _scores(self, width: int, parameters: Singles) -> Singles:
        split = width * self._inputs.shape[1]
        inner, outer = parameters[:split].reshape(width, -1), parameters[split:].reshape(-1, width + 1)
        step = max(BATCH_NUMBERS // width, 1)
        parts = (self._inputs_at[start : start + step] for start in range(0, len(self.at), step))
        return np.hstack([outer[:, :-1] @ np.maximum(inner @ part.T, 0) + outer[:, -1:] for part in parts])


@compiled
def _evaluate(classes: int, batches: Batches, points: Floats, problems: Integers) -> tuple[Floats, Floats]:
    """Each problem has a batch of its own."""
    losses, gradients = np.empty(len(problems)), np.empty((len(problems), points.shape[1]))
    parameters, gradient = np.empty(points.shape[1], np.float32), np.empty(points.shape[1], np.float32)
    for place in range(len(problems)):
        problem = problems[place]
        for index in range(len(parameters)):
            parameters[index] = points[problem, index]
        losses[place] = _backpropagate(parameters, classes, batches, problem, gradient)
        for index in range(len(parameters)):
            gradients[place, index] = gradient[index]
    return losses, gradients


@compiled
def _epoch(state: Singles, steps: int, classes: int, order: Integers, x: Singles, y: Singles, batch: Batches) -> float:
    """Adam's `state` is the parameters, and the running mean and square of their gradients. Returns the mean loss."""
    gradient, total = np.empty(state.shape[1], np.float32), 0.0
    for start in range(0, len(order), _BATCH):
        size, steps = min(_BATCH, len(order) - start), steps + 1
        # A plain 0 would be a type of its own, and compiled for again.
        _gather(order[start : start + size], x, y, batch, np.int64(0))
        total += size * _backpropagate(state[0], classes, batch, np.int64(0), gradient)
        rate = _LEARNING_RATE * math.sqrt(1 - _SQUARE_DECAY ** float(steps)) / (1 - _MEAN_DECAY ** float(steps))
        _adam_step(state[0], state[1], state[2], gradient, np.float32(rate))
    return total / len(order)


@compiled
def _gather(rows: Integers, x: Singles, y: Singles, batches: Batches, batch: int | np.int64) -> None:
    """Makes these rows the batch, each with a weight of 1."""
    by_input, by_row, targets, weights = (
        batches.by_input[batch],
        batches.by_row[batch],
        batches.y[batch],
        batches.weights[batch],
    )
    batches.sizes[batch] = len(rows)
    for place in range(len(weights)):
        weights[place] = place < len(rows)
    # Input by input, so that the loop is long and many rows are on their way from memory at once.
    for place in range(len(rows)):
        targets[place] = y[np.uint64(rows[place])]
    for index in range(x.shape[1]):
        own = by_input[index]
        for place in range(len(rows)):
            own[place] = by_row[place, index] = x[np.uint64(rows[place]), index]


@inlined
def _adam_step(parameters: Singles, means: Singles, squares: Singles, gradient: Singles, rate: np.float32) -> None:
    for index in range(len(parameters)):
        slope = gradient[index] + _NEGLIGIBLE
        means[index] += np.float32(1 - _MEAN_DECAY) * (slope - means[index])
        squares[index] += np.float32(1 - _SQUARE_DECAY) * (slope * slope - squares[index])
        parameters[index] -= rate * means[index] / (np.sqrt(squares[index]) + np.float32(_EPSILON))


@inlined
def _backpropagate(
    parameters: Singles, classes: int, batches: Batches, batch: int | np.int64, gradient: Singles
) -> float:
    """Returns the mean loss with its penalty, and fills `gradient`. The last input is 1."""
    width, inputs, size = len(batches.inner_slopes), batches.by_input.shape[1], batches.sizes[batch]
    # The rows that fill the last vector have no weight.
    rows, split = size + -size % (2 * LANES), width * inputs
    y, weights = batches.y[batch][:rows], batches.weights[batch][:rows]
    outputs = (len(parameters) - split) // (width + 1)
    inner, outer = parameters[:split].reshape(width, inputs), parameters[split:].reshape(outputs, width + 1)
    inner_slopes, outer_slopes = gradient[:split].reshape(width, inputs), gradient[split:].reshape(outputs, width + 1)
    activities = batches.activities[: (width + outputs + 2) * rows].reshape(width + outputs + 2, rows)
    hidden, room = activities[:width], activities[width:]
    hidden.fill(0)
    multiply_add(hidden, inner, batches.by_input[batch], rows)
    _forward(hidden, outer, room[:outputs])
    loss = to_slopes(room[:outputs], classes, y, weights, room[outputs:])
    _backward(hidden, outer, room[:outputs], outer_slopes, room[outputs])
    batches.inner_slopes.fill(0)
    multiply_add(batches.inner_slopes, hidden, batches.by_row[batch][:size], inputs)
    for unit in range(width):
        for index in range(inputs):
            inner_slopes[unit, index] = batches.inner_slopes[unit, index]
    total = _sum(weights)
    return (loss + _penalize(inner, inner_slopes, total) + _penalize(outer, outer_slopes, total)) / float(total)


@inlined
def _forward(hidden: Singles, outer: Singles, scores: Singles) -> None:
    for output in range(len(outer)):
        own = scores[output]
        for row in range(len(own)):
            own[row] = outer[output, -1]
        for unit in range(len(hidden)):
            activity, weight = hidden[unit], outer[output, unit]
            for row in range(len(own)):
                own[row] += weight * (activity[row] if activity[row] > 0 else ZERO)


@inlined
def _backward(hidden: Singles, outer: Singles, slopes: Singles, outer_slopes: Singles, passed: Singles) -> None:
    """Fills `outer_slopes`, and overwrites each unit's input with the slope along it."""
    for output in range(len(outer)):
        outer_slopes[output, -1] = _sum(slopes[output])
    for unit in range(len(hidden)):
        activity = hidden[unit]
        for output in range(len(outer)):
            own, weight, total = slopes[output], outer[output, unit], ZERO
            for row in range(len(own)):
                total += own[row] * (activity[row] if activity[row] > 0 else ZERO)
                passed[row] = (passed[row] if output else ZERO) + weight * own[row]
            outer_slopes[output, unit] = total
        for row in range(len(activity)):
            activity[row] = passed[row] * np.float32(activity[row] > 0)


@inlined
def _penalize(layer: Singles, slopes: Singles, total_weight: np.float32) -> float:
    """Adds the penalty's slopes, turns sums over rows into means, and returns the penalty. Biases are free."""
    squares, share = ZERO, ONE / total_weight
    for unit in range(len(layer)):
        for index in range(layer.shape[1]):
            weight = layer[unit, index] * np.float32(index + 1 < layer.shape[1])
            slopes[unit, index] = (slopes[unit, index] + np.float32(_PENALTY) * weight) * share
            squares += weight * weight
    return float(_PENALTY * squares / 2)


@inlined
def _sum(numbers: Singles) -> np.float32:
    total = ZERO
    for index in range(len(numbers)):
        total += numbers[index]
    return total
