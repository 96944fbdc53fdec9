"""What a report says about a diagnosis."""

from collections.abc import Iterator
from dataclasses import replace

from fitdoctor.reports.experiment import experiment_table
from fitdoctor.reports.glance import glance, next_run
from fitdoctor.reports.negated import as_loss
from fitdoctor.reports.outline import Fact, Grid, Heading, Outline, notes_with
from fitdoctor.reports.tables import FEW_SERIES, MAX_ROWS, forecast_to_show, is_twice_the_run, series_name, tables
from fitdoctor.reports.wording import TRENDS, VERDICTS, at, axis_name, tone
from fitdoctor.schemas.codes import Kind
from fitdoctor.schemas.diagnosis import Action, Diagnosis, Interval, StepForecast
from fitdoctor.schemas.numerals import distance, number, position, score
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.source import Source

_SUBJECTS: dict[Kind, str] = {
    "metrics": "scores",
    "iterations": "comparison of runs",
    "learning-curve": "learning curve",
    "history": "training history",
    "sweep": "sweep",
    "examples": "one row per example",
}
_MOST_RUNS, _MOST_SETTINGS = 6, 8
# A printed line can be misread, so one is shown. A row of a tidy file says no more than the names of its columns.
_PRINTED = ("console", "notebook", "markdown")


def outline(diagnosis: Diagnosis) -> Outline:
    diagnosis = as_loss(diagnosis)
    direction = "higher" if diagnosis.higher_is_better else "lower"
    source, warned = diagnosis.source, " ".join(each.message for each in diagnosis.warnings)
    experiment = [experiment_table(diagnosis.experiment, MAX_ROWS, _MOST_SETTINGS)] if diagnosis.experiment else []
    whole = Outline(
        headline=diagnosis.headline or VERDICTS[diagnosis.verdict],
        subject=f"{diagnosis.metric} ({direction} is better), {_SUBJECTS[diagnosis.kind]}",
        tone=tone(diagnosis.verdict, diagnosis.gate),
        # A summary stands alone in JSON, so it may end with the headline.
        summary=diagnosis.summary.removesuffix(f" {diagnosis.headline}."),
        gate=diagnosis.gate,
        facts=[fact for facts in (_verdict, _scores, _best, _gaps, _other_series, _ahead) for fact in facts(diagnosis)],
        step=next_run(diagnosis),
        done=_done(diagnosis),
        tables=[*experiment, *tables(diagnosis), *([_runs_in_file(source)] if source and source.runs else [])],
        # The table of prospects has the figures behind these actions, and marks those to skip.
        actions=[
            each.model_copy(update={"reason": ""}) if _is_tabled(diagnosis, each) else each
            for each in diagnosis.actions
        ],
        avoid=[each for each in diagnosis.avoid if not _is_tabled(diagnosis, each)],
        warnings=diagnosis.warnings,
        notes=notes_with([*_what_was_read(source), *source.repairs] if source else [], diagnosis.left_out, warned),
    )
    return replace(whole, short=glance(diagnosis, whole))


def _done(diagnosis: Diagnosis) -> float | None:
    progress = diagnosis.progress
    return progress.step / progress.planned if progress and progress.state == "running" and progress.planned else None


def _is_tabled(diagnosis: Diagnosis, action: Action) -> bool:
    return action.from_prospects and any(each.action == action.code for each in diagnosis.prospects or [])


def _verdict(diagnosis: Diagnosis) -> Iterator[Fact]:
    """What is proven, and so what the gate goes by, where the headline says something else and no guess."""
    verdict = VERDICTS[diagnosis.verdict]
    if not diagnosis.likely and diagnosis.headline and not diagnosis.headline.startswith(verdict):
        yield Fact("Verdict", verdict)


def _scores(diagnosis: Diagnosis) -> Iterator[Fact]:
    where = at(diagnosis, diagnosis.judged_at)
    # A run that is past its best may be judged at that very point.
    is_best = diagnosis.trend == "turned_up" and diagnosis.best and diagnosis.best.x == diagnosis.judged_at
    trend = f", {'its best' if is_best else TRENDS[diagnosis.trend]}" if diagnosis.trend and where else ""
    for label, value, note in (
        ("Training", diagnosis.train, where),
        ("Validation", diagnosis.validation, where + trend),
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
    elif diagnosis.bias_at_most is not None and diagnosis.kind != "history":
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
    if best and (best.x, best.validation) != (diagnosis.judged_at, diagnosis.validation):
        yield Fact("Best validation", score(best.validation, unit), at(diagnosis, best.x))
    if (keep := diagnosis.keep) and keep.metric != diagnosis.metric:
        own = next((each.unit for each in diagnosis.series or () if each.name == keep.metric), None)
        yield Fact(
            "Keep", at(diagnosis, keep.x).removeprefix("at "), f"where {keep.metric} is {score(keep.validation, own)}"
        )
    if search and search.simplest and search.simplest != best:
        note = f"{at(diagnosis, search.simplest.x)}, within one standard error of the best"
        yield Fact("Simplest setting", score(search.simplest.validation, unit), note)
    if search and search.optimism:
        yield Fact("Too optimistic by", distance(search.optimism, unit), "as the best score was picked from many")


def _other_series(diagnosis: Diagnosis) -> Iterator[Fact]:
    others = diagnosis.series or []
    for each in others if len(others) <= FEW_SERIES else []:
        notes = [TRENDS[each.trend]]
        if each.train is not None:
            notes.append(f"training {score(each.train, each.unit)}")
        if each.best and each.best.validation != each.validation:
            notes.append(f"best {score(each.best.validation, each.unit)} {at(diagnosis, each.best.x)}")
        label = f"Validation {each.name}" if each.role == "metric" else series_name(each)
        yield Fact(label, score(each.validation, each.unit), "; ".join(notes))


def _ahead(diagnosis: Diagnosis) -> Iterator[Fact]:
    unit = diagnosis.unit
    match forecast_to_show(diagnosis):
        # Several go in a table, and the prospects already say what twice the steps would give.
        case [StepForecast() as only] if not (diagnosis.prospects and is_twice_the_run(diagnosis, only)):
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
    if source.format in _PRINTED and source.line and source.taken:
        taken = ", ".join(
            f"{name} = {'NaN' if value is None else f'{value:g}'}" for name, value in source.taken.items()
        )
        yield f"The line {quoted(source.line)} gave {taken}."


def _runs_in_file(source: Source) -> Grid:
    latest = source.runs[-_MOST_RUNS:]
    shown = [run for run in source.runs[:-_MOST_RUNS] if run.name == source.run] + latest
    rows = [
        [run.name, f"{run.points:,}", number(run.last), "judged" if run.name == source.run else ""] for run in shown
    ]
    columns = [Heading("Run", numeric=False), Heading("Points"), Heading("Last validation"), Heading("", numeric=False)]
    some = f"These are {len(shown)} of {len(source.runs):,} runs." if len(shown) < len(source.runs) else ""
    return Grid("Runs in this file", columns, rows, some)
