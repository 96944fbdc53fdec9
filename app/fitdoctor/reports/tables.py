"""The tables of a diagnosis: its series, what would help, and its points or parameters."""

import math
from collections.abc import Iterator, Sequence

from fitdoctor.reports.breakdown import breakdown_tables
from fitdoctor.reports.outline import Grid, Heading
from fitdoctor.reports.wording import LONG_LABEL, TRENDS, VERDICTS, at, axis_name, chance
from fitdoctor.schemas.diagnosis import (
    CurvePoint,
    Diagnosis,
    Forecast,
    OtherSeries,
    ParameterEffect,
    Prospect,
    StepForecast,
)
from fitdoctor.schemas.numerals import MISSING, number, position, score

# A screenful. A grid search of thousands of candidates would also overflow a pull request's comment.
MAX_ROWS = 25
# Up to this many other series are listed among the figures.
FEW_SERIES = 2
_MOST_SERIES, _MOST_CANDIDATES, _MOST_LONG_CANDIDATES = 8, 10, 3
_BROKEN = ("broken_validation", "no_learning")
# A forecast is never sure of more digits than these.
_FORECAST_DIGITS = 3
_ROLES = {"metric": "", "part": " (part of the loss)", "set": " (another set)"}


def tables(diagnosis: Diagnosis) -> Iterator[Grid]:
    if diagnosis.series and len(diagnosis.series) > FEW_SERIES:
        yield _series(diagnosis, diagnosis.series)
    yield from breakdown_tables(diagnosis, MAX_ROWS)
    if diagnosis.points:
        yield _points(diagnosis, diagnosis.points)
    if diagnosis.search and len(diagnosis.search.parameters) > 1:
        yield _parameters(diagnosis.search.parameters)
    if (forecast := forecast_to_show(diagnosis)) and (diagnosis.kind != "history" or len(forecast) > 1):
        yield _forecast(diagnosis, forecast)
    if diagnosis.prospects:
        yield _prospects(diagnosis, diagnosis.prospects)


def forecast_to_show(diagnosis: Diagnosis) -> Sequence[Forecast | StepForecast]:
    """Nothing for a run that is broken, whose future is not the question."""
    is_broken = diagnosis.verdict == "diverged" or any(each.code in _BROKEN for each in diagnosis.warnings)
    return [] if is_broken else diagnosis.forecast or []


def is_twice_the_run(diagnosis: Diagnosis, ahead: Forecast | StepForecast) -> bool:
    """Whether this is the forecast that every history gets unasked. Its steps may count from 0."""
    return bool(
        diagnosis.curve and isinstance(ahead, StepForecast) and 0 <= ahead.step - 2 * diagnosis.curve.x[-1] <= 2
    )


def known_columns(
    title: str, columns: list[Heading], rows: list[list[str]], note: str = "", leads: bool = False
) -> Grid:
    """A table without the columns that hold nothing."""
    kept = [index for index in range(len(columns)) if any(row[index] not in (MISSING, "") for row in rows)]
    return Grid(
        title, [columns[index] for index in kept], [[row[index] for index in kept] for row in rows], note, leads
    )


def series_name(series: OtherSeries) -> str:
    return series.name + _ROLES[series.role]


def _series(diagnosis: Diagnosis, others: list[OtherSeries]) -> Grid:
    # Those that have gone wrong must not be the ones that are left off.
    shown = [each for rank, each in enumerate(others) if rank < _MOST_SERIES or each.trend in ("turned_up", "diverged")]
    rows = [
        [
            series_name(each),
            score(each.train, each.unit),
            score(each.validation, each.unit),
            score(each.best.validation, each.unit) if each.best else MISSING,
            at(diagnosis, each.best.x) if each.best else "",
            TRENDS[each.trend],
        ]
        for each in shown[:MAX_ROWS]
    ]
    columns = [Heading("Series", numeric=False), *map(Heading, ("Training", "Validation", "Best"))]
    columns += [Heading("", numeric=False), Heading("Trend", numeric=False)]
    note = f"The JSON has all {len(others)}." if len(rows) < len(others) else ""
    return known_columns(f"Other series {at(diagnosis, diagnosis.judged_at)}".strip(), columns, rows, note)


def _parameters(effects: list[ParameterEffect]) -> Grid:
    rows = [
        [each.name, f"{each.importance:.0%}", position(each.best), "at the edge of what was tried" * each.at_edge]
        for each in effects[:MAX_ROWS]
    ]
    columns = [Heading("Parameter", False), Heading("Importance"), Heading("Best value"), Heading("", numeric=False)]
    note = "Importance is the share of the variation in the validation score that a parameter explains."
    return known_columns("Which parameters matter", columns, rows, note, leads=True)


def _points(diagnosis: Diagnosis, points: list[CurvePoint]) -> Grid:
    unit, best = diagnosis.unit, diagnosis.best
    simplest = diagnosis.search.simplest if diagnosis.search else None
    marks = [""] * len(points)
    for index, point in enumerate(points):
        if best and (point.x, point.validation) == (best.x, best.validation):
            marks[index] = "best"
        elif diagnosis.judged_at is not None and point.x == diagnosis.judged_at:
            marks[index] = "judged"
        elif simplest and point.x == simplest.x:
            marks[index] = "simplest"
    labelled = any(isinstance(point.x, str) for point in points)
    columns = [Heading(axis_name(diagnosis), numeric=not labelled), *map(Heading, ("Training", "Validation", "Gap"))]
    columns += [Heading("Verdict", numeric=False), Heading("", numeric=False)]
    shown = _leading(diagnosis, points, marks) if labelled else _spread(len(points), marks)
    # A verdict that every point shares tells none from another.
    verdicts = VERDICTS if len({point.verdict for point in points}) > 1 else dict.fromkeys(VERDICTS, "")
    rows = [
        [
            *(position(point.x), score(point.train, unit), score(point.validation, unit), number(point.gap)),
            *(verdicts[point.verdict], mark),
        ]
        for point, mark in ((points[index], marks[index]) for index in shown)
    ]
    note = f"{len(rows)} of {len(points):,} points; the JSON has all of them." if len(rows) < len(points) else ""
    return known_columns("Sweep" if diagnosis.kind == "sweep" else "Learning curve", columns, rows, note)


def _leading(diagnosis: Diagnosis, points: list[CurvePoint], marks: list[str]) -> list[int]:
    """Candidates that have no order of their own: the best first, and the judged one wherever it ranks."""
    sign = -1 if diagnosis.higher_is_better else 1
    keys = [(point.validation is None, sign * (point.validation or 0)) for point in points]
    ranked = sorted(range(len(points)), key=keys.__getitem__)
    most = _MOST_LONG_CANDIDATES if len(str(points[ranked[0]].x)) > LONG_LABEL else _MOST_CANDIDATES
    return ranked[:most] + [index for index in ranked[most:] if marks[index]][:2]


def _spread(count: int, marks: list[str]) -> list[int]:
    """Points along an axis: an even spread of them, and the marked ones."""
    marked = {marks.index(mark) for mark in ("best", "judged", "simplest") if mark in marks}
    room = count if count <= MAX_ROWS else MAX_ROWS - len(marked)
    return sorted(marked.union(round(row * (count - 1) / max(room - 1, 1)) for row in range(room)))


def _forecast(diagnosis: Diagnosis, forecast: Sequence[Forecast | StepForecast]) -> Grid:
    places = [
        position(ahead.size if isinstance(ahead, Forecast) else ahead.step) + ("" if ahead.tested else "*")
        for ahead in forecast
    ]
    rows = [[place, *cells] for place, cells in zip(places, _expected(diagnosis, forecast), strict=True)]
    note = "" if all(ahead.tested for ahead in forecast) else "* Forecasts this far ahead were not tested on real runs."
    by_size = isinstance(forecast[0], Forecast)
    labels = ("Size", "Validation") if by_size else (axis_name(diagnosis).capitalize(), "Best validation")
    columns = [*map(Heading, (*labels, "90% interval", "Chance that it helps"))]
    return Grid("With more data" if by_size else "With more training", columns, rows, note, leads=True)


def _prospects(diagnosis: Diagnosis, prospects: list[Prospect]) -> Grid:
    changes = [each.change[:1].upper() + each.change[1:] for each in prospects]
    marks = ["skip" * any(each.action == wasted.code for wasted in diagnosis.avoid) for each in prospects]
    cells = zip(changes, _expected(diagnosis, prospects), marks, strict=True)
    rows = [[change, *figures, mark] for change, figures, mark in cells]
    columns = [Heading("Change", False), *map(Heading, ("Expected", "90% interval", "Helps")), Heading("", False)]
    title = "What each change should give"
    if diagnosis.best:
        title += f", from a best {diagnosis.metric} of {score(diagnosis.best.validation, diagnosis.unit)}"
    notes = ["Helps is the chance that the error falls by 2% or more."]
    if evidence := diagnosis.evidence:
        notes.append(evidence.basis)
        notes += [] if evidence.familiar else ["This run is unlike those, so the figures are less sure."]
    return known_columns(title, columns, rows, " ".join(notes), leads=True)


def _expected(diagnosis: Diagnosis, forecasts: Sequence[Forecast | StepForecast | Prospect]) -> Iterator[list[str]]:
    """The score, its interval and the chance that it helps, with equal decimals so that the rows can be compared."""
    largest = max(abs(each.validation) for each in forecasts)
    narrowest = min((each.high - each.low for each in forecasts if each.high > each.low), default=largest)
    # One digit of the narrowest interval must show, as when every accuracy is 0.99 and a little.
    step = min(largest / 10 ** (_FORECAST_DIGITS - 1), max(narrowest, largest / 10**_FORECAST_DIGITS))
    decimals = max(0, -math.floor(math.log10(step))) if 1e-8 < step < 1e9 else None

    def written(value: float) -> str:
        if decimals is None:
            return score(value, diagnosis.unit)
        return f"{value:,.{decimals}f}" + ("%" if diagnosis.unit == "percent" else "")

    for each in forecasts:
        yield [written(each.validation), f"{written(each.low)} to {written(each.high)}", chance(each.p_helps)]
