"""Results of every shape that a chart must take, by name."""

import math
from functools import cache

import numpy as np

from fitdoctor.api.answers import REQUEST_TYPES
from fitdoctor.api.sample_requests import REQUESTS
from fitdoctor.decomposition import decompose
from fitdoctor.diagnosis import diagnose
from fitdoctor.schemas.experiment import DecompositionRequest

MARKUP = "<script>alert(1)</script> $\\frac$ | & ]]>"
_RANDOM = np.random.default_rng(0)
_FALLING = 1.5 / np.arange(1, 21) ** 0.7
_STEPS = np.arange(50_000)
_DECAY = 0.3 + 10 * np.exp(-_STEPS / 2000)


def _runs(*names):
    runs = [{"name": name, "train": 15 / (at + 1), "validation": 12 - at % 5} for at, name in enumerate(names)]
    return {"metric": "error_rate", "best_possible": 2, "target": 5, "runs": runs}


def _sweep(parameter, values, train, validation, metric="mse", **others):
    fields = {"parameter": parameter, "values": values, "train": train, "validation": validation}
    return "sweep", {"metric": metric, **fields, **others}


def _pair(kind, train, validation, metric="loss", **others):
    return kind, {"metric": metric, "train": train, "validation": validation, **others}


def _scaled_history(factor):
    return _pair("history", *(factor * np.array(REQUESTS["history"][name]) for name in ("train", "validation")))


OBSERVED = {
    **{kind: (kind, fields) for kind, fields in REQUESTS.items()},
    "intervals": _pair("metrics", 85, 70, "accuracy", best_possible=98, target=90, n_train=800, n_validation=200),
    "unknown floor": _pair("metrics", 6, 8, "error_rate"),
    "validation better": _pair("metrics", 12, 9, "error_rate", best_possible=4),
    "below the floor": _pair("metrics", 0, 156, "mse", best_possible=1),
    "all perfect": _pair("metrics", 0, 0, best_possible=0),
    "no perfect score": _pair("metrics", 31.5, 28, "psnr"),
    "negative loss": _pair("metrics", -3.2, -2.1),
    "huge scores": _pair("metrics", 1e99, 1e100, best_possible=1e98),
    "tiny history": _scaled_history(1e-12),
    "huge history": _scaled_history(1e99),
    "diverged": _pair("history", [1, 0.6, 0.5, 40, 1e9, math.inf, None], [1, 0.7, 0.6, 90, 1e12, math.nan, None]),
    "all failed": _pair("history", [math.nan] * 3, [math.nan] * 3),
    "one point": _pair("history", [0.5], [0.6]),
    "flat": _pair("history", [0.693] * 9, [0.693] * 9),
    "no training": _pair("history", [None] * 4, [0.9, 0.7, 0.6, 0.55]),
    "not comparable": _pair("history", [9, 5, 3, 2], [0.2, 0.4, 0.5, 0.55], "map", train_metric="loss"),
    "forecast": _pair("history", _FALLING, _FALLING + 0.05, context={"model_family": "neural_network"}, target=0.2),
    "seeds and a second metric": _pair(
        "history",
        _FALLING,
        np.add.outer(_FALLING, [0.04, 0.05, 0.08]),
        secondary={"metric": "accuracy", "validation": 100 - 40 * _FALLING},
        forecast_steps=[30, 60, 5000],
    ),
    "validation alone": ("history", {"metric": "accuracy", "validation": 1 - _FALLING / 2, "dummy": 0.5}),
    "long history": _pair(
        "history", _DECAY * _RANDOM.lognormal(0, 0.05, _STEPS.size), _DECAY + _STEPS / 3e5, steps=20 * _STEPS
    ),
    "far forecast": ("learning-curve", {**REQUESTS["learning-curve"], "forecast_sizes": [3200, 16_000, 1e6]}),
    "forecast inside": ("learning-curve", {**REQUESTS["learning-curve"], "forecast_sizes": [300]}),
    "one size": _pair("learning-curve", [0.1], [0.3], sizes=[100]),
    "log sweep": _sweep("alpha", [0, 1e-4, 1e-2, 1, 100, 1e4], [0, 0.1, 0.4, 1, 3, 9], [900, 40, 3, 1.4, 3.2, 9.1]),
    "negative sweep": _sweep("degree", [1, 3, 5, 9], [-2, -0.5, -0.3, -0.01], [-2.2, -0.6, -3, -4e5], "neg_mse"),
    "no limit": _sweep("max_depth", [None, 2, 4, 8], [0, 4, 2, 1], [5, 4.2, 3, None], current="None"),
    "candidates": _sweep(
        "parameters",
        [f"model__learning_rate={rate}, model__max_depth={depth}" for rate in (0.01, 0.1, 1) for depth in range(2, 8)],
        np.linspace(0.8, 1, 18),
        [None, *(0.9 - np.linspace(-0.35, 0.3, 17) ** 2)],
        "accuracy",
        current="model__learning_rate=1, model__max_depth=7",
    ),
    "flags": _sweep("bootstrap", [True, False, None], [1, 0.5, None], [2, 2.5, None]),
    "long sweep": _sweep("C", np.logspace(-3, 3, 5000), np.linspace(3, 1, 5000), 3 + _RANDOM.random(5000)),
    "odd parameter": _sweep("W" * 2000, [1, 2, 3], [3, 2, 1], [4, 3, 5], MARKUP, higher_is_better=False),
    "odd names": ("iterations", _runs(MARKUP, "学習率を下げた" * 20, "W" * 2000, "نموذج أوسع 🙂", "_a\x00\nb")),
    "many runs": ("iterations", _runs(*[None] * 1000)),
}

_SINE = {"kind": "function", "expression": "sin(2*pi*x)", "noise_sd": 0.25, "n_train": 30}
_X = _RANDOM.uniform(-2, 2, 120)
_TABLE = {"kind": "dataset", "x": _X, "y": _X**2 + _RANDOM.normal(0, 0.5, _X.size)}
_LABELS = {**_TABLE, "y": np.where(_TABLE["y"] > 1, "far", "near")}

EXPERIMENTS = {
    "function": (_SINE, "polynomial", range(1, 8), "squared"),
    "wild fit": ({**_SINE, "n_train": 18}, "polynomial", [1, 3, 5, 15], "squared"),
    "one value": (_SINE, "ridge", [0.1], "squared"),
    "no error": ({**_SINE, "expression": "0", "noise_sd": 0}, "polynomial", [0, 1], "squared"),
    "many values": ({**_SINE, "n_train": 200}, "nearest_neighbors", range(1, 201), "squared"),
    "data set": (_TABLE, "nearest_neighbors", [1, 3, 10, 30, 60], "squared"),
    "labels": (_LABELS, "nearest_neighbors", [1, 3, 10, 30, 60], "zero_one"),
}

NAMES = [*OBSERVED, *EXPERIMENTS]


@cache
def result(name):
    if name in OBSERVED:
        kind, fields = OBSERVED[name]
        return diagnose(REQUEST_TYPES[kind](**fields))
    source, family, values, loss = EXPERIMENTS[name]
    model = {"family": family, "values": list(values)}
    return decompose(DecompositionRequest(source=source, model=model, loss=loss, trials=50))
