"""The logs from before a change and from after it, to their comparison."""

from collections.abc import Mapping, Sequence
from typing import Any

from fitdoctor.comparison.answer import answer
from fitdoctor.comparison.groups import compare, first_metric, measure_runs
from fitdoctor.diagnosis.comparing import scores_of
from fitdoctor.diagnosis.examination import examine_each
from fitdoctor.logs import read_files
from fitdoctor.options import from_flat
from fitdoctor.readers import logs_bytes
from fitdoctor.readers.formats import File
from fitdoctor.readers.names import MODEL, meaning_of, names_versions, plain
from fitdoctor.readers.typed import MAX_TYPED_BYTES, TypedList, read_lists
from fitdoctor.runs.from_files import as_one_table, seeds_in
from fitdoctor.runs.run import Run
from fitdoctor.runs.seeds import Seeds
from fitdoctor.schemas.comparison import CompareOptions, CompareRequest, CompareRules, Comparison
from fitdoctor.schemas.errors import InputError, blaming, validate
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.observations import Sweep
from fitdoctor.schemas.omissions import what_is_missing
from fitdoctor.schemas.quoting import quoted

# No two seeds lie this far apart on both sides of a change.
_SPREAD_SHARE = 0.2
_NUMBERED = "Took the whole number before each score for its seed, fold or example, and not for an epoch."
_COMPARED = "Compared {} with {}."
_ONE_SIDE = "after: this side is empty. Give the logs of each side apart, or one table that has a column of versions."


def compare_logs(
    before: object, after: object = None, options: CompareOptions | None = None, **flat: Any
) -> Comparison:
    """Compare the logs from before a change with those from after it, or the last two versions in one table.

    Each side is a log or a folder of logs, in any form that `diagnose_log` takes, or a list of those, or a mapping
    from names to them. Both sides may also be the text of their scores, such as "[0.91, 0.93]". Options may be written
    flat, as in `compare_logs("main", "branch", max_drop=0.01)`.
    """
    options = from_flat(CompareOptions, flat, options or CompareOptions())
    given = {"before": before, "after": after}
    files = {when: logs_bytes(logs, options.for_reading()) for when, logs in given.items() if logs is not None}
    typed = {when: _typed_list(logs) for when, logs in files.items()}
    if any(each and not each.name for each in typed.values()):
        return _compare_typed(typed, options)
    sides = [_side(when, logs, options) for when, logs in files.items()]
    if table := as_one_table(sides):
        is_alone = len({tuple(logs.values()) for logs in files.values()}) == 1
        return _compare_versions([sides[0].runs[0], *[table] * (len(sides) > 1)] if is_alone else [table], options)
    if len(sides) == 1:
        return _compare_candidates(sides[0], options)
    old, new = (scores_of(examine_each(side)) for side in sides)
    is_chosen = bool(options.metric or options.validation_column)
    return answer(measure_runs(old, new, first_metric([*old, *new], is_chosen), options, is_chosen))


def _typed_list(logs: Mapping[str, bytes]) -> TypedList | None:
    """A side that is only scores, in one file or in one for each seed."""
    found = []
    for name, data in logs.items():
        with blaming(name):
            lists = read_lists(File(data).text) if len(data) <= MAX_TYPED_BYTES else None
        if not lists or len(lists) > 1 or (len(logs) > 1 and len(lists[0].numbers) > 1):
            return None
        found += lists
    return found[0]._replace(points=[point for each in found for point in each.points]) if found else None


def _compare_typed(typed: Mapping[str, TypedList | None], options: CompareOptions) -> Comparison:
    sides = {when: scores for when, scores in typed.items() if scores}
    if len(sides) < 2:
        raise InputError(f"{next(iter(sides))}: this holds only scores. Give scores on both sides, or logs on both.")
    if any(len(point) > 1 for scores in sides.values() for point in scores.points):
        raise InputError("These are lists of lists. Give one score for each seed, fold or example.")
    if all(len(own := each.numbers) == 2 and 0 < own[1] < _SPREAD_SHARE * abs(own[0]) for each in sides.values()):
        raise InputError("Each side looks like a mean and its standard deviation. Give the score of each seed.")
    named = (meaning_of(name).metric for name in (options.metric, *(each.name for each in sides.values())) if name)
    metric = options.metric if find_metric(options.metric or "") else next((m.name for m in named if m), options.metric)
    if not metric:
        raise InputError("metric: these scores do not say what they measure. Set it, such as accuracy or loss.")
    notes = [_NUMBERED] * any(scores.is_numbered for scores in sides.values())
    return _compare_scores({"metric": metric} | {when: each.numbers for when, each in sides.items()}, options, notes)


def _compare_candidates(table: Seeds, options: CompareOptions) -> Comparison:
    """A table with a score for each seed or fold of each version."""
    from fitdoctor.runs.example_table import oldest_first

    run, *others = table.runs
    if others or not isinstance(sweep := run.request, Sweep):
        raise InputError(_ONE_SIDE)
    if not (options.version_column or names_versions(sweep.parameter) or plain(sweep.parameter) in MODEL):
        raise InputError(_ONE_SIDE)
    scores = dict(zip(map(str, sweep.values), sweep.validation, strict=True))
    if len(scores) < 2:
        raise InputError(_ONE_SIDE)
    *_, old, new = oldest_first(list(scores))
    fields = sweep.model_dump(include={"metric", "higher_is_better", "unit"}, exclude_none=True)
    notes = [_COMPARED.format(quoted(new), quoted(old)), *(run.source.repairs if run.source else ())]
    if lost := what_is_missing(run.left_out):
        raise InputError(lost)
    return _compare_scores(fields | {"before": scores[old], "after": scores[new]}, options, notes)


def _compare_scores(fields: dict[str, Any], options: CompareOptions, notes: list[str]) -> Comparison:
    rules = options.model_dump(include=set(CompareRules.model_fields), exclude_unset=True)
    comparison = compare(validate(CompareRequest, rules | fields))
    return comparison.model_copy(update={"notes": [*notes, *comparison.notes]})


def _compare_versions(tables: Sequence[Run], options: CompareOptions) -> Comparison:
    """The last two in the first of these tables that has two."""
    # Only tables of examples pay for loading their metrics.
    from fitdoctor.comparison.versions import MeasuredVersions
    from fitdoctor.runs.example_table import Evaluation

    for table in tables:
        evaluation = Evaluation(table.request, table.left_out)  # type: ignore[arg-type]
        if len(versions := evaluation.versions) > 1:
            notes = [_COMPARED.format(quoted(versions[-1].name), quoted(versions[-2].name))]
            notes *= versions[-1].name != "after"
            notes += table.source.repairs if table.source else []
            return answer(MeasuredVersions(evaluation, versions[-2], versions[-1], options), notes)
    raise InputError(_ONE_SIDE)


def _side(when: str, logs: object, options: CompareOptions) -> Seeds:
    if not (files := read_files(logs, options.for_reading())):
        raise InputError(f"{when}: there is no log. Send at least one on each side.")
    return seeds_in(when, files, options.for_reading())
