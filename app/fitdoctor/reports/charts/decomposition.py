"""Bias, variance and noise, stacked for each value of a decomposition."""

from collections.abc import Iterator, Sequence
from statistics import median_low

from matplotlib.axes import Axes

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.curves import HEIGHT
from fitdoctor.reports.charts.fits import draw_fits
from fitdoctor.reports.charts.frames import close_plot, plot
from fitdoctor.reports.charts.scales import LOG_RATIO, Scale, linear, named
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.reports.charts.sweep import draw_sweep
from fitdoctor.schemas.decomposition import Decomposition, DecompositionPoint
from fitdoctor.schemas.numerals import number, position

# In pixels: a bar is no wider than the first, and below the second has no room for a gap or a whisker.
_WIDEST_BAR, _CROWDED_BAR = 64, 8
_LOSSES = {"squared": "squared error", "zero_one": "0-1 loss"}


def draw_decomposition(sheet: Sheet, result: Decomposition) -> None:
    _draw_stacks(sheet, result)
    if result.fits:
        draw_fits(sheet, result, result.fits)
    # On a data set the held-out error picks the best value, so it is shown too.
    if result.source == "dataset" and result.diagnosis.points and len(result.points) > 1:
        draw_sweep(sheet, result.diagnosis, result.diagnosis.points)


def _draw_stacks(sheet: Sheet, result: Decomposition) -> None:
    points = sorted(result.points, key=lambda point: point.value or 0)
    x, y = named([position(point.value) for point in points]), _error_scale(points)
    sheet.heading("Expected test error and its parts", f"{_LOSSES[result.loss]}, over {result.trials:,} trials")
    axes = plot(sheet, x, y, HEIGHT)
    slot = axes.get_position().width / len(points)
    roomy = slot >= _CROWDED_BAR
    width = min(0.72 if roomy else 1, _WIDEST_BAR / slot) / len(points)
    layers: dict[str, list[tuple[float, float, float]]] = {}
    for index, point in enumerate(points):
        base = 0.0
        for name, size in _layers(point):
            bottom, top = (min(y(level), 1) for level in (base, base + size))
            layers.setdefault(name, []).append((x(index), top - bottom, bottom))
            base += size
    for name, bars in layers.items():
        places, heights, bottoms = zip(*bars, strict=True)
        axes.bar(places, heights, width, bottoms, label=name, **_LOOKS[name])
    if roomy:
        _draw_standard_errors(axes, x, y, points)
    _mark_bars(axes, x, y, points, result)
    close_plot(sheet, axes, result.parameter)
    sheet.key(axes)


_LOOKS = {
    "Noise": style.NOISE,
    "Bias²": style.BIAS,
    "Bias² and noise": style.NOISE_OR_BIAS,
    "Variance": style.VARIANCE,
    "Bias": style.BIAS,
    "Net variance": style.VARIANCE,
    "Net variance below zero": style.BACKWARDS,
}


def _layers(point: DecompositionPoint) -> Iterator[tuple[str, float]]:
    """From the bottom up."""
    if point.bias is not None and point.net_variance is not None:
        yield "Bias", point.bias
        yield "Net variance" if point.net_variance >= 0 else "Net variance below zero", point.net_variance
        return
    if point.bias_squared is not None and point.noise_variance is not None:
        yield "Noise", point.noise_variance
        yield "Bias²", point.bias_squared
    else:
        yield "Bias² and noise", point.bias_squared_plus_noise or 0
    yield "Variance", point.variance


def _error_scale(points: Sequence[DecompositionPoint]) -> Scale:
    """Parts stack only on a linear axis, so a bar that would flatten all the others runs off the top."""
    heights = [max(point.total, point.bias or 0) for point in points]
    ceiling = max(LOG_RATIO * min(heights), 3 * median_low(heights)) or max(heights)
    return Scale(0, linear([0, *(height for height in heights if height <= ceiling)]).high, padding=(0, 0.12))


def _draw_standard_errors(axes: Axes, x: Scale, y: Scale, points: Sequence[DecompositionPoint]) -> None:
    for index, point in enumerate(points):
        if y(point.total) <= 1:
            ends = y.places(point.total + sign * point.standard_error.total for sign in (-1, 1))
            axes.plot([x(index)] * 2, ends, label="± standard error", **{**style.WHISKER, "marker": "_"})


def _mark_bars(axes: Axes, x: Scale, y: Scale, points: Sequence[DecompositionPoint], result: Decomposition) -> None:
    best = result.best
    chosen = "Best on held-out rows" if result.source == "dataset" else "Best"
    label = f"{chosen}: {result.parameter} {position(best.value)}"
    axes.plot(x(points.index(best)), min(y(max(best.total, best.bias or 0)) + 0.06, 0.95), label=label, **style.BEST)
    if beyond := {x(index): point.total for index, point in enumerate(points) if y(point.total) > 1}:
        label = f"Off the scale, up to {number(max(beyond.values()))}"
        axes.plot(list(beyond), [1.01] * len(beyond), label=label, **style.OFF_SCALE)
