"""From what was measured to the gate, to what would settle an unclear result, and to words."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fitdoctor.comparison.steps import Step, in_scores, say_cause, say_examples, say_size, say_step
from fitdoctor.schemas.comparison import Breakage, Change, CompareRules, Comparison, Group, Over
from fitdoctor.schemas.diagnosis import Caution, Gate
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.numerals import count, number
from fitdoctor.schemas.quoting import listed
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.scale import Scale

# Two seeds a side find a drop of four standard deviations only a third of the time, and three nearly always.
_SEEDS_WORTH_RUNNING = 3
# Nobody repeats an evaluation this many times over, so a difference that needs more is too small to matter.
_MOST_SEEDS_WORTH_RUNNING, _MOST_TIMES_THE_EXAMPLES = 100, 100

_BREAKAGES: dict[Breakage, str] = {
    "diverged": "diverged, or has no finite score",
    "broken_validation": "has a validation score that cannot be believed",
    "no_learning": "learned nothing",
    "collapsed": "ended far behind the other seeds",
    "unfinished": "stopped long before the other seeds, while it was still improving",
}


class Measured(NamedTuple):
    scale: Scale
    over: Over
    paired: bool
    before: Group
    after: Group
    step: Step | None
    """None where every run of one side broke."""
    changes: Sequence[Change] = ()
    notes: Sequence[str] = ()

    @property
    def mostly_broke(self) -> bool:
        """One run in three may break with unchanged code, so it takes most of them, and more than before."""
        old, new = (group.broken / (group.broken + group.count) for group in (self.before, self.after))
        return new == 1 or new > max(old, 1 / 2)

    def dropped(self, allowed: float) -> bool:
        """Whether the drop is beyond noise, and larger than this error."""
        change = self.step and self.step.change
        return change is not None and change.outcome == "worse" and exceeds(change.value, allowed)


def answer(measured: Measured, rules: CompareRules) -> Comparison:
    scale, step = measured.scale, measured.step
    allowed = _allowed_drop(measured, rules.max_drop)
    outcome = step.change.outcome if step else "unclear"
    dropped = measured.dropped(allowed)
    is_ruled_out = step is not None and not exceeds(step.change.high, allowed)
    more = None if is_ruled_out or outcome != "unclear" else _more_needed(measured, allowed)
    found = {
        "got_worse": dropped,
        _breakage(measured.after): measured.mostly_broke,
        "failed_points": "failed_points" in rules.fail_on and measured.after.broken > 0,
        "inconclusive": "inconclusive" in rules.fail_on and not is_ruled_out and not dropped,
    }
    reasons = [code for code, fails in found.items() if fails]
    summary = " ".join(filter(None, _sentences(measured, allowed, more)))
    figures: dict[str, Any] = in_scores(scale, step.change) if step else dict.fromkeys(("difference", "low", "high"))
    return Comparison(
        outcome="worse" if measured.mostly_broke and measured.before.count else outcome,
        headline=_headline(measured, dropped),
        summary=summary,
        gate=Gate(passed=not reasons, reasons=reasons, checked=_checked(scale, allowed, rules)),
        **figures,
        more_needed=more,
        moved=step and step.moved,
        broke=step and step.broke,
        fixed=step and step.fixed,
        warnings=list(_warnings(measured, dropped)),
        metric=scale.metric.name,
        higher_is_better=scale.metric.higher_is_better,
        unit=scale.unit,
        max_drop=scale.distance(allowed),
        over=measured.over,
        paired=measured.paired,
        method=step and step.change.method,
        before=measured.before,
        after=measured.after,
        changes=list(measured.changes),
        notes=[*measured.notes, *_assumption(measured, rules)],
    )


def _allowed_drop(measured: Measured, max_drop: float | str) -> float:
    """As an error."""
    scale = measured.scale
    if isinstance(max_drop, str):
        return float(max_drop.rstrip("% ")) / 100 * (1 if scale.unit else abs(measured.before.validation or 0.0))
    if scale.unit == "fraction" and scale.metric.worst is not None and max_drop >= 1 / 2:
        raise InputError(
            f"max_drop: the scores are fractions, so {max_drop:g} would let nearly any drop pass. "
            f'Write {max_drop / 100:g} or "{max_drop:g}%".'
        )
    return max_drop / scale.factor


def _breakage(group: Group) -> str:
    """The code under which runs that broke fail the gate."""
    codes = Counter(run.broken for run in group.runs if run.broken not in (None, "collapsed", "unfinished"))
    return str(codes.most_common(1)[0][0]) if codes else "diverged"


def _more_needed(measured: Measured, allowed: float) -> int | None:
    """On each side, to show the difference that was seen or, if that is larger, the drop that is allowed."""
    if not measured.step or measured.over == "folds":
        return None
    change, have = measured.step.change, min(measured.before.count, measured.after.count)
    needed = max(change.count_to_detect(max(abs(change.value), allowed)), _SEEDS_WORTH_RUNNING, have + 1)
    most = _MOST_TIMES_THE_EXAMPLES * have if measured.over == "examples" else _MOST_SEEDS_WORTH_RUNNING
    return math.ceil(needed) - have if needed <= most else None


def _checked(scale: Scale, allowed: float, rules: CompareRules) -> str:
    size = f" and larger than {scale.say_distance(allowed)}" if allowed else ""
    strict = " It also asked for proof that there is no such drop." if "inconclusive" in rules.fail_on else ""
    broke = "any new run" if "failed_points" in rules.fail_on else "most of the new runs"
    return f"The gate checked for a drop that is beyond noise{size}, and whether {broke} broke.{strict}"


def _noun(measured: Measured) -> str:
    return "example" if measured.over == "examples" else "run"


def _headline(measured: Measured, dropped: bool) -> str:
    scale, step, after = measured.scale, measured.step, measured.after
    if measured.mostly_broke:
        total = after.broken + after.count
        return "The new run broke" if total == 1 else f"{after.broken:,} of {total:,} new {_noun(measured)}s broke"
    if not step:
        return "Nothing to compare with"
    broke = f", but {count(after.broken, f'new {_noun(measured)}')} broke" if after.broken else ""
    if step.change.outcome == "unclear":
        return f"No clear change in {scale.name}{broke}"
    is_better = step.change.outcome == "better"
    label = "Better" if is_better else "Worse" if dropped else "Worse, within the allowed drop"
    verb = "rose" if is_better == scale.metric.higher_is_better else "fell"
    broke = broke if is_better else broke.replace("but", "and")
    return f"{label}: {scale.name} {verb} by {say_size(scale, step.change.value)}{broke}"


def _sentences(measured: Measured, allowed: float, more: int | None) -> Iterator[str]:
    scale, step = measured.scale, measured.step
    yield from _say_broken(measured)
    if not step:
        yield "There is no difference to measure. Fix that first, and compare again."
        return
    yield f"Validation {scale.name} {say_step(scale, step)}, {_say_evidence(measured)}."
    yield "" if step.broke is None else f"The change {say_examples(step)}."
    yield say_cause(scale, step)
    yield from (
        f"But {other.name} got worse, from {number(other.before)} to {number(other.after)}."
        for other in measured.changes
        if other.role == "metric" and other.outcome == "worse" and step.change.outcome != "worse"
    )
    if step.change.outcome == "worse" and allowed:
        side = "more than" if exceeds(step.change.value, allowed) else "within"
        yield f"The drop is {side} the {scale.say_distance(allowed)} that is allowed."
    elif step.change.outcome == "unclear":
        yield _say_next(measured, step, allowed, more)


def _say_evidence(measured: Measured) -> str:
    old, new, noun = measured.before.count, measured.after.count, measured.over[:-1]
    if measured.paired:
        return f"on the same {count(new, noun)}"
    return (
        f"with {count(new, noun)} on each side" if old == new else f"with {count(old, noun)} before and {new:,} after"
    )


def _say_next(measured: Measured, step: Step, allowed: float, more: int | None) -> str:
    most = say_size(measured.scale, step.change.high)
    if not exceeds(step.change.high, allowed):
        return f"Any drop is at most {most}, which is allowed." if allowed else ""
    hidden = f"A drop of up to {most} could hide in the noise."
    if measured.over == "folds":
        return f"{hidden} More folds of the same rows would add little."
    if more is None:
        return (
            f"{hidden} The difference is too small for more {measured.over} to show, so set max_drop to what matters."
        )
    noun = f"more {measured.over[:-1]}"
    return f"{hidden} About {count(more, noun)}{'' if measured.paired else ' on each side'} would settle it."


def _say_broken(measured: Measured) -> Iterator[str]:
    for when, group in (("before", measured.before), ("after", measured.after)):
        if not group.broken:
            continue
        why = "; ".join(
            f"{listed(names)}{' each' if len(names) > 1 else ''} {words}"
            for code, words in _BREAKAGES.items()
            if (names := [run.name for run in group.runs if run.broken == code])
        )
        left_out = f"Left out {count(group.broken, _noun(measured))} {when} the change"
        yield f"{left_out}: {why}." if why else f"{left_out}, for lack of a finite score."


def _warnings(measured: Measured, dropped: bool) -> Iterator[Caution]:
    if dropped:
        message = "The drop is larger than noise explains. Undo the change, or set max_drop if it is worth that much."
        yield Caution(code="got_worse", severity="critical", message=message)
    if said := " ".join(_say_broken(measured)):
        advice = " Find out why before you merge." if measured.after.broken else ""
        yield Caution(code="failed_points", severity="critical" if advice else "warning", message=said + advice)


def _assumption(measured: Measured, rules: CompareRules) -> Iterator[str]:
    if measured.step and measured.step.change.method == "known_spread" and rules.seed_spread is None:
        spread = say_size(measured.scale, measured.step.change.spread / math.sqrt(2))
        yield (
            f"One run on each side cannot show how much seeds differ, so a standard deviation of {spread} was assumed. "
            "Run three seeds on each side, or give your own in seed_spread."
        )
