"""Which of a file's metrics a target belongs to, where the user gave a number and named no metric.

The same holds for a best possible score and a dummy's score. A guess never passes a gate that another reading fails.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.log import Numbers
from fitdoctor.schemas.metric import Metric, find_metric
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.reading import FileOptions
from fitdoctor.schemas.scores import Counts, EstimatedBest, read_phrase
from fitdoctor.stats.scale import is_percent

# Errors that are shares of something, and so may be given in percent, though they are no rates.
_SHARES = ("mape", "smape", "r2", "explained_variance")
# The metrics that an estimated floor can be turned into.
_SAME_ERRORS = {"mse": ["mse", "rmse", "r2"], "error_rate": ["error_rate", "accuracy"]}
# An error of exactly 0 is taken for this, to keep ratios finite.
_LEAST_ERROR = 1e-4


@dataclass(frozen=True)
class MetricScores:
    """One metric of the run."""

    label: str
    metric: Metric
    scores: Numbers
    """Its finite scores."""
    final: float
    """The score of the model that the user will have."""
    is_monitored: bool = False
    """The run chose its checkpoint by this metric."""
    unsided_column: str = ""
    """Its column, if the name does not say whether it was taken on training or on validation rows."""

    @property
    def factor(self) -> float:
        return 100.0 if self.metric.is_rate and is_percent(self.scores) else 1.0

    def meets(self, score: Numbers | float, value: float) -> bool:
        return bool(np.all(score >= value if self.metric.higher_is_better else score <= value))


@dataclass(frozen=True)
class _Reading:
    scored: MetricScores
    value: float
    """The given number, in the unit of the scores."""

    @property
    def is_met(self) -> bool:
        return self.scored.meets(self.scored.final, self.value)

    @property
    def was_always_met(self) -> bool:
        return self.scored.meets(self.scored.scores, self.value)

    @property
    def was_ever_met(self) -> bool:
        scores = self.scored.scores
        best = scores.max() if self.scored.metric.higher_is_better else scores.min()
        return best != self.value and self.scored.meets(best, self.value)

    @property
    def distance(self) -> float:
        """How far the number is from the final score, as a ratio of errors."""
        perfect = (self.scored.metric.perfect or 0.0) * self.scored.factor
        given, final = (max(abs(score - perfect), _LEAST_ERROR) for score in (self.value, self.scored.final))
        return abs(math.log(given / final))


def unbound_field(options: FileOptions) -> str | None:
    """The first score that is given, where nothing says what it measures."""
    if options.metric or options.train_column or options.validation_column:
        return None
    return next((name for name in ("target", "best_possible", "dummy") if getattr(options, name) is not None), None)


def bind(options: FileOptions, metrics: Sequence[MetricScores]) -> tuple[dict[str, Any], str] | None:
    """The options to set, with a sentence that says so. None where the first metric, the default, stands."""
    field = unbound_field(options)
    if field is None or not metrics:
        return None
    given = getattr(options, field)
    fitting = [scored for scored in metrics if options.higher_is_better in (None, scored.metric.higher_is_better)]
    readings = [_Reading(scored, value) for scored in fitting if (value := _in_unit(given, scored)) is not None]
    if not readings:
        _refuse_rate_of_a_loss(field, given, metrics)
        return None
    if isinstance(given, EstimatedBest):
        # The metric that leads the floor is the one that was asked for.
        readings = [min(readings, key=lambda reading: not _is_lead(given, reading.scored.metric))]
    chosen = _choose_best_possible(readings) if field == "best_possible" else _choose(field, readings)
    if column := chosen.scored.unsided_column:
        raise InputError(
            f"{field}: this fits {quoted(column)}, whose name does not say that it is a validation score. If it is, "
            f"set validation_column to it. If {field} is a value of {metrics[0].label}, set metric to that."
        )
    update: dict[str, Any] = {"metric": chosen.scored.label}
    if isinstance(given, float | int) and not options.unit:
        update[field] = chosen.value
    if chosen.scored is metrics[0] and update.get(field, given) == given:
        return None
    return update, f"Took {field} for a value of {chosen.scored.label}. Set metric if it belongs to another."


def _is_lead(given: EstimatedBest, metric: Metric) -> bool:
    lead = find_metric(given.metric or "")
    return lead is None or metric.name in _SAME_ERRORS.get(lead.name, [lead.name])


def _in_unit(given: Any, scored: MetricScores) -> float | None:
    """The given score in the unit of this metric's scores, or None if the metric cannot take it."""
    metric, factor = scored.metric, scored.factor
    if isinstance(given, EstimatedBest):
        return given.best_possible if _is_lead(given, metric) or given.in_metric(metric.name) else None
    if isinstance(given, Counts | str):
        share, side = (given.correct / given.total, "right") if isinstance(given, Counts) else read_phrase(given)[:2]
        if not (metric.counts_answers if side else metric.is_rate or metric.name in _SHARES):
            return None
        return factor * (share if not side or (side == "right") == metric.higher_is_better else 1 - share)
    folds = np.array(given, float, ndmin=1)
    if not np.isfinite(folds).any():
        return None
    value = float(folds[np.isfinite(folds)].mean())
    if not metric.is_rate:
        is_past_perfect = metric.perfect is not None and value != metric.perfect and scored.meets(value, metric.perfect)
        return None if is_past_perfect and metric.name != "loss" else value
    # 95 beside fractions, and 0.95 beside percentages, both mean 95%.
    if factor == 1 and value > 1:
        return value / 100 if value <= 100 else None
    if factor == 100 and value <= 1 and metric.higher_is_better:
        return value * 100
    return value if (metric.worst or 0) * factor * metric.higher_is_better <= value <= 100 else None


def _refuse_rate_of_a_loss(field: str, given: Any, metrics: Sequence[MetricScores]) -> None:
    if isinstance(given, Counts | str) and not any(scored.metric.is_rate for scored in metrics):
        raise InputError(
            f"{field}: this is a rate, such as an accuracy, but the file's only metrics are "
            f"{', '.join(scored.label for scored in metrics)}. Log that metric too, or give {field} as a plain number."
        )


def _choose_best_possible(readings: list[_Reading]) -> _Reading:
    """No model beats the best possible score, so a metric in which this one does is not the one that was meant."""
    return next((reading for reading in readings if not reading.was_ever_met), readings[0])


def _choose(field: str, readings: list[_Reading]) -> _Reading:
    # The task's first metric speaks for the other rates, and the first loss for the other losses.
    by_kind = {reading.scored.metric.is_rate: reading for reading in reversed(readings)}
    if field == "target":
        # Nobody aims for what the model had from its first evaluation on.
        is_curve = all(len(reading.scored.scores) > 1 for reading in readings)
        readings = [reading for reading in readings if not (is_curve and reading.was_always_met)] or readings
    if len({reading.is_met for reading in readings}) == 1:
        speakers = [reading for reading in readings if reading in by_kind.values()] or readings[:1]
        return min(speakers, key=lambda reading: (bool(reading.scored.unsided_column), reading.distance))
    for reading in readings:
        if (reading.scored.is_monitored or reading.scored.unsided_column) and not reading.is_met:
            return reading
    readings = [reading for reading in readings if not reading.scored.unsided_column]
    if len({reading.is_met for reading in readings}) == 1:
        return readings[0]
    choices = "; ".join(
        f"as {reading.scored.label} it is {'reached' if reading.is_met else 'missed'}, "
        f"at {numerals.number(reading.scored.final)}"
        for reading in readings
    )
    raise InputError(
        f"{field}: this could belong to several of the file's metrics, and they disagree: {choices}. "
        f"Set metric to the one that you mean, such as metric={readings[-1].scored.label}."
    )
