"""What each code means. The reference page and /v1/catalog are both made from this."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from fitdoctor.diagnosis.actions import TITLES
from fitdoctor.diagnosis.observed import Finding, Judgement, Observed
from fitdoctor.schemas import limits
from fitdoctor.schemas.catalog import Catalog, CodeEntry, GateEntry, MetricEntry
from fitdoctor.schemas.codes import Cell, GateCode, Verdict, WarningCode
from fitdoctor.schemas.metric import METRICS

Rule = TypeVar("Rule", bound=Callable[[Any, Judgement], Finding | None])

CELLS: dict[Cell, str] = {
    "C1": "Bias is high: training is far from the best possible score, and validation is close to training.",
    "C2": "Variance is high: validation is far behind training.",
    "C3": "Both bias and variance are high.",
    "C4": "Neither bias nor variance is high.",
    "C5": "The training score is perfect.",
    "C6": "Validation is better than training.",
    "C7": "The answer depends on a best possible score that is missing, or set to perfect.",
    "C8": "The scores came as counts or in words. This appears only in `cells`.",
    "C9": "The request is a sequence of runs. This appears only in `cells`.",
    "C10": "The request is a learning curve. This appears only in `cells`.",
}

VERDICTS: dict[Verdict, str] = {
    "underfitting": "The model does not fit even its training rows as well as it could.",
    "overfitting": "The model fits its training rows in ways that do not carry over.",
    "both": "There is error to remove on both counts.",
    "good_fit": "The model meets its target, or has little left to gain.",
    "diverged": "The run ends in NaN or infinity, or its errors blew up.",
    "inconclusive": "The numbers prove none of the others. For a history, `likely` says which is the most probable.",
}


class Check(NamedTuple):
    code: WarningCode
    rule: Callable[[Any, Judgement], Finding | None]
    on: type[Observed]
    when_broken: bool


# Each warning enters these beside its own rule, when that rule's module is imported.
WARNINGS: dict[WarningCode, str] = {}
CHECKS: list[Check] = []
FAILING_CODES: set[GateCode] = {"overfitting", "underfitting", "both", "diverged"}


def declare(code: WarningCode, meaning: str, *, fails_gate: bool = False) -> WarningCode:
    WARNINGS[code] = meaning
    if fails_gate:
        FAILING_CODES.add(code)
    return code


def check(
    code: WarningCode, meaning: str, *, fails_gate: bool = False, on: type[Any] = Observed, when_broken: bool = False
) -> Callable[[Rule], Rule]:
    """Make a function the rule of a warning, for the subjects of one kind or of all.

    It is skipped where the scores mean nothing, unless `when_broken` says that it does not rest on them.
    """

    def register(rule: Rule) -> Rule:
        CHECKS.append(Check(declare(code, meaning, fails_gate=fails_gate), rule, on, when_broken))
        return rule

    return register


declare("rank_deficient", "In a decomposition, some samples did not determine every coefficient.")


def catalog() -> Catalog:
    return Catalog(
        metrics=[
            MetricEntry(**{field: getattr(metric, field) for field in MetricEntry.model_fields}) for metric in METRICS
        ],
        cells=[CodeEntry(code=code, meaning=meaning) for code, meaning in CELLS.items()],
        verdicts=[_gate_entry(*entry) for entry in VERDICTS.items()],
        actions=[CodeEntry(code=code, meaning=f"{title}.") for code, title in TITLES.items()],
        warnings=[_gate_entry(*entry) for entry in sorted(WARNINGS.items())],
        limits={name.lower(): value for name, value in vars(limits).items() if name.startswith("MAX_")},
    )


def _gate_entry(code: str, meaning: str) -> GateEntry:
    return GateEntry(code=code, meaning=meaning, fails_gate=code in FAILING_CODES)
