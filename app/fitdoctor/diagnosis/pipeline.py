"""The steps of every diagnosis."""

from fitdoctor.diagnosis import explain, gate
from fitdoctor.diagnosis.actions import rank
from fitdoctor.diagnosis.checks import run_checks
from fitdoctor.diagnosis.faults.soundness import find_fault
from fitdoctor.diagnosis.observed import Observed
from fitdoctor.schemas.diagnosis import Diagnosis


def assess(observed: Observed, own_split: bool = False) -> Diagnosis:
    # Can the numbers be believed?
    fault = find_fault(observed)

    # Where do they stand?
    judgement = fault.judgement if fault else observed.judgement()
    findings = run_checks(observed, judgement)
    if fault and fault.warning:
        findings[fault.warning] = fault.finding
    passage = gate.decide(observed.criteria, judgement, findings)

    # What would help?
    candidates = [candidate for finding in findings.values() for candidate in finding.candidates]
    candidates += fault.candidates if fault else ()
    candidates += () if fault and not judgement.is_sound else observed.candidates(judgement)
    objections = gate.objections_to_shipping(passage, findings)
    advice = rank(candidates, observed.criteria.family, may_ship=not objections, may_doubt_split=not own_split)

    # Words come last, and nothing above reads them.
    explanation = fault.explanation if fault else observed.explanation(judgement)
    return explain.answer(observed, judgement, findings, passage, advice, explanation, objections)
