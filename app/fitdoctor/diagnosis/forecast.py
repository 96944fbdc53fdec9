"""What more data is expected to buy, and the advice that follows."""

import math

import numpy as np

from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.floats import whole_if_possible
from fitdoctor.diagnosis.points import Folds
from fitdoctor.diagnosis.scale import Floats, Scale
from fitdoctor.diagnosis.units import as_array
from fitdoctor.forecast.data_forecast import TESTED_GROWTH, outlook
from fitdoctor.schemas.diagnosis import Forecast, SizeForTarget
from fitdoctor.schemas.numerals import number, position, score
from fitdoctor.schemas.observations import LearningCurve
from fitdoctor.schemas.scores import Point

# Two points give a slope, but not whether it is flattening.
MIN_SIZES = 3
DEFAULT_GROWTH = (2, 4, 10)
# Unless the user asks about other sizes, advice is about the middle one: a real effort, and a tested horizon.
_ADVICE_GROWTH = DEFAULT_GROWTH[1]
_LIKELY = 0.5
# A few hundred data sets cannot vouch for more.
_SUREST = 0.99
# More folds than this are averaged in groups, so that one long list cannot widen every row.
_FOLD_COLUMNS = 100
# Where a metric has no perfect score, errors are counted from this share of their range below the lowest.
_ROOM_BELOW = 0.1


class Forecaster:
    """The fitted outlook in the request's terms, held to its best possible score."""

    def __init__(self, case: Case, curve: dict[int | float, Folds]) -> None:
        self.case, self.scale, self.largest = case, case.scale, max(curve)
        train, validation = (_errors(self.scale, [folds[side] for folds in curve.values()]) for side in (0, 1))
        self.origin = 0.0 if self.scale.has_perfect else _origin(train, validation)
        train, validation = (np.maximum(errors - self.origin, 0.0) for errors in (train, validation))
        self.outlook = outlook(np.array(list(curve), float), train, validation, self.scale.metric.is_rate)
        best = case.task.best
        self.floor = -math.inf if best is None else min(best, case.validation.error)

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
                    p_helps=min(round(ahead.p_helps, 3), _SUREST) if room_to_help else 0.0,
                    tested=ahead.tested,
                )
            )
        return forecasts

    def size_for(self, target: float) -> SizeForTarget:
        goal = f"the target of {self.scale.say(target)}"
        if self.case.meets_target:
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


def add_forecast(draft: Draft, request: LearningCurve, case: Case, curve: dict[int | float, Folds]) -> None:
    target = case.task.target
    if len(curve) < MIN_SIZES:
        draft.fields["forecast"] = []
        if target is not None:
            message = f"A forecast takes scores at {MIN_SIZES} sizes or more, and this curve has {len(curve)}."
            draft.fields["size_for_target"] = SizeForTarget(size=None, low=None, high=None, message=message)
        return
    forecaster = Forecaster(case, curve)
    largest = forecaster.largest
    usual = [float(largest * growth) for growth in DEFAULT_GROWTH]
    asked = usual if request.forecast_sizes is None else request.forecast_sizes
    further = [size for size in request.forecast_sizes or [] if largest < size <= TESTED_GROWTH * largest]
    *forecasts, decisive = forecaster.at([*asked, max(further, default=_ADVICE_GROWTH * largest)])
    needed = None if target is None else forecaster.size_for(target)
    draft.fields |= {"forecast": forecasts, "size_for_target": needed}
    _advise(draft, case, largest, decisive, needed)
    sizes = [ahead.size for ahead in forecasts] + ([needed.size] if needed and needed.size else [])
    if far := [size for size in sizes if size > TESTED_GROWTH * largest]:
        draft.warn(
            "far_forecast",
            "info",
            f"Size {number(max(far))} is {number(max(far) / largest)} times the largest measured. Forecasts were "
            f"tested up to {number(TESTED_GROWTH)} times, so the intervals beyond are widened and not calibrated.",
        )


def _advise(draft: Draft, case: Case, largest: float, ahead: Forecast, needed: SizeForTarget | None) -> None:
    scale = case.scale
    gain = case.validation.error - scale.error(ahead.validation)
    low, middle, high = (score(value, scale.unit) for value in (ahead.low, ahead.validation, ahead.high))
    outcome = f"a gain of {scale.say_distance(gain)}" if gain > 0 else "no gain"
    reason = (
        f"At size {position(ahead.size)}, {number(ahead.size / largest)} times the data, validation is expected at "
        f"{middle} (90% interval {low} to {high}): {outcome}. "
        f"The chance that the error falls by a tenth or more is {ahead.p_helps:.0%}."
    )
    reaches_target = False
    if needed and not case.meets_target:
        reason += f" {needed.message}"
        reaches_target = needed.size is not None and needed.size <= ahead.size
    if ahead.p_helps >= _LIKELY or reaches_target:
        # Measured on this very model, it outranks cures that are only likely to work.
        draft.advise("get_more_data", reason, first=draft.verdict in ("overfitting", "inconclusive"))
        if draft.verdict == "inconclusive" and case.task.best is None:
            draft.conclusion = "The curve is still improving"
    else:
        draft.discourage("get_more_data", reason)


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
