"""The steps of every diagnosis."""

from fitdoctor.diagnosis import explain, gate
from fitdoctor.diagnosis.actions import rank
from fitdoctor.diagnosis.checks import run_checks
from fitdoctor.diagnosis.examination import examine_each, examine_whole
from fitdoctor.runs.experiment import Experiment
from fitdoctor.schemas.diagnosis import Diagnosis


def assess(experiment: Experiment) -> Diagnosis:
    # Can the numbers be believed, and where do they stand?
    if experiment.is_sequence:
        # The statistics of a comparison are no part of an ordinary diagnosis, nor of its start.
        from fitdoctor.diagnosis.comparing import examine_sequence

        examined, sequence = examine_sequence(experiment)
        examined.observed.sequence = sequence
    else:
        (seeds,) = experiment.compared
        examined = examine_whole(seeds.name, examine_each(seeds))
    observed, fault, judgement = examined.observed, examined.fault, examined.judgement
    observed.experiment = experiment
    findings = run_checks(observed, judgement)
    if fault and fault.warning:
        findings[fault.warning] = fault.finding
    passage = gate.decide(observed, judgement, findings)

    # What would help?
    suggestions = [suggestion for finding in findings.values() for suggestion in finding.candidates]
    suggestions += fault.candidates if fault else ()
    suggestions += () if fault and not judgement.is_sound else observed.candidates(judgement)
    objections = gate.objections_to_shipping(passage, findings)
    advice = rank(suggestions, observed.criteria.family, may_ship=not objections, rows=experiment.rows)

    # Words come last, and nothing above reads them.
    explanation = fault.explanation if fault else observed.explanation(judgement)
    return explain.answer(examined.run, observed, judgement, findings, passage, advice, explanation, objections)
