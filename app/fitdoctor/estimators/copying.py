"""Unfitted copies of a model, which leave the user's own as it is."""

from typing import Any

from sklearn.base import clone

from fitdoctor.decomposition.estimator import seeded

# Each fit has one core, prints nothing and writes no file. None of these changes a score.
_QUIETLY: dict[str, dict[str, Any]] = {
    "xgboost": {"n_jobs": 1},
    "lightgbm": {"n_jobs": 1, "verbose": -1},
    "catboost": {"thread_count": 1, "allow_writing_files": False, "logging_level": "Silent"},
}
# CatBoost takes only one of these and logging_level.
_LOUDNESS = ("verbose", "silent")


def library_of(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


def copy_of(model: Any, **settings: Any) -> Any:
    settings = _QUIETLY.get(library_of(model), {}) | settings
    # scikit-learn cannot clone a CatBoost model that has cat_features.
    if library_of(model) == "catboost":
        return type(model)(**{k: v for k, v in model.get_params().items() if k not in _LOUDNESS} | settings)
    return clone(model).set_params(**settings)


def seeded_copy(model: Any, seed: int) -> Any:
    return seeded(copy_of(model), seed)
