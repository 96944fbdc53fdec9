"""What logistic regression and a network minimize, and how scores become labels.

Scores are (outputs, rows). Two classes have one output, the log odds of the second.
"""

import numpy as np

from fitdoctor.decomposition.arrays import Flags, Floats
from fitdoctor.decomposition.learners.compiling import Singles, compiled, inlined
from fitdoctor.decomposition.learners.elementary import ONE, TWO, ZERO, exp, log, log1p


@compiled
def decide(scores: Floats, y: Floats, counts: Floats) -> Floats:
    """From scores as (trials, values, outputs, points) to labels, of those that each trial drew."""
    trials, values, outputs, points = scores.shape
    labels, tops, is_drawn = np.zeros((trials, values, points)), np.empty(points), np.empty(outputs + 1, np.bool_)
    for trial in range(trials):
        _mark_drawn(y[trial % len(y)], counts[trial], max(outputs, 2), is_drawn)
        for value in range(values):
            _pick(scores[trial, value], is_drawn, tops, labels[trial, value])
    return labels


@inlined
def _mark_drawn(y: Floats, counts: Floats, unseen: int, is_drawn: Flags) -> None:
    is_drawn.fill(False)
    for row in range(len(y)):
        if counts[row] and not is_drawn[int(y[row])]:
            is_drawn[int(y[row])], unseen = True, unseen - 1
            if not unseen:
                return


@inlined
def _pick(scores: Floats, is_drawn: Flags, tops: Floats, labels: Floats) -> None:
    is_pair = len(scores) == 1
    tops.fill(0.0 if is_pair and is_drawn[0] else -np.inf)
    for output in range(len(scores)):
        own, label = scores[output], float(output + is_pair)
        for point in range(len(labels) if is_drawn[output + is_pair] else 0):
            is_higher = own[point] > tops[point]
            labels[point] = label if is_higher else labels[point]
            tops[point] = own[point] if is_higher else tops[point]


@inlined
def to_slopes(scores: Singles, classes: int, y: Singles, weights: Singles, spare: Singles) -> float:
    """Returns the weighted sum of the rows' losses, and overwrites each score with that sum's slope along it.

    The loss is half the squared error, or for labels the cross-entropy. `spare` is (2, rows).
    """
    if classes > 2:
        return _softmax(scores, y, weights, spare[0], spare[1])
    total, own = ZERO, scores[0]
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
    return float(total)


@inlined
def _softmax(scores: Singles, y: Singles, weights: Singles, tops: Singles, sums: Singles) -> float:
    total = ZERO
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
    return float(total)
