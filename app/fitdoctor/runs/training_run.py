"""A run that was scored as it trained: its series, its plan and state, and the checkpoint that the user has."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_low
from typing import NamedTuple

import numpy as np

from fitdoctor.runs.checkpoint import Checkpoint, index_of
from fitdoctor.runs.restarts import Restarts
from fitdoctor.runs.run import Run
from fitdoctor.runs.series import Indices, Points, Quantity, Role, Series, series_of
from fitdoctor.runs.setup import Setup, read_setup
from fitdoctor.schemas.codes import ModelFamily, State, Trend
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_MAGNITUDE
from fitdoctor.schemas.metric import TRADED, find_metric, is_objective, rank_for_checkpoint, rank_for_task
from fitdoctor.schemas.numerals import position
from fitdoctor.schemas.observations import HistoryOptions
from fitdoctor.schemas.signals import Signal, Trace
from fitdoctor.stats.criteria import Criteria, read_criteria
from fitdoctor.stats.floats import exceeds, whole_if_possible
from fitdoctor.stats.log_curve import MIN_POINTS, TURNED_UP, UNMISTAKABLE, median
from fitdoctor.stats.scale import Floats, Scale, own_scale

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


class Curves(NamedTuple):
    """One quantity on a validation set, with its training series where that is the same quantity."""

    name: str
    role: Role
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
        return self.scale.metric.name in TRADED

    @property
    def is_constant(self) -> bool:
        """As the accuracy of a regression is."""
        return self.validation.count > 1 and not np.ptp(self.validation.errors)

    @property
    def is_loss(self) -> bool:
        """Its errors are positive and count from a true 0, so that their ratios mean something."""
        return not self.scale.metric.is_rate and self.scale.has_perfect


@dataclass(eq=False, kw_only=True)
class TrainingRun(Run):
    """Every series has one point for each of `steps`, which are in order."""

    request: HistoryOptions
    steps: Floats
    step_name: str
    quantities: list[Quantity]
    """The one that is judged comes first."""
    has_validation: bool = True
    train_metric: str | None = None
    """What its training series measures, where that is something else."""
    rates: Floats | None = None
    """The learning rate at each point, NaN where it was not logged."""
    signals: Mapping[Signal, Trace] = field(default_factory=dict)
    """What training logged, at its own steps. Its loss is among them, before any averaging."""
    logged_rates: Trace | None = None
    out_of_range: Sequence[str] = ()
    """The series that hold values which their metric cannot take."""
    family: ModelFamily | None = None
    """Where the library that wrote the log allows only one."""
    planned: float | None = None
    last_step: float | None = None
    """How far training got, where that is past the last evaluation."""
    ending: State | None = None
    """How the log says that it ended."""
    was_restored: bool = False
    """A closing evaluation shows an earlier checkpoint, so training is over."""
    kept: Checkpoint | None = None
    restarts: Restarts = Restarts()  # noqa: RUF009 (a tuple)
    seeds: Sequence["TrainingRun"] = ()
    """The runs that this one is the mean of."""

    @property
    def validation_points(self) -> Points:
        return self.quantities[0].validation

    @property
    def train_points(self) -> Points | None:
        return self.quantities[0].train

    @cached_property
    def setup(self) -> Setup:
        return read_setup(self.request.context, self.settings, self.signals, self.logged_rates)

    @cached_property
    def criteria(self) -> Criteria:
        train = None if self.train_metric else self.train_points
        scores = {"train": train and train.scores, "validation": self.validation_points.scores}
        criteria = read_criteria(self.request, scores, self.quantities[0].unit)
        # A format says only who wrote the log, so the same numbers get the same assumption however they came.
        is_boosted = self.step_name == "round" and criteria.scale.metric.name != "loss"
        is_tuned = self.setup.is_pretrained or self.setup.seems_pretrained
        assumed = self.family or ("gradient_boosting" if is_boosted else "fine_tune" if is_tuned else "neural_network")
        return criteria._replace(assumed_family=assumed)

    @cached_property
    def validation(self) -> Series | None:
        return series_of(self.criteria.scale, self.validation_points)

    @cached_property
    def train(self) -> Series | None:
        name, points = self.train_metric, self.train_points
        if not name:
            return series_of(self.criteria.scale, points)
        if points is None or not find_metric(name):
            return None
        return series_of(own_scale("train_metric", name, None, {"train": points.scores}), points)

    @cached_property
    def main(self) -> Curves | None:
        train = None if self.train_metric else self.train
        return self.validation and Curves(self.criteria.scale.name, "metric", self.validation, train)

    @cached_property
    def others(self) -> list[Curves]:
        return list(self._other_curves())

    @property
    def is_fine_tune(self) -> bool:
        return self.criteria.family == "fine_tune"

    @cached_property
    def is_validated(self) -> bool:
        is_only_the_kl = self.setup.objective == "reward" and is_objective(self.criteria.scale.metric)
        return self.has_validation and not is_only_the_kl

    @cached_property
    def plan(self) -> float | None:
        """The step at which training is meant to end."""
        return self.planned or self.setup.schedule_end

    @property
    def state(self) -> State:
        if self.ending or self.plan is None:
            return self.ending or "unknown"
        # The last evaluation may come less than one interval before the end.
        interval = float(self.steps[-1] - self.steps[-2]) if len(self.steps) > 1 else 0.0
        is_short = exceeds(self.plan, self.reached) and not exceeds(self.steps[-1] + interval, self.plan)
        return "finished" if not is_short else "stopped_early" if self.was_restored else "running"

    @property
    def forecast_steps(self) -> list[float]:
        if (asked := self.request.forecast_steps) is not None:
            return asked
        last = float(self.steps[self.validation.end if self.validation else -1])
        return [self.plan if self.plan and self.state == "running" else 2 * last]

    @property
    def reached(self) -> float:
        return max(float(self.steps[-1]), self.last_step or -math.inf)

    def step(self, index: int) -> int | float:
        return whole_if_possible(float(self.steps[index]))

    def place(self, index: int) -> str:
        return self.at(self.steps[index])

    def at(self, step: float) -> str:
        return f"{self.step_name} {position(whole_if_possible(float(step)))}"

    @cached_property
    def training_loss(self) -> Series | None:
        """At every step that was logged. That of reward training says nothing."""
        if not (trace := self.signals.get("loss")) or self.setup.objective == "reward":
            return None
        return series_of(own_scale("train", "loss", None, {"train": trace.values}), Points.of(trace.values))

    @cached_property
    def metrics(self) -> list[Curves]:
        return [curves for curves in (self.main, *self.others) if curves and curves.role == "metric"]

    @cached_property
    def loss(self) -> Curves | None:
        return next((curves for curves in self.metrics if curves.is_loss), None)

    @cached_property
    def task_metric(self) -> Curves | None:
        """What the user cares about, where the log has more than a loss."""
        if self.main and self.main.scale.metric.is_rate:
            return self.main
        first = min(self.metrics, key=lambda curves: rank_for_task(curves.scale.metric), default=None)
        return first if first and first.scale.metric.is_rate and not first.is_traded else None

    @cached_property
    def deciding(self) -> Curves | None:
        """What checkpoints are chosen by: the task's own metric, or else the loss."""
        usable = [each for each in self.metrics if each is self.main or not (each.is_traded or each.is_constant)]

        def rank(curves: Curves) -> tuple[bool, ...]:
            metric = curves.scale.metric
            return (
                is_objective(metric),
                curves.is_traded,
                curves is not self.main or not metric.is_rate,
                *rank_for_checkpoint(metric),
            )

        return min(usable, key=rank, default=None)

    @cached_property
    def best_checkpoint(self) -> int:
        """Of those that tie in the deciding metric, the one with the best main score."""
        assert self.deciding
        series, main = self.deciding.validation, self.criteria.scale.error(self.validation_points.scores)
        tied = series.good[series.errors == series.lowest]
        return int(tied[np.nan_to_num(main[tied], nan=np.inf).argmin()])

    @cached_property
    def has_cross_entropy(self) -> bool:
        """An unnamed loss beside a rate, or with a number of classes, is taken to be one."""
        name = self.loss.scale.metric.name if self.loss else None
        return name in ("log_loss", "neg_log_loss") or (
            name == "loss" and bool(self.task_metric or self.request.context.classes)
        )

    @cached_property
    def judged(self) -> int | None:
        """The index of the checkpoint that the user has."""
        if (validation := self.validation) is None:
            return None
        if any(seed.kept for seed in self.seeds):
            return int(validation.good[validation.place_of(median_low(self._judged_by_seed.tolist()))])
        index = index_of(self.kept, self.steps, validation.scores, validation.scale.metric.higher_is_better)
        if index is None and self.kept:
            raise InputError(
                f"kept_step: {position(self.kept.step)} comes before the first evaluation, at "
                f"{self.place(validation.good[0])}. Name a step that was evaluated."
            )
        return index

    def judged_scores(self, series: Series) -> float | list[float | None] | None:
        """At that checkpoint, or at each seed's own."""
        if self.seeds:
            return series.written_at(self._judged_by_seed)
        return None if self.judged is None else series.written_at(self.judged)

    @cached_property
    def _judged_by_seed(self) -> Indices:
        return np.searchsorted(self.steps, [seed.steps[seed.judged] for seed in self.seeds], "right") - 1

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
        by_seed = [seed.curve.trend(least_rise) for seed in series.each_seed]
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
    def failed_points(self) -> int:
        """A score that was not taken is no failure, unless neither set has one."""
        train, validation = self.train_points or self.validation_points, self.validation_points
        failed = [np.isnan(points.scores) & ~points.missing for points in (train, validation)]
        return int((failed[0] | failed[1] | (train.missing & validation.missing)).sum())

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
        return bool(self.steps[0] <= max(_FROM_THE_START * self.steps[-1], 1) or len(self.steps) < MIN_POINTS)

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

    def _other_curves(self) -> Iterator[Curves]:
        for name, role, validation, train, higher_is_better, unit in self.quantities[1:]:
            scale = self.criteria.scale
            if role == "metric":
                scores = {"train": train and train.scores, "validation": validation.scores}
                scale = own_scale("secondary", name, higher_is_better, scores, unit)
            if series := series_of(scale, validation):
                trained = self.main.train if role == "set" and self.main else series_of(scale, train)
                yield Curves(scale.name if role == "metric" else name, role, series, trained)


def _regular_jumps(train: Series) -> Indices:
    """Where no rate was logged, restarts still show as jumps in training at equal or doubling intervals."""
    rises = np.diff(train.curve.every_level)
    jumps = np.flatnonzero(rises > max(_RESTART_RISE, UNMISTAKABLE * train.curve.noise())) + 1
    growth = np.diff(jumps) / np.diff(jumps, prepend=0)[:-1]
    is_regular = any((np.abs(growth / factor - 1) < _REGULAR).all() for factor in (1, 2))
    return train.good[jumps if len(jumps) > 1 and jumps[0] >= MIN_POINTS and is_regular else jumps[:0]]
