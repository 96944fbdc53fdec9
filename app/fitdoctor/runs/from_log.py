"""The runs in one log, each with an account of what was read to make it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fitdoctor.runs import checkpoint, pairing, separate_fits
from fitdoctor.runs.alignment import Evaluations, align
from fitdoctor.runs.binding import MetricScores, unbound_field
from fitdoctor.runs.metric_names import Fields, metric_fields, name_of, name_other_metric
from fitdoctor.runs.pairing import Pair, Selection
from fitdoctor.runs.restarts import Order, separate_runs
from fitdoctor.runs.row_order import as_separate_fits
from fitdoctor.runs.run import FurtherScore, Run, UnscoredRun
from fitdoctor.runs.series import Points, Quantity, Role
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.codes import State
from fitdoctor.schemas.limits import MAX_HISTORY_POINTS
from fitdoctor.schemas.log import Event, Log, LoggedSeries, Numbers, Rows, too_many_points
from fitdoctor.schemas.observations import OBSERVATIONS, HistoryOptions, Request
from fitdoctor.schemas.omissions import Note, Omission, omissions, sentences
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.reading import FileOptions
from fitdoctor.schemas.seed_names import is_fold
from fitdoctor.schemas.signals import Signal, Trace, signal_of
from fitdoctor.schemas.source import Source

# Enough of a line to recognise it.
_LINE_SHOWN = 400
# Exports can hold hundreds of empty columns.
_FAULTS_TOLD = 3
# Weighted parts give their sum to the digits that logs print. Other losses only come near it.
_SAME_SUM = 0.005
# A score for each class of a large detection task.
_MOST_FURTHER = 200
_ENDINGS: tuple[State, ...] = ("crashed", "stopped_early", "finished")


def runs_of_log(log: Log, options: FileOptions, needs_validation: bool = False) -> list[Run]:
    """Oldest first. There are several where runs were appended to one log."""
    crash = next((event.note for event in reversed(log.events) if event.kind == "crashed"), None)
    repairs: list[Note] = [*log.repairs, *(Omission("metrics", 1, why) for why in log.unreadable[:_FAULTS_TOLD])]
    log = log if options.x_column or options.planned_steps else as_separate_fits(log, repairs)
    if pairing.is_validated(log):
        found = pairing.select(log, options.metric)
    elif crash is not None and (needs_validation or not pairing.training_loss(log, None)):
        return [_unscored(log, options, crash)]
    elif needs_validation:
        raise pairing.no_validation(log)
    else:
        found = pairing.select_training(log, options.metric)
        if unnamed := [name for name in log.columns if _may_be_validation(log, name, found.pair.validation)]:
            repairs.append(f"If one of {listed(unnamed)} is a validation series, name it in validation_column.")
    validation, train = found.pair.validation, found.pair.train
    if validation.meaning.side == "test" and log.kind == "history" and "validation" not in log.named:
        repairs.append(f"Took {quoted(validation.name)} as the validation series.")
    if odd := [series.name for series in _out_of_range(log, validation)]:
        why = f"Left out {listed(odd)}, whose values the metric of that name cannot take."
        repairs.append(Omission("metrics", len(odd), why))
    repairs += [*validation.repairs, *(train.repairs if train else ())]
    if log.kind != "history":
        return [replace(_separate_fits(log, separate_fits.usable(log, found, repairs), options, repairs), crash=crash)]

    further = _further_series(log, found, repairs)
    whole = align(log, validation, train, [*found.beside, *further, *filter(None, [log.learning_rate])])
    if len(whole.rows) > MAX_HISTORY_POINTS:
        raise too_many_points(len(whole.rows))
    orders = separate_runs(whole.steps, *(whole.points[side].scores for side in (train, validation) if side))
    ends = [*(int(whole.rows[order.points].min()) for order in orders[1:]), log.length]
    return [
        _Stretch(log, whole, order, range(start, end)).as_run(found, further, options, [*repairs, *whole.repairs])
        for order, start, end in zip(orders, [0, *ends], ends, strict=False)
    ]


def _may_be_validation(log: Log, name: str, judged: LoggedSeries) -> bool:
    is_known = name in log.x_columns or name == judged.name or signal_of(name)
    return not is_known and log.format == "table" and not (log.learning_rate and log.learning_rate.name == name)


def _out_of_range(log: Log, judged: LoggedSeries) -> list[LoggedSeries]:
    return [series for series in pairing.held_out(log) if series is not judged and not pairing.is_in_range(series)]


def _unscored(log: Log, options: FileOptions, crash: str) -> Run:
    request = HistoryOptions(metric="loss", fail_on=options.fail_on, allow=options.allow)
    source = Source(format=log.format, repairs=sentences(log.repairs))
    return UnscoredRun(name=log.name, request=request, settings=log.settings, source=source, crash=crash)


def _further_series(log: Log, found: Selection, repairs: list[Note]) -> list[LoggedSeries]:
    """The held-out series that the diagnosis does not use. Those that nothing can use are told."""
    used = {found.pair.validation, found.pair.train, *found.beside}
    unused = [
        series
        for series in log.series
        if series.meaning.side in ("validation", "test") and series not in used and not series.meaning.is_per_batch
        if pairing.is_in_range(series) and series.values.any()
    ]
    further = [series for series in unused if series.meaning.metric and log.kind in ("history", "metrics")][
        :_MOST_FURTHER
    ]
    if rest := [series.name for series in unused if series not in further]:
        repairs.append(
            Omission("metrics", len(rest), f"Did not judge {listed(rest)}. To judge one, name it in metric.")
        )
    return further


def _as_further(series: LoggedSeries, judged: LoggedSeries, points: Points) -> FurtherScore:
    own, other = series.meaning, judged.meaning
    assert own.metric is not None
    is_set = own.side != other.side or own.set_name != other.set_name
    return FurtherScore(series.name, own.metric, is_set, points)


def _separate_fits(log: Log, found: Selection, options: FileOptions, repairs: list[Note]) -> Run:
    fields = separate_fits.fit_fields(log, found, repairs)
    request = _request(OBSERVATIONS[log.kind], fields, log, found.pair, options, repairs)
    offered = []
    for series in _offered(found, options):
        if (metric := series.meaning.metric) and len(finite := series.values[np.isfinite(series.values)]):
            # Folds and candidates have no first score that a target could be measured against.
            best = finite.max() if metric.higher_is_better else finite.min()
            final = float(finite.mean() if log.kind == "metrics" else best if log.kind == "sweep" else finite[-1])
            offered.append(MetricScores(series.meaning.label, metric, np.array([final]), final))
    judged = found.pair.validation
    further = [
        _as_further(series, judged, Points.of(series.values))
        for series in _further_series(log, found, repairs)
        if np.array_equal(series.rows, judged.rows)
    ]
    source = _source(log, found, judged.rows, repairs)
    return Run(
        name=log.name,
        request=request,
        settings=log.settings,
        source=source,
        left_out=omissions(repairs),
        metrics_offered=offered,
        further=further,
        are_folds=_are_folds(log),
    )


def _are_folds(log: Log) -> bool:
    return "fit_time" in log.columns or any(is_fold(f"{name} 0") or "split" in name.lower() for name in log.x_columns)


class _Stretch:
    """The rows of a log that belong to one run."""

    def __init__(self, log: Log, whole: Evaluations, order: Order, span: range) -> None:
        self.log, self.order, self.span, self.rows = log, order, span, whole.rows[order.points]
        self.points = {series: points.at(order.points) for series, points in whole.points.items()}
        events = (each for each in (*log.events, *whole.events) if self._holds(each.row))
        # A run that went on after a crash was resumed.
        self.events = [e for e in events if e.kind != "crashed" or e.row is None or e.row >= self.rows.max()]

    def as_run(
        self, found: Selection, further: Sequence[LoggedSeries], options: FileOptions, repairs: list[Note]
    ) -> TrainingRun:
        log, pair, steps = self.log, found.pair, self.order.steps
        found = self._as_logged(found)
        if found.sets:
            names = listed(other.validation.name for other in found.sets)
            repairs.append(f"Judged {quoted(pair.validation.name)} first, and as further sets {names}.")
        if kept := checkpoint.shown_by(log, self.events, self.rows, steps, options.context):
            repairs += filter(None, [kept.note])
        fields = {"context": {"test": self._closing_test(found.test)}}
        request = _request(
            HistoryOptions, fields, log, pair, options.model_copy(update={"planned_steps": None}), repairs
        )
        is_unlike = pair.train is not None and not pair.comparable and self._logged(pair.train)
        counted = (
            self.rows[:0]
            if log.steps is None or self.order.restarts.resets
            else log.steps[self.rows.max() : self.span.stop]
        )
        quantities, source = list(self._quantities(request.metric, found)), _source(log, found, self.rows, repairs)
        if not pairing.is_validated(log):
            quantities = [Quantity(request.metric, "metric", Points.absent(steps.shape), quantities[0].validation)]
            source = source.model_copy(update={"train_column": source.validation_column, "validation_column": None})
        return TrainingRun(
            name=log.name,
            request=request,
            settings=log.settings,
            source=source,
            left_out=omissions(repairs),
            metrics_offered=list(self._metrics_offered(found, kept, options)),
            out_of_range=[
                series.name for series in _out_of_range(log, pair.validation) if not series.meaning.qualifier
            ],
            further=[_as_further(series, pair.validation, self.points[series]) for series in further],
            crash=next((each.note for each in self._said("crashed")), None),
            steps=steps,
            step_name=log.step_name,
            quantities=quantities,
            has_validation=pairing.is_validated(log),
            train_metric=name_other_metric(pair.train, pair.validation) if pair.train and is_unlike else None,
            rates=self._rates(),
            signals=self._signals(pair),
            logged_rates=self._trace(log.learning_rate) if self._rates() is not None else None,
            family=log.family,
            planned=options.planned_steps or next((each.value for each in self._said("plan")), None),
            last_step=float(np.nanmax(counted, initial=steps[-1])) if self.span.stop == log.length else None,
            ending=next((state for state in _ENDINGS if self._said(state)), None),
            was_restored=bool(kept and self._said("closing_score")),
            kept=kept,
            restarts=self.order.restarts,
        )

    def _signals(self, pair: Pair) -> dict[Signal, Trace]:
        loss = pairing.training_loss(self.log, pair.train if pairing.is_validated(self.log) else pair.validation)
        logged: dict[Signal, LoggedSeries | None] = {**self.log.signals, "loss": loss}
        traces = {signal: self._trace(series) for signal, series in logged.items()}
        return {signal: trace for signal, trace in traces.items() if trace}

    def _trace(self, series: LoggedSeries | None) -> Trace | None:
        if series is None or not len(
            own := series.take((series.rows >= self.span.start) & (series.rows < self.span.stop))
        ):
            return None
        is_counted = not self.order.restarts.resets and not np.isnan(own.steps).any()
        steps = own.steps if is_counted else np.interp(own.rows, np.sort(self.rows), self.order.steps)
        return Trace(steps, Points.of(own.values).scores)

    def _holds(self, row: int | None) -> bool:
        return self.span.stop == self.log.length if row is None else row in self.span

    def _said(self, kind: str) -> list[Event]:
        return [event for event in reversed(self.events) if event.kind == kind]

    def _logged(self, series: LoggedSeries | None) -> Points | None:
        points = self.points.get(series) if series else None
        return None if points is None or points.missing.all() else points

    def _as_logged(self, found: Selection) -> Selection:
        further, sets = ([p for p in pairs if self._logged(p.validation)] for pairs in (found.further, found.sets))
        return found._replace(further=further, sets=sets, parts=found.parts if self._add_up(found) else ())

    def _add_up(self, found: Selection) -> bool:
        """Whether the parts, each with some weight, make up the judged loss."""
        if len(found.parts) < 2 or not all(self._logged(part.validation) for part in found.parts):
            return False
        table = np.column_stack([self.points[pair.validation].scores for pair in (found.pair, *found.parts)])
        table = table[(np.abs(table) < np.finfo(np.float32).max).all(axis=1)]
        if not len(table):
            return False
        total, terms = table[:, 0], table[:, 1:]
        missed = terms @ np.linalg.lstsq(terms, total, rcond=None)[0] - total
        return bool(np.abs(missed).mean() <= _SAME_SUM * np.abs(total).mean())

    def _quantities(self, metric: str, found: Selection) -> Iterator[Quantity]:
        named: list[tuple[str, Role, Pair]] = [(metric, "metric", found.pair)]
        named += [(name_of(other.validation), "metric", other) for other in found.further]
        named += [(part.validation.meaning.label, "part", part) for part in found.parts]
        named += [(other.validation.name, "set", other) for other in found.sets]
        if found.test is not None and len(found.test) > 1:
            named.append(("test", "set", Pair(found.test, None)))
        return (
            Quantity(name, role, self.points[pair.validation], self._logged(pair.train)) for name, role, pair in named
        )

    def _closing_test(self, test: LoggedSeries | None) -> float | None:
        if test is None or len(test) > 1 or not self._holds(None) or test.rows[0] < self.rows.max():
            return None
        return _finite(test.values[0])

    def _rates(self) -> Numbers | None:
        rates = self._logged(self.log.learning_rate)
        return rates.scores if rates and (rates.scores >= 0).any() and not (rates.scores < 0).any() else None

    def _metrics_offered(
        self, found: Selection, kept: checkpoint.Checkpoint | None, options: FileOptions
    ) -> Iterator[MetricScores]:
        offered = _offered(found, options)
        for series in offered:
            scores, metric = self.points[series].scores, series.meaning.metric
            if (
                metric
                and (index := checkpoint.index_of(kept, self.order.steps, scores, metric.higher_is_better)) is not None
            ):
                is_monitored = kept is not None and kept.chosen_by == series.name
                yield MetricScores(
                    series.meaning.label, metric, scores[np.isfinite(scores)], float(scores[index]), is_monitored
                )
        for series in pairing.unsided_rates(self.log) if offered else ():
            if (metric := series.meaning.metric) and len(finite := series.values[np.isfinite(series.values)]):
                yield MetricScores(series.meaning.label, metric, finite, float(finite[-1]), unsided_column=series.name)


def _offered(found: Selection, options: FileOptions) -> Sequence[LoggedSeries]:
    is_open = unbound_field(options) and found.pair.validation.meaning.metric
    return [pair.validation for pair in (found.pair, *found.further)] if is_open else ()


def _request(
    model: type[Request], fields: Fields, log: Log, pair: Pair, options: FileOptions, repairs: list[Note]
) -> Request:
    fields |= metric_fields(log, pair, options, repairs)
    return options.model_copy(update={"metric": None}).applied_to(model, fields, repairs)


def _source(log: Log, found: Selection, rows: Rows, repairs: list[Note]) -> Source:
    validation, train = found.pair.validation, found.pair.train
    beside = [*found.beside, *filter(None, [log.learning_rate])]
    secondary = found.further[0].validation if found.further else None
    # The first evaluation whose text was kept.
    with_text = np.fromiter(log.lines, np.intp)
    row = int(min(with_text[np.isin(with_text, rows)], default=rows[0]))
    taken: dict[str, Any] = {log.x_columns[0]: log.steps[row]} if log.steps is not None and log.x_columns else {}
    for series in sorted(filter(None, (validation, train, *beside)), key=lambda each: log.columns.index(each.name)):
        if len(at_row := series.values[slice(*np.searchsorted(series.rows, (row, row + 1)))]):
            taken[series.name] = at_row[0]
    return Source(
        format=log.format,
        train_column=None if train is None else train.name,
        validation_column=validation.name,
        x_column=", ".join(log.x_columns) or None,
        secondary_column=None if secondary is None else secondary.name,
        other_columns=[series.name for series in beside if series is not secondary],
        line=log.lines[row].strip()[:_LINE_SHOWN] if row in log.lines else None,
        taken={name: _finite(value) for name, value in taken.items()},
        metrics=list(dict.fromkeys(filter(None, (series.meaning.label for series in pairing.held_out(log))))),
        metric=validation.meaning.label or None,
        repairs=sentences(repairs),
    )


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
