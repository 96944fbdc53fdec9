"""The actions that follow from a finding."""

from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.remedies import FAMILY_NAMES, cures
from fitdoctor.diagnosis.verdict import Finding, Ruler
from fitdoctor.forecast.capacity import typical_gains
from fitdoctor.schemas.codes import ActionCode

# How each cure bears on its ruler; it follows the ruler's size in a reason.
_WHY: dict[Ruler, dict[ActionCode, str]] = {
    "bias": {
        "increase_capacity": "A more flexible model fits more of the pattern.",
        "add_features": "What more capacity leaves in place is signal that the inputs lack.",
        "reduce_regularization": "A penalty that is too strong holds the fit back.",
        "train_longer": "This helps for as long as the training score still improves.",
    },
    "variance": {
        "regularize": "A constraint gives up some training fit for a better score on new rows.",
        "reduce_capacity": "A simpler model has less room to fit noise.",
        "stop_early": "The last part of training mostly fits noise.",
        "get_more_data": "More rows narrow a gap, at the highest cost: a learning curve prices it first.",
        "augment_data": "Varied copies of the rows are harder to memorise.",
        "ensemble": "Averaging cancels what single models get wrong by chance.",
    },
}
AGAINST_BIAS, AGAINST_VARIANCE = tuple(_WHY["bias"]), tuple(_WHY["variance"])

_OTHER: dict[Ruler, Ruler] = {"bias": "variance", "variance": "bias"}
# One answer does not turn a knob both ways.
_OPPOSITES: dict[ActionCode, ActionCode] = {
    "increase_capacity": "reduce_capacity",
    "reduce_regularization": "regularize",
    "train_longer": "stop_early",
}
_OPPOSITES |= {down: up for up, down in _OPPOSITES.items()}


def advise(draft: Draft, case: Case, finding: Finding) -> None:
    if finding.verdict == "good_fit":
        advise_shipping(draft, case)
        if finding.split and finding.lead:
            add_cures(draft, case, finding, finding.lead, most=1, preface="For what little is left: ")
    elif finding.verdict == "inconclusive":
        _advise_finding_out(draft, case, finding)
    elif finding.lead:
        _advise_cures(draft, case, finding, finding.lead)
    else:
        _advise_close_call(draft, case, finding)


def advise_shipping(draft: Draft, case: Case) -> None:
    task, scale = case.task, case.scale
    validation = scale.say(case.validation.error)
    if case.meets_target and task.target is not None:
        standing = f"meets the target of {scale.say(task.target)}"
    elif task.best is not None:
        standing = f"is within {scale.say_distance(case.validation.error - task.best)} of the best possible"
    else:
        standing = "leaves little to gain"
    draft.advise("ship", f"A validation score of {validation} {standing}.")
    draft.advise(
        "check_leakage",
        f"The {validation} holds only if no validation row, or anything made from one, was used in training.",
    )


def add_cures(
    draft: Draft, case: Case, finding: Finding, ruler: Ruler, most: int | None = None, preface: str = ""
) -> None:
    size = _size(case, ruler)
    undoing = {_OPPOSITES.get(code) for code in draft.actions}
    codes = [code for code in cures(case.task.family) if code in _WHY[ruler] and code not in undoing][:most]
    for code in codes:
        is_measured = finding.split and code in (codes[0], "get_more_data")
        measured = _measured_case_for(case, finding, code) if is_measured else None
        draft.advise(code, _upper_first(preface + (measured or f"{size}. {_WHY[ruler][code]}")))


def _advise_cures(draft: Draft, case: Case, finding: Finding, lead: Ruler) -> None:
    if finding.verdict == "both":
        add_cures(draft, case, finding, lead, most=2)
        later = finding._replace(split=None)
        add_cures(draft, case, later, _OTHER[lead], most=2, preface="Later, one cure at a time: ")
        return
    add_cures(draft, case, finding, lead)
    if finding.ground == "wide_gap":
        _advise_reference(draft, case)
    size, opposite = _size(case, lead), next(code for code in cures(case.task.family) if code in _WHY[_OTHER[lead]])
    harm = "fit the training rows still worse" if lead == "bias" else "widen the gap"
    draft.discourage(opposite, f"It would {harm}, and {size}.")
    if lead == "bias":
        gap = f"which is only {case.scale.say_distance(case.variance)}" if case.variance else "and there is none"
        draft.discourage("get_more_data", f"More rows work on the gap, {gap}; {size}.")


def _advise_close_call(draft: Draft, case: Case, finding: Finding) -> None:
    grounds = _upper_first(_corrected_size(case, finding) or _size(case, "variance"))
    draft.advise("get_more_data", f"{grounds}. More rows help whichever way capacity should go.")
    draft.advise("add_features", f"{_upper_first(_size(case, 'bias'))}. {_WHY['bias']['add_features']}")
    draft.advise(
        "cross_validate", f"{grounds}: too close to say which way to turn.", title="Sweep the capacity both ways"
    )


def _advise_finding_out(draft: Draft, case: Case, finding: Finding) -> None:
    task, scale = case.task, case.scale
    if finding.ground == "target_beats_best" and task.best is not None:
        limit = scale.say(task.best)
        draft.advise("add_features", f"These inputs allow {limit} at best. Only new information moves that limit.")
        draft.advise("estimate_best_possible", f"If the target is known to be in reach, {limit} is too cautious.")
    elif finding.ground == "noise":
        estimate = case.validation
        ends = sorted((estimate.low, estimate.high), key=scale.score)
        draft.advise(
            "cross_validate",
            f"The true validation score could be anywhere from {scale.say(ends[0])} to {scale.say(ends[1])}. "
            "Four times the rows halve that range.",
        )
    elif task.best is None and finding.ground != "beats_best":
        _advise_reference(draft, case)
    if finding.lead:
        add_cures(draft, case, finding, finding.lead, most=2, preface="If a better score is possible: ")


def _advise_reference(draft: Draft, case: Case) -> None:
    draft.advise(
        "estimate_best_possible",
        f"Nothing here says whether {case.scale.say(case.validation.error)} is good. Send best_possible "
        "(how well people, or the strongest known model, do on these rows) or a target.",
    )


def _size(case: Case, ruler: Ruler) -> str:
    task, scale = case.task, case.scale
    if not case.train:
        return f"validation stands at {scale.say(case.validation.error)}"
    if ruler == "variance":
        return f"validation is {scale.say_distance(case.variance or 0.0)} worse than training"
    for name, reference in (("the best possible", task.best), ("the target", task.target)):
        if reference is not None and case.train.error > reference:
            return f"training is {scale.say_distance(case.train.error - reference)} short of {name}"
    return f"training stands at {scale.say(case.train.error)}"


def _corrected_size(case: Case, finding: Finding) -> str | None:
    split, family = finding.split, case.task.family
    if not split or not family:
        return None
    bias, variance = case.scale.say_distance(split.bias), case.scale.say_distance(split.variance)
    return (
        f"for {FAMILY_NAMES[family]}, about {split.optimism:.0%} of a gap is the training score flattering the model, "
        f"which leaves {bias} of bias within reach against {variance} of variance"
    )


def _measured_case_for(case: Case, finding: Finding, code: ActionCode) -> str | None:
    split, family = finding.split, case.task.family
    if not split or not split.turn or not family:
        return None
    gains = typical_gains(family, split.turn)
    if code == "get_more_data":
        grounds, cure, saved = _size(case, "variance"), "twice the data", gains.twice_the_data
    else:
        grounds, cure, saved = _corrected_size(case, finding) or "", "one step", gains.one_step
    return f"{grounds}. In real cases of this kind, {cure} saved a median {saved:.0%} of the error."


def _upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]
