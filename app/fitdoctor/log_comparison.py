"""The logs from before a change and from after it, to their comparison."""

from typing import Any

from fitdoctor.comparison.answer import answer
from fitdoctor.comparison.groups import measure_runs, shared_metrics, with_other_changes
from fitdoctor.diagnosis.comparing import scores_of
from fitdoctor.diagnosis.examination import examine_each
from fitdoctor.logs import read_files
from fitdoctor.options import from_flat
from fitdoctor.runs.from_files import as_one_table, seeds_in
from fitdoctor.runs.seeds import Seeds
from fitdoctor.schemas.comparison import CompareOptions, Comparison
from fitdoctor.schemas.errors import InputError


def compare_logs(before: object, after: object, options: CompareOptions | None = None, **flat: Any) -> Comparison:
    """Compare the logs from before a change with those from after it.

    Each side is a log or a folder of logs, in any form that `diagnose_log` takes, or a list of those, or a mapping
    from names to them. Options may also be written flat, as in `compare_logs("main", "branch", max_drop=0.01)`.
    """
    options = from_flat(CompareOptions, flat, options or CompareOptions())
    sides = [_side("before", before, options), _side("after", after, options)]
    if table := as_one_table(sides):
        # Only tables of examples pay for loading their metrics.
        from fitdoctor.comparison.versions import measure_versions
        from fitdoctor.runs.example_table import Evaluation

        evaluation = Evaluation(table.request)  # type: ignore[arg-type]
        measured = measure_versions(evaluation, evaluation.versions[-2], evaluation.versions[-1], options)
        repairs = table.source.repairs if table.source else []
        return answer(measured._replace(notes=[*measured.notes, *repairs]), options)
    old, new = (scores_of(examine_each(side)) for side in sides)
    is_chosen = bool(options.metric or options.validation_column)
    scales = shared_metrics([*old, *new], is_chosen)
    return answer(with_other_changes(measure_runs(old, new, scales, options), old, new, scales[1:], is_chosen), options)


def _side(when: str, logs: object, options: CompareOptions) -> Seeds:
    if not (files := read_files(logs, options.for_reading())):
        raise InputError(f"{when}: there is no log. Send at least one on each side.")
    return seeds_in(when, files, options.for_reading())
