"""The floor in the metrics that do not follow from the loss.

Each is scored on the blend's held-out predictions, and then loses the avoidable share that `excess` finds.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.floor.excess import LABELS, NUMBERS, FloorEstimate, FloorEvidence, estimate, standard_error
from fitdoctor.schemas.scores import MetricFloor
from fitdoctor.stats.outcomes import Measure, find_measure
from fitdoctor.stats.scoring import Classified, Regressed, Scored
from fitdoctor.stats.thresholds import decided_by_others

Predicted = Classified | Regressed

# Each error goes as this power of the loss, and a ranking's as the loss itself. An absolute error is like the root of
# a squared one. The other two did best of four powers on the benchmark's tables of seeds 0 and 2.
_POWERS = {"mae": 0.5, "log_loss": 0.75, "f1": 0.75}
# An error rate's interval is too narrow for the other metrics of classes. This one covered 92% on seeds 0 to 3.
_OF_CLASSES = LABELS._replace(sampling=1.3, below=0.8, above=0.7)
# A blend by least squares can be certain and wrong, which a log loss punishes without bound. These are tried as the
# least probability of a class, times the number of classes.
_LEAST_CHANCES = (2e-4, 2e-3, 2e-2)
# The skew of the noise often changes with the prediction, so its median is taken in this many ranges of that.
_RANGES = 5


def following_from(loss: MetricFloor) -> list[MetricFloor]:
    """The metrics that are another way to write a mean squared error or an error rate."""
    errors = FloorEstimate(loss.best_possible, loss.low, loss.high), loss.reached, loss.dummy
    if loss.metric == "error_rate":
        return [_written("accuracy", lambda error: 1 - error, *errors)]
    explained = _written("r2", lambda error: 1 - error / loss.dummy if loss.dummy else 0.0, *errors)
    return [_written("rmse", math.sqrt, *errors), explained]


def floor_in(
    name: str, models: list[Predicted], dummy: Predicted, evidence: FloorEvidence, units: Integers, parts: Integers
) -> MetricFloor | None:
    """`models` starts with the blend. None where the scored rows do not define the metric."""
    measure = find_measure(dummy, name)
    assert measure is not None
    blend, *members = models
    ways = [scored for way in _ways_to_answer(blend, measure, parts) if (scored := measure.scorer(way))]
    if not ways or not (guessed := measure.scorer(dummy)):
        return None
    best = min(ways, key=_loss)
    error, others = _loss(best), filter(None, map(measure.scorer, members))
    own = evidence._replace(
        error=error,
        expected_error=error,
        standard_error=standard_error(best.losses, units, best.most_trials),
        reached=min(map(_loss, [best, guessed, *others])),
        is_rate=best.is_rate,
    )
    floor = estimate(own, _OF_CLASSES if evidence.is_labelled else NUMBERS, _POWERS.get(measure.name, 1))
    return _written(name, best.to_score, floor, own.reached, _loss(guessed))


def _written(
    name: str, to_score: Callable[[float], float], floor: FloorEstimate, reached: float, dummy: float
) -> MetricFloor:
    best, *ends = map(to_score, floor)
    return MetricFloor(
        metric=name, best_possible=best, low=min(ends), high=max(ends), reached=to_score(reached), dummy=to_score(dummy)
    )


def _loss(scored: Scored) -> float:
    """Rounding can leave a perfect score's just below 0."""
    return max(float(scored.losses.mean()), 0.0)


def _ways_to_answer(blend: Predicted, measure: Measure, parts: Integers) -> Iterator[Predicted]:
    """The blend aims at the mean, or at the likeliest class. Another metric may reward another answer."""
    yield blend
    if isinstance(blend, Regressed):
        yield replace(blend, prediction=blend.prediction + _median_misses(blend, parts))
    elif measure.name == "log_loss":
        assert blend.probability is not None
        for least in _LEAST_CHANCES:
            chances = blend.probability.clip(least / blend.classes)
            yield replace(blend, probability=chances / chances.sum(axis=1, keepdims=True))
    elif measure.name == "f1" and blend.positive is not None:
        yield decided_by_others(blend, measure.scorer, parts.astype(np.intp))


def _median_misses(blend: Regressed, parts: Integers) -> Floats:
    """For each row, of the rows in other parts that have a like prediction."""
    ranges = blend.prediction.argsort().argsort() * _RANGES // len(parts)
    misses, medians = blend.label - blend.prediction, np.zeros(len(parts))
    for part, place in np.unique(np.c_[parts, ranges], axis=0):
        if (others := (parts != part) & (ranges == place)).any():
            medians[(parts == part) & (ranges == place)] = np.median(misses[others])
    return medians
