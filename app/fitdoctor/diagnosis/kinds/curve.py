"""Scores against the size of the training set: the largest size is judged, and more data is priced."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.explain import lower_first
from fitdoctor.diagnosis.kinds import points
from fitdoctor.diagnosis.kinds.points import Folds
from fitdoctor.diagnosis.kinds.scores import ObservedScores
from fitdoctor.diagnosis.observed import Explanation, Judgement, Priority, Suggestion
from fitdoctor.diagnosis.prospects import LIKELY, SUREST
from fitdoctor.diagnosis.verdict import judge
from fitdoctor.forecast.data_forecast import TESTED_GROWTH, outlook
from fitdoctor.schemas.diagnosis import Forecast, SizeForTarget
from fitdoctor.schemas.numerals import number, position, probability, score
from fitdoctor.schemas.observations import LearningCurve
from fitdoctor.schemas.scores import Point
from fitdoctor.stats.floats import whole_if_possible
from fitdoctor.stats.scale import Floats, Scale, as_array

# Two points give a slope, but not whether it is flattening.
MIN_SIZES = 3
DEFAULT_GROWTH = (2, 4, 10)
# Unless the user asks about other sizes, advice is about the middle one: a real effort, and a tested horizon.
_ADVICE_GROWTH = DEFAULT_GROWTH[1]
# More folds than this are averaged in groups, so that one long list cannot widen every row.
_FOLD_COLUMNS = 100
# Where a metric has no perfect score, errors are counted from this share of their range below the lowest.
_ROOM_BELOW = 0.1


class ObservedCurve(ObservedScores):
    cells = ("C10",)

    def __init__(self, request: LearningCurve, may_pass_the_best: bool = False) -> None:
        self.may_pass_the_best = may_pass_the_best
        criteria, folds = points.read_folds(request)
        self.sizes, by_size = request.sizes, _pool(request.sizes, folds)
        self.scored = {size: point for size in by_size if (point := points.score_point(criteria, size, by_size[size]))}
        self.largest = max(self.scored)
        super().__init__(self.scored[self.largest].pair)
        self.failures = points.failures_among(folds)
        self.forecasts: list[Forecast] = []
        self.decisive: Forecast | None = None
        self.needed: SizeForTarget | None = None
        self._forecast(request, {size: by_size[size] for size in self.scored})

    def candidates(self, judgement: Judgement) -> Iterator[Suggestion]:
        yield from super().candidates(judgement)
        if not (ahead := self.decisive):
            return
        scale, error = self.pair.scale, self.pair.validation.error
        gain, growth = error - scale.error(ahead.validation), number(ahead.size / self.largest)
        said = sorted(scale.said_sign * value for value in (ahead.low, ahead.validation, ahead.high))
        low, middle, high = (score(value, scale.unit) for value in said)
        reason = (
            f"At size {position(ahead.size)}, {growth} times the data, validation is expected at {middle} "
            f"(90% interval {low} to {high}): {f'a gain of {scale.say_distance(gain)}' if gain > 0 else 'no gain'}. "
            f"The chance that the error falls by a tenth or more is {probability(ahead.p_helps)}."
        )
        if self.needed and not self.pair.meets_target:
            reason += f" {self.needed.message}"
        # Measured on this very model, it outranks cures that are only likely to work.
        priority = Priority.MEASURED if judgement.verdict in ("overfitting", "inconclusive") else Priority.LATER
        outcome = f"{growth} times the data should take {scale.name} from {scale.say(error)} to about {middle}"
        share = gain / abs(error) if error else 0.0
        yield Suggestion("get_more_data", priority, reason, None, share, outcome, against=not self._more_data_helps)

    def explanation(self, judgement: Judgement) -> Explanation:
        explanation = super().explanation(judgement)
        facts = f"At size {position(self.largest)}, {lower_first(explanation.facts)}"
        if judgement.verdict == "inconclusive" and self.pair.best is None and self._more_data_helps:
            return Explanation(facts, "The curve is still improving", "Still improving with data")
        return explanation._replace(facts=facts)

    def fields(self, judgement: Judgement) -> dict[str, Any]:
        verdicts = {size: judge(point.pair).verdict for size, point in self.scored.items()}
        return {
            "judged_at": self.largest,
            "best": min(reversed(self.scored.values()), key=lambda point: point.error).as_best,
            "points": [
                points.describe_point(size, self.scored.get(size), verdicts.get(size, "inconclusive"))
                for size in map(whole_if_possible, self.sizes)
            ],
            "forecast": self.forecasts,
            "size_for_target": self.needed,
        }

    def second_descent(self) -> Sequence[tuple[str, float]] | None:
        turns = points.second_descent(list(self.scored.values()))
        return [(f"size {position(point.x)}", point.error) for point in turns or ()]

    def untested_reach(self) -> float | None:
        sizes = [ahead.size for ahead in self.forecasts] + [(self.needed and self.needed.size) or 0]
        return max(sizes) / self.largest if max(sizes) > TESTED_GROWTH * self.largest else None

    @property
    def _more_data_helps(self) -> bool:
        ahead, size = self.decisive, self.needed.size if self.needed and not self.pair.meets_target else None
        return ahead is not None and (ahead.p_helps >= LIKELY or (size is not None and size <= ahead.size))

    def _forecast(self, request: LearningCurve, curve: dict[int | float, Folds]) -> None:
        target, largest = self.criteria.target, self.largest
        if len(curve) < MIN_SIZES:
            if target is not None:
                message = f"A forecast takes scores at {MIN_SIZES} sizes or more, and this curve has {len(curve)}."
                self.needed = SizeForTarget(size=None, low=None, high=None, message=message)
            return
        forecaster = _Forecaster(self.pair, curve, None if self.may_pass_the_best else self.pair.best)
        usual = [float(largest * growth) for growth in DEFAULT_GROWTH]
        asked = usual if request.forecast_sizes is None else request.forecast_sizes
        further = [size for size in request.forecast_sizes or [] if largest < size <= TESTED_GROWTH * largest]
        *self.forecasts, self.decisive = forecaster.at([*asked, max(further, default=_ADVICE_GROWTH * largest)])
        self.needed = None if target is None else forecaster.size_for(target)


class _Forecaster:
    """The fitted forecast in the request's terms, held to its best possible score."""

    def __init__(self, pair: ErrorPair, curve: dict[int | float, Folds], best: float | None) -> None:
        self.pair, self.scale, self.largest = pair, pair.scale, max(curve)
        train, validation = (_errors(self.scale, [folds[side] for folds in curve.values()]) for side in (0, 1))
        self.origin = 0.0 if self.scale.has_perfect else _origin(train, validation)
        train, validation = (np.maximum(errors - self.origin, 0.0) for errors in (train, validation))
        self.outlook = outlook(np.array(list(curve), float), train, validation, self.scale.metric.is_rate)
        self.floor = -math.inf if best is None else min(best, pair.validation.error)

    def at(self, sizes: list[float]) -> list[Forecast]:
        forecasts = []
        room_to_help = self.outlook.helpful_error > self.floor - self.origin
        for size, ahead in zip(sizes, self.outlook.at(sizes), strict=True):
            middle, *ends = (
                self.scale.score(max(error + self.origin, self.floor)) for error in (ahead.error, ahead.low, ahead.high)
            )
            forecasts.append(
                Forecast(
                    size=whole_if_possible(float(size)),
                    validation=middle,
                    low=min(ends),
                    high=max(ends),
                    p_helps=min(round(ahead.p_helps, 3), SUREST) if room_to_help else 0.0,
                    tested=ahead.tested,
                )
            )
        return forecasts

    def size_for(self, target: float) -> SizeForTarget:
        goal = f"the target of {self.scale.say(target)}"
        if self.pair.meets_target:
            message = f"The model already meets {goal} at size {position(self.largest)}."
            return SizeForTarget(size=self.largest, low=None, high=None, message=message)
        if target < self.floor or target <= self.origin:
            message = f"No amount of data reaches {goal}: it is at or past the best possible score."
            return SizeForTarget(size=None, low=None, high=None, message=message)
        size, low, high = map(self._rows, self.outlook.size_for(target - self.origin))
        if size is None:
            luck = f" At the very best it would take {number(low)}." if low else ""
            message = f"Data alone is not expected to reach {goal}.{luck}"
        else:
            span = f"{number(low)} to {number(high)}" if high else f"from {number(low)}, and perhaps never"
            message = f"A size of about {number(size)} should reach {goal} (90% range: {span})."
        return SizeForTarget(size=size, low=low, high=high, message=message)

    def _rows(self, size: float | None) -> int | float | None:
        """Whole rows, unless the sizes are shares of a data set."""
        return math.ceil(size) if size is not None and isinstance(self.largest, int) and self.largest > 1 else size


def _pool(sizes: list[float], folds: list[Folds]) -> dict[int | float, Folds]:
    """By rising size. Repeats of one size are further folds of it."""
    pooled = {whole_if_possible(size): Folds([], []) for size in sorted(sizes)}
    for size, point in zip(sizes, folds, strict=True):
        pooled[size].train.extend(point.train)
        pooled[size].validation.extend(point.validation)
    return pooled


def _errors(scale: Scale, rows: list[list[Point]]) -> Floats:
    width = max(map(len, rows))
    if width <= _FOLD_COLUMNS:
        return scale.error(as_array([fold for row in rows for fold in (*row, *[None] * (width - len(row)))])).reshape(
            -1, width
        )
    return _errors(scale, [row if len(row) <= _FOLD_COLUMNS else _grouped(as_array(row)) for row in rows])


def _grouped(folds: Floats) -> list[Point]:
    good = folds[~np.isnan(folds)]
    return [float(group.mean()) for group in np.array_split(good, min(len(good), _FOLD_COLUMNS))]


def _origin(train: Floats, validation: Floats) -> float:
    lowest = float(min(np.nanmin(train), np.nanmin(validation)))
    if lowest >= 0:
        return 0.0
    return lowest - _ROOM_BELOW * ((float(np.nanmax(validation)) - lowest) or -lowest)
