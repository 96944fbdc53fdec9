"""The tables of a diagnosis: its runs, its points and its forecast."""

from collections.abc import Iterator

from fitdoctor.reports.outline import Column, Table
from fitdoctor.reports.wording import VERDICTS, axis_name
from fitdoctor.schemas.breakdown import RunDiagnosis
from fitdoctor.schemas.diagnosis import CurvePoint, Diagnosis, Forecast
from fitdoctor.schemas.numerals import MISSING, number, position, score

# A screenful. A grid search of thousands of candidates would also overflow a pull request's comment.
MAX_ROWS = 25


def tables(diagnosis: Diagnosis) -> Iterator[Table]:
    if diagnosis.runs:
        yield from _runs(diagnosis, diagnosis.runs)
    if diagnosis.points:
        yield _points(diagnosis, diagnosis.points)
    if diagnosis.forecast:
        yield _forecast(diagnosis, diagnosis.forecast)


def _runs(diagnosis: Diagnosis, runs: list[RunDiagnosis]) -> Iterator[Table]:
    shown, unit = runs[-MAX_ROWS:], diagnosis.unit
    figures = {
        "Training": [score(run.train, unit) for run in shown],
        "Validation": [score(run.validation, unit) for run in shown],
        "Bias": [number(run.bias) for run in shown],
        "Variance": [number(run.variance) for run in shown],
    }
    known = {label: cells for label, cells in figures.items() if set(cells) != {MISSING}}
    columns = [Column("Run", numeric=False), *map(Column, known), Column("Verdict", numeric=False)]
    rows = [[run.name, *cells, VERDICTS[run.verdict]] for run, *cells in zip(shown, *known.values(), strict=True)]
    yield Table("Runs", columns, rows, f"The last {len(rows)} of {len(runs):,} runs." if len(rows) < len(runs) else "")
    if changes := [[run.name, run.change] for run in shown if run.change]:
        yield Table("What changed", [Column("Run", numeric=False), Column("Change", numeric=False)], changes)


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
    return Table("Sweep" if diagnosis.kind == "sweep" else "Learning curve", columns, rows, note)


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
