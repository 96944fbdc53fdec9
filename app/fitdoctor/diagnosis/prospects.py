"""Where a training run is going, what each change to it is expected to give, and the advice that follows."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from fitdoctor.diagnosis.floats import whole_if_possible
from fitdoctor.diagnosis.learning_rate import rate_title
from fitdoctor.diagnosis.scale import Floats
from fitdoctor.diagnosis.series import Indices, Series
from fitdoctor.diagnosis.subject import Candidate, Priority
from fitdoctor.diagnosis.training_run import TrainingRun
from fitdoctor.forecast import run_forecast
from fitdoctor.forecast.run_features import Family, LoggedRun
from fitdoctor.forecast.run_outputs import HELPFUL_SHARE
from fitdoctor.schemas.codes import ActionCode, ModelFamily
from fitdoctor.schemas.diagnosis import Evidence, Likely, Prospect, StepForecast, StepForTarget
from fitdoctor.schemas.numerals import position, probability, rough

LIKELY = 0.5
# A change is worth a run where it saves this share of the error on average, and helps at least this often.
_WORTH_A_RUN, _SOMETIMES = 0.005, 0.15
# Some thousand runs cannot vouch for more.
SUREST = 0.99
# The factor by which the evidence changed the learning rate.
_RATE_STEP = 3

_FAMILIES: dict[ModelFamily | None, Family] = {
    "neural_network": "network",
    "fine_tune": "network",
    "gradient_boosting": "boosting",
}


class Prospects:
    """The fitted forecast in the request's own terms, held to its best possible score."""

    def __init__(self, run: TrainingRun, validation: Series, forecast: run_forecast.RunForecast) -> None:
        self.run, self.forecast, self.scale = run, forecast, validation.scale
        self.last = float(run.steps[validation.end])
        baseline = run.criteria.baseline
        self.lowest = validation.lowest
        self.floor = -math.inf if baseline is None else min(baseline.low, self.lowest)
        self.has_room = self.floor < self.lowest - HELPFUL_SHARE * abs(self.lowest)
        asked = [2 * self.last] if run.request.forecast_steps is None else run.request.forecast_steps
        *self.asked, self.twice = forecast.at([*asked, 2 * self.last])
        target = run.criteria.target
        self.crossing = None if target is None or target < self.floor else forecast.step_for(target)

    def fields(self, has_prospects: bool, is_unproven: bool) -> dict[str, Any]:
        changes = self.forecast.prospects if has_prospects else []
        return {
            "forecast": [
                StepForecast(step=whole_if_possible(float(ahead.step)), tested=ahead.tested, **self._figures(ahead))
                for ahead in self.asked
            ],
            "step_for_target": self._step_for_target(),
            "prospects": [Prospect(action=each.action, change=each.change, **self._figures(each)) for each in changes]
            or None,
            "likely": self.likely if has_prospects and is_unproven else None,
            "evidence": Evidence(basis=self.forecast.basis, familiar=self.forecast.familiar),
        }

    @cached_property
    def likely(self) -> Likely:
        verdict, chance = max(self.forecast.likely.items(), key=lambda each: each[1])
        return Likely.model_validate({"verdict": verdict, "probability": min(round(chance, 3), SUREST)})

    @property
    def label(self) -> str:
        likely, changes = self.likely, {each.action: each for each in self.forecast.prospects}
        odds, is_sure = f"({probability(likely.probability)})", likely.probability >= LIKELY and self.forecast.familiar
        if likely.verdict == "good_fit":
            return f"{'Little' if is_sure else 'Possibly little'} left to gain from tuning {odds}"
        state = "overfitting"
        if likely.verdict == "underfitting":
            needs_size = bool(changes) and changes["increase_capacity"].merit > changes["train_longer"].merit
            needs_steps = self.is_likely_to_help(changes.get("train_longer", self.twice))
            state = "undertrained" if needs_steps and not needs_size else "underfitting"
        return f"{'Probably' if is_sure else 'Possibly'} {state} {odds}"

    @property
    def untested_reach(self) -> float | None:
        far = [ahead.step for ahead in self.asked if not ahead.tested]
        return max(far) / self.last if far and self.last > 0 else None

    def is_likely_to_help(self, ahead: run_forecast.Ahead | run_forecast.Prospect) -> bool:
        return self._p_helps(ahead) >= LIKELY

    def candidates(self, contrary: tuple[ActionCode, ...]) -> Iterator[Candidate]:
        """`contrary` are the changes that go against what the run itself shows, and so need a stronger case."""
        for each in self.forecast.prospects:
            is_worth_it = each.expected_gain >= _WORTH_A_RUN and self._p_helps(each) >= _SOMETIMES
            is_worth_it &= each.action not in contrary or self.is_likely_to_help(each)
            yield self._candidate(each.action, each.change, each, each.merit, is_worth_it)
        if not self.forecast.prospects:
            gain = 1 - self.twice.error / self.lowest if self.lowest > 0 else 0.0
            yield self._candidate(
                "train_longer", "Twice the steps", self.twice, gain, self.is_likely_to_help(self.twice)
            )

    def toward_the_target(self) -> Candidate | None:
        """Going on costs least, so a run that is still on its way to its target should first finish."""
        target, needed = self.run.criteria.target, self._step_for_target()
        if target is None or needed is None or self.crossing is None or not self.is_likely_to_help(self.twice):
            return None
        reruns = [each for each in self.forecast.prospects if each.action not in ("train_longer", "get_more_data")]
        if self.crossing.step is None and any(each.error <= target for each in reruns):
            return None
        longer = self._candidate("train_longer", "Twice the steps", self.twice, None, True)
        return longer._replace(priority=Priority.SHOWN, reason=f"{longer.reason} {needed.message}")

    def _candidate(
        self,
        code: ActionCode,
        change: str,
        ahead: run_forecast.Ahead | run_forecast.Prospect,
        gain: float | None,
        is_advised: bool,
    ) -> Candidate:
        unit = self.run.request.step_name
        change = change.replace("the steps", f"the {unit}s") if unit in ("epoch", "round", "iteration") else change
        now = self.lowest
        later, low, high = (max(error, self.floor) for error in (ahead.error, ahead.low, ahead.high))
        shown = rough([self.scale.score(error) for error in (now, later, low, high)], self.scale.unit)
        span = " to ".join(reversed(shown[2:]) if self.scale.metric.higher_is_better else shown[2:])
        name, odds = f"the best {self.scale.name}", probability(self._p_helps(ahead))
        if shown[0] == shown[1]:
            outcome = f"{change} should leave {name} near {shown[0]}"
        else:
            outcome = f"{change} should take {name} from {shown[0]} to about {shown[1]}"
        reason = f"{outcome} (90% range {span}). The chance of a gain of 2% or more is {odds}."
        factor = {"raise_learning_rate": _RATE_STEP, "lower_learning_rate": 1 / _RATE_STEP}.get(code)
        title = rate_title(self.run, factor) if factor and is_advised else None
        if later >= now or shown[0] == shown[1]:
            outcome = f"{change} is the best bet, and helps {odds} of such runs"
        return Candidate(
            code, Priority.MEASURED, reason, title, gain, outcome[:1].lower() + outcome[1:], not is_advised
        )

    def _p_helps(self, ahead: run_forecast.Ahead | run_forecast.Prospect) -> float:
        return min(round(ahead.p_helps, 3), SUREST) if self.has_room else 0.0

    def _figures(self, ahead: run_forecast.Ahead | run_forecast.Prospect) -> dict[str, float]:
        middle, *ends = (self.scale.score(max(error, self.floor)) for error in (ahead.error, ahead.low, ahead.high))
        return {"validation": middle, "low": min(ends), "high": max(ends), "p_helps": self._p_helps(ahead)}

    def _step_for_target(self) -> StepForTarget | None:
        if (target := self.run.criteria.target) is None:
            return None
        goal, unit = f"the target of {self.scale.say(target)}", self.run.request.step_name
        if self.crossing is None:
            message = f"No amount of training reaches {goal}: it is past the best possible score."
            return StepForTarget(step=None, low=None, high=None, message=message)
        step, low, high = map(self._whole_step, self.crossing[:3])
        if step is None:
            luck = f" At the very best it would take until {unit} {position(low)}." if low else ""
            message = f"Training alone is not expected to reach {goal}.{luck}"
        elif step <= self.last:
            message = f"The run first met {goal} at {unit} {position(step)}."
        else:
            span = f"{position(low)} to {position(high)}" if high else f"from {position(low)}, and perhaps never"
            message = f"The run should reach {goal} at about {unit} {position(step)} (90% range: {span})."
        return StepForTarget(step=step, low=low, high=high, message=message)

    def _whole_step(self, step: float | None) -> int | float | None:
        """Whole steps, unless the log counts parts of an epoch."""
        return math.ceil(step) if step is not None and self.last.is_integer() and self.last > 2 else step


def look_ahead(run: TrainingRun) -> Prospects | None:
    """None where there are too few evaluations."""
    main, task = run.main, run.task_metric
    if main is None:
        return None
    good, has_gap = main.validation.good, main.train and not run.scale_ratio
    logged = LoggedRun(
        steps=run.steps[good],
        validation=main.validation.errors,
        train=_at(main.train.good, main.train.errors, good) if main.train and has_gap else None,
        is_rate=main.scale.metric.is_rate,
        secondary=_at(task.validation.good, task.validation.errors, good) if task and task is not main else None,
        learning_rate=None if run.rates is None else _rates_at(run.rates, good),
        family=_FAMILIES.get(run.criteria.family),
    )
    forecast = run_forecast.forecast_run(logged)
    return Prospects(run, main.validation, forecast) if forecast else None


def _at(logged: Indices, values: Floats, wanted: Indices) -> Floats:
    return values if np.array_equal(logged, wanted) else np.interp(wanted, logged, values)


def _rates_at(rates: Floats, wanted: Indices) -> Floats:
    logged = np.flatnonzero(~np.isnan(rates))
    return _at(logged, rates[logged], wanted)
