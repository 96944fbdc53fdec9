"""How much a loss changed between two groups of seeds, folds or examples, and how sure that is."""

import math
from typing import NamedTuple

from fitdoctor.schemas.breakdown import Outcome
from fitdoctor.schemas.codes import Method
from fitdoctor.schemas.metric import Metric
from fitdoctor.stats.intervals import (
    TAIL,
    Floats,
    critical_value,
    examples_interval,
    is_pass_or_fail,
    mean_of,
    newcombe_interval,
    skewed_interval,
    variance_of,
)

# The chance that a repeat with the suggested number of seeds or examples finds a difference that is really there.
POWER = 0.8

# How far one seed moves a loss, as a share of it, where nothing measures that. benchmarks/compare.py checks it.
_USUAL_SHARE_OF_LOSS = 0.08
# A score with no perfect value is measured from 0, which is far from where its errors lie.
_USUAL_SHARE_OF_SCORE = 0.02
# Seeds move a rate about as much as drawing the validation rows anew does. This many are assumed.
USUAL_ROWS = 500
# However many rows there are, they still move it by this share of the errors.
_LEAST_SHARE_OF_RATE = 0.01

# Ten scores may be ten folds, or five folds twice. The second gives the wider interval, so it is assumed.
USUAL_FOLDS = 5

# Fewer runs than this all fall on one side of their mean too often.
_RUNS_THAT_CAN_AGREE = 3
# That is a second test of the same runs, so it is given only a fifth of the false alarms.
_AGREEMENT_SHARE = 0.2
# Sums of the same numbers in another order differ by this share, which is no change.
_ROUNDING = 1e-12


class Difference(NamedTuple):
    """The loss after a change less the loss before it, with its interval."""

    value: float
    low: float
    high: float
    method: Method
    spread: float
    """With n scores on each side, the standard error would be this over the root of n."""

    @property
    def outcome(self) -> Outcome:
        return "worse" if self.low > 0 else "better" if self.high < 0 else "unclear"

    def count_to_detect(self, size: float) -> float:
        """How many scores on each side would show a difference of this size, with Guenther's correction for t."""
        if not size:
            return math.inf
        alarm = critical_value(TAIL)
        ratio = (alarm + critical_value(1 - POWER)) * self.spread / size
        return ratio * ratio + alarm * alarm / (2 if self.method.startswith("paired") else 4)


def usual_seed_spread(metric: Metric, loss: float, rows: int | None = None) -> float:
    """The standard deviation to assume between seeds. `loss` is measured from the perfect score, if there is one."""
    if metric.perfect is None:
        return _USUAL_SHARE_OF_SCORE * abs(loss)
    if metric.is_rate and loss < 1:
        return max(math.sqrt(max(loss, 0.0) * (1 - loss) / (rows or USUAL_ROWS)), _LEAST_SHARE_OF_RATE * loss)
    return loss * max(_USUAL_SHARE_OF_LOSS, metric.spread / math.sqrt(rows) if rows else 0.0)


def with_known_spread(before: Floats, after: Floats, spread: float, tail: float = TAIL) -> Difference:
    """For runs whose standard deviation is given or assumed, which a single run on each side cannot measure."""
    change = _change(before, after)
    margin = critical_value(tail) * spread * math.sqrt(1 / len(before) + 1 / len(after))
    return Difference(change, change - margin, change + margin, "known_spread", spread * math.sqrt(2))


def shared_rows(scores: int, folds: int | None) -> float:
    """How many times as uncertain the mean of these folds is as that of fresh data (Nadeau and Bengio, 2003).

    Repeating a cross-validation brings no new rows, so the share that is held out sets a floor.
    """
    return math.sqrt(1 + scores / max((folds or min(scores, USUAL_FOLDS)) - 1, 1))


def between_runs(before: Floats, after: Floats, tail: float = TAIL, widening: float = 1.0) -> Difference:
    """Welch's interval. A side with a single run is taken to vary as the other side does."""
    change, counts = _change(before, after), (len(before), len(after))
    variances = [widening**2 * variance_of(side) for side in (before, after) if len(side) > 1]
    first, second = variances[0] / counts[0], variances[-1] / counts[1]
    degrees: float = max(counts) - 1
    if min(counts) > 1 and first + second:
        share = first / (first + second)
        degrees = 1 / (share**2 / (counts[0] - 1) + (1 - share) ** 2 / (counts[1] - 1))
    margin = critical_value(tail, degrees) * math.sqrt(first + second)
    found = Difference(change, change - margin, change + margin, "welch", math.sqrt(variances[0] + variances[-1]))
    return _if_all_agree(found, before, after, tail) if found.outcome == "unclear" and widening == 1 else found


def _if_all_agree(found: Difference, before: Floats, after: Floats, tail: float) -> Difference:
    """A change that makes runs erratic widens Welch's interval until it shows nothing, as with 0.97, 0.97, 0.97
    against 0.9, 0.6, 0.8. If even the nearest new run lies far outside the old ones' noise, that is a finding."""
    if len(before) < 2 or len(after) < _RUNS_THAT_CAN_AGREE:
        return found
    noise = float(before.std(ddof=1)) * math.sqrt(1 / len(before) + 1 / len(after))
    margin = critical_value(tail * _AGREEMENT_SHARE, len(before) - 1) * noise
    if (least := _change(before, after.min(keepdims=True)) - margin) > 0:
        return found._replace(low=least)
    if (most := _change(before, after.max(keepdims=True)) + margin) < 0:
        return found._replace(high=most)
    return found


def between_paired_runs(before: Floats, after: Floats, tail: float = TAIL, widening: float = 1.0) -> Difference:
    """Student's interval of the differences. Those of folds are widened."""
    change, count = _change(before, after), len(before)
    spread = math.sqrt(variance_of(after - before)) * widening
    margin = critical_value(tail, count - 1) * spread / math.sqrt(count)
    method: Method = "paired_runs" if widening == 1 else "paired_folds"
    return Difference(change, change - margin, change + margin, method, spread)


def between_examples(before: Floats, after: Floats, is_rate: bool = False, tail: float = TAIL) -> Difference:
    """For different examples on each side: the two intervals are joined as Newcombe (1998) does for shares."""
    old, new = examples_interval(before, is_rate, tail), examples_interval(after, is_rate, tail)
    change = _change(before, after)
    return Difference(change, *newcombe_interval(change, new, old), "examples", math.sqrt(before.var() + after.var()))


def between_paired_examples(before: Floats, after: Floats, tail: float = TAIL) -> Difference:
    """For the same examples on both sides."""
    change, changes, count = _change(before, after), after - before, len(before)
    if count > 1 and not (is_pass_or_fail(before) and is_pass_or_fail(after)):
        mean, low, high = skewed_interval(changes, tail)
        return Difference(change, change + low - mean, change + high - mean, "paired_examples", float(changes.std()))
    # Bonett and Price (2012) add one example that broke and one that was fixed. It then agrees closely with McNemar's
    # exact test, and has a width where no example changed.
    broke, fixed = (float((changes > 0).sum()) + 1) / (count + 2), (float((changes < 0).sum()) + 1) / (count + 2)
    spread = math.sqrt(broke + fixed - (broke - fixed) ** 2)
    margin = critical_value(tail) * spread / math.sqrt(count + 2)
    low, high = max(broke - fixed - margin, -1.0), min(broke - fixed + margin, 1.0)
    return Difference(change, min(low, change), max(high, change), "paired_examples", spread)


def _change(before: Floats, after: Floats) -> float:
    old, new = mean_of(before), mean_of(after)
    return 0.0 if math.isclose(old, new, rel_tol=_ROUNDING) else new - old
