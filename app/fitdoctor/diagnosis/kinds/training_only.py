"""A run that logged no validation. Its training series shows what broke, and where the loss is going."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fitdoctor.diagnosis.catalog import check
from fitdoctor.diagnosis.faults.learning_rate import wrong_rate
from fitdoctor.diagnosis.faults.post_training import course_of
from fitdoctor.diagnosis.observed import Explanation, Finding, Judgement, Observed, Priority, Suggestion
from fitdoctor.diagnosis.progress import finishing, progress_of
from fitdoctor.forecast.run_features import LoggedRun
from fitdoctor.forecast.run_forecast import forecast_run
from fitdoctor.runs.series import Series
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.codes import Trend
from fitdoctor.schemas.diagnosis import Curve, StepForecast
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.thinning import evenly_spaced
from fitdoctor.stats.floats import exceeds, whole_if_possible
from fitdoctor.stats.log_curve import MIN_POINTS, STILL_IMPROVING, UNMISTAKABLE, median

# More points than a chart has room to show.
_DRAWN_POINTS = 200
# Batches are averaged into this many stretches, about as many as the evaluations that the forecast was fitted on.
_STRETCHES = 20
# A noisy stretch needs this many batches, or the lowest one would owe its place to luck.
_BATCHES = 8
# A drop at the start of an epoch is memorisation where it is at least this share of the loss.
_STAIR = 0.05

_LABELS: dict[Trend, str] = {
    "improving": "Training is sound and still improving",
    "plateau": "Training is sound and has levelled off",
    "turned_up": "Training has got somewhat worse",
    "too_short": "Nothing is wrong so far",
}


class ObservedTraining(Observed):
    run: TrainingRun

    def __init__(self, run: TrainingRun) -> None:
        self.run, self.criteria = run, run.criteria
        self.series = run.train if not run.train_metric else None
        epochs = run.signals.get("epoch")
        is_one_pass = epochs is not None and 0 < np.nanmax(epochs.values, initial=0) <= 1
        if self.series and (is_one_pass or self.series.scale.metric.name == "reward"):
            # Each batch is scored before it is trained on.
            self.unseen = self.criteria.validation(self.series.scale.score(self._end(self.series)))
        elif self.criteria.target is not None:
            self.left_out = [Omission("metrics", 1, "There is no held-out score to hold to the target.", 1)]

    @cached_property
    def trend(self) -> Trend:
        if not (series := self.series) or series.count < MIN_POINTS:
            return "too_short"
        if (-series.curve.settled_fall()).beyond(_STAIR):
            return "turned_up"
        return "improving" if series.curve.is_improving else "plateau"

    @cached_property
    def stairs(self) -> int:
        """At how many starts of an epoch the loss drops at once, which only rows that were seen before make it do."""
        loss, epochs = self.run.training_loss, self.run.signals.get("epoch")
        if not loss or not epochs or not loss.scale.has_perfect:
            return 0
        passes = np.ceil(np.interp(self.run.signals["loss"].steps[loss.good], *epochs))
        parts = np.split(loss.curve.every_level, np.flatnonzero(np.diff(passes)) + 1)
        found = 0
        for before, after in pairwise(parts):
            if width := min(len(before), len(after)) // MIN_POINTS:
                earlier, last, first = map(median, (before[-2 * width : -width], before[-width:], after[:width]))
                luck = UNMISTAKABLE * loss.curve.noise() * math.sqrt(loss.curve.block / width)
                found += exceeds(last - first - max(earlier - last, 0), max(_STAIR, luck))
        return found

    def judgement(self) -> Judgement:
        return Judgement("inconclusive", "no_gap")

    def candidates(self, judgement: Judgement) -> Iterator[Suggestion]:
        yield from [rate] if (rate := wrong_rate(self.run)) else finishing(self.run)
        is_denoising = self.run.setup.objective == "denoising"
        title = "Look at samples from several checkpoints" if is_denoising else "Evaluate on held-out data"
        reason = "Only rows that are not trained on show whether the model got better, and which checkpoint to keep."
        yield Suggestion("fix_measurement", Priority.SHOWN if self.stairs else Priority.ASK, reason, title)
        if self.stairs:
            reason = "Further epochs mostly memorise the same rows."
            yield Suggestion("train_longer", Priority.SHOWN, reason, against=True)
        elif self.trend == "improving" and self.unseen:
            reason = "The score on fresh batches is still improving."
            yield Suggestion("train_longer", Priority.SUGGESTED, reason, "Train for more steps, on fresh data")
        elif self.trend == "turned_up" and not is_denoising:
            yield Suggestion("lower_learning_rate", Priority.SUGGESTED, "Steps that are too large raise the loss.")

    def explanation(self, judgement: Judgement) -> Explanation:
        run, series, facts = self.run, self.series, [course_of(self.run)]
        if series and run.setup.objective != "reward":
            start, end = median(series.errors[: 1 + series.count // 50]), self._end(series)
            facts.insert(
                0, f"Training {series.scale.name} went from {series.scale.say(start)} to {series.scale.say(end)}."
            )
        if series and self.trend == "turned_up":
            facts.append(
                f"It had been at {series.scale.say(math.exp(series.curve.smooth.min()) - series.curve.offset)}."
            )
        if run.setup.objective == "denoising":
            facts.append("The loss of diffusion is mostly noise, so a flat one is normal.")
        if self.stairs:
            facts.append("It steps down as an epoch begins, which is the model recalling rows that it has seen.")
        label = "Training is sound, and is memorising its rows" if self.stairs else _LABELS[self.trend]
        label = "The learning rate is probably too high" if wrong_rate(run) else label
        return Explanation(" ".join(filter(None, facts)) or "Nothing was validated.", label, label)

    def fields(self, judgement: Judgement) -> dict[str, Any]:
        run, series = self.run, self.series
        drawn = evenly_spaced(len(run.steps), _DRAWN_POINTS)
        train = run.train_points.scores[drawn].tolist() if run.train_points else [math.nan] * len(drawn)
        is_usable = judgement.is_sound and judgement.basis != "chance"
        return {
            "trend": "diverged" if judgement.verdict == "diverged" else self.trend,
            "parameter": run.step_name,
            "progress": progress_of(run),
            "train": series.scale.score(self._end(series)) if series and judgement.is_sound else None,
            "curve": Curve(
                x=run.steps[drawn].tolist(),
                train=[score if math.isfinite(score) else None for score in train],
                validation=[None] * len(train),
            ),
            "forecast": list(self._forecast(series)) if series and is_usable and not self.stairs else [],
        }

    def _forecast(self, series: Series) -> Iterator[StepForecast]:
        batches = _BATCHES if series.curve.noise() > STILL_IMPROVING else 1
        stretches = np.array_split(np.arange(series.count), max(min(_STRETCHES, series.count // batches), 1))
        steps = self.run.steps[series.good[[stretch[-1] for stretch in stretches]]]
        errors = np.array([median(series.errors[stretch]) for stretch in stretches])
        forecast = forecast_run(LoggedRun(steps, errors, None, series.scale.metric.is_rate, None, None, None))
        for ahead in forecast.at(self.run.forecast_steps) if forecast and series.scale.has_perfect else ():
            middle, *ends = map(series.scale.score, (ahead.error, ahead.low, ahead.high))
            figures = {"validation": middle, "low": min(ends), "high": max(ends), "p_helps": round(ahead.p_helps, 3)}
            yield StepForecast(step=whole_if_possible(float(ahead.step)), tested=ahead.tested, **figures)

    @staticmethod
    def _end(series: Series) -> float:
        return median(series.errors[-1 - series.count // 10 :])


@check(
    "no_validation", "Only training was logged, so overfitting cannot be seen.", on=ObservedTraining, when_broken=True
)
def no_validation(observed: ObservedTraining, judgement: Judgement) -> Finding:
    if observed.unseen:
        return Finding("info", "Nothing was validated. Each batch is scored before it is trained on, which stands in.")
    return Finding("warning", "Nothing was validated, so overfitting cannot be seen and no checkpoint can be chosen.")
