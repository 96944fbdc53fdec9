"""What a sweep means, and which way to turn its parameter."""

import re

from fitdoctor.diagnosis.advice import add_cures
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.knob import Knob
from fitdoctor.diagnosis.points import Scored
from fitdoctor.diagnosis.task import Task
from fitdoctor.diagnosis.verdict import Finding
from fitdoctor.diagnosis.wording import CONCLUSIONS, lower_first
from fitdoctor.schemas.codes import ActionCode
from fitdoctor.schemas.diagnosis import Position
from fitdoctor.schemas.numerals import count, position

_PENALTY = re.compile(r"alpha|lambda|decay|dropout|penalty|regulari[sz]|(^|_)(c|l1|l2)$", re.IGNORECASE)


def describe_sweep(draft: Draft, knob: Knob, judged: Scored, finding: Finding) -> None:
    scale, best = draft.task.scale, knob.best
    top = f"{knob.place(best.x)} is the best of {count(len(knob.points), 'value')}"
    if finding.ground == "curve" and finding.lead:
        _advise_moving(draft, knob, judged)
        return
    if judged is best:
        draft.facts = f"{top}; there, {lower_first(draft.facts)}"
    else:
        draft.facts = f"{top} ({scale.say(best.error)}); at {position(judged.x)}, {lower_first(draft.facts)}"
    _rule_out_tried_turns(draft, knob)
    if finding.ground == "curve":
        _settle(draft, knob, judged, finding)
    elif knob.is_ordered and best is knob.points[-1] and knob.worse_when_simpler:
        _advise_going_further(draft, knob, _codes(knob)[0], first=finding.lead == "bias")
    elif knob.is_ordered and best is knob.points[0] and knob.worse_when_richer:
        _advise_going_further(draft, knob, _codes(knob)[1], first=finding.lead == "variance")
    if not draft.actions and finding.lead:
        add_cures(draft, judged.case, finding, finding.lead)


def describe_failed_value(task: Task, knob: Knob, current: Position) -> Draft:
    best = f"{knob.place(knob.best.x)} scores {task.scale.say(knob.best.error)}"
    draft = Draft(
        task, "diverged", f"Every fit with {knob.place(current)} failed, while {best}.", CONCLUSIONS["diverged"]
    )
    draft.advise(
        "fix_measurement", f"The value in use gives no score, and {best}.", title=f"Set {knob.place(knob.best.x)}"
    )
    return draft


def warn_of_edge(draft: Draft, knob: Knob) -> None:
    if knob.is_ordered and knob.best in (knob.points[0], knob.points[-1]):
        sloped = knob.worse_when_simpler or knob.worse_when_richer
        draft.warn(
            "best_at_edge",
            "warning" if sloped else "info",
            f"The best value, {knob.place(knob.best.x)}, is at the edge of the sweep. "
            "If the parameter can go further, extend the sweep past it.",
        )


def _codes(knob: Knob) -> tuple[ActionCode, ActionCode]:
    """What turning the knob toward a richer model is called, and toward a simpler one."""
    if _PENALTY.search(knob.name):
        return "reduce_regularization", "regularize"
    return "increase_capacity", "reduce_capacity"


def _advise_moving(draft: Draft, knob: Knob, judged: Scored) -> None:
    scale, best = draft.task.scale, knob.best
    draft.facts = (
        f"At {knob.place(judged.x)}, validation {scale.name} ({scale.say(judged.error)}) is "
        f"{scale.say_distance(judged.error - best.error)} worse than at {position(best.x)} ({scale.say(best.error)}), "
        f"and training scores {scale.say(judged.train_error)} against {scale.say(best.train_error)}."
    )
    richer, simpler = _codes(knob)
    # Past an interpolation peak, the cure for a wide gap is the richer model.
    second_descent = judged.train_error >= best.train_error and knob.points.index(judged) < knob.points.index(best)
    go, other = (richer, simpler) if draft.verdict == "underfitting" or second_descent else (simpler, richer)
    draft.actions.clear()
    draft.withdraw(richer, simpler)
    gain = f"Validation goes from {scale.say(judged.error)} to {scale.say(best.error)} at {knob.place(best.x)}"
    draft.advise(go, f"{gain}, the best value tried.", title=f"Set {knob.place(best.x)}")
    draft.discourage(other, f"{gain}, which lies the other way.")


def _rule_out_tried_turns(draft: Draft, knob: Knob) -> None:
    best = f"{draft.task.scale.say(knob.best.error)} at {knob.place(knob.best.x)}"
    richer, simpler = _codes(knob)
    if knob.worse_when_richer:
        reason = f"Richer models in this sweep score worse than the {best}."
        draft.discourage(richer, reason, title=f"Turn {knob.name} toward a richer model" if knob.is_ordered else None)
    if knob.worse_when_simpler:
        reason = f"Simpler models in this sweep score worse than the {best}."
        draft.discourage(simpler, reason, title=f"Turn {knob.name} toward a simpler model" if knob.is_ordered else None)


def _settle(draft: Draft, knob: Knob, judged: Scored, finding: Finding) -> None:
    score = draft.task.scale.say(judged.error)
    if finding.verdict == "good_fit":
        draft.conclusion = "The fit is as good as this parameter makes it"
        reason = f"No value tried clearly beats {score}, and both simpler and richer models do worse."
        draft.advise("ship", reason, title=f"Keep {knob.place(judged.x)}")
        return
    draft.conclusion = "Sampling noise could explain the difference"
    best = draft.task.scale.say(knob.best.error)
    draft.advise("cross_validate", f"More folds or rows would tell {score} from {best}.", first=True)


def _advise_going_further(draft: Draft, knob: Knob, code: ActionCode, first: bool) -> None:
    best = knob.best
    reason = f"The best score, {draft.task.scale.say(best.error)}, is at the end of the range that was tried."
    first = first and draft.verdict != "good_fit"
    draft.advise(code, reason, title=f"Try {knob.name} beyond {position(best.x)}", first=first)
