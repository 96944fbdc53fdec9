"""What a report says about a diagnosis."""

from collections.abc import Iterator

from fitdoctor.reports.outline import Column, Fact, Outline, Table
from fitdoctor.reports.tables import tables
from fitdoctor.reports.wording import TRENDS, VERDICTS, at, axis_name, chance, tone
from fitdoctor.schemas.codes import Kind
from fitdoctor.schemas.diagnosis import Diagnosis, Interval, StepForecast
from fitdoctor.schemas.numerals import distance, number, position, score
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.source import Source

_SUBJECTS: dict[Kind, str] = {
    "metrics": "scores",
    "iterations": "comparison of runs",
    "learning-curve": "learning curve",
    "history": "training history",
    "sweep": "sweep",
}
_MOST_RUNS = 10


def outline(diagnosis: Diagnosis) -> Outline:
    direction = "higher" if diagnosis.higher_is_better else "lower"
    source = diagnosis.source
    return Outline(
        headline=diagnosis.headline or VERDICTS[diagnosis.verdict],
        subject=f"{diagnosis.metric} ({direction} is better), {_SUBJECTS.get(diagnosis.kind, diagnosis.kind)}",
        tone=tone(diagnosis.verdict, diagnosis.gate),
        summary=diagnosis.summary,
        gate=diagnosis.gate,
        facts=[*_verdict(diagnosis), *_scores(diagnosis), *_gaps(diagnosis), *_best(diagnosis), *_ahead(diagnosis)],
        tables=[*tables(diagnosis), *([_runs_in_file(source)] if source and source.runs else [])],
        actions=diagnosis.actions,
        avoid=diagnosis.avoid,
        warnings=diagnosis.warnings,
        notes=[*_what_was_read(source), *source.repairs] if source else [],
    )


def _verdict(diagnosis: Diagnosis) -> Iterator[Fact]:
    """What is proven, and so what the gate goes by, where the headline says something else."""
    verdict = VERDICTS[diagnosis.verdict]
    if likely := diagnosis.likely:
        guess = f"{VERDICTS[likely.verdict].lower()} is the most likely ({chance(likely.probability)})"
        yield Fact("Verdict", verdict, f"not proven, but {guess}")
    elif diagnosis.headline and not diagnosis.headline.startswith(verdict):
        yield Fact("Verdict", verdict)


def _scores(diagnosis: Diagnosis) -> Iterator[Fact]:
    where = at(diagnosis, diagnosis.judged_at)
    # With other series, a table has these two.
    judged = [("Training", diagnosis.train, where), ("Validation", diagnosis.validation, where)]
    for label, value, note in (
        *([] if diagnosis.series else judged),
        ("Best possible", diagnosis.best_possible, ""),
        ("Target", diagnosis.target, ""),
        ("Dummy", diagnosis.dummy, "what a model that ignores its inputs would score"),
    ):
        if value is not None:
            yield Fact(label, score(value, diagnosis.unit), note)


def _gaps(diagnosis: Diagnosis) -> Iterator[Fact]:
    unit, corrected = diagnosis.unit, diagnosis.corrected
    if diagnosis.bias is not None:
        note = _with_interval("from the best possible score to training", diagnosis.bias_interval)
        yield Fact("Bias", distance(diagnosis.bias, unit), note)
    elif diagnosis.bias_at_most is not None:
        yield Fact("Bias at most", distance(diagnosis.bias_at_most, unit), "from a perfect score to training")
    if diagnosis.variance is not None:
        note = _with_interval("from training to validation", diagnosis.variance_interval)
        small = "" if diagnosis.tolerance is None else f"; up to {number(diagnosis.tolerance)} counts as small"
        yield Fact("Variance", distance(diagnosis.variance, unit), note + small)
    if corrected:
        note = "as this model family's training score is too optimistic"
        yield Fact("Corrected bias", distance(corrected.bias, unit), note)
        yield Fact("Corrected variance", distance(corrected.variance, unit), "with the same allowance")


def _with_interval(span: str, interval: Interval | None) -> str:
    return f"{span} (95% interval {number(interval.low)} to {number(interval.high)})" if interval else span


def _best(diagnosis: Diagnosis) -> Iterator[Fact]:
    best, unit, search = diagnosis.best, diagnosis.unit, diagnosis.search
    if best and not diagnosis.series and (best.x, best.validation) != (diagnosis.judged_at, diagnosis.validation):
        yield Fact("Best validation", score(best.validation, unit), at(diagnosis, best.x))
    if diagnosis.trend and not diagnosis.series:
        yield Fact("Trend", TRENDS[diagnosis.trend])
    if search and search.simplest and search.simplest != best:
        note = f"{at(diagnosis, search.simplest.x)}, within one standard error of the best"
        yield Fact("Simplest setting", score(search.simplest.validation, unit), note)
    if search and search.optimism:
        yield Fact("Too optimistic by", distance(search.optimism, unit), "as the best score was picked from many")


def _ahead(diagnosis: Diagnosis) -> Iterator[Fact]:
    unit = diagnosis.unit
    match diagnosis.forecast:
        # Several go in a table, and one that the prospects show is not said twice.
        case [StepForecast() as only] if all(only.validation != each.validation for each in diagnosis.prospects or []):
            interval = f"90% interval {score(only.low, unit)} to {score(only.high, unit)}"
            note = f"the best by {axis_name(diagnosis)} {position(only.step)} ({interval})"
            yield Fact("Forecast", score(only.validation, unit), note + ("" if only.tested else "; untested this far"))
    if step := diagnosis.step_for_target:
        yield Fact("Target reached", "not expected" if step.step is None else at(diagnosis, step.step), step.message)
    if size := diagnosis.size_for_target:
        yield Fact("Size for target", "none" if size.size is None else number(size.size), size.message)


def _what_was_read(source: Source) -> Iterator[str]:
    roles = {"training": source.train_column, "validation": source.validation_column, "along": source.x_column}
    columns = ", ".join(f"{role} {quoted(column)}" for role, column in roles.items() if column)
    yield f"Read as {source.format}: {columns}." if columns else f"Read as {source.format}."
    # A printed line can be misread. A row of a CSV, which has no spaces, says no more than its columns do.
    if source.line and " " in source.line.strip() and source.taken:
        taken = ", ".join(
            f"{name} = {'NaN' if value is None else f'{value:g}'}" for name, value in source.taken.items()
        )
        yield f"The line {quoted(source.line)} gave {taken}."


def _runs_in_file(source: Source) -> Table:
    latest = source.runs[-_MOST_RUNS:]
    shown = [run for run in source.runs[:-_MOST_RUNS] if run.name == source.run] + latest
    rows = [
        [run.name, f"{run.points:,}", number(run.last), "judged" if run.name == source.run else ""] for run in shown
    ]
    columns = [Column("Run", numeric=False), Column("Points"), Column("Last validation"), Column("", numeric=False)]
    some = f"These are {len(shown)} of {len(source.runs):,} runs. " if len(shown) < len(source.runs) else ""
    return Table("Runs in this file", columns, rows, f"{some}The option run picks another.")
