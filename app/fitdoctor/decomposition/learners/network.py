"""A network with one hidden layer of ReLUs, with scikit-learn's first weights, penalty and solvers.

Its parameters are one vector: each hidden unit's weights and then its bias, and then each output's likewise.
"""

import math

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Learner, Setup
from fitdoctor.decomposition.learners.compiling import Singles, compiled, inlined
from fitdoctor.decomposition.learners.elementary import ONE, ZERO
from fitdoctor.decomposition.learners.lbfgs import Stopping, minimize
from fitdoctor.decomposition.learners.losses import decide, to_slopes
from fitdoctor.decomposition.methods import BATCH_NUMBERS, NETWORK_PASSES, ROWS_FOR_ADAM, outputs_for
from fitdoctor.schemas.errors import InputError

# scikit-learn's defaults.
_PENALTY, _TOLERANCE, _PATIENCE, _BATCH = 1e-4, 1e-4, 10, 200
_LEARNING_RATE, _MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 1e-3, 0.9, 0.999, 1e-8
_STOPPING = Stopping(gradient=_TOLERANCE, gain=2.2e-9, iterations=NETWORK_PASSES)
# The moments of a dead unit decay for ever, and subnormal numbers are slow.
_NEGLIGIBLE = np.float32(1e-15)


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
        trials, rows = np.nonzero(counts)
        bounds = np.searchsorted(trials, np.arange(len(counts) + 1))
        drawn = self._inputs[rows], y[trials, rows], counts[trials, rows].astype(np.float32)

        def objective(points: Floats, problems: Integers) -> tuple[Floats, Floats]:
            return _evaluate(points, problems, width, self.setup.classes, bounds, *drawn)

        starts = np.array([self._first_parameters(width, chance) for chance in chances])
        return minimize(objective, starts, _STOPPING, has_unit_curvature=False)

    def _by_adam(self, width: int, y: Singles, counts: Floats, chances: list[np.random.Generator]) -> Floats:
        trained = []
        for targets, drawn, chance in zip(y, counts, chances, strict=True):
            state = np.zeros((3, len(first := self._first_parameters(width, chance))), np.float32)
            state[0], resample = first, np.repeat(np.arange(len(drawn)), drawn.astype(np.int64))
            best, stalled, steps = np.inf, 0, math.ceil(len(resample) / _BATCH)
            for epoch in range(NETWORK_PASSES):
                chance.shuffle(resample)
                loss = _epoch(state, epoch * steps, width, self.setup.classes, resample, self._inputs, targets)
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
def _evaluate(
    points: Floats,
    problems: Integers,
    width: int,
    classes: int,
    bounds: Integers,
    x: Singles,
    y: Singles,
    weights: Singles,
) -> tuple[Floats, Floats]:
    """The rows of each trial lie between two of the bounds."""
    losses, gradients = np.empty(len(problems)), np.empty((len(problems), points.shape[1]))
    parameters, gradient = np.empty(points.shape[1], np.float32), np.empty(points.shape[1], np.float32)
    for place in range(len(problems)):
        problem = problems[place]
        for index in range(len(parameters)):
            parameters[index] = points[problem, index]
        start, end = bounds[problem], bounds[problem + 1]
        losses[place] = _backpropagate(
            parameters, width, classes, x[start:end], y[start:end], weights[start:end], gradient
        )
        for index in range(len(parameters)):
            gradients[place, index] = gradient[index]
    return losses, gradients


@compiled
def _epoch(state: Singles, steps: int, width: int, classes: int, order: Integers, x: Singles, y: Singles) -> float:
    """Adam's `state` is the parameters, and the running mean and square of their gradients. Returns the mean loss."""
    batch, targets = np.empty((_BATCH, x.shape[1]), np.float32), np.empty(_BATCH, np.float32)
    ones, gradient, total = np.ones(_BATCH, np.float32), np.empty(state.shape[1], np.float32), 0.0
    for start in range(0, len(order), _BATCH):
        size, steps = min(_BATCH, len(order) - start), steps + 1
        _gather(order[start : start + size], x, y, batch, targets)
        total += size * _backpropagate(state[0], width, classes, batch[:size], targets[:size], ones[:size], gradient)
        rate = _LEARNING_RATE * math.sqrt(1 - _SQUARE_DECAY ** float(steps)) / (1 - _MEAN_DECAY ** float(steps))
        _adam_step(state[0], state[1], state[2], gradient, np.float32(rate))
    return total / len(order)


@inlined
def _gather(rows: Integers, x: Singles, y: Singles, batch: Singles, targets: Singles) -> None:
    for place in range(len(rows)):
        source, copy, targets[place] = x[rows[place]], batch[place], y[rows[place]]
        for feature in range(len(source)):
            copy[feature] = source[feature]


@inlined
def _adam_step(parameters: Singles, means: Singles, squares: Singles, gradient: Singles, rate: np.float32) -> None:
    for index in range(len(parameters)):
        slope = gradient[index] + _NEGLIGIBLE
        means[index] += np.float32(1 - _MEAN_DECAY) * (slope - means[index])
        squares[index] += np.float32(1 - _SQUARE_DECAY) * (slope * slope - squares[index])
        parameters[index] -= rate * means[index] / (np.sqrt(squares[index]) + np.float32(_EPSILON))


@compiled
def _backpropagate(
    parameters: Singles, width: int, classes: int, x: Singles, y: Singles, weights: Singles, gradient: Singles
) -> float:
    """Returns the mean loss with its penalty, and fills `gradient`. The last column of x is 1."""
    (rows, inputs), split = x.shape, width * x.shape[1]
    outputs = (len(parameters) - split) // (width + 1)
    inner, outer = parameters[:split].reshape(width, inputs), parameters[split:].reshape(outputs, width + 1)
    inner_slopes, outer_slopes = gradient[:split].reshape(width, inputs), gradient[split:].reshape(outputs, width + 1)
    hidden, room = np.empty((width, rows), np.float32), np.empty((outputs + 2, rows), np.float32)
    np.dot(inner, x.T, hidden)
    _forward(hidden, outer, room[:outputs])
    loss = to_slopes(room[:outputs], classes, y, weights, room[outputs:])
    _backward(hidden, outer, room[:outputs], outer_slopes, room[outputs])
    np.dot(hidden, x, inner_slopes)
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
