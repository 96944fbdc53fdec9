"""Settles a request's metric and unit, turns its scores into errors, once, and turns results back."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fitdoctor.schemas import numerals
from fitdoctor.schemas.codes import Unit
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_MAGNITUDE
from fitdoctor.schemas.metric import Metric, find_metric, loss_behind
from fitdoctor.schemas.observations import Observation
from fitdoctor.schemas.scores import Counts, EstimatedBest, Point, Score, Share, read_phrase
from fitdoctor.stats.floats import tidy

# Single precision can put a perfect score a hair past its bound.
_ROUNDING = 1e-6
# Halfway, as a ratio, between two rates in one unit and a fraction beside a percentage.
_MIXED_RATIO = 10
# Read as a fraction, a training error would lie this near validation only if it was meant as one.
_AS_FRACTION = (0.5, 1.25)
_IN_WORDS = {
    "error_rate": "error rate",
    "log_loss": "log loss",
    "balanced_accuracy": "balanced accuracy",
    "average_precision": "average precision",
    "roc_auc": "AUC",
    "wer": "word error rate",
    "cer": "character error rate",
    "f1": "F1",
    "map": "mAP",
    "map50": "mAP50",
    "r2": "R²",
}

Floats = NDArray[np.float64]
Values = TypeVar("Values", float, Floats)
Written = Score | Floats | None
# The best and the worst that a word error rate shows, as a fraction, in a run that learned nothing.
_WORDS_INSERTED = 1.5, 5.0


class Scale:
    """An error is lower where the score is better, 0 at a perfect score, and a fraction for a rate."""

    def __init__(self, metric: Metric, unit: Unit | None) -> None:
        self.metric, self.unit = metric, unit
        # A sentence tells of the loss behind a negated scorer.
        loss = loss_behind(metric.name)
        self.name = loss or _IN_WORDS.get(metric.name, metric.name)
        self.said_sign = -1 if loss else 1
        self.higher_is_said_better = metric.higher_is_better and not loss
        self.factor = 100.0 if unit == "percent" else 1.0
        self.has_perfect = metric.perfect is not None

    def error(self, score: Values) -> Values:
        offset = score / self.factor - (self.metric.perfect or 0.0)
        return -offset if self.metric.higher_is_better else offset

    def score(self, error: float) -> float:
        offset = -error if self.metric.higher_is_better else error
        return tidy((offset + (self.metric.perfect or 0.0)) * self.factor)

    def distance(self, difference: float) -> float:
        return tidy(difference * self.factor)

    def is_share(self, errors: Floats) -> bool:
        """Whether the mean of these errors can only lie between 0 and 1."""
        return self.metric.is_rate and self.metric.worst in (0, 1) and 0 <= float(np.mean(errors)) <= 1

    def say(self, error: float) -> str:
        return numerals.score(self.said_sign * self.score(error), self.unit)

    def say_distance(self, difference: float) -> str:
        return numerals.distance(abs(difference) * self.factor, self.unit)

    def spelled_out(self, field: str, written: str | Counts) -> float:
        """A phrase or a pair of counts, as a number in the request's units."""
        share = read_phrase(written) if isinstance(written, str) else Share(written.correct / written.total, "right")
        if share.side is None and field == "target" and self.metric.name in ("loss", "log_loss"):
            raise InputError(
                "target: this is a rate, such as an accuracy, and the scores are a loss. "
                "Set metric to the one that you mean, or write a plain number."
            )
        if share.side is None:
            return tidy(share.fraction * self.factor)
        if not self.metric.counts_answers:
            raise InputError(
                f"{field}: right and wrong answers give an accuracy or an error_rate, not {self.metric.name}. "
                "Send a number, or change metric."
            )
        as_written = (share.side == "right") == self.metric.higher_is_better
        return tidy((share.fraction if as_written else 1 - share.fraction) * self.factor)


class _Span(NamedTuple):
    lowest: float
    highest: float


def is_good(point: Point) -> bool:
    """Whether a point of a series holds a score; NaN fails the comparison."""
    return point is not None and abs(point) <= MAX_MAGNITUDE


def as_array(series: Sequence[Point]) -> Floats:
    """A series with NaN for every failed point."""
    values = np.fromiter(series, float, len(series))
    values[np.abs(values) > MAX_MAGNITUDE] = np.nan
    return values


def choose_scale(observation: Observation, own_scores: Mapping[str, Written], unit: Unit | None = None) -> Scale:
    metric = _metric("", observation.metric, observation.higher_is_better, observation.unit)
    context, best, scores = observation.context, observation.best_possible, dict(own_scores)
    if best is not None and not isinstance(best, EstimatedBest):
        scores["best_possible"] = best
    for field, score in (("dummy", observation.dummy), ("target", observation.target), ("context.test", context.test)):
        if score is not None:
            scores[field] = score
    if retention := context.retention:
        scores |= {"context.retention.before": retention.before, "context.retention.after": retention.after}
    return _scale(metric, observation.unit or unit, scores)


def own_scale(
    field: str, name: str, higher_is_better: bool | None, scores: Mapping[str, Written], unit: Unit | None = None
) -> Scale:
    """For scores that measure something other than the request's metric."""
    metric = _metric(f"{field}.", name, higher_is_better, None)
    return _scale(metric, unit, {f"{field}.{side}": written for side, written in scores.items()})


def is_percent(rates: Floats | float) -> bool:
    """A rate above 1 is in percent."""
    largest = np.fmax.reduce(np.abs(rates), initial=0.0) if isinstance(rates, np.ndarray) else abs(rates)
    return bool(largest > 1 + _ROUNDING)


def can_take(metric: Metric, scores: Floats) -> bool:
    """Whether these finite scores lie within the metric's range, a rate as a fraction or in percent."""
    try:
        _scale(metric, "percent" if metric.is_rate else None, {"": scores})
    except InputError:
        return False
    return True


def may_be_fraction(train: float, validation: float) -> bool:
    """Whether a training error beside a validation error in percent looks as if it was typed as a fraction."""
    return train <= 1 and _AS_FRACTION[0] * validation <= 100 * train <= _AS_FRACTION[1] * validation


def _metric(prefix: str, name: str, higher_is_better: bool | None, unit: Unit | None) -> Metric:
    metric = find_metric(name)
    if metric is None:
        if higher_is_better is None:
            raise InputError(
                f'{prefix}metric: "{name}" is not known. Add {prefix}higher_is_better (true or false), '
                "or use a known name such as error_rate, accuracy, loss, mse or r2."
            )
        if unit is None:
            return Metric(name, higher_is_better)
        return Metric(name, higher_is_better, perfect=float(higher_is_better), is_rate=True)
    if higher_is_better not in (None, metric.higher_is_better):
        raise InputError(
            f"{prefix}higher_is_better: {'higher' if metric.higher_is_better else 'lower'} is better for "
            f"{metric.name}. Remove this field, or give the metric a name of your own."
        )
    return metric


def _scale(metric: Metric, unit: Unit | None, scores: Mapping[str, Written]) -> Scale:
    spans = dict(_spans(scores))
    # A likelihood or an adversarial loss can be negative, and then 0 is not its perfect score.
    if metric.name == "loss" and any(span.lowest < 0 for span in spans.values()):
        metric = replace(metric, perfect=None)
    scale = Scale(metric, (unit or _infer_unit(metric, spans)) if metric.is_rate else None)
    for field, written in scores.items():
        if isinstance(written, str):
            _check_phrase(scale, field, written, spans)
    for field, span in spans.items():
        _check_range(scale, field, span.lowest)
        if span.highest != span.lowest:
            _check_range(scale, field, span.highest)
    return scale


def _spans(scores: Mapping[str, Written]) -> Iterator[tuple[str, _Span]]:
    """The range of each field that is written in plain numbers."""
    for field, written in scores.items():
        if isinstance(written, (int, float)):
            yield field, _Span(written, written)
        elif isinstance(written, (list, np.ndarray)):
            values = as_array(written) if isinstance(written, list) else written
            if not math.isnan(highest := np.fmax.reduce(values)):
                yield field, _Span(float(np.fmin.reduce(values)), float(highest))


def _infer_unit(metric: Metric, spans: Mapping[str, _Span]) -> Unit:
    sizes = {field: max(span.highest, -span.lowest) for field, span in spans.items()}
    largest = max(sizes, key=sizes.__getitem__, default=None)
    if largest is None or not is_percent(sizes[largest]):
        return "fraction"
    # Inserted words take a word error rate past 1, so a curve of it that reaches down to there is no percentage.
    span = spans.get("validation") or spans.get("secondary.validation")
    is_curve = metric.worst is None and span is not None and span.lowest < span.highest == sizes[largest]
    if span and is_curve and span.lowest < _WORDS_INSERTED[0] and span.highest < _WORDS_INSERTED[1]:
        return "fraction"
    # A training error or a noise floor of 0.2% beside 20% is ordinary. A validation error is not, nor are both at once.
    has_small_reference = 0 < sizes.get("best_possible", 0) <= 1 or 0 < sizes.get("target", 0) <= 1
    for field, size in sizes.items():
        if size > 1:
            continue
        suspect = metric.higher_is_better or field == "validation"
        suspect |= field == "train" and has_small_reference and may_be_fraction(size, sizes[largest])
        # A target of 0.3 beside an error of 25% is far more likely 30% than 0.3%.
        suspect |= field == "target" and span is not None and _MIXED_RATIO * size < span.lowest
        if suspect and size > 0 and sizes[largest] > _MIXED_RATIO * size:
            raise InputError(
                f"{field} ({size:g}) looks like a fraction and {largest} ({sizes[largest]:g}) like a percentage. "
                'Write both in one unit, or set unit to "percent" if they are.'
            )
    return "percent"


def _check_phrase(scale: Scale, field: str, phrase: str, spans: Mapping[str, _Span]) -> None:
    _check_range(scale, field, scale.spelled_out(field, phrase))
    if scale.unit is None and any(span.highest > 1 for span in spans.values()):
        raise InputError(
            f'{field}: "{phrase}" is read as {read_phrase(phrase).fraction:g}, but the other scores are above 1. '
            "Write it as a plain number in their unit."
        )


def _check_range(scale: Scale, field: str, score: float) -> None:
    metric = scale.metric
    if metric.perfect is None:
        return
    error = scale.error(score)
    slack = _ROUNDING if metric.is_rate or metric.perfect else 0.0
    if error < -slack:
        fix = "Check the metric and the unit"
        if metric.perfect == 0 and not metric.is_rate:
            opposite = metric.name.removeprefix("neg_") if metric.higher_is_better else f"neg_{metric.name}"
            fix = f"If the sign is turned around, set metric to {opposite}"
        raise InputError(f"{field}: {score:g} is better than a perfect {metric.name} of {scale.say(0)}. {fix}.")
    if metric.worst is not None and error > abs(metric.worst - metric.perfect) + slack:
        raise InputError(
            f"{field}: {score:g} is worse than the worst {metric.name}, {metric.worst * scale.factor:g}. "
            "Check the metric and the unit."
        )
