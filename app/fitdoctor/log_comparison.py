"""The logs from before a change and from after it, to their comparison."""

from collections.abc import Sequence
from typing import Any

from fitdoctor.comparison.answer import answer
from fitdoctor.comparison.groups import first_metric, measure_runs
from fitdoctor.diagnosis.comparing import scores_of
from fitdoctor.diagnosis.examination import examine_each
from fitdoctor.logs import read_files
from fitdoctor.options import from_flat
from fitdoctor.readers import logs_bytes
from fitdoctor.runs.from_files import as_one_table, seeds_in
from fitdoctor.runs.run import Run
from fitdoctor.runs.seeds import Seeds
from fitdoctor.schemas.comparison import CompareOptions, Comparison
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import quoted

_ONE_SIDE = "after: there is no log. Send the logs of both sides, or a table of examples with two versions."


def compare_logs(
    before: object, after: object = None, options: CompareOptions | None = None, **flat: Any
) -> Comparison:
    """Compare the logs from before a change with those from after it, or the last two versions in one table.

    Each side is a log or a folder of logs, in any form that `diagnose_log` takes, or a list of those, or a mapping
    from names to them. Options may also be written flat, as in `compare_logs("main", "branch", max_drop=0.01)`.
    """
    options = from_flat(CompareOptions, flat, options or CompareOptions())
    given = {"before": before, "after": after}
    files = {when: logs_bytes(logs, options.for_reading()) for when, logs in given.items() if logs is not None}
    sides = [_side(when, logs, options) for when, logs in files.items()]
    if table := as_one_table(sides):
        is_alone = len({tuple(logs.values()) for logs in files.values()}) == 1
        return _compare_versions([sides[0].runs[0], *[table] * (len(sides) > 1)] if is_alone else [table], options)
    if len(sides) == 1:
        raise InputError(_ONE_SIDE)
    old, new = (scores_of(examine_each(side)) for side in sides)
    is_chosen = bool(options.metric or options.validation_column)
    return answer(measure_runs(old, new, first_metric([*old, *new], is_chosen), options, is_chosen))


def _compare_versions(tables: Sequence[Run], options: CompareOptions) -> Comparison:
    """The last two in the first of these tables that has two."""
    # Only tables of examples pay for loading their metrics.
    from fitdoctor.comparison.versions import MeasuredVersions
    from fitdoctor.runs.example_table import Evaluation

    for table in tables:
        evaluation = Evaluation(table.request, table.left_out)  # type: ignore[arg-type]
        if len(versions := evaluation.versions) > 1:
            notes = [f"Compared {quoted(versions[-1].name)} with {quoted(versions[-2].name)}."] * (
                versions[-1].name != "after"
            )
            notes += table.source.repairs if table.source else []
            return answer(MeasuredVersions(evaluation, versions[-2], versions[-1], options), notes)
    raise InputError(_ONE_SIDE)


def _side(when: str, logs: object, options: CompareOptions) -> Seeds:
    if not (files := read_files(logs, options.for_reading())):
        raise InputError(f"{when}: there is no log. Send at least one on each side.")
    return seeds_in(when, files, options.for_reading())
