"""Bias, variance and noise, stacked for each value of a decomposition, and the spread of its fits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median_low

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.plot import Plot, Point
from fitdoctor.reports.charts.scales import LOG_RATIO, AxisScale, linear, named
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.reports.charts.sweep import draw_sweep
from fitdoctor.schemas.decomposition import Decomposition, DecompositionPoint, Fit, Fits
from fitdoctor.schemas.numerals import number, position

# In pixels: a bar is no wider than the first, and below the second has no room for a gap or a whisker.
_WIDEST_BAR, _CROWDED_BAR = 64, 8
_FIT_HEIGHT = 150
_DEVIATIONS = 2
_LOSSES = {"squared": "squared error", "zero_one": "0-1 loss"}


def draw(sheet: Sheet, result: Decomposition) -> None:
    _draw_stacks(sheet, result)
    if result.fits:
        _draw_fits(sheet, result, result.fits)
    # On a data set the held-out error picks the best value, so it is shown too.
    if result.source == "dataset" and result.diagnosis.points and len(result.points) > 1:
        draw_sweep(sheet, result.diagnosis, result.diagnosis.points)


def _draw_stacks(sheet: Sheet, result: Decomposition) -> None:
    points = list(result.points)
    if all(isinstance(point.value, int | float) for point in points):
        points.sort(key=lambda point: point.value or 0)
    names = [position(point.value) for point in points] if result.parameter else [result.family]
    sheet.heading("Expected test error and its parts", f"{_LOSSES[result.loss]}, over {result.trials:,} trials")
    plot = sheet.plot(named(names), _error_scale(points), result.parameter)
    slot = plot.width / len(points)
    roomy = slot >= _CROWDED_BAR
    half = min(0.72 if roomy else 1, _WIDEST_BAR / slot) / 2
    layers: dict[tuple[str, style.Area], list[tuple[Point, Point]]] = {}
    for index, point in enumerate(points):
        base = 0.0
        for name, look, size in _layers(point):
            layers.setdefault((name, look), []).append(((index - half, base), (index + half, base + size)))
            base += size
    for (name, look), boxes in layers.items():
        plot.boxes(boxes, look, name)
    for index, point in enumerate(points if roomy else []):
        error = point.standard_error.total
        if plot.y(point.total) <= 1:
            plot.whisker(index, point.total - error, point.total + error, style.WHISKER, "± standard error")
    _mark_bars(plot, points, result)
    sheet.key()


def _layers(point: DecompositionPoint) -> Iterator[tuple[str, style.Area, float]]:
    """From the bottom up."""
    if point.bias is not None and point.net_variance is not None:
        yield "Bias", style.BIAS, point.bias
        if point.net_variance >= 0:
            yield "Net variance", style.VARIANCE, point.net_variance
        else:
            yield "Net variance below zero", style.BACKWARDS, point.net_variance
        return
    if point.bias_squared is not None and point.noise_variance is not None:
        yield "Noise", style.NOISE, point.noise_variance
        yield "Bias²", style.BIAS, point.bias_squared
    else:
        yield "Bias² and noise", style.NOISE_OR_BIAS, point.bias_squared_plus_noise or 0
    yield "Variance", style.VARIANCE, point.variance


def _error_scale(points: Sequence[DecompositionPoint]) -> AxisScale:
    """Parts stack only on a linear axis, so a bar that would flatten all the others runs off the top."""
    heights = [max(point.total, point.bias or 0) for point in points]
    ceiling = max(LOG_RATIO * min(heights), 3 * median_low(heights)) or max(heights)
    return AxisScale(0, linear([0, *(height for height in heights if height <= ceiling)]).high, padding=(0, 0.12))


def _mark_bars(plot: Plot, points: Sequence[DecompositionPoint], result: Decomposition) -> None:
    best, y = result.best, plot.y
    chosen = "Best on held-out rows" if result.source == "dataset" else "Best"
    above = y.value_at(min(y(max(best.total, best.bias or 0)) + 0.06, 0.95))
    if result.parameter:
        plot.marks([(points.index(best), above)], style.BEST, f"{chosen}: {result.parameter} {position(best.value)}")
    if beyond := {index: point.total for index, point in enumerate(points) if y(point.total) > 1}:
        label = f"Off the scale, up to {number(max(beyond.values()))}"
        plot.marks([(index, y.value_at(1)) for index in beyond], style.OFF_SCALE, label)


def _draw_fits(sheet: Sheet, result: Decomposition, fits: Fits) -> None:
    """The mean fit and its spread over trials, for the best value and those at either end."""
    by_value, best = {fit.value: fit for fit in fits.curves}, result.best.value
    shown = [fit for value, fit in sorted(by_value.items()) if value in (min(by_value), best, max(by_value))]
    x = replace(linear([*fits.x, *fits.sample_x]), padding=(0.02, 0.02))
    # The data sets the range: a wild fit leaves the plot instead of flattening it.
    y = replace(linear([*fits.sample_y, *(fits.truth or [])]), padding=(0.12, 0.12))
    sheet.heading("The spread of fits", "prediction against x")
    titles = [f"{result.parameter} {position(fit.value)}{' (best)' if fit.value == best else ''}" for fit in shown]
    for fit, plot in zip(shown, sheet.panels(x, y, titles, _FIT_HEIGHT), strict=True):
        _draw_fit(plot, fits, fit)
    sheet.key()


def _draw_fit(plot: Plot, fits: Fits, fit: Fit) -> None:
    low, high = (
        [mean + sign * _DEVIATIONS * sd for mean, sd in zip(fit.mean, fit.sd, strict=True)] for sign in (-1, 1)
    )
    plot.band(fits.x, low, high, replace(style.BAND, opacity=0.3), f"± {_DEVIATIONS} standard deviations")
    plot.line(zip(fits.x, fit.mean, strict=True), style.LineStyle(style.BLUE), "Mean fit")
    if fits.truth:
        plot.line(zip(fits.x, fits.truth, strict=True), style.LineStyle(style.INK, width=1.2, dash="5 2"), "Truth")
    dots = style.LineStyle(style.MUTED, marker="circle", size=4, opacity=0.7)
    plot.marks(zip(fits.sample_x, fits.sample_y, strict=True), dots, "Training rows")
