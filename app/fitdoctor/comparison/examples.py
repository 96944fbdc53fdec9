"""Two tables of examples, compared as two versions of one table, and so on the same examples where they share them."""

from typing import Any

import numpy as np

from fitdoctor.comparison.answer import Measured
from fitdoctor.diagnosis.evaluation import Evaluation, ScoredRows, rows_by_version
from fitdoctor.schemas.comparison import CompareOptions, Group
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.examples import Categories, Codes, Examples, stacked
from fitdoctor.schemas.reading import Reading


def measure_examples(before: Reading, after: Reading, options: CompareOptions) -> Measured:
    old, new = before.observation, after.observation
    assert isinstance(old, Examples)
    assert isinstance(new, Examples)
    evaluation = Evaluation(_as_versions(old, new))
    first, second = evaluation.versions
    step = evaluation.step(first, second, paired=options.paired)
    paired = step.change.method == "paired_examples"
    if options.paired and not paired:
        raise InputError("paired: the two tables do not hold the same examples. Give them an id, or remove paired.")
    notes = [*evaluation.notes, *dict.fromkeys(before.source.repairs + after.source.repairs)]
    shared = evaluation.shared(first.validation, second.validation) if paired else None
    if paired and evaluation.request.example_id is None:
        notes.append("The examples have no id, so they were paired by their order.")
    elif shared and len(shared[0].rows) + len(shared[1].rows) < len(first.validation.rows) + len(
        second.validation.rows
    ):
        notes.append("Left out the examples that only one side has.")
    groups = [
        _group(part, version.unanswered)
        for version, part in zip((first, second), shared or (first.validation, second.validation), strict=True)
    ]
    return Measured(evaluation.scale, "examples", paired, groups[0], groups[1], step, notes=notes)


def _group(part: ScoredRows, unanswered: int) -> Group:
    low, high = part.interval
    return Group(count=len(part.losses), broken=unanswered, validation=part.estimate.score, low=low, high=high)


def _as_versions(old: Examples, new: Examples) -> Examples:
    """One table of both, with the columns that both have."""
    rows = [_last_version(old), _last_version(new)]
    fields: dict[str, Any] = {"columns": {}}
    for name in ("label", "prediction", "probability", "score", "example_id"):
        first, second = getattr(old, name), getattr(new, name)
        is_shared = first is not None and second is not None
        if name == "probability":
            is_shared = is_shared and first.shape[1:] == second.shape[1:] and old.classes == new.classes
        fields[name] = stacked([first[rows[0]], second[rows[1]]]) if is_shared else None
    if all(fields[name] is None for name in ("prediction", "probability", "score")):
        raise InputError("The two tables say in different ways how each example went. Give both the same columns.")
    splits = [
        Categories(np.zeros(len(each), np.intp), ["validation"]) if side.split is None else side.split[each]
        for side, each in zip((old, new), rows, strict=True)
    ]
    versions = Categories(np.repeat([0, 1], [len(each) for each in rows]), ["before", "after"])
    return new.model_copy(update=fields | {"split": stacked(splits), "version": versions})


def _last_version(table: Examples) -> Codes:
    return next(reversed(rows_by_version(table).values()))
