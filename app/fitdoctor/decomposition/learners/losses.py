"""What logistic regression and a network minimize, and how their scores become labels.

Scores are (outputs, rows). Two classes have one output, the log odds of the second.
"""

import numpy as np

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.decomposition.learners.compiling import Singles, compiled, inlined
from fitdoctor.decomposition.learners.elementary import ONE, TWO, ZERO, exp, log, log1p


def outputs_for(classes: int) -> int:
    return classes if classes > 2 else 1


@compiled
def decide(scores: Singles, y: Floats, counts: Floats, labels: Floats) -> None:
    """Fills `labels` (values, points) from one trial's scores (values, outputs, points), with labels that it drew."""
    values, outputs, points = scores.shape
    is_drawn, tops = np.zeros(max(outputs, 2), np.bool_), np.empty(points, np.float32)
    for row in range(len(y)):
        is_drawn[np.uint32(y[row])] |= counts[row] > 0
    for value in range(values):
        for point in range(points):
            labels[value, point] = is_drawn[1] & ((scores[value, 0, point] > 0) | ~is_drawn[0])
            tops[point] = -np.inf
        for label in range(outputs if outputs > 1 else 0):
            for point in range(points if is_drawn[label] else 0):
                if scores[value, label, point] > tops[point]:
                    tops[point], labels[value, point] = scores[value, label, point], label


@inlined
def to_slopes(scores: Singles, classes: int, y: Singles, weights: Singles, spare: Singles) -> float:
    """Returns the weighted sum of the rows' losses, and overwrites each score with that sum's slope along it.

    The loss is half the squared error, or for labels the cross-entropy. `spare` is (2, rows).
    """
    if classes > 2:
        return _softmax(scores, y, weights, spare[0], spare[1])
    total, own = 0.0, scores[0]
    if classes:
        for row in range(len(y)):
            sign = ONE - TWO * y[row]
            wrong = sign * own[row]
            odds = exp(-abs(wrong))
            total += weights[row] * ((wrong if wrong > 0 else ZERO) + log1p(odds))
            own[row] = weights[row] * sign * (ONE if wrong > 0 else odds) / (ONE + odds)
    else:
        for row in range(len(y)):
            miss = own[row] - y[row]
            own[row] = weights[row] * miss
            total += own[row] * miss / TWO
    return total


@inlined
def _softmax(scores: Singles, y: Singles, weights: Singles, tops: Singles, sums: Singles) -> float:
    total = 0.0
    for row in range(len(y)):
        tops[row], sums[row] = -np.inf, 0
    for label in range(len(scores)):
        own = scores[label]
        for row in range(len(y)):
            tops[row] = own[row] if own[row] > tops[row] else tops[row]
    for label in range(len(scores)):
        own, code = scores[label], np.float32(label)
        for row in range(len(y)):
            behind = own[row] - tops[row]
            total -= weights[row] * behind * np.float32(y[row] == code)
            own[row] = exp(behind)
            sums[row] += own[row]
    for row in range(len(y)):
        total += weights[row] * log(sums[row])
        sums[row] = ONE / sums[row]
    for label in range(len(scores)):
        own, code = scores[label], np.float32(label)
        for row in range(len(y)):
            own[row] = weights[row] * (own[row] * sums[row] - np.float32(y[row] == code))
    return total
