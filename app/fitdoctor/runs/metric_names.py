"""What the judged series measures, from the names of its columns."""

from typing import Any

import numpy as np

from fitdoctor.runs.pairing import Pair, is_labelled
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.log import Log, LoggedSeries, Numbers
from fitdoctor.schemas.metric import find_metric
from fitdoctor.schemas.omissions import Note
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.reading import FileOptions
from fitdoctor.stats.scale import is_percent

Fields = dict[str, Any]


def metric_fields(log: Log, pair: Pair, options: FileOptions, repairs: list[Note]) -> Fields:
    """The request's fields that say what the scores are."""
    asked = options.metric
    if log.is_search and pair.validation.higher_is_better is not None:
        _require_direction(pair.validation, options)
    if asked and find_metric(asked):
        return {"metric": asked}
    if asked and not is_labelled(pair.validation, asked):
        return {"metric": asked, "higher_is_better": pair.validation.higher_is_better}
    return _describe_metric(log, pair, repairs)


def _require_direction(objective: LoggedSeries, options: FileOptions) -> None:
    """Read the other way round, the study's worst trial would pass for its best."""
    is_maximised, metric = objective.higher_is_better, find_metric(options.metric or "")
    study = f"the study {'maximises' if is_maximised else 'minimises'} {quoted(objective.name)}"
    if metric and metric.higher_is_better != is_maximised:
        raise InputError(
            f"metric: {study}, but {'lower' if is_maximised else 'higher'} is better for {metric.name}. Name what the "
            f"objective returns, such as {'neg_mse' if is_maximised else 'error_rate'}, or leave metric out. If it "
            f"does return {metric.name}, the study searched in the wrong direction."
        )
    if options.higher_is_better not in (None, is_maximised):
        raise InputError(f"higher_is_better: {study}, and this option says the opposite. Leave it out.")


def name_of(series: LoggedSeries) -> str:
    return series.meaning.metric.name if series.meaning.metric else series.meaning.label


def name_other_metric(train: LoggedSeries, validation: LoggedSeries) -> str:
    """A name that sets it apart from the validation metric, and a known one if that is enough."""
    metric, label = train.meaning.metric, train.meaning.label or train.name
    if metric and metric != validation.meaning.metric:
        return metric.name
    return f"training {label}" if metric and label == metric.name else label.replace("_", " ")


def _describe_metric(log: Log, pair: Pair, repairs: list[Note]) -> Fields:
    both = [pair.validation, *([pair.train] if pair.train and pair.comparable else [])]
    series = next((series for series in both if series.meaning.metric), both[0])
    meaning, metric = series.meaning, series.meaning.metric
    scores = np.concatenate([series.values for series in both])
    scores = scores[np.isfinite(scores)]
    if metric and meaning.quantity.endswith("error") and metric.is_rate and not meaning.in_percent and not log.family:
        is_rate = bool(((scores >= 0) & (scores <= 1)).all())
        repairs.append(f'Took "error" for {"an error rate" if is_rate else "a loss"}; set metric if it is not.')
        return {"metric": "error_rate" if is_rate else "loss"}
    if metric:
        in_percent = meaning.in_percent and metric.is_rate and is_percent(scores)
        return {"metric": metric.name} | ({"unit": "percent"} if in_percent else {})
    if series.higher_is_better is not None:
        return {"metric": meaning.label or "score", "higher_is_better": series.higher_is_better}
    if meaning.quantity.endswith("score"):
        return _describe_score(scores, repairs)
    if meaning.quantity in ("", "value") or not meaning.side:
        raise InputError(
            f"metric: {quoted(series.name)} does not say what it measures. Set it, such as accuracy or loss."
        )
    return {"metric": meaning.quantity}


def _describe_score(scores: Numbers, repairs: list[Note]) -> Fields:
    """By scikit-learn's rules: higher is better, a loss is negated, and accuracy, R² and their like end at 1."""
    fields: Fields = {"metric": "score", "higher_is_better": True}
    kind = "one where higher is better"
    if (scores <= 0).all():
        kind, fields = "a negated loss", {"metric": "neg_loss"}
    elif (scores <= 1).all():
        kind, fields = "one whose best is 1", fields | {"unit": "fraction"}
    repairs.append(f"The score has no known name, and was taken for {kind}; set metric to say what it is.")
    return fields
