"""What a report says about a diagnosis."""

from collections.abc import Iterator

from fitdoctor.model.codes import Kind
from fitdoctor.model.diagnosis import CurvePoint, Diagnosis, Forecast, Interval, RunDiagnosis, Source
from fitdoctor.model.numerals import distance, number, position, score
from fitdoctor.reports.outline import Column, Fact, Outline, Table
from fitdoctor.reports.wording import TRENDS, VERDICTS, tone

# A screenful. A grid search of thousands of candidates would also overflow a pull request's comment.
MAX_ROWS = 25

_SUBJECTS: dict[Kind, str] = {
    "metrics": "scores",
    "iterations": "runs",
    "learning-curve": "learning curve",
    "history": "training history",
    "sweep": "sweep",
}


def outline_diagnosis(diagnosis: Diagnosis) -> Outline:
    direction = "higher" if diagnosis.higher_is_better else "lower"
    return Outline(
        headline=VERDICTS[diagnosis.verdict],
        subject=f"{diagnosis.metric} ({direction} is better), {_SUBJECTS[diagnosis.kind]}",
        tone=tone(diagnosis.verdict, diagnosis.gate),
        summary=diagnosis.summary,
        gate=diagnosis.gate,
        facts=[*_scores(diagnosis), *_rulers(diagnosis), *_course(diagnosis)],
        tables=list(_tables(diagnosis)),
        actions=diagnosis.actions,
        avoid=diagnosis.avoid,
        warnings=diagnosis.warnings,
        notes=[_read_from(diagnosis.source), *diagnosis.source.repairs] if diagnosis.source else [],
    )


def axis_name(diagnosis: Diagnosis) -> str:
    """What x counts in a curve or a sweep."""
    if diagnosis.kind == "learning-curve":
        return "size"
    return diagnosis.parameter or (diagnosis.source and diagnosis.source.x_column) or "step"


def _at(diagnosis: Diagnosis, x: str) -> str:
    return f"at {axis_name(diagnosis)} {x}"


def _scores(diagnosis: Diagnosis) -> Iterator[Fact]:
    where = "" if diagnosis.judged_at is None else _at(diagnosis, position(diagnosis.judged_at))
    for label, value, note in (
        ("Training", diagnosis.train, where),
        ("Validation", diagnosis.validation, where),
        ("Best possible", diagnosis.best_possible, ""),
        ("Target", diagnosis.target, ""),
    ):
        if value is not None:
            yield Fact(label, score(value, diagnosis.unit), note)


def _rulers(diagnosis: Diagnosis) -> Iterator[Fact]:
    unit = diagnosis.unit
    if diagnosis.bias is not None:
        yield Fact("Bias", distance(diagnosis.bias, unit), _ruler("best possible to training", diagnosis.bias_interval))
    elif diagnosis.bias_at_most is not None:
        yield Fact("Bias at most", distance(diagnosis.bias_at_most, unit), "a perfect score to training")
    if diagnosis.variance is not None:
        note = _ruler("training to validation", diagnosis.variance_interval)
        yield Fact("Variance", distance(diagnosis.variance, unit), note)
    if corrected := diagnosis.corrected:
        yield Fact("Corrected bias", distance(corrected.bias, unit), "allowing for the model family")
        yield Fact("Corrected variance", distance(corrected.variance, unit), "allowing for the model family")
    if diagnosis.tolerance is not None:
        yield Fact("Tolerance", distance(diagnosis.tolerance, unit), "up to this, a gap counts as small")
    if diagnosis.flips_at is not None:
        yield Fact("Flips at", score(diagnosis.flips_at, unit), "the best possible at which bias equals variance")


def _ruler(span: str, interval: Interval | None) -> str:
    return f"{span}; 95% interval {number(interval.low)} to {number(interval.high)}" if interval else span


def _course(diagnosis: Diagnosis) -> Iterator[Fact]:
    if best := diagnosis.best:
        yield Fact("Best validation", score(best.validation, diagnosis.unit), _at(diagnosis, position(best.x)))
    if diagnosis.trend:
        yield Fact("Trend", TRENDS[diagnosis.trend])
    if needed := diagnosis.size_for_target:
        yield Fact("Size for target", "none" if needed.size is None else number(needed.size), needed.message)


def _tables(diagnosis: Diagnosis) -> Iterator[Table]:
    if diagnosis.runs:
        yield _runs(diagnosis, diagnosis.runs)
    if diagnosis.points:
        yield _points(diagnosis, diagnosis.points)
    if diagnosis.forecast:
        yield _forecast(diagnosis, diagnosis.forecast)


def _runs(diagnosis: Diagnosis, runs: list[RunDiagnosis]) -> Table:
    unit = diagnosis.unit
    columns = [Column("Run", numeric=False), *map(Column, ("Training", "Validation", "Bias", "Variance"))]
    columns += [Column("Verdict", numeric=False), Column("Change", numeric=False)]
    rows = [
        [
            *(run.name, score(run.train, unit), score(run.validation, unit), number(run.bias), number(run.variance)),
            *(VERDICTS[run.verdict], run.change or ""),
        ]
        for run in runs[-MAX_ROWS:]
    ]
    return Table("Runs", columns, rows, f"The last {len(rows)} of {len(runs):,} runs." if len(rows) < len(runs) else "")


def _points(diagnosis: Diagnosis, points: list[CurvePoint]) -> Table:
    unit, best = diagnosis.unit, diagnosis.best
    marks = [""] * len(points)
    for index, point in enumerate(points):
        if best and (point.x, point.validation) == (best.x, best.validation):
            marks[index] = "best"
        elif diagnosis.judged_at is not None and point.x == diagnosis.judged_at:
            marks[index] = "judged"
    labelled = any(isinstance(point.x, str) for point in points)
    columns = [Column(axis_name(diagnosis), numeric=not labelled), *map(Column, ("Training", "Validation", "Gap"))]
    columns += [Column("Verdict", numeric=False), Column("", numeric=False)]
    shown = _shown(diagnosis, points, marks, labelled)
    rows = [
        [
            *(position(point.x), score(point.train, unit), score(point.validation, unit), number(point.gap)),
            *(VERDICTS[point.verdict], mark),
        ]
        for point, mark in ((points[index], marks[index]) for index in shown)
    ]
    note = f"{len(rows)} of {len(points):,} points; the JSON has all of them." if len(rows) < len(points) else ""
    return Table(_SUBJECTS[diagnosis.kind].capitalize(), columns, rows, note)


def _shown(diagnosis: Diagnosis, points: list[CurvePoint], marks: list[str], labelled: bool) -> list[int]:
    """The rows of a long table: the leading candidates, or an even spread along an axis; and the marked ones."""
    if len(points) <= MAX_ROWS:
        return list(range(len(points)))
    marked = {marks.index(mark) for mark in ("best", "judged") if mark in marks}
    room = MAX_ROWS - len(marked)
    if labelled:
        scored = sorted((point.validation, index) for index, point in enumerate(points) if point.validation is not None)
        chosen = [index for _, index in (scored[-room:] if diagnosis.higher_is_better else scored[:room])]
    else:
        chosen = [round(row * (len(points) - 1) / (room - 1)) for row in range(room)]
    return sorted(marked.union(chosen))


def _forecast(diagnosis: Diagnosis, forecast: list[Forecast]) -> Table:
    unit = diagnosis.unit
    rows = [
        [
            position(ahead.size) + ("" if ahead.tested else "*"),
            score(ahead.validation, unit),
            f"{score(ahead.low, unit)} to {score(ahead.high, unit)}",
            f"{ahead.p_helps:.0%}",
        ]
        for ahead in forecast
    ]
    note = "" if all(ahead.tested for ahead in forecast) else "* Forecasts at this size were not tested on real curves."
    columns = [*map(Column, ("Size", "Validation", "90% interval", "Chance that it helps"))]
    return Table("With more data", columns, rows, note)


def _read_from(source: Source) -> str:
    roles = {
        "training": source.train_column,
        "validation": source.validation_column,
        "secondary": source.secondary_column,
        "x": source.x_column,
    }
    columns = ", ".join(f'{role} "{column}"' for role, column in roles.items() if column)
    return f"Read as {source.format}: {columns}." if columns else f"Read as {source.format}."
