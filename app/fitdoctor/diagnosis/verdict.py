"""The verdict on one case, and the cells that describe it."""

from typing import Literal, NamedTuple

from fitdoctor.diagnosis.case import Case, Rulers
from fitdoctor.diagnosis.estimates import Estimate
from fitdoctor.diagnosis.floats import exceeds
from fitdoctor.forecast.capacity import Split, Turn, corrected_split
from fitdoctor.schemas.codes import Cell, Verdict

Ruler = Literal["bias", "variance"]
Ground = Literal[
    "beats_best",
    "meets_target",
    "small",
    "best_possible",
    "target",
    "target_beats_best",
    "chance",
    "wide_gap",
    "gap_is_normal",
    "noise",
    "no_reference",
    "no_gap",
    "curve",
]

# Of two rulers that are about equal, bias goes first: its cures change the gap as well.
_ABOUT_EQUAL = 1.25

_CELLS: dict[Verdict, Cell] = {"underfitting": "C1", "overfitting": "C2", "both": "C3", "good_fit": "C4"}
_LEADS: dict[Turn | None, Ruler | None] = {"up": "bias", "down": "variance", None: None}


class Finding(NamedTuple):
    verdict: Verdict
    ground: Ground
    """What decided the verdict."""
    lead: Ruler | None = None
    """The ruler to work on first."""
    plain: Verdict | None = None
    """What the two rulers say by themselves, where noise or evidence may have changed the verdict."""
    split: Split | None = None
    """The rulers corrected for the model family, which then set the lead."""


def judge(case: Case) -> Finding:
    task = case.task
    if case.beats_best:
        return Finding("inconclusive", "beats_best", plain="overfitting" if _has_gap(case) else "good_fit")
    if case.meets_target:
        return Finding("good_fit", "meets_target")
    if not case.train or not case.gap:
        fine = case.at_best and not case.misses_target
        return Finding("good_fit", "small") if fine else Finding("inconclusive", "no_gap")
    if task.best is not None:
        finding = _against_best(case, case.train, case.gap, task.best)
    else:
        finding = _without_best(case, case.gap)
    if task.target is not None and finding.ground not in ("best_possible", "chance"):
        finding = _short_of_target(case, case.train, task.target, finding)
    return _weigh_evidence(case, case.train, finding)


def cells(case: Case, finding: Finding) -> list[Cell]:
    """Those of C1 to C7 that apply, the one that describes the case first."""
    hangs = case.task.best is None and finding.ground in ("no_reference", "gap_is_normal", "noise")
    special: dict[Cell, bool] = {
        "C6": case.validation_leads,
        "C5": case.fits_exactly,
        "C7": hangs or case.best_is_perfect,
    }
    found = [cell for cell, applies in special.items() if applies]
    if plain := _CELLS.get(finding.plain or finding.verdict):
        found.append(plain)
    return found


def _has_gap(case: Case) -> bool:
    return exceeds(case.variance or 0.0, case.tolerance)


def _against_best(case: Case, train: Estimate, gap: Estimate, best: float) -> Finding:
    tolerance = case.tolerance
    rulers = Rulers(max(train.error - best, 0.0), max(gap.error, 0.0))
    if case.at_best or not exceeds(max(rulers), tolerance):
        return Finding("good_fit", "small")
    avoidable = case.validation.surely_above - best
    sure_of_bias = exceeds(train.surely_above - best, tolerance)
    sure_of_variance = exceeds(min(gap.surely_above, avoidable), tolerance)
    # Past twice the tolerance the rulers cannot both be small, even if noise hides which is not.
    if not (sure_of_bias or sure_of_variance or exceeds(avoidable, 2 * tolerance)):
        return _name(case, rulers, "noise")._replace(verdict="inconclusive")
    if sure_of_bias and gap.surely_above <= 0:
        rulers = rulers._replace(variance=0.0)
    return _name(case, rulers, "best_possible")


def _without_best(case: Case, gap: Estimate) -> Finding:
    tolerance, bias_at_most = case.tolerance, case.bias_at_most
    sure_of_gap = exceeds(gap.surely_above, tolerance)
    if case.at_chance(case.validation):
        return (
            Finding("overfitting", "chance", "variance") if sure_of_gap else Finding("underfitting", "chance", "bias")
        )
    if bias_at_most is not None and not exceeds(max(bias_at_most, gap.error), tolerance):
        return Finding("good_fit", "small")
    if case.dominant == "variance" and exceeds(gap.error, tolerance):
        if case.gap_is_normal:
            return Finding("inconclusive", "gap_is_normal", "variance")
        if sure_of_gap:
            return Finding("overfitting", "wide_gap", "variance")
        return Finding("inconclusive", "noise", "variance")
    return Finding("inconclusive", "no_reference", "variance" if sure_of_gap else "bias")


def _short_of_target(case: Case, train: Estimate, target: float, finding: Finding) -> Finding:
    best = case.task.best
    if not case.misses_target:
        stands = finding.ground in ("small", "wide_gap")
        return finding if stands else finding._replace(verdict="inconclusive", ground="noise")
    if best is not None and exceeds(best, target) and case.at_best:
        return Finding("inconclusive", "target_beats_best", plain="good_fit")
    rulers = Rulers(max(train.error - (target if best is None else best), 0.0), case.variance or 0.0)
    return _name(case, rulers, "target" if best is None else "best_possible")


def _name(case: Case, rulers: Rulers, ground: Ground) -> Finding:
    if exceeds(min(rulers), case.ruler_tolerance):
        lead: Ruler = "variance" if exceeds(rulers.variance, _ABOUT_EQUAL * rulers.bias) else "bias"
        return Finding("both", ground, lead, "both")
    if exceeds(rulers.variance, rulers.bias):
        return Finding("overfitting", ground, "variance", "overfitting")
    return Finding("underfitting", ground, "bias", "underfitting")


def _weigh_evidence(case: Case, train: Estimate, finding: Finding) -> Finding:
    """Let what happened to real models of this family say which way to turn, and keep the verdict in step."""
    task, scale = case.task, case.scale
    if task.family is None or not scale.has_perfect or finding.ground in ("chance", "wide_gap", "target_beats_best"):
        return finding
    split = corrected_split(task.family, train.error, case.validation.error, task.best, scale.metric.is_rate)
    if split is None:
        return finding
    lead = _LEADS[split.turn]
    verdict = finding.verdict
    if verdict in ("underfitting", "overfitting") and lead != finding.lead:
        verdict = "both"
    return finding._replace(verdict=verdict, lead=lead, split=split)
