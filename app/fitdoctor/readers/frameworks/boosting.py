"""The evaluation results of XGBoost, LightGBM and CatBoost: for each data set, a list per metric."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from fitdoctor.readers.cells import read_records
from fitdoctor.readers.formats.json_documents import read_document
from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.names import counter_kind, meaning_of, plain
from fitdoctor.readers.table import Column, Event, Table, require_room
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_COUNT, MAX_RUNS
from fitdoctor.schemas.log import Side
from fitdoctor.schemas.quoting import quoted

_FIX = "Put both the training and the validation data in eval_set, evals or valid_sets."
_CATBOOST_FIX = "Pass an eval_set to fit()."
_KEPT_BEST = "Took the best iteration as kept. If use_best_model was off, set restores_best to false."
# The name of a set, then that of a metric. The cv functions end in -mean and -std.
_COLUMN = re.compile(
    r"(?P<set>(?:validation|valid)_\d+(?=[-/_ .])|.+(?=/)|[a-z]+(?=[- ]))[-/_ .](?P<metric>.+?)(?:-mean)?",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(?:validation|valid)_\d+", re.IGNORECASE)
_LIGHTGBM_METRICS = (
    r"(?:binary|multi)_(?:logloss|error).*|auc_mu|gamma_deviance|cross_entropy_lambda|kullback_leibler|.+-stdv"
)
_XGBOOST_METRICS = r"m?logloss|merror|aucpr|mphe|.+-nloglik.*|gamma-deviance|interval-regression-accuracy"
# Names that only this library writes.
_SIGNS = {
    "catboost": re.compile(r"learn/.+"),
    "lightgbm": re.compile(rf"valid_\d+\W.+|.+\W(?:{_LIGHTGBM_METRICS})"),
    "xgboost": re.compile(rf"validation_\d+\W.+|d(?:train|valid)\W.+|\w+[-/](?:{_XGBOOST_METRICS})|train-.+-mean"),
}
# A network's log may have these names too, but it counts epochs or steps, which evals_result does not.
_LIGHTGBM_HINTS = re.compile(
    r".+/(?:l[12]|fair|poisson|gamma|tweedie|quantile)|training/(?:auc|rmse|huber|mape|r2|average_precision|.+@\d+)"
)
# Built-in metrics whose names are not known, or would be taken for another's. Likelihoods may lie below zero.
_RENAMED = {"pre": "precision", "precisionat": "precision", "recallat": "recall", "totalf1": "f1", "multiclass": "loss"}
_LOWER_IS_BETTER = re.compile(
    r".*nloglik|.*quantile|expectile|fair(?:loss)?|gamma|tweedie|mphe|xent\w+|crossentropylambda|kullbackleibler|logcosh"
    r"|lq|focal|multiclassonevsall|rmsewithuncertainty|multirmse\w*|rmspe|survivalaft|pairlogit\w*|querysoftmax|numerrors"
)
_HIGHER_IS_BETTER = re.compile(
    r"ams|cox|(?:filtered)?dcg|f|loglikelihoodofprediction|normalizedgini|pfound|averagegain|queryaverage"
)
# Boosting lowers its training error at almost every round, so a set that ends this far above its best is held out.
_RISE = 1.01
# LightGBM only numbers its training set if it was given a copy. Only an error that falls this much further shows that.
_PLAINLY_TRAINED = 0.5
# CatBoost scores its training data a little differently as an evaluation set, but within this share.
_SAME_DATA = 0.002
# Nothing in an evals_result says that it stopped early. It shows by ending as many rounds after its best as people
# wait, at a number of rounds that nobody would plan.
_PATIENCE = re.compile(r"5|[12][05]|[34]0|\d*[05]0")
_PLANNED = re.compile(r"\d0|15|\d*(?:[05]0|[27]5)")
_STOPPED = (
    "The run ends {} rounds after its best, so it was taken as stopped early, with the best round kept. "
    "If you predict with every tree, as XGBoost's own Booster does, set restores_best to false."
)

Sets = dict[str, dict[str, Column]]


def adapt(table: Table) -> bool:
    if table.format == "catboost" and "iteration" in table.columns:
        return True
    library = "catboost" if table.format == "catboost" else _find_library(table)
    if library is None:
        return False
    table.recognise(library, _CATBOOST_FIX if library == "catboost" else _FIX)
    table.family = "gradient_boosting"
    sets: Sets = defaultdict(dict)
    for column in table:
        # An outer key that says nothing of a side was taken for a run, but here it is the user's name for a set.
        name = column.name if column.run and not column.meaning.side else column.known_as
        found = _COLUMN.fullmatch(name)
        is_score = not (column.meaning.is_fold or name.endswith(("-std", "-stdv")) or counter_kind(name))
        if found and is_score and (meaning_of(found["set"]).side or name != column.known_as):
            sets[found["set"]][found["metric"]] = column
            column.run = column.run if name == column.known_as else ""
    for name, side in _find_sides(table, sets, library).items():
        for metric, column in sets[name].items():
            _annotate(column, side, metric, library)
            column.set_name = name
    is_counted = any(counter_kind(column.known_as) for column in table)
    if library == "lightgbm" and not is_counted:
        # LightGBM counts its rounds from 1, as best_iteration does. The other two count from 0.
        table.add(Column("round", np.arange(table.length), np.arange(1.0, table.length + 1)))
    if library == "catboost":
        watch_last_set(table)
        is_known = is_counted or any(event.kind == "kept" for event in table.events)
        table.events += [] if is_known else [Event("kept")]
    else:
        table.events = table.events or list(_early_stops(table, sets, library))
    return True


def watch_last_set(table: Table) -> None:
    """CatBoost's last evaluation set is judged first. An earlier one that repeats the training scores is no set."""
    held_out = [column for column in table.scores() if column.set_name and column.meaning.side != "train"]
    trained = {column.meaning.quantity: column for column in table.scores() if column.meaning.side == "train"}
    last = max((column.set_name for column in held_out), key=lambda name: (len(name), name), default="")
    copies = {
        column.set_name
        for column in held_out
        if (train := trained.get(column.meaning.quantity)) is not None
        and np.allclose(column.at(train.rows), train.numbers, rtol=_SAME_DATA, atol=0)
    } - {last}
    table.repairs += [f"Took {quoted(name)} for the training data, whose scores it repeats." for name in sorted(copies)]
    for column in (column for column in held_out if column.set_name != last):
        del table.columns[column.name]
        if column.set_name not in copies:
            table.add(column)
        elif column.meaning.quantity not in trained:
            table.add(replace(column, alias=f"train/{column.known_as.partition('/')[2]}"))


def _early_stops(table: Table, sets: Sets, library: str) -> Iterator[Event]:
    """XGBoost watches the last metric of its last set, and LightGBM each metric of each held-out set."""
    held_out = [{name: c} for own in sets.values() for name, c in own.items() if c.meaning.side != "train"]
    watched = held_out if library == "lightgbm" else held_out[-1:]
    counter = next((column for column in table if counter_kind(column.known_as)), None)
    every = np.arange(table.length)
    rounds = every if counter is None else counter.at(every)
    starts = np.flatnonzero(np.diff(rounds, prepend=np.inf) <= 0).tolist()
    curves = [errors for errors in map(_errors, watched) if len(errors) == table.length]
    for start, end in pairwise([*starts[-MAX_RUNS:], table.length]):
        if rounds[start] > 1 or (np.diff(rounds[start:end]) != 1).any() or _PLANNED.fullmatch(str(end - start)):
            continue
        waits = (end - start - 1 - int(errors[start:end].argmin()) for errors in curves)
        if waited := next((wait for wait in waits if _PATIENCE.fullmatch(str(wait))), None):
            yield Event("kept", float(rounds[end - 1] - waited), row=end - 1, note=_STOPPED.format(waited))
            yield Event("stopped_early", row=end - 1)


def _find_library(table: Table) -> str | None:
    names = {name.lower() for c in table if not c.meaning.is_fold for name in (c.name, c.known_as)}
    signs = [*_SIGNS.items(), *([] if table.named("epoch", "step") else [("lightgbm", _LIGHTGBM_HINTS)])]
    return next((library for library, sign in signs if any(map(sign.fullmatch, names))), None)


def _annotate(column: Column, side: str, metric: str, library: str) -> None:
    """Give it a name that says what it measures. What follows @ or : is a parameter of the metric."""
    name, parameters = re.split("[@:]|$", metric.replace(":use_weights=true", ""), maxsplit=1)
    known = plain(name)
    if known == "err" and library == "catboost":
        name = "expected reciprocal rank"
    elif _LOWER_IS_BETTER.fullmatch(known):
        name = f"{known} loss"
    elif _HIGHER_IS_BETTER.fullmatch(known):
        name, column.higher_is_better = known, True
    elif not meaning_of(name).metric and column.higher_is_better is False:
        name = f"{known} loss"
    # One word, so that a parameter such as "max" or "size" is not taken for a statistic.
    column.alias = f"{side}/{f'at{plain(parameters)} ' if parameters else ''}{_RENAMED.get(known, name)}"


def _find_sides(table: Table, sets: Sets, library: str) -> dict[str, Side]:
    """The order of eval_set says nothing, so the scores must show which of the unnamed sets is the training data."""
    sides = {name: None if _NUMBERED.fullmatch(name) else meaning_of(name).side for name in sets}
    unnamed = [name for name, side in sides.items() if side is None]
    if len(sets) > 1 and unnamed and "train" not in sides.values():
        left = {name: _error_left(sets[name]) for name in sets}
        trained = [name for name in unnamed if not _rises(sets[name])]
        first = min(trained, key=left.__getitem__, default=None)
        bar = min((left[name] for name in sets if name != first), default=math.inf)
        is_plain = first is not None and left[first] < _PLAINLY_TRAINED * bar
        if first is not None and (is_plain or library != "lightgbm"):
            sides[first] = "train"
            table.repairs.append(
                f"No set is named as the training data. Took {quoted(first)} for it, because it improves most."
            )
    return {name: side or "validation" for name, side in sides.items()}


def _errors(metrics: dict[str, Column]) -> np.ndarray[Any, Any]:
    """A set's errors by its last metric, which is the one that early stopping watches."""
    name, column = next(reversed(metrics.items()))
    probe = Column(name, column.rows, column.numbers)
    _annotate(probe, "val", name, "")
    metric, values = probe.meaning.metric, column.numbers[np.isfinite(column.numbers)]
    if not (metric.higher_is_better if metric else probe.higher_is_better):
        return values
    return (metric.perfect or 0.0 if metric else 0.0) - values


def _error_left(metrics: dict[str, Column]) -> float:
    """The last error as a share of the first. Below zero, where shares mean nothing, its change is used."""
    errors = _errors(metrics)
    if not len(errors):
        return math.inf
    return float(errors[-1] / errors[0] if errors[0] > 0 and errors[-1] >= 0 else np.exp(errors[-1] - errors[0]))


def _rises(metrics: dict[str, Column]) -> bool:
    errors = _errors(metrics)
    return not len(errors) or bool(errors[-1] - errors.min() > (_RISE - 1) * np.abs(errors).max())


def read_training(document: dict[str, Any]) -> Table | None:
    """catboost_training.json, whose head lists the sets and metrics that each iteration has a list of scores for."""
    if isinstance(document.get("evals_result"), dict) and "best_iteration" in document:
        return _read_fitted(document)
    if document.get("learn") == {}:
        # get_evals_result() of a ranker, whose training scores are not computed, so that no column names the library.
        return replace(read_document(document), format="catboost")
    meta, iterations = document.get("meta"), document.get("iterations")
    if not (isinstance(meta, dict) and isinstance(iterations, list) and "learn_metrics" in meta):
        return None
    try:
        sets = {name: group for group in ("learn", "test") for name in meta.get(f"{group}_sets", [])}
        metrics = {name: meta.get(f"{group}_metrics", []) for name, group in sets.items()}
        require_room(sum(map(len, metrics.values())))
        names = {name: [f"{name}/{metric['name']}" for metric in metrics[name]] for name in sets}
        table = read_records(dict(_scores(iteration, names)) for iteration in iterations)
        table.lines.clear()
        for name, group in sets.items():
            # Cross-validation names its sets fold_0_test and so on, which says all.
            side = name if meaning_of(name).is_fold else "train" if group == "learn" else "val"
            for metric, column in zip(metrics[name], map(table.columns.get, names[name]), strict=True):
                if column is not None:
                    column.higher_is_better = {"Max": True, "Min": False}.get(metric["best_value"])
                    column.set_name = "" if side == name else name
                    _annotate(column, side, metric["name"], "catboost")
    except (KeyError, TypeError, AttributeError):
        raise InputError("This CatBoost log is incomplete. Send catboost_training.json as CatBoost wrote it.") from None
    table.recognise("catboost", _CATBOOST_FIX)
    table.family = "gradient_boosting"
    # With an eval_set, CatBoost drops the trees after the best iteration of its last set's first metric.
    tests = [names[name] for name, group in sets.items() if group == "test" and names[name]]
    if tests and not meaning_of(watched := tests[-1][0]).is_fold:
        table.events.append(Event("kept", series=watched, note=_KEPT_BEST))
        watch_last_set(table)
    return table


def _read_fitted(document: dict[str, Any]) -> Table:
    """An evals_result with the round that its model predicts with, and the number of rounds that were planned."""
    results, kept, planned = (document.get(key) for key in ("evals_result", "best_iteration", "n_estimators"))
    table = read_document(results)
    table.format = "catboost" if "learn" in document["evals_result"] else None
    if isinstance(kept, int) and abs(kept) < MAX_COUNT:
        table.events.append(Event("kept", kept))
    is_short = bool(table.events) and isinstance(planned, int) and table.length < planned
    table.events.append(Event("stopped_early" if is_short else "finished"))
    return table


def _scores(iteration: dict[str, Any], columns: dict[str, list[str]]) -> Iterator[tuple[str, Any]]:
    yield "iteration", iteration["iteration"]
    for name, scores in iteration.items():
        # With metric_period, some iterations list fewer scores, and nothing says which.
        if name in columns and len(scores) == len(columns[name]):
            yield from zip(columns[name], scores, strict=True)


FRAMEWORK = Framework(FrameworkOrder.GENERAL, adapt, read_training)
