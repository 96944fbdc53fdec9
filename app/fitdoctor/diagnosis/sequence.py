"""Runs or versions in order: each is measured against the one before it, and the last against the best."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from fitdoctor.comparison.answer import say_broken, say_setbacks
from fitdoctor.comparison.measured import Measured
from fitdoctor.comparison.steps import Step, in_scores, say_cause, say_examples, say_step, signed
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.explain import in_units
from fitdoctor.diagnosis.observed import Explanation, Finding, Judgement, Priority, Suggestion
from fitdoctor.diagnosis.verdict import cells
from fitdoctor.schemas.breakdown import RunDiagnosis
from fitdoctor.schemas.codes import ActionCode
from fitdoctor.stats.intervals import TAIL
from fitdoctor.stats.scale import Scale


class Entry(NamedTuple):
    name: str
    pair: ErrorPair | None
    judgement: Judgement
    seeds: int
    error: float | None
    """In the metric that is compared; None for a run that broke, which is passed over."""


class RunSequence:
    def __init__(self, scale: Scale, entries: Sequence[Entry], measure: Callable[[int, int, float], Measured]) -> None:
        self.scale, self.entries, self.last = scale, entries, len(entries) - 1
        errors = {place: entry.error for place, entry in enumerate(entries) if entry.error is not None}
        measured = {after: (before, measure(before, after, TAIL)) for before, after in pairwise(errors)}
        self.steps = {after: (before, each.step) for after, (before, each) in measured.items() if each.step}
        self.best = min(reversed(errors), key=errors.__getitem__, default=None)
        rivals = [measured[self.last]] if self.last in measured else []
        self.left_out = rivals[0][1].lacking if rivals else ()
        if rivals and self.best is not None and self.best not in (self.last, rivals[0][0]):
            # The best of many runs owes some of its lead to luck, so each gets a share of the false alarms.
            rivals.insert(0, (self.best, measure(self.best, self.last, TAIL / (len(errors) - 1))))
        worse = ((place, each) for place, each in rivals if each.dropped or each.setbacks or _has_collapsed(each))
        self.setback = next(worse, None)
        """The run that the last one is clearly worse than, with what was measured from it."""

    def finding(self) -> Finding | None:
        if not self.setback or not (step := self.setback[1].step):
            return None
        before, measured = self.setback
        name = self.entries[before].name
        code: ActionCode = "increase_capacity" if step.moved == "training" else "regularize"
        reason = f"It scored {self.scale.say(step.before)} on validation. From there, change one thing at a time."
        undo = Suggestion(code, Priority.DOUBT, reason, f"Go back to {name}", start_from=name)
        said = [f"Validation {self.scale.name} {self._say(self.last, step)}"] * measured.dropped
        return Finding("critical", " ".join([*said, *_other_setbacks(measured), f"Go back to {name}."]), [undo])

    def explanation(self, own: Explanation) -> Explanation:
        """With the last run's own."""
        facts = " ".join([*self._facts(), own.facts])
        if not self.setback:
            return own._replace(facts=facts)
        name = self.entries[self.setback[0]].name
        return Explanation(facts, f"The last change made the model worse than {name}", f"Worse than {name}")

    def rows(self, last: Judgement, scale: Scale) -> list[RunDiagnosis]:
        """Their own figures are on the scale of the answer."""
        entries = [*self.entries[:-1], self.entries[-1]._replace(judgement=last)]
        return [RunDiagnosis(**_own_figures(each, scale), **self._change(place)) for place, each in enumerate(entries)]

    def _change(self, place: int) -> dict[str, Any]:
        error = self.entries[place].error
        figures: dict[str, Any] = {"change": None, "is_best": place == self.best and self.last > 0}
        figures |= {"compared_by": self.scale.metric.name, "score": None if error is None else self.scale.score(error)}
        if place not in self.steps:
            return figures
        _, step = self.steps[place]
        return figures | {
            "change": f"Validation {self.scale.name} {self._say(place, step)}",
            "outcome": step.change.outcome,
            **in_scores(self.scale, step.change),
            "train_difference": None if step.train_move is None else signed(self.scale, step.train_move),
            "gap_difference": in_units(self.scale, step.gap_move),
            "broke": step.broke,
            "fixed": step.fixed,
        }

    def _facts(self) -> list[str]:
        if self.last not in self.steps or self.best is None:
            return []
        before, step = self.steps[self.last]
        if self.setback:
            before, step = self.setback[0], self.setback[1].step or step
        facts = [f"Since {self.entries[before].name}, validation {self.scale.name} {self._say(self.last, step)}"]
        if self.setback:
            facts += _other_setbacks(self.setback[1])
        elif step.change.method == "known_spread" and step.change.outcome == "unclear" and step.change.value:
            facts.append("One seed against another can differ that much.")
        return [*facts, f"The best is {self.entries[self.best].name}."] if self.last > 1 else facts

    def _say(self, place: int, step: Step) -> str:
        examples = "" if step.broke is None else f": {self.entries[place].name} {say_examples(step)}"
        return f"{say_step(self.scale, step)}{examples}. {say_cause(self.scale, step)}".rstrip()


def _has_collapsed(measured: Measured) -> bool:
    """Any other way to break is a fault of the run itself, and is told as that."""
    return measured.broke_more and any(run.broken == "collapsed" for run in measured.groups[1].runs)


def _other_setbacks(measured: Measured) -> list[str]:
    broken = say_broken(measured.groups[1], "after", measured.over) if _has_collapsed(measured) else ""
    return list(filter(None, (broken, say_setbacks(measured))))


def _own_figures(entry: Entry, scale: Scale) -> dict[str, Any]:
    name, pair, judgement, seeds, _ = entry
    figures: dict[str, Any] = {"name": name, "verdict": judgement.verdict, "seeds": seeds}
    if pair is None or not judgement.is_sound or pair.scale.metric.name != scale.metric.name:
        return figures | dict.fromkeys(("train", "validation", "cell", "bias", "variance", "gap"))
    return figures | {
        "train": pair.train and scale.score(pair.train.error),
        "validation": scale.score(pair.validation.error),
        "cell": next(iter(cells(pair, judgement)), None),
        "bias": in_units(scale, pair.bias),
        "variance": in_units(scale, pair.variance),
        "gap": in_units(scale, pair.gap and pair.gap.error),
    }
