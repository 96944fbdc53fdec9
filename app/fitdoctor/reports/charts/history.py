"""A training history."""

from dataclasses import replace

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.curves import HEIGHT, Curves, Scores, as_number, draw_curves, draw_series
from fitdoctor.reports.charts.frames import close_plot, plot
from fitdoctor.reports.charts.scales import Scale, for_positions, linear
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.reports.wording import axis_name
from fitdoctor.schemas.diagnosis import Curve, Diagnosis


def draw_history(sheet: Sheet, diagnosis: Diagnosis, curve: Curve) -> None:
    points = list(map(Scores, curve.x, curve.train, curve.validation))
    x = for_positions(curve.x, may_be_log=False)
    best_at = diagnosis.best.x if diagnosis.best else None
    curves = Curves(
        "Training history", x, axis_name(diagnosis), points, as_number(best_at), as_number(diagnosis.judged_at)
    )
    if all(warning.code != "not_comparable" for warning in diagnosis.warnings):
        draw_curves(sheet, diagnosis, curves)
        return
    # On one axis, the distance between two different quantities would read as a gap.
    draw_curves(sheet, diagnosis, replace(curves, points=[point._replace(train=None) for point in points]))
    _draw_training_alone(sheet, x, curves.x_name, curve)


def _draw_training_alone(sheet: Sheet, x: Scale, x_name: str, curve: Curve) -> None:
    if scores := [value for value in curve.train if value is not None]:
        y = linear(scores)
        sheet.heading("Training score", "another quantity, on its own scale")
        axes = plot(sheet, x, y, HEIGHT / 2)
        draw_series(axes, x, y, list(zip(curve.x, curve.train, strict=True)), "Training", style.TRAINING)
        close_plot(sheet, axes, x_name)
