"""A floor with its interval, beside what the models reached."""

from dataclasses import replace

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.scales import linear
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.schemas.floor import Floor

# A longer bar would flatten the others, and runs off the scale.
_LONGEST = 4


def draw(sheet: Sheet, floor: Floor) -> None:
    floor = floor.in_loss
    blend = floor.curve[-1].error
    errors = {
        "Blend of all models": blend,
        **{model.name[0].upper() + model.name[1:]: model.error for model in floor.models},
        f"Always the {floor.dummy_predicts}": floor.dummy,
    }
    shown = [error for error in errors.values() if error <= (_LONGEST * blend or floor.dummy)]
    x = replace(linear([0, floor.high, *shown]), padding=(0, 0.03))
    sheet.heading("Held-out error, and the part that no model can remove", floor.metric_in_words)
    interval = f"{floor.written(floor.low)} to {floor.written(floor.high)}"
    labels = [(f"Best possible {floor.written(floor.best_possible)}", interval)]
    first, *rows = sheet.rows(x, labels + [(name, floor.written(error)) for name, error in errors.items()])
    first.bar(0, floor.best_possible, style.NOISE, "Noise, as estimated")
    first.span(floor.low, floor.high, style.WHISKER, "90% interval")
    for row, error in zip(rows, errors.values(), strict=True):
        row.bar(0, floor.best_possible, style.NOISE)
        row.bar(floor.best_possible, min(error, x.high), style.VARIANCE, "Error that a better model could avoid")
        if error > x.high:
            row.dots([x.high], style.OFF_SCALE, "Off the scale")
    sheet.key()
