"""From what was measured to the gate, to what would settle an unclear result, and to words."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from fitdoctor.comparison.measured import Further, Measured
from fitdoctor.comparison.steps import Step, in_scores, say_cause, say_examples, say_size, say_step
from fitdoctor.schemas.codes import Breakage, GateCode
from fitdoctor.schemas.comparison import Change, Comparison, Group, Over
from fitdoctor.schemas.diagnosis import Caution, Gate
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.omissions import what_is_missing
from fitdoctor.schemas.quoting import listed
from fitdoctor.stats.differences import USUAL_FOLDS
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.scale import Scale

# Two seeds a side find a drop of four standard deviations only a third of the time, and three nearly always.
_SEEDS_WORTH_RUNNING = 3
# Nobody repeats an evaluation this many times over, so a difference that needs more is too small to matter.
_MOST_SEEDS_WORTH_RUNNING, _MOST_TIMES_THE_EXAMPLES = 100, 100
# A summary has room for this many further figures.
_MOST_TOLD = 3

_BREAKAGES: dict[Breakage, str] = {
    "crashed": "crashed",
    "diverged": "diverged, or has no finite score",
    "broken_validation": "has a validation score that cannot be believed",
    "no_learning": "learned nothing",
    "collapsed": "ended far behind the other seeds",
    "unfinished": "stopped long before the other seeds, while it was still improving",
}


def answer(measured: Measured, notes: Sequence[str] = ()) -> Comparison:
    scale, step, rules, (before, after) = measured.scale, measured.step, measured.rules, measured.groups
    outcome = step.change.outcome if step else "unclear"
    is_worse = measured.dropped or bool(measured.setbacks)
    is_ruled_out = step is not None and not exceeds(step.change.high, measured.allowed)
    more = None if is_ruled_out or is_worse or outcome != "unclear" else _more_needed(measured)
    found = {
        "got_worse": is_worse,
        breakage(after): measured.broke_more,
        "failed_points": "failed_points" in rules.fail_on and after.broken > 0,
        "inconclusive": "inconclusive" in rules.fail_on and not is_ruled_out and not is_worse,
    }
    if missing := what_is_missing(measured.left_out):
        found["incomplete"] = True
    reasons = [code for code, fails in found.items() if fails and code not in rules.allow]
    figures: dict[str, Any] = in_scores(scale, step.change) if step else dict.fromkeys(("difference", "low", "high"))
    return Comparison(
        outcome="worse" if measured.setbacks or (measured.broke_more and before.count) else outcome,
        headline=_headline(measured, bool(missing)),
        summary=" ".join(filter(None, [missing, *_sentences(measured, more)])),
        gate=Gate(passed=not reasons, reasons=reasons, checked=_checked(measured)),
        **figures,
        more_needed=more,
        moved=step and step.moved,
        broke=step and step.broke,
        fixed=step and step.fixed,
        broke_examples=measured.broke_examples,
        warnings=list(_warnings(measured, missing)),
        left_out=[each.public for each in measured.left_out],
        metric=scale.metric.name,
        higher_is_better=scale.metric.higher_is_better,
        unit=scale.unit,
        max_drop=scale.distance(measured.allowed),
        over=measured.over,
        paired=measured.paired,
        method=step and step.change.method,
        before=before,
        after=after,
        changes=[_change(each, each in measured.setbacks) for each in measured.further],
        notes=[*measured.notes, *notes, *_assumptions(measured)],
    )


def _change(further: Further, fails: bool) -> Change:
    (name, role, scale), step, _ = further
    before, after = scale.score(step.before), scale.score(step.after)
    figures = {"before": before, "after": after, **in_scores(scale, step.change)}
    return Change(name=name, role=role, unit=scale.unit, outcome=step.change.outcome, fails_gate=fails, **figures)


def breakage(group: Group) -> GateCode:
    """The code under which runs that broke fail the gate."""
    codes = Counter(run.broken for run in group.runs if run.broken)
    code = codes.most_common(1)[0][0] if codes else "diverged"
    return "diverged" if code == "collapsed" else "incomplete" if code == "unfinished" else code


def _more_needed(measured: Measured) -> int | None:
    """On each side, to show the difference that was seen or, if that is larger, the drop that is allowed."""
    if not measured.step or measured.over == "folds":
        return None
    change, have = measured.step.change, min(group.count for group in measured.groups)
    needed = max(change.count_to_detect(max(abs(change.value), measured.allowed)), _SEEDS_WORTH_RUNNING, have + 1)
    most = _MOST_TIMES_THE_EXAMPLES * have if measured.over == "examples" else _MOST_SEEDS_WORTH_RUNNING
    return math.ceil(needed) - have if needed <= most else None


def _checked(measured: Measured) -> str:
    size = f" and larger than {measured.scale.say_distance(measured.allowed)}" if measured.allowed else ""
    where = measured.scale.name if measured.metric_is_chosen or not measured.further else "any metric of the task"
    strict = " It also asked for proof that there is no such drop." if "inconclusive" in measured.rules.fail_on else ""
    return (
        f"The gate checked for a drop in {where} that is beyond noise{size}, and for what broke or is missing.{strict}"
    )


def _noun(over: Over) -> str:
    return "run" if over == "seeds" else over[:-1]


def _headline(measured: Measured, is_incomplete: bool) -> str:
    scale, step, after = measured.scale, measured.step, measured.groups[1]
    if measured.broke_more:
        total = after.broken + after.count
        return "The new run broke" if total == 1 else f"{after.broken:,} of {total:,} new {_noun(measured.over)}s broke"
    if step and measured.dropped:
        return f"Worse: {_say_move(scale.name, scale, step)}"
    if measured.setbacks:
        subject, step, _ = measured.setbacks[0]
        return f"Worse: {_say_move(subject.title, subject.scale, step)}"
    if is_incomplete:
        return "Too much is missing to compare"
    if not step:
        return "Nothing to compare with"
    broke = f", but {count(after.broken, f'new {_noun(measured.over)}')} broke" if after.broken else ""
    if step.change.outcome == "unclear":
        return f"No clear change in {scale.name}{broke}"
    label = "Better" if step.change.outcome == "better" else "Worse, within the allowed drop"
    return f"{label}: {_say_move(scale.name, scale, step)}{broke}"


def _say_move(name: str, scale: Scale, step: Step) -> str:
    verb = "rose" if (step.change.value < 0) == scale.higher_is_said_better else "fell"
    return f"{name} {verb} by {say_size(scale, step.change.value)}"


def say_setbacks(measured: Measured) -> str:
    told, rest = measured.setbacks[:_MOST_TOLD], measured.setbacks[_MOST_TOLD:]
    more = f" So did {listed(each.subject.title for each in rest)}." if rest else ""
    return " ".join(f"The {each.said}." for each in told) + more


def _sentences(measured: Measured, more: int | None) -> Iterator[str]:
    scale, step, allowed = measured.scale, measured.step, measured.allowed
    yield _say_all_broken(measured)
    if not step:
        yield "There is no difference to measure. Fix that first, and compare again."
        return
    yield f"Validation {scale.name} {say_step(scale, step)}, {_say_evidence(measured)}."
    yield "" if step.broke is None else f"The change {say_examples(step)}."
    yield say_cause(scale, step)
    yield say_setbacks(measured)
    worse = [each for each in measured.further if each.step.change.outcome == "worse" and each not in measured.setbacks]
    names = [each.subject.title for each in worse if each.subject.role in ("metric", "set")]
    if names and step.change.outcome != "worse":
        yield f"Also worse, though that does not fail the gate: {listed(names)}."
    if step.change.outcome == "worse" and allowed:
        side = "more than" if exceeds(step.change.value, allowed) else "within"
        yield f"The drop is {side} the {scale.say_distance(allowed)} that is allowed."
    elif step.change.outcome == "unclear" and not measured.setbacks and not measured.broke_more:
        yield _say_next(measured, step, allowed, more)


def _say_evidence(measured: Measured) -> str:
    (old, new), noun = (group.count for group in measured.groups), measured.over[:-1]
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


def say_broken(group: Group, when: str, over: Over) -> str:
    why = "; ".join(
        f"{listed(names)}{' each' if len(names) > 1 else ''} {words}"
        for code, words in _BREAKAGES.items()
        if (names := [run.name for run in group.runs if run.broken == code])
    )
    left_out = f"Left out {count(group.broken, _noun(over))} {when} the change"
    return f"{left_out}: {why}." if why else f"{left_out}, for lack of a finite score."


def _say_all_broken(measured: Measured) -> str:
    sides = zip(measured.groups, ("before", "after"), strict=True)
    return " ".join(say_broken(group, when, measured.over) for group, when in sides if group.broken)


def _warnings(measured: Measured, missing: str) -> Iterator[Caution]:
    after = measured.groups[1]
    if measured.dropped or measured.setbacks:
        names = [*[measured.scale.name] * measured.dropped, *(each.subject.title for each in measured.setbacks)]
        message = f"The drop in {listed(names)} is larger than noise explains. Undo the change, or set max_drop if it "
        yield Caution(code="got_worse", severity="critical", message=f"{message}is worth that much.")
    if crashed := [run.name for run in after.runs if run.broken == "crashed"]:
        yield Caution(code="crashed", severity="critical", message=f"{listed(crashed)} ended in an error.")
    if missing or (measured.broke_more and breakage(after) == "incomplete"):
        message = missing or say_broken(after, "after", measured.over)
        yield Caution(code="incomplete", severity="critical", message=message)
    if said := _say_all_broken(measured):
        advice = " Find out why before you merge." if after.broken else ""
        yield Caution(code="failed_points", severity="critical" if advice else "warning", message=said + advice)


def _assumptions(measured: Measured) -> Iterator[str]:
    if not (step := measured.step):
        return
    if step.change.method == "known_spread" and measured.rules.seed_spread is None:
        spread = say_size(measured.scale, step.change.spread / math.sqrt(2))
        yield (
            f"One run on each side cannot show how much seeds differ, so a standard deviation of {spread} was assumed. "
            "Run three seeds on each side, or give your own in seed_spread."
        )
    if measured.over == "folds" and measured.rules.folds is None and measured.groups[1].count > USUAL_FOLDS:
        yield f"The scores were taken for {USUAL_FOLDS} folds, repeated. Set folds if one pass has another number."
