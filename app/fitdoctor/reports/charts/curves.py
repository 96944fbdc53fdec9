"""Training and validation scores along an axis: steps, sizes, a parameter or runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matplotlib.axes import Axes

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.frames import close_plot, plot
from fitdoctor.reports.charts.scales import Scale, for_scores
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.schemas.diagnosis import Diagnosis, Position
from fitdoctor.schemas.numerals import position, score

HEIGHT = 240
# Markers closer than this many pixels run together.
_MARKER_SPACING = 12


class Scores(NamedTuple):
    at: float
    train: float | None
    validation: float | None


@dataclass(frozen=True)
class Curves:
    title: str
    x: Scale
    x_name: str
    points: Sequence[Scores]
    best_at: float | None = None
    judged_at: float | None = None


def as_number(x: Position) -> float | None:
    return x if isinstance(x, int | float) and not isinstance(x, bool) else None


def start_curves(
    sheet: Sheet, diagnosis: Diagnosis, curves: Curves, others: Sequence[float] = ()
) -> tuple[Axes, Scale]:
    """Draw both series and what they are measured against, on a y axis that also has room for other scores."""
    points, best = sorted(curves.points, key=lambda point: point.at), diagnosis.best
    levels = [
        (name, level, look)
        for name, level, look in (
            ("Best possible", diagnosis.best_possible, style.BEST_POSSIBLE),
            ("Target", diagnosis.target, style.TARGET),
        )
        if level is not None
    ]
    scores = [value for point in points for value in (point.train, point.validation) if value is not None]
    y = for_scores(diagnosis, [*scores, *others, *(level for _, level, _ in levels)], best.validation if best else None)
    sheet.heading(curves.title, y.titled(diagnosis.metric))
    axes, x = plot(sheet, curves.x, y, HEIGHT), curves.x
    draw_series(axes, x, y, [(point.at, point.train) for point in points], "Training", style.TRAINING)
    draw_series(axes, x, y, [(point.at, point.validation) for point in points], "Validation", style.VALIDATION)
    if best and curves.best_at is not None:
        label = f"Best {score(best.validation, diagnosis.unit)} at {position(best.x)}"
        axes.plot(x(curves.best_at), y(best.validation), label=label, **style.BEST)
    if curves.judged_at is not None and curves.judged_at != curves.best_at:
        axes.axvline(x(curves.judged_at), label=f"Judged at {position(diagnosis.judged_at)}", **style.JUDGED)
    for name, level, look in levels:
        axes.axhline(y(level), label=f"{name} {score(level, diagnosis.unit)}", **look)
    _mark_failures(axes, diagnosis, [x(point.at) for point in points if point.validation is None])
    return axes, y


def finish_curves(sheet: Sheet, axes: Axes, curves: Curves) -> None:
    close_plot(sheet, axes, curves.x.titled(curves.x_name))
    sheet.key(axes)


def draw_curves(sheet: Sheet, diagnosis: Diagnosis, curves: Curves) -> None:
    axes, _ = start_curves(sheet, diagnosis, curves)
    finish_curves(sheet, axes, curves)


def draw_series(
    axes: Axes, x: Scale, y: Scale, points: Sequence[tuple[float, float | None]], label: str, look: style.Style
) -> None:
    places = [(x(at), y(value)) for at, value in points if value is not None]
    if len(places) * _MARKER_SPACING > axes.get_position().width:
        look = {**look, "marker": "none", "linewidth": 1.6}
    if places:
        axes.plot(*zip(*places, strict=True), label=label, **look)


def _mark_failures(axes: Axes, diagnosis: Diagnosis, places: Sequence[float]) -> None:
    """Along the edge where scores are worst."""
    slots = axes.get_position().width / _MARKER_SPACING
    spaced = list({round(place * slots): place for place in reversed(places)}.values())
    if spaced:
        edge = 0.02 if diagnosis.higher_is_better else 0.98
        axes.plot(spaced, [edge] * len(spaced), label="Failed", **style.FAILED)
