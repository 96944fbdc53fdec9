"""The evaluation results of XGBoost, LightGBM and CatBoost: for each data set, a list per metric."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from fitdoctor.readers.cells import read_records
from fitdoctor.readers.frameworks import Framework, Order
from fitdoctor.readers.names import meaning_of, plain, without_sides
from fitdoctor.readers.table import Column, Table, require_room
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import quoted

_FIX = "Put both the training and the validation data in eval_set, evals or valid_sets."
_NUMBERED_SET = re.compile(r"(?P<set>(?:validation|valid)_\d+)[-/_ .](?P<metric>.+)", re.IGNORECASE)
# Names that only this library writes.
_SIGNS = {
    "catboost": re.compile(r"learn/.+", re.IGNORECASE),
    "lightgbm": re.compile(r"valid_\d+\W.+|.+\W(?:binary|multi)_(?:logloss|error).*|.+-stdv|.+/l[12]", re.IGNORECASE),
    "xgboost": re.compile(r"validation_\d+\W.+|\w+[-/](?:m?logloss|merror|aucpr)|train-.+-mean", re.IGNORECASE),
}
# Objectives that are reported under their own name.
_LOSS = re.compile(r"multiclass.*|.*quantile.*|.*nloglik.*|fair|gamma|tweedie.*|mphe|xentropy|expectile.*|logcosh")
# Boosting lowers its training loss at almost every round, so a set whose loss ends this far above its best is held out.
_RISE = 1.01


def adapt(table: Table) -> bool:
    names = [column.known_as for column in table if not column.meaning.is_fold]
    library = next((library for library, sign in _SIGNS.items() if any(map(sign.fullmatch, names))), None)
    if library is None:
        return False
    table.recognise(library, "gradient_boosting", _FIX)
    _name_numbered_sets(table)
    for column in table.scores():
        if not column.meaning.metric and _LOSS.fullmatch(plain("".join(without_sides(column.known_as)))):
            column.alias = f"{column.meaning.side}/loss"
    return True


def _name_numbered_sets(table: Table) -> None:
    sets: defaultdict[str, dict[str, Column]] = defaultdict(dict)
    for column in table:
        if found := _NUMBERED_SET.fullmatch(column.known_as):
            sets[found["set"]][found["metric"]] = column
    training = None
    if len(sets) > 1 and not any(column.meaning.side == "train" for column in table.scores()):
        training = next((name for name in sorted(sets) if not _rises(sets[name])), None)
    if training:
        table.repairs.append(f"The sets are only numbered. Took {quoted(training)} for the training data.")
    for name, metrics in sets.items():
        for metric, column in metrics.items():
            column.alias = f"{'train' if name == training else 'val'}/{metric}"


def _rises(metrics: dict[str, Column]) -> bool:
    for name, column in metrics.items():
        metric = meaning_of(name).metric
        if metric and not metric.higher_is_better and not metric.is_rate and len(column):
            return bool(column.numbers[-1] > _RISE * column.numbers.min())
    return False


_SIDES = {"learn": "train", "test": "val"}


def read_training(document: dict[str, Any]) -> Table | None:
    meta, iterations = document.get("meta"), document.get("iterations")
    if not (isinstance(meta, dict) and isinstance(iterations, list) and "learn_metrics" in meta):
        return None
    try:
        aliases = _aliases(meta)
        table = read_records(dict(_scores(iteration, aliases)) for iteration in iterations)
    except (KeyError, TypeError, AttributeError):
        raise InputError("This CatBoost log is incomplete. Send catboost_training.json as CatBoost wrote it.") from None
    by_name = {name: alias for names in aliases.values() for name, alias in names.items()}
    for column in table:
        column.alias = by_name.get(column.name, "")
    table.recognise("catboost", "gradient_boosting", "Pass an eval_set to fit().")
    return table


def _aliases(meta: dict[str, Any]) -> dict[str, dict[str, str]]:
    """For each set, its columns in order, with what each means."""
    aliases = {}
    for group, side in _SIDES.items():
        sets, metrics = meta.get(f"{group}_sets", []), meta.get(f"{group}_metrics", [])
        require_room(len(sets) * len(metrics))
        for name in sets:
            # Cross-validation names its sets fold_0_test and so on, which says all.
            prefix = name if meaning_of(name).is_fold else side
            aliases[name] = {f"{name}/{metric['name']}": f"{prefix}/{_quantity(metric)}" for metric in metrics}
    return aliases


def _quantity(metric: dict[str, Any]) -> str:
    name: str = metric["name"].partition(":use_weights=true")[0]
    if meaning_of(name).metric:
        return name
    return "loss" if name == "MultiClass" else f"{name} {'score' if metric['best_value'] == 'Max' else 'loss'}"


def _scores(iteration: dict[str, Any], columns: dict[str, dict[str, str]]) -> Iterator[tuple[str, Any]]:
    yield "iteration", iteration["iteration"]
    for name, scores in iteration.items():
        # With metric_period, some iterations list fewer scores, and nothing says which.
        if name in columns and len(scores) == len(columns[name]):
            yield from zip(columns[name], scores, strict=True)


FRAMEWORK = Framework(Order.GENERAL, adapt, read_training)
