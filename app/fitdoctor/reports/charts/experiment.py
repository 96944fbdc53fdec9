"""The validation curves of an experiment's runs, together."""

from dataclasses import replace
from statistics import median_low

from fitdoctor.reports.charts import style
from fitdoctor.reports.charts.scales import for_positions, for_scores
from fitdoctor.reports.charts.sheet import Sheet
from fitdoctor.reports.experiment import names_of, ranked, trouble
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.next_run import ExperimentTable
from fitdoctor.schemas.numerals import score

# How many times the usual run's distance from the best score the axis reaches, before it cuts a run off.
_FURTHEST = 3


def draw_experiment(sheet: Sheet, diagnosis: Diagnosis, experiment: ExperimentTable) -> None:
    curves = [
        (run, points)
        for run in ranked(experiment)
        if (points := [(x, y) for x, y in zip(run.x or (), run.curve or (), strict=False) if y is not None])
    ][: len(style.RUNS)]
    if len(curves) < 2:
        return
    better = max if experiment.higher_is_better else min
    best_at, best = better(curves[0][1], key=lambda point: point[1])
    distances = [max(abs(y - best) for _, y in points) for _, points in curves]
    # The lower middle, so that of two runs the wild one does not set the scale.
    reach = _FURTHEST * max(distances[0], median_low(distances)) or max(distances)
    near = [y for _, points in curves for _, y in points if abs(y - best) <= reach]
    ranked_by = diagnosis.model_copy(update={"unit": experiment.unit, "higher_is_better": experiment.higher_is_better})
    y = for_scores(ranked_by, near, best)
    x = for_positions([at for _, points in curves for at, _ in points], may_be_log=False)
    some = f"{len(curves)} of {len(experiment.runs):,} runs, " if len(curves) < len(experiment.runs) else ""
    sheet.heading("The runs together", f"validation {y.titled(experiment.metric)}; {some}best first")
    plot = sheet.plot(x, y, diagnosis.parameter or "step")
    names = names_of(experiment)
    looks = [
        replace(look, marker="circle") if len(points) == 1 else look
        for (_, points), look in zip(curves, style.RUNS, strict=False)
    ]
    for place, ((run, points), look) in enumerate(zip(curves, looks, strict=True), 1):
        is_off = not any(0 <= y(value) <= 1 for _, value in points)
        notes = filter(None, (score(run.validation, experiment.unit), trouble(run), "off the scale" * is_off))
        plot.key[f"{place}. {names[run.name]}: {', '.join(notes)}"] = look
    # The best is painted last, over the others.
    for (_, points), look in reversed([*zip(curves, looks, strict=True)]):
        plot.line(points, look)
    plot.marks([(best_at, best)], style.BEST)
    sheet.key(columns=True)
