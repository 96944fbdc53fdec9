"""The steps of every diagnosis."""

from fitdoctor.diagnosis import explain, gate
from fitdoctor.diagnosis.actions import rank
from fitdoctor.diagnosis.checks import run_checks
from fitdoctor.diagnosis.soundness import find_fault
from fitdoctor.diagnosis.subject import Subject
from fitdoctor.schemas.diagnosis import Diagnosis


def assess(subject: Subject, own_split: bool = False) -> Diagnosis:
    # Can the numbers be believed?
    fault = find_fault(subject)

    # Where do they stand?
    standing = fault.standing if fault else subject.standing()
    findings = run_checks(subject, standing)
    if fault and fault.warning:
        findings[fault.warning] = fault.finding
    passage = gate.decide(subject.criteria, standing, findings)

    # What would help?
    candidates = [candidate for finding in findings.values() for candidate in finding.candidates]
    candidates += fault.candidates if fault else ()
    candidates += () if fault and not standing.is_sound else subject.candidates(standing)
    objections = gate.objections_to_shipping(passage, findings)
    advice = rank(candidates, subject.criteria.family, may_ship=not objections, may_doubt_split=not own_split)

    # Words come last, and nothing above reads them.
    story = fault.story if fault else subject.story(standing)
    return explain.answer(subject, standing, findings, passage, advice, story, objections)
