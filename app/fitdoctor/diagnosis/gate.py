"""Whether a pipeline may go on."""

from collections.abc import Iterable

from fitdoctor.schemas.codes import GateCode
from fitdoctor.schemas.diagnosis import Gate
from fitdoctor.schemas.observations import Options

FAILS_BY_DEFAULT: frozenset[GateCode] = frozenset(
    {
        *("overfitting", "underfitting", "both", "diverged"),
        *("no_learning", "target_missed", "got_worse", "possible_leakage", "test_gap", "forgetting"),
    }
)


def gate(found: Iterable[GateCode], options: Options, failed: Iterable[str] = ()) -> Gate:
    """`failed` are codes that an earlier gate failed on, perhaps under options that a file brought with it."""
    failing = {*failed, *FAILS_BY_DEFAULT.union(options.fail_on).difference(options.allow)}
    reasons: list[str] = [code for code in found if code in failing]
    return Gate(passed=not reasons, reasons=reasons)
