"""The steps that every kind of request shares, from a finding to the Diagnosis."""

from collections.abc import Iterable, Sequence
from typing import Any

from fitdoctor.diagnosis import wording
from fitdoctor.diagnosis.advice import advise
from fitdoctor.diagnosis.case import Case
from fitdoctor.diagnosis.checks import CHECKS
from fitdoctor.diagnosis.context_checks import CONTEXT_CHECKS
from fitdoctor.diagnosis.draft import Draft
from fitdoctor.diagnosis.estimates import Estimate
from fitdoctor.diagnosis.gate import FAILS_BY_DEFAULT, gate
from fitdoctor.diagnosis.scale import Scale
from fitdoctor.diagnosis.verdict import Finding, cells
from fitdoctor.schemas.codes import Cell
from fitdoctor.schemas.diagnosis import Corrected, Diagnosis, Interval
from fitdoctor.schemas.scores import Counts, Score

_WAYS_OF_ASKING = ("C8", "C9", "C10")
_SEVERITY_ORDER = {"critical": 0, "warning": 1, "info": 2}


def open_draft(case: Case, finding: Finding) -> Draft:
    draft = Draft(
        case.task,
        finding.verdict,
        wording.facts(case, finding),
        wording.conclusion(case, finding),
        cells(case, finding),
        fields=_measurements(case, finding),
    )
    advise(draft, case, finding)
    return draft


def run_checks(draft: Draft, case: Case, finding: Finding) -> None:
    for context_check in CONTEXT_CHECKS:
        context_check(draft, case)
    for check in CHECKS:
        check(draft, case, finding)


def close_draft(draft: Draft, scores: Iterable[Score] = ()) -> Diagnosis:
    task, scale, request = draft.task, draft.task.scale, draft.task.request
    passage = gate([draft.verdict, *draft.warnings], request)
    faults = [code for code in draft.warnings if code in FAILS_BY_DEFAULT or code in passage.reasons]
    if faults:
        draft.withdraw("ship")
    if any(isinstance(score, str | Counts) for score in (*scores, request.best_possible, request.target)):
        draft.cells.append("C8")
    return Diagnosis(
        verdict=draft.verdict,
        summary=_summary(draft, faults),
        gate=passage,
        cell=main_cell(draft.cells),
        cells=sorted(set(draft.cells), key=lambda cell: int(cell[1:])),
        actions=list(draft.actions.values()),
        avoid=list(draft.avoid.values()),
        warnings=sorted(draft.warnings.values(), key=lambda caution: _SEVERITY_ORDER[caution.severity]),
        kind=request.kind,
        metric=scale.metric.name,
        higher_is_better=scale.metric.higher_is_better,
        unit=scale.unit,
        perfect=scale.score(0.0) if scale.has_perfect else None,
        best_possible=None if task.best is None else scale.score(task.best),
        target=None if task.target is None else scale.score(task.target),
        **draft.fields,
    )


def main_cell(found: list[Cell]) -> Cell | None:
    return next((cell for cell in found if cell not in _WAYS_OF_ASKING), None)


def in_units(scale: Scale, difference: float | None) -> float | None:
    return None if difference is None else scale.distance(difference)


def _summary(draft: Draft, faults: Sequence[str]) -> str:
    conclusion = draft.conclusion
    if faults and conclusion == wording.CONCLUSIONS["good_fit"]:
        conclusion += f", but see {' and '.join(faults)}"
    first = next(iter(draft.actions.values()), None)
    return (
        f"{draft.facts} {conclusion}: {wording.lower_first(first.title)}." if first else f"{draft.facts} {conclusion}."
    )


def _measurements(case: Case, finding: Finding) -> dict[str, Any]:
    scale, best, train, flip = case.scale, case.task.best, case.train, case.flips_at
    corrected = finding.split if best is not None else None
    return {
        "train": train and train.score,
        "validation": case.validation.score,
        "tolerance": scale.distance(case.ruler_tolerance),
        "bias": in_units(scale, case.bias),
        "bias_interval": None if best is None else _interval(scale, train, best),
        "bias_at_most": in_units(scale, case.bias_at_most),
        "variance": in_units(scale, case.variance),
        "variance_interval": _interval(scale, case.gap, 0.0),
        "gap": case.gap and scale.distance(case.gap.error),
        "dominant": case.dominant,
        "flips_at": None if flip is None else scale.score(flip),
        "corrected": corrected
        and Corrected(bias=scale.distance(corrected.bias), variance=scale.distance(corrected.variance)),
    }


def _interval(scale: Scale, estimate: Estimate | None, origin: float) -> Interval | None:
    if not estimate or not estimate.has_interval:
        return None
    low, high = (scale.distance(max(end - origin, 0.0)) for end in (estimate.low, estimate.high))
    return Interval(low=low, high=high)
