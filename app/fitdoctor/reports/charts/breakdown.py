"""The slices in which a model is worst, beside its score on all examples."""

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.scales import for_scores
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.numerals import count, score

_MOST_SLICES = 8


def draw_breakdown(sheet: Sheet, diagnosis: Diagnosis) -> None:
    if not diagnosis.slices or diagnosis.validation is None:
        return
    slices, unit = diagnosis.slices[:_MOST_SLICES], diagnosis.unit
    scores = [value for each in slices for value in (each.low, each.high, each.train) if value is not None]
    sheet.heading("Where the model is worst", diagnosis.metric)
    labels = [
        (f"{each.column}: {each.value}", f"{score(each.validation, unit)} on {count(each.rows, 'example')}")
        for each in slices
    ]
    for row, each in zip(
        sheet.rows(for_scores(diagnosis, [*scores, diagnosis.validation]), labels), slices, strict=True
    ):
        row.upright(diagnosis.validation, style.JUDGED, f"All held-out examples, {score(diagnosis.validation, unit)}")
        row.span(each.low, each.high, style.WHISKER, "95% interval")
        row.dots([] if each.train is None else [each.train], style.TRAINING, "Training")
        row.dots([each.validation], style.VALIDATION, "Validation")
    sheet.key()
