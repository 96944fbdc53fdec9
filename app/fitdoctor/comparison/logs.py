"""Two groups of logs, compared by the scores of their runs."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Literal

import numpy as np

from fitdoctor.comparison.answer import Measured, answer
from fitdoctor.comparison.runs import LoggedRun, read_runs
from fitdoctor.comparison.scores import Scores, measure, scale_of
from fitdoctor.diagnosis.changes import Side, in_scores, in_unit, measure_step
from fitdoctor.logs import read_requests
from fitdoctor.options import from_flat
from fitdoctor.readers import log_bytes
from fitdoctor.schemas.codes import Unit
from fitdoctor.schemas.comparison import Change, ComparedRun, CompareOptions, Comparison
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.examples import natural_order
from fitdoctor.schemas.metric import Metric, find_metric
from fitdoctor.schemas.quoting import listed
from fitdoctor.schemas.reading import Reading
from fitdoctor.stats.scale import Floats, Scale

# A report has room for this many further metrics.
_MOST_OTHERS = 8


def compare_logs(before: object, after: object, options: CompareOptions | None = None, **flat: Any) -> Comparison:
    """Compare the logs from before a change with those from after it.

    Each side is a log or a folder of logs, in any form that `diagnose_log` takes, or a list of those, or a mapping
    from names to them. Options may also be written flat, as in `compare_logs("main", "branch", max_drop=0.01)`.
    """
    options = from_flat(CompareOptions, flat, options or CompareOptions())
    old, new = _read("before", before, options), _read("after", after, options)
    match [*old.values()], [*new.values()]:
        case [first], [second] if first.observation.kind == second.observation.kind == "examples":
            from fitdoctor.comparison.examples import measure_examples

            return answer(measure_examples(first, second, options), options)
    return answer(_measure_runs(read_runs(old), read_runs(new), options), options)


def side_bytes(side: object, options: CompareOptions) -> dict[str, bytes]:
    """The logs of one side by name, as they can be sent to a service."""
    logs: dict[str, object] = {}
    if isinstance(side, Mapping) and all(isinstance(log, str | bytes | PathLike) for log in side.values()):
        logs = {str(name): log for name, log in side.items()}
    elif isinstance(side, list | tuple) and not _are_rows(side):
        for place, log in enumerate(side, 1):
            name = _path_of(log) or f"log {place}"
            logs[f"{name} ({place})" if name in logs else name] = log
    else:
        logs = {_path_of(side) or "log": side}
    return {name: log_bytes(log, options.for_reading()) for name, log in logs.items()}


def _are_rows(items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether these are the records of one log, and not several logs."""
    first = items[0] if items else None
    return isinstance(first, Mapping) and all(np.isscalar(cell) or cell is None for cell in first.values())


def _path_of(log: object) -> str:
    is_path = isinstance(log, PathLike) or (isinstance(log, str) and "\n" not in log and log[:1] not in "{[")
    return str(log) if is_path else ""


def _read(when: str, side: object, options: CompareOptions) -> dict[str, Reading]:
    readings = {}
    for name, data in side_bytes(side, options).items():
        try:
            runs = read_requests(data, options.for_reading())
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        for run in sorted(runs, key=natural_order):
            readings[name if len(runs) == 1 else f"{name.rstrip('/')}/{run}"] = runs[run]
    if not readings:
        raise InputError(f"{when}: there is no log. Send at least one on each side.")
    return readings


def _measure_runs(old: list[LoggedRun], new: list[LoggedRun], options: CompareOptions) -> Measured:
    are_folds = all(run.is_fold for run in old + new)
    paired = bool(options.paired)
    if options.paired is None and are_folds and len(old) == len(new):
        paired, (old, new) = True, (sorted(runs, key=lambda run: natural_order(run.name)) for runs in (old, new))
    if paired and len(old) != len(new):
        raise InputError(f"paired needs as many runs before as after, but there are {len(old):,} and {len(new):,}.")
    metric, *others = _metrics(old + new, options)
    scale, before, after = _scores(old, new, metric)
    measured = measure(scale, options, before, after, options.over or ("folds" if are_folds else "seeds"), paired)

    changes = []
    if before.train is not None and after.train is not None:
        worse = -1 if scale.metric.higher_is_better else 1
        as_gap = Scale(Metric("gap", higher_is_better=False), scale.unit)
        gaps = [worse * (before.validation - before.train), worse * (after.validation - after.train)]
        changes += [
            _change(measured, "training", scale, [before.train, after.train]),
            _change(measured, "gap", as_gap, gaps),
        ]
    for other in others[:_MOST_OTHERS]:
        own, *sides = _scores(old, new, other)
        changes.append(_change(measured, "metric", own, [side.validation for side in sides]))
    notes = [f"Compared {metric}. Set metric to compare {listed(others)}."] if others and not options.metric else []
    return measured._replace(changes=list(filter(None, changes)), notes=notes)


def _change(
    measured: Measured, role: Literal["training", "gap", "metric"], scale: Scale, scores: list[Floats]
) -> Change | None:
    """Another figure of the runs that were compared."""
    used = [np.array([not run.broken for run in group.runs]) for group in (measured.before, measured.after)]
    used = [used[0] & used[1]] * 2 if measured.paired else used
    old, new = (scale.error(each[mask]) for each, mask in zip(scores, used, strict=True))
    if not measured.step or not np.isfinite([*old, *new]).all():
        return None
    main = measured.step.change
    # Where the runs cannot show their own spread, training and the gap are taken to vary as validation does.
    spread = main.spread / 2**0.5 if main.method == "known_spread" and role != "metric" else None
    step = measure_step(scale, Side(old), Side(new), measured.over, paired=measured.paired, spread=spread)
    return Change(
        name=scale.metric.name,
        role=role,
        unit=scale.unit,
        before=scale.score(step.before),
        after=scale.score(step.after),
        outcome=step.change.outcome,
        **in_scores(scale, step.change),
    )


def _metrics(runs: list[LoggedRun], options: CompareOptions) -> list[str]:
    """Those that every sound run has, the one to be compared first.

    That is the task's own metric, where there is one: a change such as label smoothing raises the loss of a model
    that is as good as before.
    """
    sound = _sound(runs)
    shared = [name for name in sound[0].figures if all(name in run.figures for run in sound)]
    if not shared:
        examples = {next(iter(run.figures)): run.name for run in sound}
        scored = ", ".join(f"{name} in {metric}" for metric, name in examples.items())
        raise InputError(f"These runs are scored differently ({scored}). Set metric to one that all of them have.")
    return shared if options.metric or options.validation_column else sorted(shared, key=_is_loss)


def _sound(runs: list[LoggedRun]) -> list[LoggedRun]:
    return [run for run in runs if not run.broken] or runs[-1:]


def _is_loss(name: str) -> bool:
    metric = find_metric(name)
    return metric is None or metric.name in ("loss", "log_loss", "perplexity")


def _scores(old: list[LoggedRun], new: list[LoggedRun], metric: str) -> tuple[Scale, Scores, Scores]:
    _, _, higher_is_better, unit = _sound(old + new)[-1].figures[metric]
    before, after = _side(old, metric, unit), _side(new, metric, unit)
    return scale_of(metric, higher_is_better, unit, before.validation, after.validation), before, after


def _side(runs: list[LoggedRun], metric: str, unit: Unit | None) -> Scores:
    rows = []
    for run in runs:
        figure = run.figures.get(metric)
        train, validation = (in_unit(score, figure.unit, unit) for score in figure[:2]) if figure else (None, None)
        broken = run.broken or ("diverged" if validation is None else None)
        rows.append(
            ComparedRun(
                name=run.name, train=train, validation=validation, verdict=run.verdict, broken=broken, source=run.source
            )
        )
    has_train = all(row.broken or row.train is not None for row in rows)
    trains = np.array([row.train for row in rows], float) if has_train else None
    return Scores(np.array([None if row.broken else row.validation for row in rows], float), trains, rows)
