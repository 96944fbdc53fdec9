"""CatBoost's catboost_training.json. Each set has a list of scores per iteration, which `meta` names in order."""

from collections.abc import Iterator
from typing import Any

from fitdoctor.readers.containers.records import read_records
from fitdoctor.readers.names import meaning_of
from fitdoctor.readers.table import Table, require_room
from fitdoctor.schemas.errors import InputError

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
