"""An answer with a next run and an experiment."""

import math

from fitdoctor.diagnosis import diagnose
from fitdoctor.schemas.next_run import ExperimentTable, NextRun, TriedRun
from fitdoctor.schemas.observations import History

STEPS = [float(step) for step in range(1, 21)]
NEXT = NextRun(
    start_from="run-0",
    settings={"lr": 0.0003, "epochs": 20},
    change="a lower learning rate",
    action="train_longer",
    reason="Lower rates did better.",
    validation=0.3123,
    low=0.28,
    high=0.35,
    p_helps=0.7,
)


def curve(floor):
    return [floor + math.exp(-step / 4) for step in STEPS]


def tried(place, name):
    scores = curve(0.35 + place / 25)
    change = {
        "changed_from": name(place - 1),
        "change": f"lr {place / 1000} to {(place + 1) / 1000}",
        "difference": 0.04,
    }
    return TriedRun(
        name=name(place),
        settings={"lr": (place + 1) / 1000},
        validation=scores[-1],
        verdict="inconclusive",
        is_best=place == 0,
        x=STEPS,
        curve=scores,
        **change if place else {},
    )


def answer(count=12, name="run-{}".format, **fields):
    """The last run is far off the others' scale, and has failed points."""
    runs = [tried(place, name) for place in range(count)]
    wild = {"curve": [1e4 * step if step < 9 else None for step in STEPS], "validation": 1e4, "fault": "crashed"}
    runs[-1] = runs[-1].model_copy(update=wild)
    table = ExperimentTable(metric="loss", higher_is_better=False, unit=None, varied=["lr"], runs=runs[::-1])
    history = History(metric="loss", train=curve(0.3), validation=curve(0.35), settings={"lr": 0.001, "epochs": 20})
    return diagnose(history).model_copy(update={"next_run": NEXT, "experiment": table} | fields)
