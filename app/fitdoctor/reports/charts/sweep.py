"""A sweep: a curve along a numeric parameter, or a ranking of candidates that have no order."""

from collections.abc import Sequence
from dataclasses import replace

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.curves import ChartPoint, CurveChart, as_number, draw_curves
from fitdoctor.reports.charts.scales import for_positions, for_scores, named
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.reports.wording import axis_name
from fitdoctor.schemas.diagnosis import CurvePoint, Diagnosis, Position
from fitdoctor.schemas.numerals import position, score

_MOST_CANDIDATES = 10


def draw_sweep(sheet: Sheet, diagnosis: Diagnosis, points: Sequence[CurvePoint]) -> None:
    if any(isinstance(point.x, str | bool) for point in points):
        _draw_candidates(sheet, diagnosis, points)
        return
    numbers = sorted({at for point in points if (at := as_number(point.x)) is not None})
    places: dict[Position, float]
    if all(point.x is not None for point in points):
        x, places = for_positions(numbers, may_be_log=True), {at: at for at in numbers}
    else:
        # As in max_depth=None, no value means no limit: it comes last, and the others keep only their order.
        values = [*numbers, None]
        x, places = named([position(value) for value in values]), {value: at for at, value in enumerate(values)}
    curves = CurveChart(
        title=f"Sweep of {axis_name(diagnosis)}",
        x=x,
        x_name=axis_name(diagnosis),
        points=[ChartPoint(places[point.x], point.train, point.validation) for point in points],
        best_at=places.get(diagnosis.best.x) if diagnosis.best else None,
        judged_at=None if diagnosis.validation is None else places.get(diagnosis.judged_at),
    )
    draw_curves(sheet, diagnosis, curves)
    sheet.key()


def _draw_candidates(sheet: Sheet, diagnosis: Diagnosis, points: Sequence[CurvePoint]) -> None:
    shown = _leaders(diagnosis, points)
    scores = [value for point in shown for value in (point.train, point.validation) if value is not None]
    x = for_scores(diagnosis, scores, diagnosis.best.validation if diagnosis.best else None)
    x = replace(x, reverse=diagnosis.higher_is_better)
    title = "Candidates" if "=" in str(shown[0].x) else f"Candidates for {axis_name(diagnosis)}"
    count = f"{len(shown)} of {len(points):,}, " if len(shown) < len(points) else ""
    sheet.heading(title, f"{x.titled(diagnosis.metric)}, {count}best first")
    rows = sheet.rows(x, [(position(point.x), _note(diagnosis, point)) for point in shown])
    for point, row in zip(shown, rows, strict=True):
        if point.train is not None and point.validation is not None:
            row.span(point.train, point.validation, style.LineStyle(style.RULE))
        for label, value, look in (
            ("Training", point.train, style.TRAINING),
            ("Validation", point.validation, style.VALIDATION),
        ):
            row.dots([] if value is None else [value], replace(look, size=look.size * 1.5), label)
    sheet.key()


def _leaders(diagnosis: Diagnosis, points: Sequence[CurvePoint]) -> list[CurvePoint]:
    """The best candidates, and the one that was judged wherever it ranks. Failed ones come last."""
    sign = -1 if diagnosis.higher_is_better else 1
    ranked = sorted(points, key=lambda point: (point.validation is None, sign * (point.validation or 0)))
    judged = [point for point in ranked[_MOST_CANDIDATES:] if _is_judged(diagnosis, point)]
    return [*ranked[:_MOST_CANDIDATES], *judged[:1]]


def _is_judged(diagnosis: Diagnosis, point: CurvePoint) -> bool:
    return (point.x, point.validation) == (diagnosis.judged_at, diagnosis.validation)


def _note(diagnosis: Diagnosis, point: CurvePoint) -> str:
    if point.validation is None:
        return "failed"
    return f"{'judged: ' if _is_judged(diagnosis, point) else ''}validation {score(point.validation, diagnosis.unit)}"
