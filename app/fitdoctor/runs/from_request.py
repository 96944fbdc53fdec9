"""The runs that a request holds."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fitdoctor.runs.checkpoint import asked_for
from fitdoctor.runs.restarts import Order, separate_runs
from fitdoctor.runs.run import Run
from fitdoctor.runs.series import Points, Quantity
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_HISTORY_POINTS
from fitdoctor.schemas.metric import find_metric, is_loss
from fitdoctor.schemas.observations import History, HistoryOptions, HistorySeries, Iterations, Metrics, Observation
from fitdoctor.schemas.setting_names import number_for
from fitdoctor.schemas.signals import Trace, signal_of
from fitdoctor.schemas.source import Source
from fitdoctor.stats.scale import as_array, choose_scale


def runs_of_request(name: str, request: Observation, source: Source | None = None) -> list[tuple[str, list[Run]]]:
    """Each run by its name, oldest first, with its seeds."""
    if isinstance(request, History):
        return [(name, list(_seeds_of(name, request, request, source)))]
    if isinstance(request, Iterations):
        return list(_iterations(request, source))
    settings = request.settings if isinstance(request, Metrics) else None
    return [(name, [Run(name=name, request=request, settings=settings or {}, source=source)])]


def _iterations(request: Iterations, source: Source | None) -> Iterator[tuple[str, list[Run]]]:
    scores = {
        f"runs[{index}].{side}": getattr(run, side)
        for index, run in enumerate(request.runs)
        for side in ("train", "validation")
    }
    scored = request.as_kind(Metrics, unit=choose_scale(request, scores).unit)
    for number, run in enumerate(request.runs, 1):
        name, own = run.name or f"run {number}", {"train": run.train, "validation": run.validation}
        if run.history is None:
            yield from runs_of_request(name, scored.model_copy(update=own | {"settings": run.settings}), source)
        else:
            options = request.as_kind(HistoryOptions, settings=run.settings)
            yield name, list(_seeds_of(name, run.history, options, source))


def _seeds_of(name: str, history: HistorySeries, request: HistoryOptions, source: Source | None) -> Iterator[Run]:
    train = _maybe("train", history.train)
    validation = _maybe("validation", history.validation) or Points.absent(train.scores.shape if train else ())
    judged = Quantity(request.metric, "metric", validation, train)
    quantities = [judged, *_others(history)]
    length, seeds = judged.validation.scores.shape
    steps = np.arange(length, dtype=float) if history.steps is None else np.array(history.steps, float)
    rate = history.learning_rate
    rates = as_array(rate) if isinstance(rate, list) else np.full(length, np.nan if rate is None else rate)
    epochs = number_for(request.settings or {}, "epochs") if history.step_name == "epoch" else None
    for seed in range(seeds):
        own = [
            each._replace(validation=_column(each.validation, seed), train=each.train and _column(each.train, seed))
            for each in quantities
        ]
        order = separate_runs(steps, *(side.scores for side in (own[0].train, own[0].validation) if side))[-1]
        logged = {signal_of(name): _column(_read("logged", each), 0) for name, each in (history.logged or {}).items()}
        trained = history.train_metric or request.metric
        if own[0].train:
            logged["loss" if is_loss(find_metric(trained)) else signal_of(trained)] = own[0].train
        traces = {signal: _trace(order, points) for signal, points in logged.items() if signal}
        yield TrainingRun(
            name=name if seeds == 1 else f"{name} seed {seed + 1}".strip(),
            request=request,
            settings=request.settings or {},
            source=source,
            steps=order.steps,
            step_name=history.step_name,
            quantities=[each.at(order.points) for each in own],
            has_validation=history.validation is not None,
            train_metric=history.train_metric,
            rates=None if np.isnan(rates[order.points]).all() else rates[order.points],
            signals={signal: trace for signal, trace in traces.items() if trace},
            logged_rates=_trace(order, Points(rates, np.isnan(rates))),
            planned=history.planned_steps or (epochs and epochs - (steps.min() == 0)),
            kept=asked_for(request.context, history.kept_step),
            restarts=order.restarts,
        )


def _trace(order: Order, points: Points) -> Trace | None:
    own = points.at(order.points)
    return None if own.missing.all() else Trace(order.steps[~own.missing], own.scores[~own.missing])


def _others(history: HistorySeries) -> Iterator[Quantity]:
    for other in history.secondaries:
        sides = _read("secondary", other.validation), _maybe("secondary", other.train)
        yield Quantity(other.metric, "metric", *sides, other.higher_is_better)
    for part in history.parts or ():
        yield Quantity(part.name, "part", _read("parts", part.validation), _maybe("parts", part.train))
    for held_out in history.other_sets or ():
        yield Quantity(held_out.name, "set", _read("other_sets", held_out.validation))
    if history.test is not None:
        yield Quantity("test", "set", _read("test", history.test))


def _maybe(field: str, logged: Sequence[Any] | None) -> Points | None:
    return None if logged is None else _read(field, logged)


def _read(field: str, logged: Sequence[Any]) -> Points:
    """With a column for each seed. An entry is a score, or a list with one slot for each seed."""
    length, width = len(logged), 1
    try:
        scores = as_array(logged)
    except ValueError:
        # Searching a million entries for a list would take as long as reading them.
        rows = [entry if isinstance(entry, list) else [entry] for entry in logged]
        if (width := max(map(len, rows))) * length > MAX_HISTORY_POINTS:
            raise InputError(
                f"{field}: {length:,} points of {width:,} seeds are more than {MAX_HISTORY_POINTS:,} scores. "
                "Send every tenth point."
            ) from None
        logged = [score for row in rows for score in (*row, *[None] * (width - len(row)))]
        scores = as_array(logged)
    nulls = np.isnan(scores)
    nulls[nulls] = [logged[index] is None for index in np.flatnonzero(nulls).tolist()]
    return Points(scores.reshape(length, width), nulls.reshape(length, width))


def _column(points: Points, seed: int) -> Points:
    """A series with one column serves every seed."""
    width = points.scores.shape[1]
    if 1 < width <= seed:
        return Points(np.full(len(points.scores), np.nan), np.ones(len(points.scores), bool))
    return Points(points.scores[:, seed % width], points.missing[:, seed % width])
