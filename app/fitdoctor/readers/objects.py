"""A framework's own objects as the bytes of a log. Each is known by its attributes, so no framework is imported."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from fitdoctor.readers.formats.databases import constraint_columns, objective_columns, pack
from fitdoctor.readers.frames import flat_frame
from fitdoctor.schemas.errors import InputError

# Where a fitted model, a callback or a result keeps its log.
_HOLDERS = ("history", "metrics_dataframe")
# What XGBoost trains where n_estimators is None.
_DEFAULT_ROUNDS = 100


def to_bytes(log: Any) -> bytes:
    if isinstance(log, Mapping | list | tuple):
        return _as_json(log)
    if isinstance(log := flat_frame(log), dict):
        from fitdoctor.readers.dataset import table_bytes

        return table_bytes(log)
    # A DataFrame has an attribute for each column, so it is asked first.
    if callable(write := getattr(log, "to_csv", None) or getattr(log, "write_csv", None)):
        return str(write()).encode(errors="replace")
    if callable(read := getattr(log, "read", None)):
        return content.encode(errors="replace") if isinstance(content := read(), str) else bytes(content)
    if hasattr(log, "trials") and hasattr(log, "directions"):
        return pack("optuna", [{"name": log.study_name, "rows": _trials(log)}])
    if (held := _held_by(log)) is not None and held is not log:
        return to_bytes(held)
    hint = "Fit it with validation data first, or pass" if hasattr(log, "fit") else "Pass"
    raise InputError(
        f"This {type(log).__name__} holds no log. {hint} a path, the log's text or bytes, a DataFrame, a list of "
        "dicts, a Keras History, a fitted search or an evals_result."
    )


def _held_by(owner: Any) -> object:
    """The log within a fitted model, a trainer or a result."""
    if hasattr(owner, "cv_results_"):
        return _name_scores(owner.cv_results_, getattr(owner, "scoring", None))
    if hasattr(state := getattr(owner, "state", owner), "log_history"):
        return vars(state)
    if hasattr(recorder := getattr(owner, "recorder", owner), "metric_names") and hasattr(recorder, "values"):
        # fastai names the epoch and the time too, but keeps only the scores.
        return [dict(zip(recorder.metric_names, (n, *row), strict=False)) for n, row in enumerate(recorder.values)]
    if callable(method := getattr(owner, "get_dataframe", None)):
        return method()
    if results := getattr(owner, "evals_result_", None):
        return {"evals_result": results, **_rounds(owner)}
    found = (getattr(owner, name, None) for name in _HOLDERS)
    return next((held for held in found if held is not None and not (isinstance(held, Mapping) and not held)), None)


def _rounds(booster: Any) -> dict[str, int | None]:
    """The round that a fitted booster predicts with, as its library counts, and how many were planned."""
    if hasattr(booster, "tree_count_"):
        settings, kept = booster.get_all_params(), booster.tree_count_ - 1
        if booster.get_params().get("metric_period", 1) == 1:
            return {"best_iteration": kept, "n_estimators": settings.get("iterations")}
        # CatBoost then lists only some of the rounds, and not which.
        return {"best_iteration": None if kept == booster.best_iteration_ else kept}
    # Without early stopping, LightGBM's is 0 and XGBoost has none. A linear model has no rounds to go back to.
    kept = getattr(booster, "best_iteration_", None) or getattr(booster, "best_iteration", None)
    is_linear = getattr(booster, "booster", None) == "gblinear"
    planned = getattr(booster, "n_estimators", None) or _DEFAULT_ROUNDS
    return {"best_iteration": None if is_linear else kept, "n_estimators": planned}


def _as_json(log: object) -> bytes:
    try:
        return to_json(log, fallback=_plain)
    except PydanticSerializationError as error:
        raise InputError(f"This log cannot be written as JSON ({error}). Keep only numbers and text in it.") from None


def _plain(value: Any) -> object:
    """Arrays and tensors as numbers, and anything else, such as an estimator among the parameters, as its text."""
    if callable(convert := getattr(value, "tolist", None)):
        return convert()
    return _plain(value.numpy()) if callable(getattr(value, "numpy", None)) else str(value)


def _name_scores(results: Mapping[str, Any], scoring: object) -> dict[str, Any]:
    """With one scorer the columns say only "score", though the search knows which."""
    name = scoring if isinstance(scoring, str) else "score"
    return {re.sub(r"(?:(?<=_test_)|(?<=_train_))score$", name, key): values for key, values in results.items()}


def _trials(study: Any) -> list[dict[str, Any]]:
    columns = objective_columns(len(study.directions), getattr(study, "metric_names", None))
    shared = {f"direction of {column}": way.name for column, way in zip(columns, study.directions, strict=True)}
    return [
        {"number": trial.number, "state": trial.state.name, **shared}
        | dict(zip(columns, trial.values or (), strict=False))
        | {f"params_{name}": str(value) for name, value in trial.params.items()}
        | constraint_columns(getattr(trial, "system_attrs", {}))
        for trial in study.trials
    ]
