"""The answer, and its words in the caller's own numbers."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from fitdoctor.diagnosis.actions import FAMILY_NAMES, Advice, title_of
from fitdoctor.diagnosis.error_pair import ErrorPair
from fitdoctor.diagnosis.observed import Basis, Explanation, Finding, Judgement, Observed, Suggestion
from fitdoctor.diagnosis.verdict import cells
from fitdoctor.runs.run import Run
from fitdoctor.schemas.codes import Cell, ModelFamily, Verdict, WarningCode
from fitdoctor.schemas.diagnosis import Corrected, Diagnosis, Gate, Interval
from fitdoctor.schemas.scores import Counts
from fitdoctor.stats.estimates import Estimate
from fitdoctor.stats.floats import exceeds
from fitdoctor.stats.scale import Scale

CONCLUSIONS: dict[Verdict, str] = {
    "underfitting": "The model underfits",
    "overfitting": "The model overfits",
    "both": "The model both underfits and overfits",
    "good_fit": "The fit is good",
    "diverged": "Training diverged",
    "inconclusive": "The numbers cannot tell",
}
LABELS: dict[Verdict, str] = {
    "underfitting": "Underfitting",
    "overfitting": "Overfitting",
    "both": "Underfitting and overfitting",
    "good_fit": "Good fit",
    "diverged": "Diverged",
    "inconclusive": "No fault shown",
}
_UNPROVEN_LABELS: dict[Basis, str] = {
    "beats_best": "Too good to be true",
    "maybe_swapped": "The scores may be swapped",
    "target_beats_best": "The target is out of reach",
    "gap_is_normal": "A wide gap, which may be harmless",
    "noise": "Too close to call",
    "no_reference": "A weak model or a hard task",
    "no_gap": "Only validation can be judged",
}
_IN_WORDS = {str, Counts}
_CELL_ORDER = {cell: place for place, cell in enumerate(get_args(Cell))}
_SEVERITY_ORDER = {"critical": 0, "warning": 1, "info": 2}


def answer(
    run: Run,
    observed: Observed,
    judgement: Judgement,
    findings: Mapping[WarningCode, Finding],
    gate: Gate,
    advice: Advice,
    explanation: Explanation,
    objections: Sequence[WarningCode],
    tuning: Mapping[str, Any],
) -> Diagnosis:
    criteria, pair = observed.criteria, observed.pair
    scale, request, family = criteria.scale, criteria.request, criteria.family
    described = cells(pair, judgement) if pair and judgement.is_sound else []
    written = (*observed.written, request.best_possible, request.target)
    in_words: list[Cell] = ["C8"] if not _IN_WORDS.isdisjoint(map(type, written)) else []

    if sequence := observed.sequence:
        explanation = sequence.explanation(explanation)
    asked_as: list[Cell] = ["C9"] if observed.experiment.is_sequence else []
    actions = [_action(candidate, family) for candidate in advice.actions]
    refits = observed.experiment.refits
    if ("too_good" in findings and judgement.is_sound) or (refits and refits.leaks):
        explanation = explanation._replace(
            conclusion="That is too good to be believed", label=_UNPROVEN_LABELS["beats_best"]
        )
        objections = ()
    elif refits and judgement.basis == "noise" and tuning["next_run"]:
        # Refits on the same folds can settle what the scores alone leave open.
        explanation = explanation._replace(label="A change did better")
    step = f": {advice.actions[0].outcome or lower_first(actions[0]['title'])}" if actions else ""
    but = f", but see {' and '.join(objections)}" if objections and judgement.verdict == "good_fit" else ""
    gravest_first = sorted(findings.items(), key=lambda each: _SEVERITY_ORDER[each[1].severity])
    # The parts are plain dicts, because one validation of the whole is far cheaper than one of each.
    fields: dict[str, Any] = {
        "verdict": judgement.verdict,
        "headline": f"{explanation.label}{but}{step}",
        "summary": f"{explanation.facts} {explanation.conclusion}{but}{step}.",
        "gate": gate,
        "cell": described[0] if described else None,
        "cells": sorted((*described, *in_words, *observed.cells, *asked_as), key=_CELL_ORDER.__getitem__),
        "actions": actions,
        "avoid": [_action(candidate, family) for candidate in advice.avoid],
        "warnings": [
            {"code": code, "severity": each.severity, "message": each.message} for code, each in gravest_first
        ],
        "left_out": [each.public for each in observed.omissions],
        "kind": "iterations" if asked_as else request.kind,
        "runs": sequence and sequence.rows(judgement, scale),
        "model_family": family,
        "objective": observed.run.setup.objective if observed.run else request.context.objective,
        "settings": dict(run.settings) or None,
        "source": run.source,
        "metric": scale.metric.name,
        "higher_is_better": scale.metric.higher_is_better,
        "unit": scale.unit,
        "perfect": scale.score(0.0) if scale.has_perfect else None,
        "best_possible": None if criteria.baseline is None else scale.score(criteria.baseline.error),
        "target": None if criteria.target is None else scale.score(criteria.target),
        "dummy": None if criteria.dummy is None else scale.score(criteria.dummy),
    }
    fields |= tuning
    fields |= _measurements(pair, judgement) if pair else {}
    fields |= observed.fields(judgement)
    return Diagnosis.model_validate(fields)


def tell(pair: ErrorPair, judgement: Judgement) -> Explanation:
    """The story of one pair of errors."""
    label = _UNPROVEN_LABELS.get(judgement.basis) if judgement.verdict == "inconclusive" else None
    return Explanation(_facts(pair, judgement), _conclusion(pair, judgement), label or LABELS[judgement.verdict])


def lower_first(text: str) -> str:
    return text[:1].lower() + text[1:]


def in_units(scale: Scale, difference: float | None) -> float | None:
    return None if difference is None else scale.distance(difference)


def _action(candidate: Suggestion, family: ModelFamily | None) -> dict[str, Any]:
    return {
        "code": candidate.code,
        "title": candidate.title or title_of(candidate.code, family),
        "reason": candidate.reason,
        "from_prospects": candidate.is_prospect,
    }


def _measurements(pair: ErrorPair, judgement: Judgement) -> dict[str, Any]:
    scale, baseline, train, flip = pair.scale, pair.criteria.baseline, pair.train, pair.flips_at
    scores = {"train": train and train.score, "validation": pair.validation.score}
    if not judgement.is_sound:
        return {} if judgement.verdict == "diverged" else scores
    corrected = judgement.split if baseline else None
    return scores | {
        "tolerance": scale.distance(pair.small),
        "bias": in_units(scale, pair.bias),
        "bias_interval": baseline and _interval(scale, train, baseline.low, baseline.high),
        "bias_at_most": in_units(scale, pair.bias_at_most),
        "variance": in_units(scale, pair.variance),
        "variance_interval": _interval(scale, pair.gap, 0.0, 0.0),
        "gap": pair.gap and scale.distance(pair.gap.error),
        "dominant": pair.dominant,
        "flips_at": None if flip is None else scale.score(flip),
        "corrected": corrected
        and Corrected(bias=scale.distance(corrected.bias), variance=scale.distance(corrected.variance)),
    }


def _interval(scale: Scale, estimate: Estimate | None, lowest_origin: float, highest_origin: float) -> Interval | None:
    if not estimate or not (estimate.has_interval or lowest_origin < highest_origin):
        return None
    low, high = estimate.low - highest_origin, estimate.high - lowest_origin
    return Interval(low=scale.distance(max(low, 0.0)), high=scale.distance(max(high, 0.0)))


def _facts(pair: ErrorPair, judgement: Judgement) -> str:
    scale, target = pair.scale, pair.criteria.target
    validation = f"Validation {scale.name} ({scale.say(pair.validation.error)})"
    if judgement.basis == "beats_best" and pair.best is not None:
        return f"{validation} is better than the best possible ({scale.say(pair.best)})."
    if judgement.basis == "meets_target" and target is not None:
        beside = f", with training at {scale.say(pair.train.error)}" if pair.train else ""
        return f"{validation} meets the target ({scale.say(target)}){beside}."
    if not pair.train:
        place = _from_reference(pair, judgement, pair.validation.error)
        has_reference = pair.best is not None or target is not None
        return f"{validation}{place + ', and' if has_reference else ''} has no matching training score."
    training = f"Training {scale.name} ({scale.say(pair.train.error)})"
    return f"{training}{_from_reference(pair, judgement, pair.train.error)}, and validation {_gap(pair, judgement)}."


def _conclusion(pair: ErrorPair, judgement: Judgement) -> str:
    criteria, scale, plain = pair.criteria, pair.scale, CONCLUSIONS[judgement.verdict]
    family = FAMILY_NAMES[criteria.family] if criteria.family else None
    match judgement.basis:
        case "beats_best":
            return "That is impossible unless answers leak or best_possible is wrong"
        case "maybe_swapped":
            return "A model is almost never so much better on new rows, so the two scores may be swapped"
        case "target_beats_best" if criteria.target is not None:
            return f"No model can reach the target ({scale.say(criteria.target)}) from these inputs"
        case "wide_gap":
            return f"{plain}, unless the task is so noisy that no model scores much better"
        case "gap_is_normal":
            normal_for = family if criteria.interpolates else "a run like this"
            return f"Such a gap is normal for {normal_for}, and does not show that a better score exists"
        case "noise":
            return "The uncertainty of these scores could explain the shortfall"
        case "no_reference":
            flip = pair.flips_at
            leads = "" if flip is None else f" (bias is the larger only if a model could beat {scale.say(flip)})"
            return f"That could be a weak model or a hard task{leads}"
        case "no_gap":
            return "Bias and variance cannot be told apart"
        case "best_possible" | "target" if family and judgement.split and judgement.verdict != judgement.plain:
            return f"As the training score of {family} is too optimistic, {lower_first(plain)}"
    return plain


def _from_reference(pair: ErrorPair, judgement: Judgement, error: float) -> str:
    scale, target = pair.scale, pair.criteria.target
    if pair.best is not None:
        name, reference = f"the best possible ({scale.say(pair.best)})", pair.best
    elif target is not None:
        name, reference = f"the target ({scale.say(target)})", target
    elif not scale.has_perfect:
        return " has no known best to be measured from"
    elif error == 0:
        return " is perfect"
    else:
        name, reference = "a perfect score", 0.0
    if error <= reference:
        return f" is {'at' if error == reference else 'better than'} {name}"
    only = "only " if judgement.verdict == "overfitting" and not exceeds(error - reference, pair.small) else ""
    return f" is {only}{scale.say_distance(error - reference)} worse than {name}"


def _gap(pair: ErrorPair, judgement: Judgement) -> str:
    scale, gap = pair.scale, pair.gap.error if pair.gap else 0.0
    score = scale.say(pair.validation.error)
    if score == scale.say(pair.validation.error - gap):
        return "is the same"
    if gap < 0:
        return f"({score}) is {scale.say_distance(gap)} better than training"
    only = "only " if judgement.lead == "bias" and not exceeds(gap, pair.small) else ""
    return f"({score}) is {only}{scale.say_distance(gap)} worse than training"
