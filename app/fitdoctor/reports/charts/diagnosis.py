"""Which panels a diagnosis gets."""

from collections.abc import Sequence

from fitdoctor.reports.charts.breakdown import draw_breakdown
from fitdoctor.reports.charts.curves import ChartPoint, CurveChart, draw_curves, draw_history, draw_learning_curve
from fitdoctor.reports.charts.experiment import draw_experiment
from fitdoctor.reports.charts.scales import for_positions
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.reports.charts.split import draw_run_splits, draw_scores, draw_split
from fitdoctor.reports.charts.sweep import draw_sweep
from fitdoctor.reports.negated import as_loss
from fitdoctor.reports.wording import at
from fitdoctor.schemas.breakdown import RunDiagnosis
from fitdoctor.schemas.diagnosis import Diagnosis

_MOST_RUNS = 8


def draw(sheet: Sheet, diagnosis: Diagnosis) -> None:
    diagnosis = as_loss(diagnosis)
    curve, points = diagnosis.curve, diagnosis.points or []
    if diagnosis.experiment:
        draw_experiment(sheet, diagnosis, diagnosis.experiment)
    if diagnosis.runs:
        _draw_runs(sheet, diagnosis, diagnosis.runs)
    elif curve and any(value is not None for value in (*curve.train, *curve.validation)):
        draw_history(sheet, diagnosis, curve)
    elif any(point.validation is not None for point in points):
        (draw_sweep if diagnosis.kind == "sweep" else draw_learning_curve)(sheet, diagnosis, points)
    train, validation = diagnosis.train, diagnosis.validation
    if not diagnosis.runs and diagnosis.gap is not None and train is not None and validation is not None:
        draw_split(sheet, diagnosis, train, validation, at(diagnosis, diagnosis.judged_at))
    draw_breakdown(sheet, diagnosis)
    if not sheet.plots and validation is not None:
        draw_scores(sheet, diagnosis, validation)
    if not sheet.plots:
        sheet.heading("Nothing to draw", "there is no finite validation score")


def _draw_runs(sheet: Sheet, diagnosis: Diagnosis, runs: Sequence[RunDiagnosis]) -> None:
    if len(runs) > _MOST_RUNS:
        points = [ChartPoint(place, run.train, run.validation) for place, run in enumerate(runs, 1)]
        x = for_positions([1, len(runs)], may_be_log=False)
        draw_curves(sheet, diagnosis, CurveChart(f"All {len(runs):,} runs", x, "run", points))
        sheet.key()
    draw_run_splits(sheet, diagnosis, runs[-_MOST_RUNS:])
