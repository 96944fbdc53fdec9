"""Where a training run is going, what each change to it is expected to give, and the advice that follows."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from fitdoctor.diagnosis.actions import FAMILY_NAMES, upper_first
from fitdoctor.diagnosis.evidence import Change, RunEvidence, evidence_for
from fitdoctor.diagnosis.explain import lower_first
from fitdoctor.diagnosis.observed import Priority, Suggestion
from fitdoctor.diagnosis.tuning.values import is_length, scaled, values_of
from fitdoctor.forecast import run_forecast
from fitdoctor.forecast.run_outputs import HELPFUL_SHARE
from fitdoctor.runs.series import Series
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.codes import ActionCode
from fitdoctor.schemas.diagnosis import Evidence, Likely, Prospect, StepForecast, StepForTarget
from fitdoctor.schemas.numerals import position, probability, rough
from fitdoctor.schemas.setting_names import role_of
from fitdoctor.stats.floats import whole_if_possible

LIKELY = 0.5
# A change is worth a run where it saves this share of the error on average, and helps at least this often.
_WORTH_A_RUN, SOMETIMES = 0.005, 0.15
# Some thousand runs cannot vouch for more.
SUREST = 0.99
_LITTLE_LEFT = "little left to gain from tuning"
_STATES: dict[ActionCode, str] = {
    "train_longer": "undertrained",
    "increase_capacity": "held back by its size",
    "reduce_capacity": "larger than its data can carry",
    "regularize": "in need of regularisation",
    "raise_learning_rate": "held back by a low learning rate",
    "lower_learning_rate": "held back by a high learning rate",
    "get_more_data": "held back by too few rows",
}
_TOO_LITTLE = "That is unlikely to be worth a run."

_Outlook = run_forecast.StepOutlook | run_forecast.ChangeOutlook


class Prospects:
    """The fitted forecast in the request's own terms, held to its best possible score."""

    def __init__(self, run: TrainingRun, validation: Series, evidence: RunEvidence) -> None:
        self.run, self.evidence, self.scale, forecast = run, evidence, validation.scale, evidence.forecast
        self.last = float(run.steps[validation.end])
        baseline, target = run.criteria.baseline, run.criteria.target
        listed = sorted((each.outlook for each in evidence.changes if each.is_listed), key=lambda each: -each.merit)
        self.lowest, self.changes = validation.lowest, {each.action: each for each in listed}
        self.floor = -math.inf if baseline is None else min(baseline.low, self.lowest)
        self.has_room = self.floor < self.lowest - HELPFUL_SHARE * abs(self.lowest)
        end = evidence.at_the_end
        ahead = forecast.at(run.forecast_steps) if forecast else []
        self.asked = [end if end and end.step == each.step else each for each in ahead]
        self.twice: _Outlook = forecast.at([2 * self.last])[0] if forecast else self.changes["train_longer"]
        self.crossing = forecast.step_for(target) if forecast and target is not None and target >= self.floor else None

    def fields(self, has_prospects: bool, is_unproven: bool) -> dict[str, Any]:
        changes = self.changes.values() if has_prospects and self.evidence.gives_odds else ()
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
            "evidence": Evidence(basis=self._assumption + self.evidence.basis, familiar=self.evidence.familiar),
        }

    @cached_property
    def likely(self) -> Likely | None:
        if not self.evidence.knows_the_fit or not self.evidence.forecast:
            return None
        verdict, chance = max(self.evidence.forecast.likely.items(), key=lambda each: each[1])
        return Likely.model_validate({"verdict": verdict, "probability": min(round(chance, 3), SUREST)})

    def label(self, first: Suggestion | None) -> str | None:
        """What the first action says of the run, so that the two agree. None where it is no measured change."""
        if not first or first.priority != Priority.MEASURED or first.code not in _STATES:
            return None
        if not first.expected:
            return f"Possibly {_STATES[first.code]}" if first.gain is not None else None
        if (chance := first.expected["p_helps"]) < LIKELY:
            return upper_first(_LITTLE_LEFT)
        return f"{'Probably' if self.evidence.familiar else 'Possibly'} {_STATES[first.code]} ({probability(chance)})"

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
        for change in self.evidence.changes:
            objection = self._objection(change.outlook, change.outlook.action in contrary or not change.is_listed)
            candidate = self._in_settings(change, change.outlook.merit, objection)
            is_prospect = change.is_listed and self.evidence.gives_odds
            yield candidate._replace(is_prospect=is_prospect, is_aside=not change.is_listed)
        if not self.changes:
            gain = 1 - self.twice.error / self.lowest if self.lowest > 0 else 0.0
            objection = None if self.is_likely_to_help(self.twice) else _TOO_LITTLE
            yield self._candidate("train_longer", "Twice the {steps}", self.twice, gain, objection)

    def rates_to_try(self) -> Iterator[Suggestion]:
        """For a run that learned nothing. A rate that is far off does that, and no small step mends it."""
        for change in self.evidence.changes if self.run.setup.rate else ():
            outlook, factors, _, is_listed = change
            if "rate" in factors and not (is_listed and self.evidence.knows_the_fit) and outlook.p_helps >= SOMETIMES:
                priority = Priority.DOUBT if self.is_likely_to_help(outlook) else Priority.MEASURED
                yield self._in_settings(change, outlook.expected_gain)._replace(priority=priority)

    def _in_settings(self, change: Change, gain: float, objection: str | None = None) -> Suggestion:
        """What the settings cannot say of it stays in words."""
        outlook, factors, sums, _ = change
        new = scaled(values_of(self.run), factors, sums)
        is_unset = "epochs" in factors and len(factors) > 1 and not any(map(is_length, new))
        rest = self._in_its_words(f", for {factors.get('epochs', 1):g} times the {{steps}}") * is_unset
        is_whole = "rate" not in factors or any(role_of(name) == "rate" for name in new)
        # Two models may speak of one change, and an answer gives it only one set of figures.
        shown = next((each for each in self.changes.values() if each.change == outlook.change), outlook)
        candidate = self._candidate(outlook.action, outlook.change, shown, gain, objection)
        return candidate._replace(values=new if is_whole else {}, rest=rest)

    def toward_the_target(self) -> Suggestion | None:
        """Going on costs least, so a run that is still on its way to its target should first finish."""
        target, needed = self.run.criteria.target, self._step_for_target()
        if target is None or needed is None or self.crossing is None or not self.is_likely_to_help(self.twice):
            return None
        reruns = [each for each in self.changes.values() if each.action not in ("train_longer", "get_more_data")]
        if self.crossing.step is None and any(each.error <= target for each in reruns):
            return None
        longer = self._candidate("train_longer", "Twice the {steps}", self.twice, None)
        return longer._replace(priority=Priority.SHOWN, reason=f"{longer.reason} {needed.message}")

    def _objection(self, change: run_forecast.ChangeOutlook, is_contrary: bool) -> str | None:
        chance = self._p_helps(change)
        is_worth_it = change.expected_gain >= _WORTH_A_RUN and chance >= SOMETIMES
        grounds = chance >= LIKELY, change.merit > 0
        if is_worth_it and (all(grounds) if is_contrary else any(grounds)):
            return None
        if change.p_hurts >= SOMETIMES:
            return f"The chance that it rises as much is {probability(min(change.p_hurts, SUREST))}."
        if is_worth_it and is_contrary:
            return "That is too little for a change that goes against what this run shows."
        return _TOO_LITTLE

    def _candidate(
        self, code: ActionCode, change: str, ahead: _Outlook, gain: float | None, objection: str | None = None
    ) -> Suggestion:
        words = self._in_its_words(change)
        title = f"Try {lower_first(words)}" if code != "get_more_data" else None
        if not self.evidence.gives_odds:
            reason = f"Shorter fine-tunes with such curves {'seldom' if objection else 'often'} gained from it."
            return Suggestion(
                code, Priority.MEASURED, reason, None if objection else title, gain, against=bool(objection)
            )
        (outcome, span), odds = self._outcome(change, ahead), probability(self._p_helps(ahead))
        reason = f"{outcome} (90% range {span}). The chance that the error falls by 2% or more is {odds}."
        if objection:
            reason, title = f"{reason} {objection}", None
        return Suggestion(
            code, Priority.MEASURED, reason, title, gain, against=bool(objection), expected=self._figures(ahead)
        )

    def _outcome(self, change: str, ahead: _Outlook) -> tuple[str, str]:
        """What the change should do, and the range of that."""
        errors = self.lowest, *(max(error, self.floor) for error in (ahead.error, ahead.low, ahead.high))
        now, later, *ends = rough([self.scale.said_sign * self.scale.score(each) for each in errors], self.scale.unit)
        span = " to ".join(reversed(ends) if self.scale.higher_is_said_better else ends)
        observed, name = self._in_its_words(change), f"the best {self.scale.name}"
        if now == later:
            return f"{observed} should leave {name} near {now}", span
        in_nats = f", a change of {ahead.error - self.lowest:+.2g} nats" * (
            self.run.setup.objective == "next_token" and self.scale.name.endswith("loss")
        )
        return f"{observed} should take {name} from {now} to about {later}{in_nats}", span

    def _in_its_words(self, change: str) -> str:
        unit = self.run.step_name
        return change.format(steps=f"{unit}s" if unit in ("epoch", "round", "iteration") else "steps")

    def _p_helps(self, ahead: _Outlook) -> float:
        return min(round(ahead.p_helps, 3), SUREST) if self.has_room else 0.0

    def _figures(self, ahead: _Outlook) -> dict[str, float]:
        middle, *ends = (self.scale.score(max(error, self.floor)) for error in (ahead.error, ahead.low, ahead.high))
        return {"validation": middle, "low": min(ends), "high": max(ends), "p_helps": self._p_helps(ahead)}

    def _step_for_target(self) -> StepForTarget | None:
        if (target := self.run.criteria.target) is None or not self.evidence.forecast:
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
    """None where no evidence speaks for the run."""
    return Prospects(run, run.validation, evidence) if run.validation and (evidence := evidence_for(run)) else None
