"""Stand-ins have the attributes of the real classes, which are too heavy to be installed for these tests."""

import io
from enum import Enum
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from fitdoctor import InputError, diagnose_log
from tests.readers.printed.support import read
from tests.readers.printed.test_styles import HELD, TRAIN

HISTORY = {"loss": TRAIN, "val_loss": HELD}
FRAME = pd.DataFrame(HISTORY)
EVALS = {"validation_0": {"logloss": TRAIN}, "validation_1": {"logloss": HELD}}
STEPS = [{"step": n, name: values[n]} for n in range(9) for name, values in (("loss", TRAIN), ("eval_loss", HELD))]
OBJECTS = {
    "DataFrame": FRAME,
    "indexed DataFrame": FRAME.rename_axis("epoch").assign(history="a"),
    "sparse DataFrame": pd.DataFrame(STEPS),
    "dicts": FRAME.to_dict("records"),
    "arrays": {name: np.array(values, np.float32) for name, values in HISTORY.items()},
    "numpy scalars": [{"loss": np.float32(t), "val_loss": np.array(v)} for t, v in zip(TRAIN, HELD, strict=True)],
    "History": SimpleNamespace(history=HISTORY, epoch=list(range(9))),
    "Keras model": SimpleNamespace(history=SimpleNamespace(history=HISTORY)),
    "evals_result": EVALS,
    "booster": SimpleNamespace(evals_result_=EVALS),
    "Trainer": SimpleNamespace(state=SimpleNamespace(log_history=STEPS, best_metric=None)),
    "Learner": SimpleNamespace(
        recorder=SimpleNamespace(metric_names=["epoch", "train_loss", "valid_loss", "time"], values=FRAME.to_numpy())
    ),
    "text file": io.StringIO(FRAME.to_csv()),
    "binary file": io.BytesIO(FRAME.to_csv().encode()),
}


@pytest.mark.parametrize("name", OBJECTS)
def test_a_history(name):
    history = read(OBJECTS[name]).observation
    assert (history.train, history.validation) == (approx(TRAIN), approx(HELD))


def test_a_path(tmp_path):
    FRAME.to_csv(tmp_path / "log.csv")
    assert diagnose_log(tmp_path / "log.csv").best.validation == 0.7


def test_a_fitted_search_names_its_scorer():
    grid = [{"max_depth": [1, 2, None]}, {"min_samples_leaf": [40]}]
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, scoring="balanced_accuracy", cv=3)
    sweep = read(search.fit(*load_iris(return_X_y=True))).observation
    assert sweep.metric == "balanced_accuracy"
    assert np.mean(sweep.validation, axis=1) == approx(search.cv_results_["mean_test_score"])


def test_a_study():
    names = Enum("names", "MAXIMIZE COMPLETE FAIL")
    trials = [
        SimpleNamespace(number=n, state=names.COMPLETE, values=[v], params={"depth": n}) for n, v in enumerate(HELD)
    ]
    failed = SimpleNamespace(number=9, state=names.FAIL, values=None, params={})
    sweep = read(SimpleNamespace(study_name="a", directions=[names.MAXIMIZE], trials=[*trials, failed])).observation
    assert (sweep.higher_is_better, sweep.values, sweep.validation) == (True, list(range(9)), HELD)


def test_an_object_that_holds_no_log():
    circle = []
    circle.append(circle)
    for log, cause in (
        (3, "int holds no log"),
        (None, "no log"),
        (GridSearchCV(Ridge(), {}), "Fit it"),
        (circle, "JSON"),
    ):
        with pytest.raises(InputError, match=cause):
            diagnose_log(log)
