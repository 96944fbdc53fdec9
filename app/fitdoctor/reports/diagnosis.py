"""What a report says about a diagnosis."""

from collections.abc import Iterator

from fitdoctor.reports.outline import Fact, Outline
from fitdoctor.reports.tables import tables
from fitdoctor.reports.wording import TRENDS, VERDICTS, axis_name, tone
from fitdoctor.schemas.codes import Kind
from fitdoctor.schemas.diagnosis import Diagnosis, Interval
from fitdoctor.schemas.numerals import distance, number, position, score
from fitdoctor.schemas.source import Source

_SUBJECTS: dict[Kind, str] = {
    "metrics": "scores",
    "iterations": "comparison of runs",
    "learning-curve": "learning curve",
    "history": "training history",
    "sweep": "sweep",
}


def outline(diagnosis: Diagnosis) -> Outline:
    direction = "higher" if diagnosis.higher_is_better else "lower"
    return Outline(
        headline=VERDICTS[diagnosis.verdict],
        subject=f"{diagnosis.metric} ({direction} is better), {_SUBJECTS[diagnosis.kind]}",
        tone=tone(diagnosis.verdict, diagnosis.gate),
        summary=diagnosis.summary,
        gate=diagnosis.gate,
        facts=[*_scores(diagnosis), *_rulers(diagnosis), *_course(diagnosis)],
        tables=list(tables(diagnosis)),
        actions=diagnosis.actions,
        avoid=diagnosis.avoid,
        warnings=diagnosis.warnings,
        notes=[_read_from(diagnosis.source), *diagnosis.source.repairs] if diagnosis.source else [],
    )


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


def _read_from(source: Source) -> str:
    roles = {
        "training": source.train_column,
        "validation": source.validation_column,
        "secondary": source.secondary_column,
        "x": source.x_column,
    }
    columns = ", ".join(f'{role} "{column}"' for role, column in roles.items() if column)
    return f"Read as {source.format}: {columns}." if columns else f"Read as {source.format}."
