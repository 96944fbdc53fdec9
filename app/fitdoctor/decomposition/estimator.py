"""The decomposition of any scikit-learn-style estimator, run in this process."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import resample

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.decomposition.moments import Moments, split_squared
from fitdoctor.decomposition.predictions import tally_trials
from fitdoctor.decomposition.votes import Votes, split_zero_one
from fitdoctor.schemas.decomposition import DecompositionPoint
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import Loss


def decompose_estimator(
    estimator: Any,
    x_train: Any,
    y_train: Any,
    x_test: Any,
    y_test: Any,
    *,
    loss: Loss | None = None,
    trials: int = 200,
    seed: int = 0,
    noise_variance: float | None = None,
) -> DecompositionPoint:
    """Refit copies of anything with fit and predict on bootstrap samples, and split their test error.

    The data may be arrays, lists, data frames or sparse matrices. The loss is by default zero_one for a
    scikit-learn classifier, and otherwise squared.
    """
    loss = loss or ("zero_one" if hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator) else "squared")
    if loss not in ("squared", "zero_one"):
        raise InputError('loss: write "squared" or "zero_one".')
    if trials < 2:
        raise InputError("trials: a variance takes at least 2.")
    if loss == "zero_one" and noise_variance is not None:
        raise InputError("noise_variance: it applies only to squared loss. Remove it.")
    targets = np.ravel(y_test)

    def predictions() -> Iterator[Any]:
        rng = np.random.default_rng(seed)
        for _ in range(trials):
            rows_seed, model_seed = rng.integers(2**32, size=2).tolist()
            model = _seeded(clone(estimator, safe=False), model_seed)
            model.fit(*resample(x_train, y_train, random_state=rows_seed))
            predicted = np.ravel(model.predict(x_test))
            if len(predicted) != len(targets):
                raise InputError(f"y_test has {len(targets)} targets, but there are {len(predicted)} predictions.")
            yield predicted

    if loss == "squared":
        tally = tally_trials(Moments, map(_finite, predictions()), trials, len(targets))
        return split_squared(tally, _finite(targets), noise_variance, targets_are_truth=False)[0]
    codes: dict[Any, int] = {}

    def coded(labels: Any) -> Floats:
        return np.array([codes.setdefault(label, len(codes)) for label in labels.tolist()], dtype=float)

    return split_zero_one(tally_trials(Votes, map(coded, predictions()), trials, len(targets)), coded(targets))[0]


def _seeded(model: Any, seed: int) -> Any:
    """Gives a seed to each part that has none, so that the run can be repeated."""
    settings = model.get_params() if hasattr(model, "get_params") else {}
    if unset := [name for name, value in settings.items() if name.endswith("random_state") and value is None]:
        model.set_params(**dict.fromkeys(unset, seed))
    return model


def _finite(values: Any) -> Floats:
    try:
        return np.asarray_chkfinite(values, dtype=float)
    except ValueError:
        raise InputError(
            'Squared loss needs finite targets and predictions. For labels, pass loss="zero_one".'
        ) from None
