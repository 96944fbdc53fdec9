"""The summary of a finding, in the user's numbers."""

from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.floats import exceeds
from fitdoctor.diagnosis.remedies import FAMILY_NAMES
from fitdoctor.diagnosis.verdict import Finding
from fitdoctor.schemas.codes import Verdict

CONCLUSIONS: dict[Verdict, str] = {
    "underfitting": "The model underfits",
    "overfitting": "The model overfits",
    "both": "The model both underfits and overfits",
    "good_fit": "The fit is good",
    "diverged": "Training diverged",
    "inconclusive": "The numbers cannot tell",
}


def facts(case: Case, finding: Finding) -> str:
    task, scale = case.task, case.scale
    validation = f"Validation {scale.name} ({scale.say(case.validation.error)})"
    if finding.ground == "beats_best" and task.best is not None:
        return f"{validation} is better than the best possible ({scale.say(task.best)})."
    if finding.ground == "meets_target" and task.target is not None:
        beside = f", with training at {scale.say(case.train.error)}" if case.train else ""
        return f"{validation} meets the target ({scale.say(task.target)}){beside}."
    if not case.train:
        return f"{validation} has no training score of its kind to be set against."
    training = f"Training {scale.name} ({scale.say(case.train.error)})"
    return f"{training}{_from_reference(case, finding, case.train.error)}, and validation {_gap(case, finding)}."


def conclusion(case: Case, finding: Finding) -> str:
    task, scale = case.task, case.scale
    plain = CONCLUSIONS[finding.verdict]
    match finding.ground:
        case "beats_best":
            return "That is impossible unless answers leak or best_possible is wrong"
        case "target_beats_best" if task.target is not None:
            return f"No model can reach the target ({scale.say(task.target)}) from these inputs"
        case "chance":
            return "On new rows the model does no better than chance"
        case "wide_gap":
            return f"{plain}, unless the task is so noisy that no model scores much better"
        case "gap_is_normal":
            normal_for = FAMILY_NAMES[task.family] if task.family and task.interpolates else "a run like this"
            return f"Such a gap is normal for {normal_for}, and does not show that a better score exists"
        case "noise":
            return f"Sampling noise of about {scale.say_distance(case.validation.margin)} could explain the shortfall"
        case "no_reference":
            flip = case.flips_at
            leads = f" (bias leads if the best possible is better than {scale.say(flip)})" if flip is not None else ""
            return f"That could be a weak model or a hard task{leads}"
        case "no_gap":
            return "Bias and variance cannot be told apart"
        case "best_possible" | "target" if task.family and finding.verdict != finding.plain:
            return f"Allowing for how {FAMILY_NAMES[task.family]} flatters its training score, {lower_first(plain)}"
    return plain


def lower_first(text: str) -> str:
    return text[:1].lower() + text[1:]


def _from_reference(case: Case, finding: Finding, train: float) -> str:
    task, scale = case.task, case.scale
    if task.best is not None:
        name, reference = f"the best possible ({scale.say(task.best)})", task.best
    elif task.target is not None:
        name, reference = f"the target ({scale.say(task.target)})", task.target
    elif scale.has_perfect:
        name, reference = "a perfect score", 0.0
    else:
        return " has no known best to be measured from"
    if train == reference:
        return " is perfect" if name == "a perfect score" else f" is at {name}"
    if train < reference:
        return f" is better than {name}"
    only = "only " if finding.verdict == "overfitting" and not exceeds(train - reference, case.ruler_tolerance) else ""
    return f" is {only}{scale.say_distance(train - reference)} worse than {name}"


def _gap(case: Case, finding: Finding) -> str:
    score = f"({case.scale.say(case.validation.error)})"
    gap = case.gap.error if case.gap else 0.0
    if gap == 0:
        return "is the same"
    if gap < 0:
        return f"{score} is {case.scale.say_distance(gap)} better than training"
    only = "only " if finding.lead == "bias" and not exceeds(gap, case.ruler_tolerance) else ""
    return f"{score} is {only}{case.scale.say_distance(gap)} worse than training"
