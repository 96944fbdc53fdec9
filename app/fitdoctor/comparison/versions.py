"""Two versions of one table of examples, compared on the same examples where they share them."""

from fitdoctor.comparison.answer import Measured
from fitdoctor.comparison.steps import Side, measure_step
from fitdoctor.runs.example_table import Evaluation, ScoredRows, Version
from fitdoctor.schemas.comparison import CompareRules, Group
from fitdoctor.schemas.errors import InputError
from fitdoctor.stats.intervals import TAIL


def measure_versions(
    evaluation: Evaluation, before: Version, after: Version, rules: CompareRules, tail: float = TAIL
) -> Measured:
    whole = before.validation, after.validation
    shared = None if rules.paired is False else evaluation.shared(*whole)
    if rules.paired and not shared:
        raise InputError("paired: the two tables do not hold the same examples. Give them an id, or remove paired.")
    compared = list(zip(shared or whole, (before, after), strict=True))
    old, new = (
        Side(part.errors, version.train.estimate.error if version.train else None) for part, version in compared
    )
    step = measure_step(evaluation.scale, old, new, "examples", paired=bool(shared), tail=tail)
    notes = list(evaluation.notes)
    if shared and evaluation.request.example_id is None:
        notes.append("The examples have no id, so they were paired by their order.")
    elif shared and sum(len(part.rows) for part in shared) < sum(len(part.rows) for part in whole):
        notes.append("Left out the examples that only one side has.")
    first, second = (_group(part, version.unanswered) for part, version in compared)
    return Measured(evaluation.scale, "examples", bool(shared), first, second, step, notes=notes)


def _group(part: ScoredRows, unanswered: int) -> Group:
    low, high = part.interval
    return Group(count=len(part.losses), broken=unanswered, validation=part.estimate.score, low=low, high=high)
