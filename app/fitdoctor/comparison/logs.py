"""Two groups of logs. Each run is diagnosed by itself, which gives its scores and shows whether it broke."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from fitdoctor.comparison.answer import Measured, answer
from fitdoctor.comparison.scores import Scores, measure, scale_of
from fitdoctor.diagnosis import diagnose
from fitdoctor.diagnosis.changes import Side, in_scores, measure_step, why_broken
from fitdoctor.diagnosis.scale import Floats, Scale
from fitdoctor.logs import read_requests
from fitdoctor.options import from_flat
from fitdoctor.readers import log_bytes
from fitdoctor.schemas.codes import Unit
from fitdoctor.schemas.comparison import Change, ComparedRun, CompareOptions, Comparison, Over
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.examples import natural_order
from fitdoctor.schemas.limits import MAX_RUNS
from fitdoctor.schemas.metric import Metric, find_metric
from fitdoctor.schemas.observations import History, Metrics, Observation
from fitdoctor.schemas.quoting import listed
from fitdoctor.schemas.reading import Reading
from fitdoctor.schemas.source import Source

# A report has room for this many further metrics.
_MOST_OTHERS = 8


class _Figure(NamedTuple):
    """One metric of one run, at the checkpoint that was judged."""

    train: float | None
    validation: float | None
    higher_is_better: bool
    unit: Unit | None


class _Run(NamedTuple):
    name: str
    diagnosis: Diagnosis
    source: Source
    is_fold: bool

    @property
    def figures(self) -> dict[str, _Figure]:
        """The judged metric first, and then the task's own."""
        own = self.diagnosis
        figures = {own.metric: _Figure(own.train, own.validation, own.higher_is_better, own.unit)}
        for other in own.series or ():
            if other.role == "metric":
                figures.setdefault(
                    other.name, _Figure(other.train, other.validation, other.higher_is_better, other.unit)
                )
        return figures


def compare_logs(before: object, after: object, options: CompareOptions | None = None, **flat: Any) -> Comparison:
    """Compare the logs from before a change with those from after it.

    Each side is a log or a folder of logs, in any form that `diagnose_log` takes, or a list of those, or a mapping
    from names to them. Options may also be written flat, as in `compare_logs("main", "branch", max_drop=0.01)`.
    """
    options = from_flat(CompareOptions, flat, options or CompareOptions())
    old, new = (
        _read(side_bytes(side, options), options, when) for when, side in (("before", before), ("after", after))
    )
    if all(
        len(side) == 1 and reading.observation.kind == "examples" for side in (old, new) for reading in side.values()
    ):
        from fitdoctor.comparison.examples import measure_examples

        return answer(measure_examples(*old.values(), *new.values(), options), options)
    return answer(_measure_runs(_diagnose(old), _diagnose(new), options), options)


def side_bytes(side: object, options: CompareOptions) -> dict[str, bytes]:
    """The logs of one side by name, as they can be sent to a service."""
    if isinstance(side, Mapping) and all(isinstance(log, str | bytes | PathLike) for log in side.values()):
        logs = {str(name): log for name, log in side.items()}
    elif isinstance(side, list | tuple) and not _are_rows(side):
        names = [_name(log) or f"log {place}" for place, log in enumerate(side, 1)]
        logs = {
            f"{name} ({place})" if names.count(name) > 1 else name: side[place - 1]
            for place, name in enumerate(names, 1)
        }
    else:
        logs = {_name(side) or "log": side}
    return {name: log_bytes(log, options.for_reading()) for name, log in logs.items()}


def _are_rows(items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether these are the records of one log, and not several logs."""
    first = items[0] if items else None
    return isinstance(first, Mapping) and all(np.isscalar(cell) or cell is None for cell in first.values())


def _name(log: object) -> str:
    is_path = isinstance(log, PathLike) or (isinstance(log, str) and "\n" not in log and log[:1] not in "{[")
    return str(log) if is_path else ""


def _read(logs: Mapping[str, bytes], options: CompareOptions, when: str) -> dict[str, Reading]:
    if not logs:
        raise InputError(f"{when}: there is no log. Send at least one on each side.")
    readings = {}
    for name, data in logs.items():
        try:
            runs = read_requests(data, options.for_reading())
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        readings |= {name if len(runs) == 1 else f"{name.rstrip('/')}/{run}": each for run, each in runs.items()}
    return readings


def _diagnose(readings: Mapping[str, Reading]) -> list[_Run]:
    runs: list[_Run] = []
    for name in sorted(readings, key=natural_order):
        observation, source = readings[name].observation, readings[name].source
        seeds = list(_each_seed(observation)) or [observation]
        if len(runs) + len(seeds) > MAX_RUNS:
            raise InputError(f"{name}: one side may have {MAX_RUNS:,} runs at most. Send fewer.")
        is_fold = "fold" in PurePath(name).name.lower() or (len(seeds) > 1 and isinstance(observation, Metrics))
        try:
            runs += [
                _Run(name if len(seeds) == 1 else f"{name} ({place})", diagnose(seed), source, is_fold)
                for place, seed in enumerate(seeds, 1)
            ]
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    return runs


def _each_seed(observation: Observation) -> Iterator[Observation]:
    """One request for each seed or fold of a log that holds several."""
    if isinstance(observation, Metrics) and isinstance(folds := observation.validation, list):
        for place, score in enumerate(folds):
            train = _at(observation.train, place) if isinstance(observation.train, list) else observation.train
            if score is not None and np.isfinite(score):
                yield observation.model_copy(update={"train": train, "validation": score, "secondary": None})
    elif isinstance(observation, History):
        seeds = max(len(point) if isinstance(point, list) else 0 for point in observation.validation)
        for place in range(seeds):
            others = [each.model_copy(update=_series_of(each, place)) for each in observation.secondaries]
            unused = dict.fromkeys(("test", "parts", "other_sets"))
            yield observation.model_copy(update=_series_of(observation, place) | unused | {"secondary": others or None})


def _series_of(holder: Any, seed: int) -> dict[str, Any]:
    return {
        side: series and [_at(point, seed) if isinstance(point, list) else point for point in series]
        for side, series in (("train", holder.train), ("validation", holder.validation))
    }


def _at(scores: list[float | None], place: int) -> float | None:
    return scores[place] if place < len(scores) else None


def _measure_runs(old: list[_Run], new: list[_Run], options: CompareOptions) -> Measured:
    metric, *others = _metrics(old + new, options)
    are_folds = all(run.is_fold for run in old + new)
    over: Over = options.over or ("folds" if are_folds else "seeds")
    paired = (are_folds and len(old) == len(new)) if options.paired is None else options.paired
    if paired and len(old) != len(new):
        raise InputError(f"paired needs as many runs before as after, but there are {len(old):,} and {len(new):,}.")
    scale, before, after = _scores(old, new, metric, options)
    measured = measure(scale, options, before, after, over, paired)
    if not measured.step:
        return measured
    used = [np.array([not run.broken for run in group.runs]) for group in (measured.before, measured.after)]
    used = [used[0] & used[1]] * 2 if measured.paired else used

    def change(name: str, role: Any, scale: Scale, scores: list[Floats]) -> Change:
        sides = [Side(scale.error(each[mask])) for each, mask in zip(scores, used, strict=True)]
        step = measure_step(scale, sides[0], sides[1], over, paired=measured.paired)
        ends = {"before": scale.score(step.before), "after": scale.score(step.after)}
        return Change(
            name=name, role=role, unit=scale.unit, outcome=step.change.outcome, **ends, **in_scores(scale, step.change)
        )

    changes = []
    if before.train is not None and after.train is not None:
        changes.append(change("training", "training", scale, [before.train, after.train]))
        gaps = [(scale.error(side.validation) - scale.error(side.train)) * scale.factor for side in (before, after)]
        as_gap = Scale(Metric("gap", higher_is_better=False), scale.unit)
        changes.append(change("gap", "gap", as_gap, gaps))
    for other in others[:_MOST_OTHERS]:
        own, *sides = _scores(old, new, other, CompareOptions())
        if all(np.isfinite(side.validation[mask]).all() for side, mask in zip(sides, used, strict=True)):
            changes.append(change(other, "metric", own, [side.validation for side in sides]))
    notes = [f"Compared {metric}. Set metric to compare {listed(others)}."] if others and not options.metric else []
    return measured._replace(changes=changes, notes=notes)


def _metrics(runs: list[_Run], options: CompareOptions) -> list[str]:
    """Those that every sound run has, the one to be compared first.

    That is the task's own metric, where there is one: a change such as label smoothing raises the loss of a model
    that is as good as before.
    """
    sound = _sound(runs)
    shared = [name for name in sound[0].figures if all(name in run.figures for run in sound)]
    if not shared:
        scored = ", ".join(
            f"{run.name} in {run.diagnosis.metric}" for run in {run.diagnosis.metric: run for run in sound}.values()
        )
        raise InputError(f"These runs are scored differently ({scored}). Set metric to one that all of them have.")
    if not (options.metric or options.validation_column) and len(shared) > 1 and _is_loss(shared[0]):
        return sorted(shared, key=_is_loss)
    return shared


def _sound(runs: list[_Run]) -> list[_Run]:
    return [run for run in runs if not why_broken(run.diagnosis)] or runs[-1:]


def _is_loss(name: str) -> bool:
    metric = find_metric(name)
    return metric is None or metric.name in ("loss", "log_loss", "perplexity")


def _scores(old: list[_Run], new: list[_Run], metric: str, options: CompareOptions) -> tuple[Scale, Scores, Scores]:
    model = _sound(old + new)[-1].figures[metric]

    def in_unit(figure: _Figure | None, side: str) -> float | None:
        value: float | None = getattr(figure, side, None)
        if figure is None or value is None or figure.unit == model.unit:
            return value
        return value * 100 if model.unit == "percent" else value / 100

    def side(runs: list[_Run]) -> Scores:
        rows = [
            ComparedRun(
                name=run.name,
                train=in_unit(run.figures.get(metric), "train"),
                validation=(validation := in_unit(run.figures.get(metric), "validation")),
                verdict=run.diagnosis.verdict,
                broken=why_broken(run.diagnosis) or ("diverged" if validation is None else None),
                source=run.source,
            )
            for run in runs
        ]
        has_gap = all(
            row.broken or (row.train is not None and _is_comparable(run, metric))
            for row, run in zip(rows, runs, strict=True)
        )
        validation = np.array([None if row.broken else row.validation for row in rows], float)
        return Scores(validation, np.array([row.train for row in rows], float) if has_gap else None, rows)

    before, after = side(old), side(new)
    rules = options.model_copy(update={"unit": model.unit})
    return scale_of(rules, metric, model.higher_is_better, before.validation, after.validation), before, after


def _is_comparable(run: _Run, metric: str) -> bool:
    """Whether the training score is on the scale of the validation score."""
    return metric != run.diagnosis.metric or run.diagnosis.gap is not None
