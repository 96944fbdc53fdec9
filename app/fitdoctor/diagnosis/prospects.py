"""Where a training run is going, what each change to it is expected to give, and the advice that follows."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fitdoctor.diagnosis.actions import FAMILY_NAMES, upper_first
from fitdoctor.diagnosis.explain import lower_first
from fitdoctor.diagnosis.faults.learning_rate import rate_title
from fitdoctor.diagnosis.observed import Priority, Suggestion
from fitdoctor.forecast import run_forecast
from fitdoctor.forecast.run_features import Family, LoggedRun
from fitdoctor.forecast.run_outputs import HELPFUL_SHARE
from fitdoctor.runs.series import Indices, Series
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.codes import ActionCode, ModelFamily
from fitdoctor.schemas.diagnosis import Evidence, Likely, Prospect, StepForecast, StepForTarget
from fitdoctor.schemas.numerals import position, probability, rough
from fitdoctor.stats.floats import whole_if_possible
from fitdoctor.stats.scale import Floats

LIKELY = 0.5
# A change is worth a run where it saves this share of the error on average, and helps at least this often.
_WORTH_A_RUN, _SOMETIMES = 0.005, 0.15
# Some thousand runs cannot vouch for more.
SUREST = 0.99
# How the evidence changed the learning rate.
_RATE_FACTORS: dict[ActionCode, float] = {"raise_learning_rate": 3, "lower_learning_rate": 1 / 3}
_LITTLE_LEFT = "little left to gain from tuning"
_TOO_LITTLE = "That is unlikely to be worth a run."

_Outlook = run_forecast.StepOutlook | run_forecast.ChangeOutlook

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
        self.lowest, self.changes = validation.lowest, {each.action: each for each in forecast.prospects}
        self.floor = -math.inf if baseline is None else min(baseline.low, self.lowest)
        self.has_room = self.floor < self.lowest - HELPFUL_SHARE * abs(self.lowest)
        *self.asked, self.twice = forecast.at([*run.forecast_steps, 2 * self.last])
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
            "prospects": [
                Prospect(action=each.action, change=each.change.format(steps="steps"), **self._figures(each))
                for each in changes
            ]
            or None,
            "likely": self.likely if has_prospects and is_unproven else None,
            "evidence": Evidence(basis=self._assumption + self.forecast.basis, familiar=self.forecast.familiar),
        }

    @cached_property
    def likely(self) -> Likely:
        verdict, chance = max(self.forecast.likely.items(), key=lambda each: each[1])
        return Likely.model_validate({"verdict": verdict, "probability": min(round(chance, 3), SUREST)})

    @property
    def label(self) -> str:
        likely, changes = self.likely, self.changes
        by_rate = max((self._p_helps(changes[code]) for code in _RATE_FACTORS if changes), default=0.0)
        chance, state = likely.probability, "overfitting"
        # A good fit speaks of the length, the size and the regularization, and leaves the learning rate open.
        if likely.verdict == "good_fit" and by_rate >= LIKELY:
            chance, state = by_rate, "held back by its learning rate"
        elif likely.verdict == "good_fit":
            state = _LITTLE_LEFT
        elif likely.verdict == "underfitting":
            needs_size = (
                "increase_capacity" in changes and changes["increase_capacity"].merit > changes["train_longer"].merit
            )
            needs_steps = self.is_likely_to_help(changes.get("train_longer", self.twice))
            state = "undertrained" if needs_steps and not needs_size else "underfitting"
        if chance < LIKELY or not self.forecast.familiar:
            return f"Possibly {state} ({probability(chance)})"
        return f"{upper_first(state) if state is _LITTLE_LEFT else f'Probably {state}'} ({probability(chance)})"

    @property
    def _assumption(self) -> str:
        family = self.run.criteria.family
        is_assumed = family and not self.run.request.context.model_family and not self.run.family
        return f"No model_family was given, so {FAMILY_NAMES[family]} was assumed. " if family and is_assumed else ""

    @property
    def untested_reach(self) -> float | None:
        far = [ahead.step for ahead in self.asked if not ahead.tested]
        return max(far) / self.last if far and self.last > 0 else None

    def is_likely_to_help(self, ahead: _Outlook) -> bool:
        return self._p_helps(ahead) >= LIKELY

    def candidates(self, contrary: tuple[ActionCode, ...]) -> Iterator[Suggestion]:
        """`contrary` are the changes that go against what the run itself shows, and so need a stronger case."""
        for each in self.forecast.prospects:
            objection = self._objection(each, each.action in contrary)
            yield self._candidate(each.action, each.change, each, each.merit, objection)
        if not self.changes:
            gain = 1 - self.twice.error / self.lowest if self.lowest > 0 else 0.0
            objection = None if self.is_likely_to_help(self.twice) else _TOO_LITTLE
            yield self._candidate("train_longer", "Twice the {steps}", self.twice, gain, objection)

    def toward_the_target(self) -> Suggestion | None:
        """Going on costs least, so a run that is still on its way to its target should first finish."""
        target, needed = self.run.criteria.target, self._step_for_target()
        if target is None or needed is None or self.crossing is None or not self.is_likely_to_help(self.twice):
            return None
        reruns = [each for each in self.forecast.prospects if each.action not in ("train_longer", "get_more_data")]
        if self.crossing.step is None and any(each.error <= target for each in reruns):
            return None
        longer = self._candidate("train_longer", "Twice the {steps}", self.twice, None)
        return longer._replace(priority=Priority.SHOWN, reason=f"{longer.reason} {needed.message}")

    def _objection(self, change: run_forecast.ChangeOutlook, is_contrary: bool) -> str | None:
        chance = self._p_helps(change)
        is_worth_it = change.expected_gain >= _WORTH_A_RUN and chance >= _SOMETIMES
        grounds = chance >= LIKELY, change.merit > 0
        if is_worth_it and (all(grounds) if is_contrary else any(grounds)):
            return None
        if change.p_hurts >= _SOMETIMES:
            return f"The chance that it rises as much is {probability(min(change.p_hurts, SUREST))}."
        if is_worth_it and is_contrary:
            return "That is too little for a change that goes against what this run shows."
        return _TOO_LITTLE

    def _candidate(
        self, code: ActionCode, change: str, ahead: _Outlook, gain: float | None, objection: str | None = None
    ) -> Suggestion:
        (outcome, span), odds = self._outcome(change, ahead), probability(self._p_helps(ahead))
        reason = f"{outcome} (90% range {span}). The chance that the error falls by 2% or more is {odds}."
        if objection:
            return Suggestion(code, Priority.MEASURED, f"{reason} {objection}", gain=gain, against=True)
        title = rate_title(self.run, _RATE_FACTORS[code]) if code in _RATE_FACTORS else None
        if not self.is_likely_to_help(ahead):
            bet = f"{lower_first(self._in_its_words(change))}, which helps {odds} of such runs"
            outcome = f"The best bet is {bet}"
            if (rows := self.changes.get("get_more_data")) and self.is_likely_to_help(rows):
                outcome = f"The best cheap bet is {bet}, and {self._outcome('twice the rows', rows)[0]}"
        return Suggestion(code, Priority.MEASURED, reason, title, gain, lower_first(outcome))

    def _outcome(self, change: str, ahead: _Outlook) -> tuple[str, str]:
        """What the change should do, and the range of that."""
        errors = self.lowest, *(max(error, self.floor) for error in (ahead.error, ahead.low, ahead.high))
        now, later, *ends = rough([self.scale.score(error) for error in errors], self.scale.unit)
        span = " to ".join(reversed(ends) if self.scale.metric.higher_is_better else ends)
        observed, name = self._in_its_words(change), f"the best {self.scale.name}"
        if now == later:
            return f"{observed} should leave {name} near {now}", span
        return f"{observed} should take {name} from {now} to about {later}", span

    def _in_its_words(self, change: str) -> str:
        unit = self.run.step_name
        return change.format(steps=f"{unit}s" if unit in ("epoch", "round", "iteration") else "steps")

    def _p_helps(self, ahead: _Outlook) -> float:
        return min(round(ahead.p_helps, 3), SUREST) if self.has_room else 0.0

    def _figures(self, ahead: _Outlook) -> dict[str, float]:
        middle, *ends = (self.scale.score(max(error, self.floor)) for error in (ahead.error, ahead.low, ahead.high))
        return {"validation": middle, "low": min(ends), "high": max(ends), "p_helps": self._p_helps(ahead)}

    def _step_for_target(self) -> StepForTarget | None:
        if (target := self.run.criteria.target) is None:
            return None
        goal, unit = f"the target of {self.scale.say(target)}", self.run.step_name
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
    # No run of the evidence was trained on preferences or rewards.
    if main is None or run.setup.objective in ("preference", "reward"):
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
    if forecast and run.is_fine_tune:
        # A pretrained model has the width that it has.
        forecast = replace(
            forecast, prospects=[each for each in forecast.prospects if each.action != "increase_capacity"]
        )
    return Prospects(run, main.validation, forecast) if forecast else None


def _at(logged: Indices, values: Floats, wanted: Indices) -> Floats:
    return values if np.array_equal(logged, wanted) else np.interp(wanted, logged, values)


def _rates_at(rates: Floats, wanted: Indices) -> Floats:
    logged = np.flatnonzero(~np.isnan(rates))
    return _at(logged, rates[logged], wanted)
