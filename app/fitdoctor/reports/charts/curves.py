"""Training and validation scores along an axis (steps, sizes, a parameter or runs), and their forecast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.plot import MARKER_SPACING, Plot
from fitdoctor.reports.charts.scales import AxisScale, for_positions, for_scores, linear
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.reports.tables import forecast_to_show, is_twice_the_run
from fitdoctor.reports.wording import axis_name
from fitdoctor.schemas.diagnosis import Curve, CurvePoint, Diagnosis, Forecast, OtherSeries, Position
from fitdoctor.schemas.numerals import number, position, score

# A target that is further off than this many times the axis would squeeze the curve into a corner.
_FURTHEST_TARGET = 3
_FAINTEST_HOPE = 0.05
# More lines or panels than these no longer tell a reader anything new.
_MOST_SEEDS, _MOST_OTHER_SERIES = 10, 3


class ChartPoint(NamedTuple):
    at: float
    train: float | None
    validation: float | None


class Expected(NamedTuple):
    """A point of a forecast."""

    at: float
    validation: float
    low: float
    high: float
    tested: bool = True


@dataclass(frozen=True)
class CurveChart:
    title: str
    x: AxisScale
    x_name: str
    points: Sequence[ChartPoint]
    best_at: float | None = None
    judged_at: float | None = None
    seeds: Sequence[Sequence[float | None]] = ()
    """The validation score of each seed, at each point."""
    forecast: Sequence[Expected] = ()


def as_number(x: Position) -> float | None:
    return x if isinstance(x, int | float) and not isinstance(x, bool) else None


def draw_history(sheet: Sheet, diagnosis: Diagnosis, curve: Curve) -> None:
    best, forecast = diagnosis.best, _forecast(diagnosis)
    needed = diagnosis.step_for_target.step if diagnosis.step_for_target else None
    # What is forecast is the best score so far, so the band opens from that and not from the last point.
    start = Expected(max(curve.x), best.validation, best.validation, best.validation) if best else None
    curves = CurveChart(
        title="Training history",
        x=for_positions(_reach([*curve.x, *(ahead.at for ahead in forecast)], needed), may_be_log=False),
        x_name=axis_name(diagnosis),
        points=list(map(ChartPoint, curve.x, curve.train, curve.validation)),
        best_at=as_number(best.x) if best else None,
        judged_at=as_number(diagnosis.judged_at),
        seeds=curve.seeds or (),
        forecast=forecast,
    )
    # On one axis, the distance between two different quantities would read as a gap.
    apart = any(warning.code == "not_comparable" for warning in diagnosis.warnings)
    if apart:
        curves = replace(curves, points=[point._replace(train=None) for point in curves.points])
    plot = draw_curves(sheet, diagnosis, curves)
    _draw_forecast(plot, start, forecast, "Forecast of the best score")
    _mark_target(plot, diagnosis, needed)
    sheet.key()
    if apart:
        title = ("Training score", "not comparable with validation, so on its own scale")
        _draw_alone(sheet, curves, title, list(zip(curve.x, curve.train, strict=True)), style.TRAINING)
    for series in _worth_drawing(diagnosis.series or []):
        title = (series.name, f"validation, {'higher' if series.higher_is_better else 'lower'} is better")
        points = list(zip(curve.x, series.curve, strict=True))
        _draw_alone(sheet, curves, title, points, style.VALIDATION, "%" if series.unit == "percent" else "")


def draw_learning_curve(sheet: Sheet, diagnosis: Diagnosis, curve: Sequence[CurvePoint]) -> None:
    points = [
        ChartPoint(at, point.train, point.validation) for point in curve if (at := as_number(point.x)) is not None
    ]
    forecast = _forecast(diagnosis)
    needed = diagnosis.size_for_target.size if diagnosis.size_for_target else None
    sizes = [point.at for point in points] + [ahead.at for ahead in forecast]
    x = for_positions(_reach(sizes, needed), may_be_log=True)
    best_at = as_number(diagnosis.best.x) if diagnosis.best else None
    plot = draw_curves(
        sheet, diagnosis, CurveChart("Learning curve", x, "training size", points, best_at, forecast=forecast)
    )
    size, last = max((point.at, point.validation) for point in points if point.validation is not None)
    _draw_forecast(plot, Expected(size, last, last, last), forecast, "Forecast")
    _mark_target(plot, diagnosis, needed)
    sheet.key()


def draw_curves(sheet: Sheet, diagnosis: Diagnosis, curves: CurveChart) -> Plot:
    """Both series and what they are measured against. The caller adds its own marks, and then the key."""
    points, best, seeds = curves.points, diagnosis.best, curves.seeds[:_MOST_SEEDS]
    levels = [
        (name, level, look)
        for name, level, look in (
            ("Best possible", diagnosis.best_possible, style.BEST_POSSIBLE),
            ("Target", diagnosis.target, style.TARGET),
        )
        if level is not None
    ]
    scores = [
        *(value for point in points for value in (point.train, point.validation)),
        *(value for seed in seeds for value in seed),
        *(end for ahead in curves.forecast for end in (ahead.low, ahead.high)),
        *(level for _, level, _ in levels),
    ]
    y = for_scores(diagnosis, [value for value in scores if value is not None], best.validation if best else None)
    sheet.heading(curves.title, y.titled(diagnosis.metric))
    plot = sheet.plot(curves.x, y, curves.x_name)
    for seed in seeds:
        plot.line(zip((point.at for point in points), seed, strict=True), style.SEED, "Each seed or fold")
    ordered = sorted(points, key=lambda point: point.at)
    plot.line([(point.at, point.train) for point in ordered], style.TRAINING, "Training")
    plot.line([(point.at, point.validation) for point in ordered], style.VALIDATION, "Validation")
    if best and curves.best_at is not None:
        label = f"Best {score(best.validation, diagnosis.unit)} at {position(best.x)}"
        plot.marks([(curves.best_at, best.validation)], style.BEST, label)
    if curves.judged_at is not None and curves.judged_at != curves.best_at:
        plot.upright(curves.judged_at, style.JUDGED, f"Judged at {position(diagnosis.judged_at)}")
    # The axis is not stretched for a score that the model has left far behind.
    if diagnosis.dummy is not None and 0 < y(diagnosis.dummy) < 1:
        levels.append(("Always guessing", diagnosis.dummy, style.DUMMY))
    for name, level, look in levels:
        plot.level(level, look, f"{name} {score(level, diagnosis.unit)}")
    _mark_failures(plot, diagnosis, [point.at for point in ordered if point.validation is None])
    return plot


def _mark_failures(plot: Plot, diagnosis: Diagnosis, failed: Sequence[float]) -> None:
    """Along the edge where scores are worst."""
    spaced = {round(plot.x(at) * plot.width / MARKER_SPACING): at for at in reversed(failed)}
    edge = plot.y.value_at(0.02 if diagnosis.higher_is_better else 0.98)
    plot.marks([(at, edge) for at in spaced.values()], style.FAILED, "Failed")


def _forecast(diagnosis: Diagnosis) -> list[Expected]:
    return sorted(
        Expected(
            each.size if isinstance(each, Forecast) else each.step, each.validation, each.low, each.high, each.tested
        )
        for each in forecast_to_show(diagnosis)
        # Half the chart is not given to a flat line that nobody asked for.
        if each.p_helps >= _FAINTEST_HOPE or not is_twice_the_run(diagnosis, each)
    )


def _reach(places: list[float], needed: float | None) -> list[float]:
    """The places that the x axis must show."""
    return [*places, needed] if needed is not None and needed <= _FURTHEST_TARGET * max(places) else places


def _draw_forecast(plot: Plot, start: Expected | None, forecast: Sequence[Expected], label: str) -> None:
    if not forecast:
        return
    # The band opens from what was measured, unless forecasts were asked for inside the curve.
    places, middles, lows, highs, _ = zip(
        *([start] if start and start.at < forecast[0].at else []), *forecast, strict=True
    )
    plot.line(zip(places, middles, strict=True), replace(style.FORECAST, marker=None))
    plot.key[label] = style.FORECAST
    if len(places) > 1:
        plot.band(places, lows, highs, style.BAND, "90% interval")
    else:
        plot.whisker(places[0], lows[0], highs[0], replace(style.WHISKER, colour=style.ORANGE), "90% interval")
    plot.marks([ahead[:2] for ahead in forecast if ahead.tested], style.FORECAST)
    untested = [ahead[:2] for ahead in forecast if not ahead.tested]
    plot.marks(untested, replace(style.FORECAST, hollow=True), "Beyond the tested range")


def _mark_target(plot: Plot, diagnosis: Diagnosis, needed: float | None) -> None:
    if needed is not None and diagnosis.target is not None and plot.x(needed) <= 1:
        plot.marks([(needed, diagnosis.target)], style.GOAL, f"Target expected at {number(needed)}")


def _worth_drawing(others: Sequence[OtherSeries]) -> list[OtherSeries]:
    """The task's own metric, which comes first, and any other series that has turned for the worse."""
    task = [series for series in others if series.role == "metric"][:1]
    turned = [series for series in others if series.trend in ("turned_up", "diverged") and series not in task]
    return [*task, *turned][:_MOST_OTHER_SERIES]


def _draw_alone(
    sheet: Sheet,
    beside: CurveChart,
    title: tuple[str, str],
    points: Sequence[tuple[float, float | None]],
    look: style.LineStyle,
    suffix: str = "",
) -> None:
    """One series in a low plot of its own."""
    if scores := [value for _, value in points if value is not None]:
        sheet.heading(*title)
        x = for_positions([at for at, _ in points], may_be_log=False)
        plot = sheet.plot(x, replace(linear(scores), suffix=suffix), beside.x_name, style.PLOT_HEIGHT / 2)
        plot.line(points, look)
        if beside.judged_at is not None:
            plot.upright(beside.judged_at, style.JUDGED)
