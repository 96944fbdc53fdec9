"""A learning curve, and where more data is forecast to take it."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.curves import Curves, Scores, as_number, finish_curves, start_curves
from fitdoctor.reports.charts.scales import Scale, for_positions
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.schemas.diagnosis import CurvePoint, Diagnosis, Forecast
from fitdoctor.schemas.numerals import number

# A size for the target that is further off than this would squeeze the curve into a corner.
_FURTHEST_TARGET = 10


def draw_learning_curve(sheet: Sheet, diagnosis: Diagnosis, curve: Sequence[CurvePoint]) -> None:
    points = [Scores(at, point.train, point.validation) for point in curve if (at := as_number(point.x)) is not None]
    forecast = sorted(diagnosis.forecast or [], key=lambda ahead: ahead.size)
    sizes = [*(point.at for point in points), *(ahead.size for ahead in forecast)]
    needed = diagnosis.size_for_target.size if diagnosis.size_for_target else None
    if needed is not None and needed <= _FURTHEST_TARGET * max(sizes):
        sizes.append(needed)
    x = for_positions(sizes, may_be_log=True)
    curves = Curves(
        "Learning curve", x, "training size", points, as_number(diagnosis.best.x) if diagnosis.best else None
    )
    axes, y = start_curves(sheet, diagnosis, curves, [end for ahead in forecast for end in (ahead.low, ahead.high)])
    if forecast:
        _draw_forecast(axes, x, y, points, forecast)
    if needed is not None and needed in sizes and diagnosis.target is not None:
        axes.plot(x(needed), y(diagnosis.target), label=f"Target expected at {number(needed)}", **style.GOAL)
    finish_curves(sheet, axes, curves)


def _draw_forecast(axes: Axes, x: Scale, y: Scale, points: Sequence[Scores], forecast: Sequence[Forecast]) -> None:
    # The band opens from the last measurement, unless forecasts were asked for inside the curve.
    measured = sorted((point.at, point.validation) for point in points if point.validation is not None)
    start = [(size, value, value, value) for size, value in measured[-1:] if size < forecast[0].size]
    sizes, middles, lows, highs = zip(*start, *((f.size, f.validation, f.low, f.high) for f in forecast), strict=True)
    tested = [index for index, ahead in enumerate(forecast, len(start)) if ahead.tested]
    axes.plot(x.places(sizes), y.places(middles), label="Forecast", markevery=tested, **style.FORECAST)
    axes.fill_between(x.places(sizes), y.places(lows), y.places(highs), label="90% interval", **style.BAND)
    if len(sizes) == 1:
        axes.vlines(x(sizes[0]), y(lows[0]), y(highs[0]), color=style.ORANGE, alpha=0.3, linewidth=8)
    if untested := [(x(ahead.size), y(ahead.validation)) for ahead in forecast if not ahead.tested]:
        hollow = {**style.FORECAST, "linestyle": "none", "markerfacecolor": "white"}
        axes.plot(*zip(*untested, strict=True), label="Beyond the tested range", **hollow)
