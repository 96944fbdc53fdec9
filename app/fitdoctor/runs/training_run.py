"""A history, read whole: its steps in order, every series on them, and the checkpoint that the user has."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from fitdoctor.schemas.codes import Trend
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_MAGNITUDE
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.numerals import position
from fitdoctor.schemas.observations import History
from fitdoctor.schemas.steps import fresh_starts, repeats_are_usual
from fitdoctor.stats.criteria import read_criteria
from fitdoctor.stats.floats import exceeds, whole_if_possible
from fitdoctor.stats.log_curve import MIN_POINTS, TURNED_UP, UNMISTAKABLE, median
from fitdoctor.stats.scale import Floats, Scale, as_array, own_scale
from fitdoctor.stats.series import Indices, Points, Series, read_points, series_of

# A log whose first step is further into the run than this share was resumed, and does not show the untrained model.
_FROM_THE_START = 0.3
# A schedule has restarted where the rate rises again, after it had fallen this many times over.
_RATE_JUMP = 2.0
# A restart lifts the training loss by this share or more, at intervals that hold to within this share.
_RESTART_RISE, _REGULAR = 0.1, 0.15
# Dropout and mixup can double a training loss. From this ratio on, the two losses are on different scales.
_OTHER_SCALE = 2.5
# So they are from this one, if it holds within a tenth all through the run, as a sum of two batches does.
_STEADY_SCALE, _STEADY_SPREAD = 1.8, 1.1
# Any ratio has to hold this loosely, over at least this many points.
_LOOSE_SPREAD, _SCALE_POINTS = 1.6, 3
# And it shows a scale only if both losses fall, validation by at least this share of training's fall.
_LEAST_FALL, _IN_STEP = 1.08, 0.5
# One of these can be traded for another by moving a threshold, so a move in one alone shows little.
_TRADED = ("precision", "recall", "specificity")


class Curves(NamedTuple):
    """One quantity on a validation set, with its training series where that is the same quantity."""

    name: str
    role: Literal["metric", "part", "set"]
    validation: Series
    train: Series | None

    @property
    def scale(self) -> Scale:
        return self.validation.scale

    @property
    def title(self) -> str:
        if self.role == "set" and self.scale.name in self.name:
            return f"the series {self.name}"
        return f"the {self.scale.name} on {self.name}" if self.role == "set" else f"validation {self.name}"

    @property
    def is_traded(self) -> bool:
        return self.scale.metric.name in _TRADED

    @property
    def is_loss(self) -> bool:
        """Its errors are positive and count from a true 0, so that their ratios mean something."""
        return not self.scale.metric.is_rate and self.scale.has_perfect


class Order(NamedTuple):
    """Which points make up the last run, and their steps."""

    kept: Indices
    steps: Floats
    restarts: int = 0
    resets: int = 0
    """How often the counter started again while the weights went on."""


class TrainingRun:
    def __init__(self, request: History) -> None:
        self.request = request
        validation = read_points("validation", request.validation)
        train = None if request.train is None else read_points("train", request.train)
        self.order = _put_in_order(request, [points.scores for points in (train, validation) if points])
        self.steps = self.order.steps
        self.validation_points, self.train_points = validation.at(self.order.kept), train and train.at(self.order.kept)

        alike = None if request.train_metric else self.train_points
        scores = {"train": alike and alike.scores, "validation": self.validation_points.scores}
        self.criteria = read_criteria(request, scores)
        scale = self.criteria.scale
        self.validation = series_of(scale, self.validation_points)
        self.train = series_of(scale, alike) or self._train_in_its_own_metric()
        self.main = self.validation and Curves(scale.name, "metric", self.validation, series_of(scale, alike))
        self.others = list(self._other_curves())

    def step(self, index: int) -> int | float:
        return whole_if_possible(float(self.steps[index]))

    def place(self, index: int) -> str:
        return f"{self.request.step_name} {position(self.step(index))}"

    @cached_property
    def metrics(self) -> list[Curves]:
        return [curves for curves in (self.main, *self.others) if curves and curves.role == "metric"]

    @cached_property
    def loss(self) -> Curves | None:
        return next((curves for curves in self.metrics if curves.is_loss), None)

    @cached_property
    def task_metric(self) -> Curves | None:
        """What the user cares about, where the log has more than a loss."""
        rates = (curves for curves in self.metrics if curves.scale.metric.is_rate)
        return next((curves for curves in rates if curves is self.main or not curves.is_traded), None)

    @cached_property
    def has_cross_entropy(self) -> bool:
        """An unnamed loss beside a rate, or with a number of classes, is taken to be one."""
        name = self.loss.scale.metric.name if self.loss else None
        return name == "log_loss" or (name == "loss" and bool(self.task_metric or self.request.context.classes))

    @cached_property
    def judged(self) -> int | None:
        """The index of the checkpoint that the user has."""
        kept, validation = self.request.kept_step, self.validation
        if validation is None:
            return None
        if kept is None:
            return validation.best if self.request.context.restores_best else validation.end
        place = validation.place_of(int(np.searchsorted(self.steps, kept, "right")) - 1)
        if place < 0:
            raise InputError(
                f"kept_step: {position(kept)} comes before the first evaluation, at {self.place(validation.good[0])}. "
                "Name a step that was evaluated."
            )
        return int(validation.good[place])

    @cached_property
    def trend(self) -> Trend:
        if self.ends_failed or self.blew_up:
            return "diverged"
        trend = self.trend_of(self.validation) if self.validation else "too_short"
        return "diverged" if trend != "turned_up" and self.exploded else trend

    @cached_property
    def exploded(self) -> Curves | None:
        """The metric whose last evaluation blew up, where that is the checkpoint that the user has."""
        ending = (curves for curves in (self.main, self.task_metric) if curves and curves.validation.end == self.judged)
        return next((curves for curves in ending if curves.validation.curve.last_point_explodes), None)

    def trend_of(self, series: Series) -> Trend:
        """With seeds, a run has also turned up where most of them have."""
        is_given = self.request.tolerance is not None and series.scale is self.criteria.scale
        least_rise = series.curve.share(self.criteria.tolerance(0.0)) if is_given else TURNED_UP
        by_seed = [seed.curve.trend(least_rise) for seed in series.each_seed()]
        return "turned_up" if 2 * by_seed.count("turned_up") > len(by_seed) else series.curve.trend(least_rise)

    @cached_property
    def ends_failed(self) -> bool:
        train, validation = self.train_points, self.validation_points
        if train is None:
            return validation.ends_failed
        # JSON has no NaN, so many writers send null. Null on one side alone is a score that was not taken.
        both_null = bool(train.missing[-1] and validation.missing[-1])
        return both_null or train.ends_failed or (validation.ends_failed and self.validation is not None)

    @cached_property
    def blew_up(self) -> bool:
        if not self.train or not self.validation or not self.validation.curve.blew_up:
            return False
        # A training loss near 0 jumps many times over without harm.
        is_worse = exceeds(float(self.train.errors[-1]), self.train.error_at(self.validation.best) or 0.0)
        return is_worse and self.train.curve.blew_up and self.rate_restart is None

    @property
    def lost_seeds(self) -> int:
        return max(points.lost_seeds for points in (self.train_points, self.validation_points) if points)

    @property
    def failed_points(self) -> int:
        """A score that was not taken is no failure, unless neither set has one."""
        train, validation = self.train_points or self.validation_points, self.validation_points
        failed = [np.isnan(points.scores) & ~points.missing for points in (train, validation)]
        return int((failed[0] | failed[1] | (train.missing & validation.missing)).sum())

    @cached_property
    def rates(self) -> Floats | None:
        """The learning rate at each point, NaN where it was not logged."""
        given = self.request.learning_rate
        if given is None:
            return None
        rates = as_array(given)[self.order.kept] if isinstance(given, list) else np.full(len(self.steps), given)
        return None if np.isnan(rates).all() else rates

    @cached_property
    def _rate_jumps(self) -> Indices:
        if self.rates is None:
            return _regular_jumps(self.train) if self.train else np.array([], np.intp)
        logged = np.flatnonzero(~np.isnan(self.rates))
        rates = self.rates[logged]
        had_fallen = _RATE_JUMP * rates < np.maximum.accumulate(rates)
        return logged[1:][had_fallen[:-1] & (rates[1:] > rates[:-1])]

    @property
    def has_cycles(self) -> bool:
        return len(self._rate_jumps) > 0

    @property
    def rate_restart(self) -> int | None:
        """The index at which the rate first rose again after the best point, in a schedule with cycles."""
        later = self._rate_jumps[self._rate_jumps > (self.validation.best if self.validation else math.inf)]
        return int(later[0]) if len(later) else None

    @cached_property
    def shows_its_start(self) -> bool:
        return bool(self.steps[0] <= max(_FROM_THE_START * self.steps[-1], 1) or len(self.steps) <= 3)

    def untrained(self, curves: Curves) -> float | None:
        """About the error of the untrained model: the first training error, if no evaluation came before it."""
        train = curves.train
        if not train or not self.shows_its_start or train.good[0] > curves.validation.good[0] or train.first <= 0:
            return None
        return train.first

    @cached_property
    def scale_ratio(self) -> float | None:
        """Training over validation, where the two losses keep a ratio from the start that no real gap explains."""
        main = self.main
        if not main or not main.train or not main.is_loss or not self.shows_its_start:
            return None
        both = ~np.isnan(main.train.scores) & ~np.isnan(main.validation.scores)
        train, validation = (main.scale.error(series.scores[both]) for series in (main.train, main.validation))
        if len(train) < _SCALE_POINTS or min(train.min(), validation.min()) < 1 / MAX_MAGNITUDE:
            return None
        # Only while validation still improves, since a real gap opens after that.
        early = max(_SCALE_POINTS, min(int(validation.argmin()) + 1, len(train) // 3))
        ratios, fall = train / validation, math.log(validation[0] / validation.min())
        lowest, highest = float(ratios[:early].min()), float(ratios[:early].max())
        least = _STEADY_SCALE if exceeds(_STEADY_SPREAD * ratios[1:].min(), ratios[1:].max()) else _OTHER_SCALE
        if not exceeds(max(lowest, 1 / highest), least) or not exceeds(fall, math.log(_LEAST_FALL)):
            return None
        if lowest > 1:
            # The first epoch's mean is high in any run.
            holds = exceeds(_LOOSE_SPREAD * lowest, float(ratios[1:early].max()))
        else:
            # Validation that is high and stays behind while training falls is broken, not on another scale.
            train_fall, validation_fall = (math.log(each[0] / each[early - 1]) for each in (train, validation))
            holds = exceeds(_LOOSE_SPREAD * lowest, highest) and exceeds(validation_fall, _IN_STEP * abs(train_fall))
        return median(ratios[:early]) if holds else None

    def _train_in_its_own_metric(self) -> Series | None:
        name, points = self.request.train_metric, self.train_points
        if not name or points is None or not find_metric(name):
            return None
        return series_of(own_scale("train_metric", name, None, {"train": points.scores}), points)

    def _other_curves(self) -> Iterator[Curves]:
        request = self.request
        for other in request.secondaries:
            train, validation = self._read("secondary", other.train), self._read("secondary", other.validation)
            scores = {"train": train and train.scores, "validation": validation and validation.scores}
            scale = own_scale("secondary", other.metric, other.higher_is_better, scores)
            if series := series_of(scale, validation):
                yield Curves(scale.name, "metric", series, series_of(scale, train))
        scale = self.criteria.scale
        for part in request.parts or ():
            if series := series_of(scale, self._read("parts", part.validation)):
                yield Curves(part.name, "part", series, series_of(scale, self._read("parts", part.train)))
        sets = [(other.name, other.validation) for other in request.other_sets or ()]
        for name, logged in (*sets, ("test", request.test)):
            if series := series_of(scale, self._read("other_sets", logged)):
                yield Curves(name, "set", series, self.main.train if self.main else None)

    def _read(self, field: str, logged: Sequence[Any] | None) -> Points | None:
        return None if logged is None else read_points(field, logged).at(self.order.kept)


def _regular_jumps(train: Series) -> Indices:
    """Where no rate was logged, restarts still show as jumps in training at equal or doubling intervals."""
    rises = np.diff(train.curve.every_level)
    jumps = np.flatnonzero(rises > max(_RESTART_RISE, UNMISTAKABLE * train.curve.noise())) + 1
    growth = np.diff(jumps) / np.diff(jumps, prepend=0)[:-1]
    is_regular = any((np.abs(growth / factor - 1) < _REGULAR).all() for factor in (1, 2))
    return train.good[jumps if len(jumps) > 1 and jumps[0] >= MIN_POINTS and is_regular else jumps[:0]]


def _put_in_order(request: History, scores: list[Floats]) -> Order:
    everything = np.arange(len(request.validation))
    steps = everything.astype(float) if request.steps is None else np.array(request.steps, float)
    goes_back = np.diff(steps) < 0 if repeats_are_usual(steps) else np.diff(steps) <= 0
    if not goes_back.any():
        return Order(everything, steps)
    if len(np.unique(steps)) == len(steps):
        return Order(np.argsort(steps), np.sort(steps))

    # A counter that starts again under the same weights goes on from where it had stopped.
    fresh, places = set(fresh_starts(steps, *scores)), (np.flatnonzero(goes_back) + 1).tolist()
    added, start, offset = np.zeros(len(steps)), 0, 0.0
    for place in places:
        if place in fresh:
            added[place], start, offset = -offset, place, 0.0
        elif steps[place] <= steps[start]:
            stride = steps[place - 1] - steps[place - 2] if place - 2 >= start else 0.0
            added[place] = steps[place - 1] - steps[place] + (stride if stride > 0 else 1.0)
            offset += added[place]
            goes_back[place - 1] = False
    steps, restarts = steps + added.cumsum(), int(goes_back.sum())

    # A run that starts again at some step replaces all that was logged from that step on.
    next_start = np.append(np.where(goes_back, steps[1:], np.inf), np.inf)
    kept = np.flatnonzero(steps < np.minimum.accumulate(next_start[::-1])[::-1])
    return Order(kept, steps[kept], restarts, len(places) - restarts)
