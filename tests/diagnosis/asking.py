import numpy as np

from fitdoctor.diagnosis import diagnose
from fitdoctor.schemas.errors import validate
from fitdoctor.schemas.observations import OBSERVATIONS


def ask(kind, **fields):
    return diagnose(validate(OBSERVATIONS[kind], fields))


def scores(train, validation, best_possible=None, metric="error_rate", **fields):
    return ask("metrics", metric=metric, train=train, validation=validation, best_possible=best_possible, **fields)


def codes(items):
    return [item.code for item in items]


def history(train, validation, **fields):
    return ask("history", **{"metric": "loss", "train": train, "validation": validation, **fields})


def falling(start, end, points=20, pace=5):
    return end + (start - end) * np.exp(-pace * np.arange(points) / points)


def noisy(series, size, seed=0):
    return series * np.random.default_rng(seed).lognormal(0, size, len(series))


def accuracy(validation, train=None):
    return {"secondary": {"metric": "accuracy", "validation": validation, "train": train}}
