"""Whether a pipeline may go on."""

from collections.abc import Mapping

from fitdoctor.diagnosis.catalog import FAILING_CODES
from fitdoctor.diagnosis.observed import Finding, Judgement, Observed
from fitdoctor.schemas.codes import WarningCode
from fitdoctor.schemas.diagnosis import Gate

_UNPROVEN = "Without a target or best_possible, it cannot check that the score is good enough."


def decide(observed: Observed, judgement: Judgement, findings: Mapping[WarningCode, Finding]) -> Gate:
    request, earlier = observed.criteria.request, observed.experiment.earlier
    reasons = [code for code in (judgement.verdict, *findings) if code in FAILING_CODES or code in request.fail_on]
    failing = dict.fromkeys([*reasons, *earlier.gate.reasons] if earlier else reasons)
    left = [code for code in failing if code not in request.allow]
    return Gate(passed=not left, reasons=left, checked=_checked(observed))


def objections_to_shipping(gate: Gate, findings: Mapping[WarningCode, Finding]) -> list[WarningCode]:
    """Allowing a warning opens the gate, but is no reason to advise shipping."""
    return [
        code
        for code, finding in findings.items()
        if finding.blocks_shipping or code in FAILING_CODES or code in gate.reasons
    ]


def _checked(observed: Observed) -> str:
    criteria, start = observed.criteria, "The gate checked for "
    start += "a step back from an earlier run, " * bool(observed.sequence)
    start += "a broken set-up, divergence, " * bool(observed.run) + "missing scores, a model that learned nothing"
    if observed.run and not observed.run.is_validated:
        return f"{start}, as far as training shows them."
    if criteria.target is not None:
        return f"{start}, and a score short of the target."
    if criteria.best is not None:
        return f"{start}, and a score clearly short of the best possible."
    return f"{start}, and plain overfitting. {_UNPROVEN}"
