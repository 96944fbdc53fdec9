"""The mean fit and its spread over trials, for the best value and those at either end."""

from dataclasses import replace

from matplotlib.axes import Axes

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.frames import close_plot, plot
from fitdoctor.reports.charts.scales import Scale, linear
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.schemas.decomposition import Decomposition, Fit, Fits
from fitdoctor.schemas.numerals import position

_HEIGHT, _NARROWEST = 150, 200
_TITLE_ROOM = 22
_DEVIATIONS = 2


def draw_fits(sheet: Sheet, result: Decomposition, fits: Fits) -> None:
    by_value = {fit.value: fit for fit in fits.curves}
    shown = [
        fit for value, fit in sorted(by_value.items()) if value in (min(by_value), result.best.value, max(by_value))
    ]
    x = replace(linear([*fits.x, *fits.sample_x]), padding=(0.02, 0.02))
    # The data sets the range: a wild fit leaves the plot instead of flattening it.
    y = replace(linear([*fits.sample_y, *(fits.truth or [])]), padding=(0.12, 0.12))
    columns = len(shown) if sheet.inner_width >= _NARROWEST * len(shown) else 1
    sheet.heading("The spread of fits", "prediction against x")
    for index, fit in enumerate(shown):
        column = index % columns
        if column == 0:
            sheet.skip(_TITLE_ROOM)
        axes = plot(sheet, x, y, _HEIGHT, column=column, columns=columns)
        title = f"{result.parameter} {position(fit.value)}{' (best)' if fit.value == result.best.value else ''}"
        axes.set_title(title, loc="left", size=style.FONT_SIZE, weight="bold", y=1)
        _draw_fit(axes, x, y, fits, fit)
        if column == columns - 1:
            close_plot(sheet, axes)
    sheet.key(axes)


def _draw_fit(axes: Axes, x: Scale, y: Scale, fits: Fits, fit: Fit) -> None:
    places = x.places(fits.x)
    low, high = (
        y.places(mean + sign * _DEVIATIONS * sd for mean, sd in zip(fit.mean, fit.sd, strict=True)) for sign in (-1, 1)
    )
    axes.plot(places, y.places(fit.mean), color=style.BLUE, label="Mean fit")
    axes.fill_between(places, low, high, label=f"± {_DEVIATIONS} standard deviations", **{**style.BAND, "alpha": 0.3})
    if fits.truth:
        axes.plot(places, y.places(fits.truth), color=style.INK, linewidth=1.2, linestyle="dashed", label="Truth")
    dots: style.Style = {"linestyle": "none", "marker": "o", "markersize": 3, "markeredgewidth": 0, "zorder": 1.5}
    axes.plot(x.places(fits.sample_x), y.places(fits.sample_y), color=style.MUTED, label="Training rows", **dots)
