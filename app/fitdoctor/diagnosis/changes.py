"""What changed from one run, group of seeds or version to another. Every comparison goes through this."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.explain import in_units
from fitdoctor.diagnosis.observed import Explanation, Finding, Priority, Suggestion
from fitdoctor.schemas import numerals
from fitdoctor.schemas.codes import ActionCode, Unit
from fitdoctor.schemas.comparison import Breakage, Over
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.scores import Score
from fitdoctor.stats import differences
from fitdoctor.stats.criteria import Criteria
from fitdoctor.stats.differences import Difference
from fitdoctor.stats.floats import exceeds, tidy
from fitdoctor.stats.intervals import TAIL, is_pass_or_fail
from fitdoctor.stats.scale import Floats, Scale, as_array

# Equally long lists of this many scores are taken for the same folds. Pairing fewer costs more than it gains.
FOLDS_TO_PAIR = 5
# The training error or the gap is named as a cause where it makes up this share of the change in validation.
_SHARE_OF_CHANGE = 1 / 3


class Side(NamedTuple):
    validation: Floats
    """One error for each seed, fold or example."""
    train: float | None = None
    """The mean training error."""
    rows: int | None = None
    """The rows behind one seed's score, where that is known."""


class Step(NamedTuple):
    """From one side to another, in errors."""

    before: float
    after: float
    change: Difference
    train_move: float | None = None
    broke: int | None = None
    fixed: int | None = None

    @property
    def gap_move(self) -> float | None:
        return None if self.train_move is None else tidy(self.change.value - self.train_move)

    @property
    def moved(self) -> Literal["training", "gap", "both"] | None:
        """Where a clear change in validation came from."""
        if self.train_move is None or self.change.outcome == "unclear" or not self.change.value:
            return None
        share = self.train_move / self.change.value
        return "gap" if share < _SHARE_OF_CHANGE else "training" if share > 1 - _SHARE_OF_CHANGE else "both"


def measure_step(
    scale: Scale,
    before: Side,
    after: Side,
    over: Over = "seeds",
    *,
    paired: bool = False,
    spread: float | None = None,
    tail: float = TAIL,
) -> Step:
    """`spread` is the standard deviation between seeds, where the caller knows it."""
    old, new = before.validation, after.validation
    # Passes and fails need no second example to show their spread.
    are_passes = over == "examples" and is_pass_or_fail(old) and is_pass_or_fail(new)
    if spread is None and len(old) == len(new) == 1 and not are_passes:
        level = float(old[0] + new[0]) / 2
        spread = differences.usual_seed_spread(scale.metric, level, min(before.rows or 0, after.rows or 0))
    if spread is not None:
        change = differences.with_known_spread(old, new, spread, tail)
    elif paired:
        by_example = over == "examples"
        change = (
            differences.between_paired_examples(old, new, tail)
            if by_example
            else differences.between_paired_runs(old, new, over == "folds", tail)
        )
    elif are_passes or (over == "examples" and min(len(old), len(new)) > 1):
        change = differences.between_examples(old, new, is_share(scale, old) and is_share(scale, new), tail)
    else:
        change = differences.between_runs(old, new, tail)
    train_move = None if before.train is None or after.train is None else tidy(after.train - before.train)
    step = Step(float(old.mean()), float(new.mean()), change, train_move)
    if are_passes and paired:
        return step._replace(broke=int((new > old).sum()), fixed=int((new < old).sum()))
    return step


def is_share(scale: Scale, errors: Floats) -> bool:
    """Whether the mean of these errors can only lie between 0 and 1."""
    return scale.metric.is_rate and scale.metric.worst in (0, 1) and 0 <= float(np.mean(errors)) <= 1


def in_unit(score: float | None, own: Unit | None, wanted: Unit | None) -> float | None:
    """One log may have its rates in percent, and another as fractions."""
    if score is None or own == wanted:
        return score
    return score * 100 if wanted == "percent" else score / 100


def signed(scale: Scale, move: float) -> float:
    """A change of the error as a change of the score."""
    return scale.distance(-move if scale.metric.higher_is_better else move)


def in_scores(scale: Scale, change: Difference) -> dict[str, float]:
    low, high = sorted((signed(scale, change.low), signed(scale, change.high)))
    return {"difference": signed(scale, change.value), "low": low, "high": high}


def why_broken(diagnosis: Diagnosis) -> Breakage | None:
    """The code that says why a run's score must not be averaged with others."""
    if diagnosis.verdict == "diverged":
        return "diverged"
    codes = {warning.code for warning in diagnosis.warnings}
    if "broken_validation" in codes or diagnosis.validation is None:
        return "broken_validation"
    return "no_learning" if "no_learning" in codes else None


def say_size(scale: Scale, move: float) -> str:
    """Without its sign, and to as many digits as its interval."""
    return scale.say_distance(float(f"{move:.3g}"))


def say_interval(scale: Scale, change: Difference) -> str:
    difference, low, high = (numerals.change(end) for end in in_scores(scale, change).values())
    return f"{difference}{' points' if scale.unit == 'percent' else ''}, 95% interval {low} to {high}"


def say_step(scale: Scale, step: Step) -> str:
    """Such as "got worse, from 0.78 to 0.715 (-0.065, 95% interval -0.10 to -0.025)"."""
    verb = {"better": "improved,", "worse": "got worse,", "unclear": "did not clearly change,"}[step.change.outcome]
    return f"{verb} from {scale.say(step.before)} to {scale.say(step.after)} ({say_interval(scale, step.change)})"


def say_examples(step: Step) -> str:
    return f"broke {numerals.count(step.broke or 0, 'example')} and fixed {step.fixed or 0:,}"


def say_cause(scale: Scale, step: Step) -> str:
    """A sentence on which gap moved, or "" where that cannot be told."""
    if step.moved is None or step.train_move is None or step.gap_move is None:
        return ""
    training = f"training got {say_size(scale, step.train_move)} {'worse' if step.train_move > 0 else 'better'}"
    gap = f"the gap to training {'grew' if step.gap_move > 0 else 'shrank'} by {say_size(scale, step.gap_move)}"
    more = "more" if step.change.value > 0 else "less"
    if step.moved == "both":
        return f"That is {more} bias and {more} variance: {training}, and {gap}."
    return f"That is {more} bias: {training} too." if step.moved == "training" else f"That is {more} variance: {gap}."


class Progress:
    """Runs in order, with the step to each from the one before it. A run that broke has no pair, and is passed over."""

    def __init__(
        self,
        criteria: Criteria,
        names: Sequence[str],
        pairs: Sequence[ErrorPair | None],
        measure: Callable[[int, int, float], Step],
    ) -> None:
        self.scale, self.names, self.pairs = criteria.scale, names, pairs
        errors = {place: pair.validation.error for place, pair in enumerate(pairs) if pair}
        self.steps = {after: (before, measure(before, after, TAIL)) for before, after in pairwise(errors)}
        self.best = min(reversed(errors), key=errors.__getitem__, default=None)
        self.last = len(pairs) - 1
        rivals = [self.steps[self.last]] if self.last in self.steps else []
        if rivals and self.best is not None and self.best not in (self.last, rivals[0][0]):
            # The best of many runs owes some of its lead to luck, so each gets a share of the false alarms.
            rivals.insert(0, (self.best, measure(self.best, self.last, TAIL / (len(errors) - 1))))
        allowed = (criteria.request.tolerance or 0.0) / self.scale.factor
        worse = (
            each for each in rivals if each[1].change.outcome == "worse" and exceeds(each[1].change.value, allowed)
        )
        self.setback = next(worse, None)
        """The run that the last one is clearly worse than, with the step from it."""

    def figures(self, place: int) -> dict[str, Any]:
        """The fields of a run's row that come from the other runs."""
        figures: dict[str, Any] = {"change": None, "is_best": place == self.best and len(self.pairs) > 1}
        if place not in self.steps:
            return figures
        _, step = self.steps[place]
        return figures | {
            "change": f"Validation {self._say(place, step)}",
            "outcome": step.change.outcome,
            **in_scores(self.scale, step.change),
            "train_difference": None if step.train_move is None else signed(self.scale, step.train_move),
            "gap_difference": in_units(self.scale, step.gap_move),
            "broke": step.broke,
            "fixed": step.fixed,
        }

    def facts(self) -> str:
        if self.last not in self.steps or self.best is None:
            return ""
        before, step = self.setback or self.steps[self.last]
        facts = f"Since {self.names[before]}, validation {self.scale.name} {self._say(self.last, step)}"
        if step.change.method == "known_spread" and step.change.outcome == "unclear" and step.change.value:
            facts += " One seed against another can differ that much."
        return facts if len(self.pairs) < 3 else f"{facts} The best is {self.names[self.best]}."

    def finding(self) -> Finding | None:
        if not self.setback:
            return None
        before, step = self.setback
        name, change = self.names[before], f"Validation {self._say(self.last, step)}"
        code: ActionCode = "increase_capacity" if step.moved == "training" else "regularize"
        reason = f"It scored {self.scale.say(step.before)} on validation. From there, change one thing at a time."
        undo = Suggestion(code, Priority.DOUBT, reason, f"Go back to {name}")
        return Finding("critical", f"{change} Go back to {name}.", [undo])

    def retell(self, explanation: Explanation) -> Explanation:
        facts = f"{self.facts()} {explanation.facts}".lstrip()
        if not self.setback:
            return explanation._replace(facts=facts)
        name = self.names[self.setback[0]]
        return Explanation(facts, f"The last change made the model worse than {name}", f"Worse than {name}")

    def _say(self, place: int, step: Step) -> str:
        examples = "" if step.broke is None else f": {self.names[place]} {say_examples(step)}"
        return f"{say_step(self.scale, step)}{examples}. {say_cause(self.scale, step)}".rstrip()


def between_scores(
    criteria: Criteria, pairs: Sequence[ErrorPair | None], written: Sequence[Score], may_pair: bool = False
) -> Callable[[int, int, float], Step]:
    """How `Progress` measures runs that each have one score, or one for each seed or fold."""

    def side(place: int) -> Side:
        pair, scores = pairs[place], written[place]
        assert pair is not None
        errors = (
            criteria.scale.error(as_array(scores)) if isinstance(scores, list) else np.array([pair.validation.error])
        )
        return Side(errors, pair.train.error if pair.train else None, pair.validation.rows)

    def measure(before: int, after: int, tail: float) -> Step:
        old, new = side(before), side(after)
        kept = [np.isfinite(each.validation) for each in (old, new)]
        paired = may_pair and len(kept[0]) == len(kept[1]) and (kept[0] & kept[1]).sum() >= FOLDS_TO_PAIR
        kept = [kept[0] & kept[1]] * 2 if paired else kept
        old, new = (
            each._replace(validation=each.validation[mask]) for each, mask in zip((old, new), kept, strict=True)
        )
        return measure_step(criteria.scale, old, new, "folds" if paired else "seeds", paired=paired, tail=tail)

    return measure
