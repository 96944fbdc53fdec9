from pathlib import Path
from typing import NamedTuple

import numpy as np

from fitdoctor import FileOptions, History
from fitdoctor.logs import read_experiment
from fitdoctor.runs.seeds import mean_of
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.observations import NamedSeries, Secondary

LOGS = Path(__file__).with_name("logs")
EXAMPLES = LOGS.parents[2] / "examples"


class Read(NamedTuple):
    observation: object
    source: object
    run: object


def read(log, **options):
    """The run that would be judged, written as the request that says the same."""
    seeds = read_experiment(log, FileOptions(**options)).compared[-1].runs
    run = mean_of("", seeds) if len(seeds) > 1 else seeds[0]
    return Read(as_history(run) if isinstance(run, TrainingRun) else run.request, run.source, run)


def as_history(run):
    def listed(points):
        if points is None:
            return None
        if points.seeds is None:
            return np.where(points.missing, None, points.scores).tolist()
        return np.where(np.isnan(points.seeds), None, points.seeds).tolist()

    def others(model, role, name):
        found = [each for each in run.quantities[1:] if each.role == role and each.name != "test"]
        sides = [
            {name: each.name, "validation": listed(each.validation), "train": listed(each.train)} for each in found
        ]
        return [model(**fields) for fields in sides] or None

    rates = None if run.rates is None else listed(run.validation_points.of(run.rates, np.isnan(run.rates)))
    known = {"model_family": run.family, "restores_best": bool(run.kept and run.kept.step is None)}
    return run.request.as_kind(
        History,
        context=run.request.context.model_copy(update=known),
        steps=run.steps.tolist(),
        step_name=run.step_name,
        train=listed(run.train_points),
        validation=listed(run.validation_points),
        train_metric=run.train_metric,
        secondary=others(Secondary, "metric", "metric"),
        parts=others(NamedSeries, "part", "name"),
        other_sets=others(NamedSeries, "set", "name"),
        test=next((listed(each.validation) for each in run.quantities if each.name == "test"), None),
        learning_rate=rates[-1] if rates and len(set(rates) - {None}) == 1 else rates,
        kept_step=run.kept and run.kept.step,
        forecast_steps=run.request.forecast_steps,
    )


def request(log, **options):
    return read(log, **options).observation


def table(**columns):
    """CSV text, in which None is a blank."""
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)
