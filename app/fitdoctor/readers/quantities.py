"""What a pair of columns measures, and which quantity says most about a fit."""

from typing import Any

import numpy as np

from fitdoctor.readers.names import Meaning, shared_start, words
from fitdoctor.readers.table import Column, Numbers, Table
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.quoting import quoted

# Views of one run, the most telling first: a loss turns before a rate does.
_ORDER = (
    *("loss", "log_loss", "mse", "rmse", "mae", "perplexity"),
    *(
        "accuracy",
        "error_rate",
        "balanced_accuracy",
        "roc_auc",
        "f1",
        "r2",
        "map",
        "average_precision",
        "jaccard",
        "dice",
    ),
)


def preference(meaning: Meaning) -> tuple[int, int, str]:
    """Lower is better. Qualified names of one metric tie, as box_loss and cls_loss do, and only the user can choose."""
    if meaning.metric is None:
        return 3 if meaning.quantity in ("", "score") else 4, 0, ""
    name = meaning.metric.name
    tier = (0 if not meaning.qualifier else 1) if name == "loss" else (1 if not meaning.qualifier else 2)
    place = _ORDER.index(name) if name in _ORDER else len(_ORDER)
    return tier, place, "" if meaning.qualifier else meaning.quantity


def same_quantity(train: Meaning, validation: Meaning) -> bool:
    """For two columns that the user paired: whether their names leave room for that."""
    if train.metric is None or validation.metric is None:
        return True
    return train.metric == validation.metric and (
        train.qualifier == validation.qualifier or not (train.qualifier and validation.qualifier)
    )


def contradicts(meaning: Meaning, name: str) -> bool:
    """Whether a column's name rules out this metric. "loss" and "error" are vague, and leave room for any loss."""
    own, asked = meaning.metric, find_metric(name)
    if own is None or asked is None or own == asked:
        return False
    is_vague = "loss" in (own.name, asked.name) or meaning.quantity.endswith("error")
    return own.higher_is_better != asked.higher_is_better or not is_vague


def describe_metric(table: Table, columns: list[Column]) -> dict[str, Any]:
    """The request's fields that say what the scores are, from the names of the columns that hold them."""
    column = next((column for column in columns if column.meaning.metric), columns[0])
    meaning, metric = column.meaning, column.meaning.metric
    scores = np.concatenate([column.numbers for column in columns])
    scores = scores[np.isfinite(scores)]
    in_percent = "%" in column.name or not {"percent", "pct"}.isdisjoint(words(column.name))
    if metric and meaning.quantity.endswith("error") and metric.is_rate and not in_percent and table.family is None:
        is_rate = bool(((scores >= 0) & (scores <= 1)).all())
        table.repairs.append(f'Took "error" for {"an error rate" if is_rate else "a loss"}; set metric if it is not.')
        return {"metric": "error_rate" if is_rate else "loss"}
    if metric:
        return {"metric": metric.name} | (
            {"unit": "percent"} if in_percent and metric.is_rate and (scores > 1).any() else {}
        )
    if meaning.quantity.endswith("score"):
        return _unnamed_score(table, scores)
    if not meaning.quantity or not meaning.side:
        raise InputError(
            f"metric: {quoted(column.name)} does not say what it measures. Set it, such as accuracy or loss."
        )
    return {"metric": meaning.quantity}


def _unnamed_score(table: Table, scores: Numbers) -> dict[str, Any]:
    """By scikit-learn's rules: higher is better, a loss is negated, and accuracy, R² and their like end at 1."""
    fields: dict[str, Any] = {"metric": "score", "higher_is_better": True}
    kind = "one where higher is better"
    if (scores <= 0).all():
        kind, fields = "a negated loss", {"metric": "neg_loss"}
    elif (scores <= 1).all():
        kind, fields = "one whose best is 1", fields | {"unit": "fraction"}
    table.repairs.append(f"The score has no known name, and was taken for {kind}; set metric to say what it is.")
    return fields


def _in_range(rate: Column) -> bool:
    return not ((rate.numbers < 0) | (rate.numbers > 100)).any()


def choose_secondary(table: Table, validation: Column) -> Column | None:
    """A rate on the same held-out data, to stand beside a loss."""
    judged = validation.meaning
    if judged.metric is None or judged.metric.is_rate or judged.metric.higher_is_better:
        return None

    def fits(column: Column) -> bool:
        meaning = column.meaning
        is_rate = meaning.metric is not None and meaning.metric.is_rate and _in_range(column)
        is_vague = meaning.quantity == "error" and table.family is None
        is_held_out = meaning.side in (judged.side, "validation") and column.run == validation.run
        return is_rate and is_held_out and not is_vague and not meaning.is_fold

    def rank(column: Column) -> tuple[Any, ...]:
        meaning = column.meaning
        shared = shared_start([column.name, validation.name])
        return meaning.qualifier != judged.qualifier, meaning.second_choice, preference(meaning)[1], -shared

    return min(filter(fits, table.scores()), key=rank, default=None)
