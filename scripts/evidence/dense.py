"""Dense networks, trained by compiled code: PyTorch would spend ten times as long between such small steps."""

from functools import partial
from itertools import pairwise

import numpy as np
from numba import njit
from numba.typed import List

from scripts.evidence.problems import Problem, any_table
from scripts.evidence.study import Levels, Log, Recipe, Study, grid, habits, log_uniform, network_log

# Multiplications in one pass of the widest network over all its epochs. Past it, one study costs as much as dozens.
_BUDGET = 1.5e9
_EVALUATED_ROWS = 300
# Reassociation lets the loops use vector instructions. A loss that becomes NaN must still show.
_compiled = njit(cache=True, fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")


def study(rng: np.random.Generator) -> Study:
    problem = any_table(rng).shuffled(rng)
    recipe = draw_recipe(rng, problem)
    cells = grid(rng, rates=4, capacities=2, extras=3, scheduled=recipe.schedule != "constant")
    train = partial(train_network, problem, recipe, rng.choice([1, 1, 1, 2.0]))
    return Study(problem.name, "log_loss" if problem.classes else "mse", recipe.schedule, train, cells)


def draw_recipe(rng: np.random.Generator, problem: Problem) -> Recipe:
    while True:
        adam, held_out = rng.random() < 0.67, int(rng.choice([300, 600, 1000]))
        recipe = Recipe(
            rows=min(int(log_uniform(rng, 300, 3200)), (len(problem.inputs) - held_out) // 2),
            held_out=held_out,
            batch=int(rng.choice([32, 64, 64, 128])),
            epochs=int(log_uniform(rng, 16, 80)),
            width=int(log_uniform(rng, 5, 200)),
            depth=int(rng.choice([1, 2, 2, 2, 3])),
            adam=adam,
            rate=log_uniform(rng, 1.5e-4, 2e-3) * (1 if adam else 8),
            **habits(rng, constant=0.8),
        )
        widths = _widths(problem, recipe.at(Levels(capacity=1)))
        work = sum(a * b for a, b in pairwise(widths)) * recipe.rows * recipe.epochs
        if work < _BUDGET and recipe.rows // recipe.batch >= recipe.evaluations:
            return recipe


def _widths(problem: Problem, recipe: Recipe) -> list[int]:
    return [problem.inputs.shape[1], *[recipe.width] * recipe.depth, problem.classes or problem.targets.shape[1]]


def train_network(problem: Problem, first: Recipe, gain: float, levels: Levels) -> Log:
    recipe = first.at(levels)
    rng, used = np.random.default_rng(recipe.seed), recipe.held_out + recipe.rows
    # Each layer's last row is its bias. A gain of 1 is PyTorch's default start.
    layers = [
        (rng.uniform(-gain, gain, (inputs + 1, outputs)) / inputs**0.5).astype(np.float32)
        for inputs, outputs in pairwise(_widths(problem, recipe))
    ]
    targets = np.eye(problem.classes)[problem.targets[:used]] if problem.classes else problem.targets[:used]
    keep = (rng.random(2**17 + recipe.batch * recipe.width, np.float32) >= recipe.dropout) / (1 - recipe.dropout)
    data = (np.ascontiguousarray(part, dtype=np.float32) for part in (problem.inputs[:used], targets, keep))
    evaluated = min(_EVALUATED_ROWS, recipe.rows) * (recipe.train_log == "evaluated")
    settings = bool(problem.classes), recipe.adam, recipe.weight_decay, recipe.held_out, evaluated, recipe.seed
    return network_log(recipe, *_fit(List(layers), *data, *recipe.batches(), *settings), bool(problem.classes))


@_compiled
def _fit(layers, inputs, targets, keep, rows, rates, stops, is_class, adam, decay, held_out, evaluated, seed):
    np.random.seed(seed)  # noqa: NPY002 (compiled code has its own generator)
    moments = [np.zeros((2, layer.size), np.float32) for layer in layers]
    by_step, by_stop, stop = np.zeros((len(rows), 2)), np.zeros((len(stops), 2, 2)), 0
    for step in range(len(rows)):
        signals = _forward(layers, inputs[rows[step]], keep)
        slope = signals[-1]
        by_step[step] = _score(slope, targets[rows[step]], is_class)
        for depth in range(len(layers) - 1, -1, -1):
            layer = layers[depth]
            gradient = np.zeros_like(layer)
            np.dot(signals[depth].T, slope, gradient[:-1])
            for row in slope:
                gradient[-1] += row
            if depth:
                slope = _through_relu(slope @ layer[:-1].T, signals[depth], keep[:64].max())
            _update(layer.ravel(), gradient.ravel(), moments[depth], rates[step], step + 1, adam, decay)
        if step + 1 == stops[stop]:
            for part, (start, end) in enumerate([(0, held_out), (held_out, held_out + evaluated)]):
                if end > start:
                    outputs = _forward(layers, inputs[start:end], keep[:0])[-1]
                    by_stop[stop, part] = _score(outputs, targets[start:end], is_class)
            stop += 1
    return by_step, by_stop


@_compiled
def _forward(layers, inputs, keep):
    """The input and each layer's output. Dropout masks are windows on `keep`, which is empty for an evaluation."""
    signals = [inputs]
    for depth, layer in enumerate(layers):
        signal, bias = signals[-1] @ layer[:-1], layer[-1]
        for row in range(len(signal)):
            for column in range(len(bias)):
                signal[row, column] += bias[column]
        if depth < len(layers) - 1:
            flat = signal.ravel()
            for unit in range(len(flat)):
                flat[unit] = max(flat[unit], np.float32(0))
            if len(keep):
                mask = keep[np.random.randint(len(keep) - len(flat)) :]  # noqa: NPY002
                for unit in range(len(flat)):
                    flat[unit] *= mask[unit]
        signals.append(signal)
    return signals


@_compiled
def _through_relu(slope, signal, scale):
    flat, active = slope.ravel(), signal.ravel()
    for unit in range(len(flat)):
        flat[unit] *= scale * np.float32(active[unit] > 0)
    return slope


@_compiled
def _score(outputs, targets, is_class):
    """The mean loss and error rate. The outputs are overwritten with the loss's slope."""
    if not is_class:
        outputs -= targets
        loss = (outputs**2).mean()
        outputs *= np.float32(2 / outputs.size)
        return np.array([float(loss), 0.0])
    loss = wrong = 0.0
    for row in range(len(outputs)):
        logits, target = outputs[row], targets[row]
        top, right, total = logits[0], np.float32(0), np.float32(0)
        for column in range(len(logits)):
            top = max(top, logits[column])
            right += logits[column] * target[column]
        for column in range(len(logits)):
            logits[column] = np.exp(logits[column] - top)
            total += logits[column]
        for column in range(len(logits)):
            logits[column] = (logits[column] / total - target[column]) / np.float32(len(outputs))
        loss += np.log(total) + top - right
        wrong += right < top
    return np.array([loss, wrong]) / len(outputs)


@_compiled
def _update(weights, gradient, moments, rate, step, adam, decay):
    """AdamW, or SGD with a momentum of 0.9."""
    first, second, single = moments[0], moments[1], np.float32
    shrink = single(1 - rate * decay * (1 if adam else 0.1))
    if not adam:
        for each in range(len(weights)):
            first[each] = single(0.9) * first[each] + gradient[each]
            weights[each] = shrink * weights[each] - rate * first[each]
        return
    size = single(rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step))
    for each in range(len(weights)):
        first[each] = single(0.9) * first[each] + single(0.1) * gradient[each]
        second[each] = single(0.999) * second[each] + single(0.001) * gradient[each] ** 2
        weights[each] = shrink * weights[each] - size * first[each] / (np.sqrt(second[each]) + single(1e-8))
