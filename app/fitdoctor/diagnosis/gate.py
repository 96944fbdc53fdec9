"""Whether a pipeline may go on."""

from collections.abc import Iterable, Mapping

from fitdoctor.diagnosis.catalog import FAILING_CODES
from fitdoctor.diagnosis.observed import Finding, Judgement
from fitdoctor.schemas.codes import GateCode, Kind, WarningCode
from fitdoctor.schemas.diagnosis import Gate
from fitdoctor.schemas.observations import Options
from fitdoctor.stats.criteria import Criteria

_ALSO_CHECKED: dict[Kind, str] = {
    "history": "a broken set-up, divergence, ",
    "iterations": "a step back from an earlier run, ",
    "examples": "a step back from any earlier version, ",
}
_UNPROVEN = "Without a target or best_possible, it cannot check that the score is good enough."


def decide(criteria: Criteria, judgement: Judgement, findings: Mapping[WarningCode, Finding]) -> Gate:
    reasons = failing([judgement.verdict, *findings], criteria.request)
    return Gate(passed=not reasons, reasons=reasons, checked=_checked(criteria))


def failing(found: Iterable[GateCode], options: Options) -> list[str]:
    return [code for code in found if (code in FAILING_CODES or code in options.fail_on) and code not in options.allow]


def objections_to_shipping(gate: Gate, findings: Mapping[WarningCode, Finding]) -> list[WarningCode]:
    """Allowing a warning opens the gate, but is no reason to advise shipping."""
    return [
        code
        for code, finding in findings.items()
        if finding.blocks_shipping or code in FAILING_CODES or code in gate.reasons
    ]


def _checked(criteria: Criteria) -> str:
    start = f"The gate checked for {_ALSO_CHECKED.get(criteria.request.kind, '')}a model that learned nothing"
    if criteria.target is not None:
        return f"{start}, and a score short of the target."
    if criteria.best is not None:
        return f"{start}, and a score clearly short of the best possible."
    return f"{start}, and plain overfitting. {_UNPROVEN}"
