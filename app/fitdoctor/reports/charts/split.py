"""The validation error, split into noise floor, bias and variance: for one run, or run by run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.plot import Row
from fitdoctor.reports.charts.scales import AxisScale, for_scores
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.reports.wording import VERDICTS
from fitdoctor.schemas.breakdown import RunDiagnosis
from fitdoctor.schemas.diagnosis import Diagnosis, Interval
from fitdoctor.schemas.numerals import distance, score


class Mark(NamedTuple):
    name: str
    score: float


class BarPart(NamedTuple):
    """The stretch between two scores."""

    name: str
    start: Mark
    end: Mark
    style: style.Area
    interval: Interval | None = None


def draw_split(sheet: Sheet, diagnosis: Diagnosis, train: float, validation: float, where: str = "") -> None:
    """Each part on a row of its own, so that one too small to see still has its figure."""
    unit, parts = diagnosis.unit, list(_parts(diagnosis, train, validation))
    whiskers = [_whisker(diagnosis, part) for part in parts]
    x = _scale(diagnosis, parts, [end for whisker in whiskers for end in whisker])
    sheet.heading("Where the error comes from", ", ".join(filter(None, (diagnosis.metric, where))))
    labels = [
        (
            f"{part.name} {distance(abs(part.end.score - part.start.score), unit)}",
            " → ".join(f"{mark.name} {score(mark.score, unit)}" for mark in (part.start, part.end)),
        )
        for part in parts
    ]
    rows = sheet.rows(x, labels)
    for part, whisker, row in zip(parts, whiskers, rows, strict=True):
        row.bar(part.start.score, part.end.score, part.style)
        if whisker:
            row.span(whisker[0], whisker[1], style.WHISKER, "95% interval")
    _mark_target(diagnosis, rows[-1:])
    sheet.key()


def draw_run_splits(sheet: Sheet, diagnosis: Diagnosis, runs: Sequence[RunDiagnosis]) -> None:
    unit, splits = diagnosis.unit, [list(_parts(diagnosis, run.train, run.validation)) for run in runs]
    x = _scale(
        diagnosis,
        [part for parts in splits for part in parts],
        [run.validation for run in runs if run.validation is not None],
    )
    title = "Where the error comes from, run by run" if any(splits) else "The score of each run"
    sheet.heading(title, f"{diagnosis.metric}, the latest run last")
    labels = [
        (
            run.name,
            f"{VERDICTS[run.verdict]}: {'' if run.train is None else f'training {score(run.train, unit)}, '}"
            f"validation {score(run.validation, unit)}",
        )
        for run in runs
    ]
    rows = sheet.rows(x, labels)
    for run, parts, row in zip(runs, splits, rows, strict=True):
        if not parts and run.validation is not None:
            row.dots([run.validation], replace(style.VALIDATION, size=11), "Validation")
        # A stretch that runs backwards lies over its neighbours.
        for part in sorted(parts, key=lambda part: part.style is style.BACKWARDS):
            row.bar(part.start.score, part.end.score, part.style, part.name.removesuffix(" by"))
    _mark_target(diagnosis, rows)
    sheet.key()


def draw_scores(sheet: Sheet, diagnosis: Diagnosis, validation: float) -> None:
    """Where no gap can be taken: the validation score beside whatever it can be measured against."""
    known = {
        "Perfect": diagnosis.perfect,
        "Best possible": diagnosis.best_possible,
        "Target": diagnosis.target,
        "Validation": validation,
        "Always guessing": diagnosis.dummy,
    }
    scores = {name: value for name, value in known.items() if value is not None}
    x = replace(for_scores(diagnosis, list(scores.values())), reverse=diagnosis.higher_is_better)
    sheet.heading("Where the score stands", f"{diagnosis.metric}, better to the left")
    rows = sheet.rows(x, [(name, score(value, diagnosis.unit)) for name, value in scores.items()])
    for row, (name, value) in zip(rows, scores.items(), strict=True):
        row.dots(
            [value], replace(style.VALIDATION, size=11, colour=style.ORANGE if name == "Validation" else style.MUTED)
        )


def _parts(diagnosis: Diagnosis, train: float | None, validation: float | None) -> Iterator[BarPart]:
    if train is None or validation is None:
        return
    worse, floor, perfect = _worse(diagnosis), diagnosis.best_possible, diagnosis.perfect
    trained, validated = Mark("training", train), Mark("validation", validation)
    if floor is not None:
        best = Mark("best possible", floor)
        if perfect is not None and worse * (floor - perfect) >= 0:
            yield BarPart("Noise floor", Mark("perfect", perfect), best, style.NOISE)
        if worse * (train - floor) >= 0:
            yield BarPart("Bias", best, trained, style.BIAS, diagnosis.bias_interval)
        else:
            yield BarPart("Training beats best possible by", best, trained, style.BACKWARDS)
    elif perfect is not None and worse * (train - perfect) >= 0:
        yield BarPart("Noise floor or bias", Mark("perfect", perfect), trained, style.NOISE_OR_BIAS)
    if worse * (validation - train) >= 0:
        yield BarPart("Variance", trained, validated, style.VARIANCE, diagnosis.variance_interval)
    else:
        yield BarPart("Validation beats training by", trained, validated, style.BACKWARDS)


def _worse(diagnosis: Diagnosis) -> int:
    """The sign of a change for the worse."""
    return -1 if diagnosis.higher_is_better else 1


def _whisker(diagnosis: Diagnosis, part: BarPart) -> list[float]:
    lengths = (part.interval.low, part.interval.high) if part.interval else ()
    return [part.start.score + _worse(diagnosis) * length for length in lengths]


def _scale(diagnosis: Diagnosis, parts: Sequence[BarPart], others: Sequence[float]) -> AxisScale:
    """Worse is to the right, whichever way the metric runs."""
    scores = [*others, *(mark.score for part in parts for mark in (part.start, part.end))]
    if diagnosis.target is not None:
        scores.append(diagnosis.target)
    return replace(for_scores(diagnosis, scores or [0.0]), reverse=diagnosis.higher_is_better, padding=(0, 0.03))


def _mark_target(diagnosis: Diagnosis, rows: Sequence[Row]) -> None:
    if (target := diagnosis.target) is not None:
        for row in rows:
            row.marks([(target, 0.7)], style.GOAL, f"Target {score(target, diagnosis.unit)}")
