"""One run's series, gathered into every field of a request that they can fill, with an account of what was read."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_HISTORY_POINTS, MAX_NAME_LENGTH, MAX_RUNS, MAX_SERIES
from fitdoctor.schemas.log import Log, LoggedSeries, Numbers, Setting, too_many_points
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.observations import OBSERVATIONS
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.reading import FileOptions, Reading
from fitdoctor.schemas.source import Source, SourceRun
from fitdoctor.selection import pairing
from fitdoctor.selection.alignment import Evaluations, Points, align
from fitdoctor.selection.binding import MetricScores
from fitdoctor.selection.pairing import Pair

# Enough of a line to recognise it.
_LINE_SHOWN = 400
# Exports can hold hundreds of empty columns.
_FAULTS_TOLD = 3
# Weighted parts give their sum to the digits that logs print. Other losses only come near it.
_SAME_SUM = 0.005

Fields = dict[str, Any]


@dataclass(frozen=True)
class Candidate:
    """A run that could be judged. One history holds several where runs were appended to a file."""

    name: str
    run: Log
    pair: Pair
    other_sets: list[Pair]
    scores: Numbers
    stretch: slice


class Request:
    def __init__(self, candidate: Candidate, options: FileOptions, is_alone: bool) -> None:
        self.candidate, self.options = candidate, options
        self.run, self.pair = run, pair = candidate.run, candidate.pair
        self.repairs = [*run.repairs, *run.unreadable[:_FAULTS_TOLD]]
        self.further = pairing.further_metrics(run, pair.validation)
        self.test = pairing.third_set(run, pair.validation)
        self.sets = candidate.other_sets if run.kind == "history" else []
        self.parts: list[Pair] = []
        self.evaluations: Evaluations | None = None
        if run.kind == "history":
            self.parts = pairing.possible_parts(run, pair.validation)
            whole = align(run, pair.validation, pair.train, [s for s in self._beside() if s is not pair.train])
            # The earlier runs of a file stay in front of its last, so that the diagnosis sees the restart.
            self.evaluations = whole[candidate.stretch] if is_alone else whole
            self._own = whole[candidate.stretch]
            self._is_last = candidate.stretch.stop == len(whole.rows)
            self.further = [other for other in self.further if self._was_logged(other.validation)]
            self.parts = self.parts if self._add_up(self.parts) else []

    def _beside(self) -> list[LoggedSeries]:
        pairs = [*self.further, *self.sets, *self.parts]
        found = [*(s for pair in pairs for s in (pair.validation, pair.train)), self.test, self.run.learning_rate]
        return list(dict.fromkeys(filter(None, found)))

    def _was_logged(self, series: LoggedSeries | None) -> bool:
        points = self._own.points.get(series.name) if series else None
        return points is not None and bool(points.count())

    def _add_up(self, parts: list[Pair]) -> bool:
        """Whether these losses, each with some weight, make up the judged one."""
        if len(parts) < 2 or not all(self._was_logged(part.validation) for part in parts):
            return False
        table = np.column_stack([self._own.means(pair.validation) for pair in [self.pair, *parts]])
        table = table[(np.abs(table) < np.finfo(np.float32).max).all(axis=1)]
        if not len(table):
            return False
        total, terms = table[:, 0], table[:, 1:]
        missed = terms @ np.linalg.lstsq(terms, total)[0] - total
        return bool(np.abs(missed).mean() <= _SAME_SUM * np.abs(total).mean())

    def metrics(self) -> Iterator[MetricScores]:
        """The judged metric and the further ones, as far as their names are known."""
        run = self.run
        if self.pair.validation.meaning.metric is None:
            return
        for series in (pair.validation for pair in [self.pair, *self.further]):
            scores = series.values if self.evaluations is None else self._own.means(series)
            metric, finite = series.meaning.metric, scores[np.isfinite(scores)]
            if metric is not None and len(finite):
                final = self._final(scores, finite, metric.higher_is_better)
                is_monitored = run.kept is not None and run.kept.chosen_by == series.name
                # Folds and candidates have no first score that a target could be measured against.
                course = finite if run.kind == "history" else np.array([final])
                yield MetricScores(series.meaning.label, metric, course, final, is_monitored)
        for series in pairing.unsided_rates(run):
            if (metric := series.meaning.metric) and len(finite := series.values[np.isfinite(series.values)]):
                yield MetricScores(series.meaning.label, metric, finite, float(finite[-1]), unsided_column=series.name)

    def _final(self, scores: Numbers, finite: Numbers, higher_is_better: bool) -> float:
        kept = self._kept() if self.evaluations else {}
        if self.run.kind == "metrics":
            return float(finite.mean())
        if "kept_step" in kept and np.isfinite(at_step := scores[self._steps() == kept["kept_step"]]).any():
            return float(np.nanmax(at_step))
        if self.run.kind == "sweep" or kept or self.options.context.restores_best:
            return float(finite.max() if higher_is_better else finite.min())
        return float(finite[-1])

    def _steps(self) -> Numbers:
        return np.arange(len(self._own.rows), dtype=float) if self._own.steps is None else self._own.steps

    def finish(self, repairs: list[str], candidates: list[Candidate]) -> Reading:
        run, options, validation = self.run, self.options, self.pair.validation
        if validation.meaning.side == "test" and run.kind == "history" and "validation" not in run.named:
            self.repairs.append(f"Took {quoted(validation.name)} as the validation series.")
        if odd := [s.name for s in pairing.held_out(run) if s is not validation and not pairing.is_in_range(s)]:
            self.repairs.append(f"Left out {listed(odd)}, whose values the metric of that name cannot take.")
        for series in filter(None, (validation, self.pair.train)):
            self.repairs += series.repairs
        fields = self._fits() if self.evaluations is None else self._history(self.evaluations)
        if options.metric and not find_metric(options.metric) and pairing.is_labelled(validation, options.metric):
            options = options.model_copy(update={"metric": None})
        if not options.metric:
            fields |= _describe_metric(run, self.pair, self.repairs)
        elif not find_metric(options.metric) and validation.higher_is_better is not None:
            fields["higher_is_better"] = validation.higher_is_better
        if run.family:
            fields["context"] = {"model_family": run.family, **fields.get("context", {})}
        observation = options.applied_to(OBSERVATIONS[run.kind], fields, self.repairs)
        return Reading(observation, self._source([*self.repairs, *repairs], candidates))

    def _history(self, evaluations: Evaluations) -> Fields:
        run, pair = self.run, self.pair
        if len(evaluations.rows) > MAX_HISTORY_POINTS:
            raise too_many_points(len(evaluations.rows))
        self.repairs += evaluations.repairs

        def points(series: LoggedSeries | None) -> list[Any] | None:
            return _to_list(evaluations.points[series.name]) if series and self._was_logged(series) else None

        def sides(pair: Pair) -> Fields:
            return {"validation": points(pair.validation), "train": points(pair.train)}

        self.sets = [other for other in self.sets if self._was_logged(other.validation)]
        fields: Fields = sides(pair) | self._kept() | {"step_name": run.step_name}
        fields |= {
            "steps": None if evaluations.steps is None else evaluations.steps.tolist(),
            "secondary": [_name_metric(other) | sides(_in_one_unit(other)) for other in self.further] or None,
            "parts": [{"name": part.validation.meaning.label} | sides(part) for part in self.parts] or None,
            "other_sets": [{"name": other.validation.name} | sides(other) for other in self.sets] or None,
        }
        if self.sets:
            names = listed(other.validation.name for other in self.sets)
            self.repairs.append(f"Judged {quoted(pair.validation.name)} first, and as further sets {names}.")
        if pair.train is not None and fields["train"] is not None and not pair.comparable:
            fields["train_metric"] = _name_other_metric(pair.train, pair.validation)
        if self.test is not None and len(self.test) > max(len(run.seeds), 1):
            fields["test"] = points(self.test)
        elif self.test is not None and np.isfinite(self.test.values).all() and self._is_latest(self.test):
            fields["context"] = {**fields.get("context", {}), "test": _point(self.test.values.tolist())}
        if run.learning_rate is not None and self._was_logged(run.learning_rate):
            rates = np.ma.masked_invalid(evaluations.means(run.learning_rate))
            if rates.count() and rates.min() >= 0:
                is_constant = np.isclose(rates.min(), rates.max(), atol=0)
                fields["learning_rate"] = float(rates.compressed()[0]) if is_constant else rates.tolist()
        return fields

    def _is_latest(self, series: LoggedSeries) -> bool:
        """Whether a lone score closes the run that is judged."""
        return self._is_last and (bool(self.run.seeds) or bool(series.rows[0] >= self._own.rows.max()))

    def _kept(self) -> Fields:
        kept, context = self.run.kept, self.options.context
        if not self._is_last or ("restores_best" in context.model_fields_set and not context.restores_best):
            return {}
        step = self._own.restored_step
        if step is None and kept is not None:
            if kept.step is None:
                return {"context": {"restores_best": True}}
            step = kept.step
        steps = self._steps()
        return {"kept_step": step} if step is not None and steps.min() <= step <= steps.max() else {}

    def _fits(self) -> Fields:
        """Separate fits: a learning curve, a sweep or the folds of one score. Rows that repeat a setting are folds."""
        self.pair = self._comparable_pair()
        run, pair, train = self.run, self.pair, self.pair.train
        rows = np.union1d(pair.validation.rows, [] if train is None else train.rows).astype(int).tolist()
        settings = {row: run.settings[row] for row in rows if row in run.settings}
        if run.kind == "metrics":
            settings = dict.fromkeys(settings, ())
        tried = list(dict.fromkeys(settings.values()))
        if not tried:
            raise InputError(f"x_column: {listed(run.x_columns)} has no numbers beside the scores. Name another.")
        if run.kind != "metrics" and len(tried) < len(settings):
            self.repairs.append("Took rows with the same settings as folds.")

        def points(series: LoggedSeries | None) -> Any:
            if series is None:
                return None
            found = _gather(series, settings)
            return _point(found[()]) if run.kind == "metrics" else [_point(found[setting]) for setting in tried]

        fields = {"validation": points(pair.validation), "train": points(train)}
        is_whole = [run.kind != "learning-curve" and np.isfinite(p.validation.values).all() for p in self.further]
        self.further = list(compress(self.further, is_whole))
        if self.further:
            fields["secondary"] = [
                _name_metric(other) | {"validation": points(other.validation), "train": points(other.train)}
                for other in map(_in_one_unit, self.further)
            ]
        if run.kind == "sweep":
            fields["test"] = points(self.test)
        elif self.test is not None and run.kind == "metrics" and np.isfinite(self.test.values).all():
            fields["context"] = {"test": points(self.test)}
        else:
            self.test = None
        if run.kind == "sweep":
            return fields | _name_candidates(run.x_columns, tried)
        return fields if run.kind == "metrics" else fields | {"sizes": [size for (size,) in tried]}

    def _comparable_pair(self) -> Pair:
        """Separate fits have no trend that a training score in another metric could show."""
        pair = self.pair
        if self.run.kind == "learning-curve" and (pair.train is None or not pair.comparable):
            raise InputError(
                f"A learning curve needs training scores in the metric of {quoted(pair.validation.name)}, and the "
                f"columns are {listed(self.run.columns)}. Add them, or name their column in train_column."
            )
        if pair.train is None or pair.comparable:
            return pair
        self.repairs.append(f"Left out {quoted(pair.train.name)}, which measures something other than validation does.")
        return Pair(pair.validation, None)

    def _source(self, repairs: list[str], candidates: list[Candidate]) -> Source:
        run, (validation, train) = self.run, (self.pair.validation, self.pair.train)
        beside = [series for series in self._beside() if series is not train]
        secondary = self.further[0].validation if self.further else None
        shown = run.seeds[0] if run.seeds else run
        rows = validation.rows if self.evaluations is None else self._own.rows
        row = _row_to_show(shown, rows)
        used = {series.name for series in (validation, train, *beside) if series is not None}
        return Source(
            format=run.format,
            train_column=None if train is None else train.name,
            validation_column=validation.name,
            x_column=", ".join(run.x_columns) or None,
            secondary_column=None if secondary is None else secondary.name,
            other_columns=[series.name for series in beside if series is not secondary],
            line=shown.lines[row].strip()[:_LINE_SHOWN] if row in shown.lines else None,
            taken=_taken(shown, row, used),
            metrics=list(dict.fromkeys(filter(None, (series.meaning.label for series in pairing.held_out(run))))),
            metric=validation.meaning.label or None,
            runs=[_listing(candidate) for candidate in candidates[-MAX_RUNS:]] if len(candidates) > 1 else [],
            run=self.candidate.name if len(candidates) > 1 else None,
            repairs=repairs,
        )


def _to_list(points: Points) -> list[Any]:
    found: list[Any] = points.tolist() if np.ma.is_masked(points) else points.data.tolist()
    return found


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _listing(candidate: Candidate) -> SourceRun:
    return SourceRun(name=candidate.name, points=len(candidate.scores), last=_finite(candidate.scores[-1]))


def _row_to_show(run: Log, rows: Any) -> int:
    """The first evaluation whose text was kept."""
    kept = np.fromiter(run.lines, np.intp, len(run.lines))
    found = kept[np.isin(kept, rows)]
    return int(found.min() if len(found) else rows[0] if len(rows) else 0)


def _taken(run: Log, row: int, used: set[str]) -> dict[str, float | None]:
    taken = {}
    if run.steps is not None and run.x_columns:
        taken[run.x_columns[0]] = _finite(run.steps[row])
    for series in filter(None, [*run.series, run.learning_rate]):
        place = np.searchsorted(series.rows, row)
        if series.name in used and place < len(series) and series.rows[place] == row:
            taken[series.name] = _finite(series.values[place])
    return taken


def _name_metric(pair: Pair) -> Fields:
    metric = pair.validation.meaning.metric
    return {"metric": metric.name if metric else pair.validation.meaning.label}


def _in_one_unit(pair: Pair) -> Pair:
    """Without a training rate that is a fraction beside percentages, or the reverse."""
    metric = pair.validation.meaning.metric
    if pair.train is None or metric is None or not metric.is_rate or not metric.higher_is_better:
        return pair
    in_percent = {
        bool((series.values[np.isfinite(series.values)] > 1.5).any()) for series in (pair.validation, pair.train)
    }
    return pair if len(in_percent) == 1 else Pair(pair.validation, None)


def _name_other_metric(train: LoggedSeries, validation: LoggedSeries) -> str:
    """A name that sets it apart from the validation metric, and a known one if that is enough."""
    metric, label = train.meaning.metric, train.meaning.label or train.name
    if metric and metric != validation.meaning.metric:
        return metric.name
    return f"training {label}" if metric and label == metric.name else label.replace("_", " ")


def _describe_metric(run: Log, pair: Pair, repairs: list[str]) -> Fields:
    """The request's fields that say what the scores are, from the names of the columns that hold them."""
    both = [pair.validation, *([pair.train] if pair.train and pair.comparable else [])]
    series = next((series for series in both if series.meaning.metric), both[0])
    meaning, metric = series.meaning, series.meaning.metric
    scores = np.concatenate([series.values for series in both])
    scores = scores[np.isfinite(scores)]
    if metric and meaning.quantity.endswith("error") and metric.is_rate and not meaning.in_percent and not run.family:
        is_rate = bool(((scores >= 0) & (scores <= 1)).all())
        repairs.append(f'Took "error" for {"an error rate" if is_rate else "a loss"}; set metric if it is not.')
        return {"metric": "error_rate" if is_rate else "loss"}
    if metric:
        in_percent = meaning.in_percent and metric.is_rate and (scores > 1).any()
        return {"metric": metric.name} | ({"unit": "percent"} if in_percent else {})
    if series.higher_is_better is not None:
        return {"metric": meaning.label or "score", "higher_is_better": series.higher_is_better}
    if meaning.quantity.endswith("score"):
        return _describe_score(scores, repairs)
    if not meaning.quantity or not meaning.side:
        raise InputError(
            f"metric: {quoted(series.name)} does not say what it measures. Set it, such as accuracy or loss."
        )
    return {"metric": meaning.quantity}


def _describe_score(scores: Numbers, repairs: list[str]) -> Fields:
    """By scikit-learn's rules: higher is better, a loss is negated, and accuracy, R² and their like end at 1."""
    fields: Fields = {"metric": "score", "higher_is_better": True}
    kind = "one where higher is better"
    if (scores <= 0).all():
        kind, fields = "a negated loss", {"metric": "neg_loss"}
    elif (scores <= 1).all():
        kind, fields = "one whose best is 1", fields | {"unit": "fraction"}
    repairs.append(f"The score has no known name, and was taken for {kind}; set metric to say what it is.")
    return fields


def _gather(
    series: LoggedSeries, settings: dict[int, tuple[Setting, ...]]
) -> defaultdict[tuple[Setting, ...], list[float]]:
    found: defaultdict[tuple[Setting, ...], list[float]] = defaultdict(list)
    folds = series.values[:, None] if series.folds is None else series.folds
    for row, mean, scores in zip(series.rows.tolist(), series.values.tolist(), folds.tolist(), strict=True):
        if row in settings:
            found[settings[row]] += scores if math.isfinite(mean) else [mean]
    return found


def _point(folds: list[float]) -> list[float] | float | None:
    return folds if len(folds) > 1 else next(iter(folds), None)


def _name_candidates(columns: list[str], tried: list[tuple[Setting, ...]]) -> Fields:
    names = [re.sub("(?i)^params?[_/ ](?=.)", "", column)[:MAX_NAME_LENGTH] for column in columns]
    if len(names) == 1:
        return {"parameter": names[0], "values": [value for (value,) in tried]}
    if not names:
        return {"parameter": "candidate", "values": [f"row {row}" for (row,) in tried]}

    def label(setting: tuple[Setting, ...]) -> str:
        shown = (f"{value:.6g}" if isinstance(value, float) else value for value in setting)
        return ", ".join(f"{name}={value}" for name, value in zip(names, shown, strict=True))[:MAX_NAME_LENGTH]

    settings = dict(zip(names[:MAX_SERIES], map(list, zip(*tried, strict=True)), strict=False))
    return {"parameter": "candidate", "values": list(map(label, tried)), "settings": settings}
