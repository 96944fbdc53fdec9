"""Which of a run's series is judged, and what each of the others is to it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_SERIES
from fitdoctor.schemas.log import Log, LoggedSeries, Meaning
from fitdoctor.schemas.metric import find_metric, is_loss, rank_for_curve, rank_for_task
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.stats.scale import can_take, is_percent

_SET_WORDS = re.compile(r"ood|oot|out of (?:domain|distribution|time)|external|general|shifted|other|retain")
# A series with under this share of the points that another has was logged for only part of the run.
_ENOUGH_POINTS = 0.5


@dataclass(frozen=True)
class Pair:
    validation: LoggedSeries
    train: LoggedSeries | None
    comparable: bool = True


class Selection(NamedTuple):
    """What each series of a log is to the one that is judged."""

    pair: Pair
    further: Sequence[Pair] = ()
    """Other metrics on the same rows."""
    test: LoggedSeries | None = None
    sets: Sequence[Pair] = ()
    parts: Sequence[Pair] = ()

    @property
    def beside(self) -> list[LoggedSeries]:
        found = [
            series for pair in (*self.further, *self.sets, *self.parts) for series in (pair.validation, pair.train)
        ]
        return [series for series in dict.fromkeys([*found, self.test]) if series and series is not self.pair.train]


def select(log: Log, metric: str | None) -> Selection:
    pair, sets = _choose_pair(log, metric)
    judged = pair.validation
    return Selection(pair, _further_metrics(log, judged), _third_set(log, judged), sets, _possible_parts(log, judged))


def select_training(log: Log, metric: str | None) -> Selection:
    """For a log with no validation: the series to judge, in the place that validation would have."""
    # A blank column is how pandas saves NaN. LLaMA-Factory writes one whether or not it evaluates.
    is_spoilt = (bool(log.unreadable) and log.format != "llama-factory") or any(
        _is_placeholder(series) for series in log.series if series.meaning.side in ("validation", "test")
    )
    known = [
        each for each in _trains(log) if each.meaning.metric and (each.meaning.side or is_loss(each.meaning.metric))
    ]
    asked = [each for each in known if metric and each.meaning.metric == find_metric(metric)]
    series = log.named.get("train") or log.signals.get("reward") or min(asked or known, key=_train_rank, default=None)
    if series is None or log.kind != "history" or (is_spoilt and "reward" not in log.signals):
        raise no_validation(log)
    if series is log.signals.get("reward"):
        series = replace(series, meaning=replace(series.meaning, metric=find_metric("reward"), label="reward"))
    return Selection(Pair(series, None))


def is_validated(log: Log) -> bool:
    """The loss of reward training is little more than its KL term, so there only a held-out reward counts."""
    metrics = [series.meaning.metric for series in held_out(log)]
    if "reward" in log.signals:
        metrics = [metric for metric in metrics if metric and not is_loss(metric)]
    return bool(metrics) or "validation" in log.named


def _choose_pair(log: Log, metric: str | None) -> tuple[Pair, list[Pair]]:
    """The pair to judge, and the pairs of further validation sets. A column that the options name is taken as it is."""
    train, validation = log.named.get("train"), log.named.get("validation")
    if train is not None and train is validation:
        raise InputError("train_column and validation_column name the same column. Name two different ones.")
    if train is not None and validation is not None:
        return Pair(validation, train, _may_match(train.meaning, validation.meaning)), []
    trains = [train] if train is not None else [series for series in _trains(log) if series is not validation]
    first, *rest = [validation] if validation is not None else _choose_validation(log, trains, metric)
    others = [pair_for(log, series) for series in rest[:MAX_SERIES]]
    train = train or _choose_train(trains, first)
    if train is None:
        return Pair(first, None), others
    # A name that says nothing, such as "y2", is the user's word that the two match.
    is_vouched = bool(log.named) and not (train.meaning.is_score and first.meaning.is_score)
    # Beside one plain training series, val_news_loss and val_code_loss name sets, not other quantities.
    are_sets = bool(rest) and train.meaning.metric == first.meaning.metric and not train.meaning.qualifier
    return Pair(first, train, is_vouched or are_sets or _same_quantity(train, first)), others


def pair_for(log: Log, validation: LoggedSeries) -> Pair:
    """With the training series of the same quantity, if there is one."""
    matching = [series for series in _trains(log) if _same_quantity(series, validation) and is_in_range(series)]
    return Pair(validation, min(matching, key=_train_rank, default=None))


def training_loss(log: Log, paired: LoggedSeries | None) -> LoggedSeries | None:
    if paired is not None and is_loss(paired.meaning.metric):
        return paired
    return min((series for series in _trains(log) if is_loss(series.meaning.metric)), key=_train_rank, default=None)


def held_out(log: Log) -> list[LoggedSeries]:
    """The series that could be judged. One test score after a whole curve is only a final check."""
    is_curve = log.kind == "history" and any(len(series) > 1 for series in log.series)
    return [
        series
        for series in log.series
        if series.meaning.side in ("validation", "test")
        and series is not log.named.get("train")
        and not (is_curve and series.meaning.side == "test" and len(series) == 1)
        and not _is_placeholder(series)
    ]


def _further_metrics(log: Log, judged: LoggedSeries) -> list[Pair]:
    """One pair for each other known metric on the same held-out rows: the task's own first, and losses last."""
    by_metric: dict[str, list[LoggedSeries]] = {}
    for series in held_out(log):
        meaning = series.meaning
        # But for a booster's, "error" could be a rate or a loss.
        is_vague = meaning.quantity == "error" and log.family is None
        is_same_set = meaning.side == judged.meaning.side and meaning.set_name == judged.meaning.set_name
        is_other = meaning.metric is not None and meaning.metric != judged.meaning.metric and series is not judged
        if meaning.metric and is_other and is_same_set and not is_vague and is_in_range(series):
            by_metric.setdefault(meaning.metric.name, []).append(series)

    def closeness(series: LoggedSeries) -> tuple[Any, ...]:
        meaning = series.meaning
        return meaning.qualifier != judged.meaning.qualifier, bool(meaning.qualifier), meaning.is_per_batch

    def importance(series: LoggedSeries) -> tuple[Any, ...]:
        is_monitored = any(event.kind == "kept" and event.series == series.name for event in log.events)
        return rank_for_task(series.meaning.metric), not is_monitored, _preference(series.meaning)[1]

    # Several that tie, such as the recall of each class, stand for no one metric.
    closest = (_best(found, closeness) for found in by_metric.values())
    chosen = [first for first, *rest in closest if not (rest and first.meaning.qualifier)]
    return [_in_one_unit(pair_for(log, series)) for series in sorted(chosen, key=importance)]


def _in_one_unit(pair: Pair) -> Pair:
    """Without a training rate that is a fraction beside percentages, or the reverse."""
    metric = pair.validation.meaning.metric
    if pair.train is None or metric is None or not metric.is_rate or not metric.higher_is_better:
        return pair
    return pair if is_percent(pair.train.values) == is_percent(pair.validation.values) else Pair(pair.validation, None)


def unsided_rates(log: Log) -> list[LoggedSeries]:
    """Rates such as a bare "accuracy", in a run that has none on held-out rows."""
    rates = [series for series in log.series if series.meaning.metric and series.meaning.metric.is_rate]
    if log.kind != "history" or any(series.meaning.side == "validation" for series in rates):
        return []
    tested = {series.meaning.quantity for series in rates if series.meaning.side == "test"}
    return [series for series in rates if series.meaning.side is None and series.meaning.quantity not in tested][:1]


def _third_set(log: Log, judged: LoggedSeries) -> LoggedSeries | None:
    """The same quantity on a third set."""
    found = [s for s in log.series if s.meaning.side == "test" and _same_quantity(s, judged) and not _is_placeholder(s)]
    is_third = judged.meaning.side == "validation" and judged is not log.named.get("train")
    return min(found, key=lambda series: series.meaning.is_per_batch) if found and is_third else None


def _possible_parts(log: Log, judged: LoggedSeries) -> list[Pair]:
    """The losses that are named after something, beside one that is not."""
    if not _is_plain_loss(judged.meaning) or judged.meaning.qualifier:
        return []
    parts: dict[str, LoggedSeries] = {}
    for series in sorted(held_out(log), key=lambda series: series.meaning.is_per_batch):
        meaning = series.meaning
        is_same_set = meaning.side == judged.meaning.side and meaning.set_name == judged.meaning.set_name
        if is_same_set and _is_plain_loss(meaning) and meaning.qualifier:
            parts.setdefault(meaning.qualifier, series)
    return [pair_for(log, series) for series in parts.values()] if len(parts) <= MAX_SERIES else []


def _is_plain_loss(meaning: Meaning) -> bool:
    return meaning.metric is not None and meaning.metric.name == "loss"


def is_in_range(series: LoggedSeries) -> bool:
    """Whether the metric that its name gives can take its values, a rate as a fraction or in percent."""
    metric, values = series.meaning.metric, series.values[np.isfinite(series.values)]
    return metric is None or not len(values) or can_take(metric, values)


def _is_placeholder(series: LoggedSeries) -> bool:
    """Loggers write zeros for a loss that was never taken."""
    return series.meaning.quantity.endswith("loss") and not series.values.any()


def _trains(log: Log) -> list[LoggedSeries]:
    return [series for series in log.series if series.meaning.side in ("train", None)]


def _same_quantity(one: LoggedSeries, other: LoggedSeries) -> bool:
    return one.meaning.quantity == other.meaning.quantity


def _may_match(train: Meaning, validation: Meaning) -> bool:
    """For two columns that the user paired: whether their names leave room for one quantity."""
    if train.metric is None or validation.metric is None:
        return True
    return train.metric == validation.metric and (
        train.qualifier == validation.qualifier or not (train.qualifier and validation.qualifier)
    )


def _preference(meaning: Meaning) -> tuple[int, int, str]:
    """Lower is better. Qualified names of one metric tie, as box_loss and cls_loss do."""
    if meaning.metric is None:
        return 3 if meaning.quantity in ("", "score") else 4, 0, ""
    name = meaning.metric.name
    tier = (name != "loss") + bool(meaning.qualifier)
    return tier, rank_for_curve(meaning.metric), name if meaning.qualifier else meaning.quantity


def _choose_validation(log: Log, trains: list[LoggedSeries], metric: str | None) -> list[LoggedSeries]:
    """The series to judge, and after it those of other sets that have as good a claim."""
    every = held_out(log)
    if not every:
        raise no_validation(log)
    of_reward = [series for series in every if "reward" in log.signals and not is_loss(series.meaning.metric)]
    found = _measuring(metric, every) if metric else of_reward or every
    trained = {series.meaning.quantity for series in trains}
    most = max(map(len, [series for series in found if not series.meaning.is_per_batch] or found))

    def rank(series: LoggedSeries) -> tuple[Any, ...]:
        meaning = series.meaning
        is_unpaired, is_sparse = meaning.quantity not in trained, len(series) < _ENOUGH_POINTS * most
        is_unknown = meaning.metric is None and series.higher_is_better is None and bool(meaning.quantity)
        return is_unknown, is_unpaired, is_sparse, meaning.side == "test", _preference(meaning), meaning.is_per_batch

    first, *rest = _distinct(_best(found, rank))
    if first.meaning.metric is None:
        if first.higher_is_better is None and not all(_same_quantity(first, series) for series in rest):
            raise _several("validation", [first, *rest])
        return [first, *(series for series in rest if _same_quantity(first, series))]
    # Those with a training series of their own, such as ndcg@1 and ndcg@5, are other views of the same set.
    sets = [series for series in rest if _same_quantity(series, first) or series.meaning.quantity not in trained]
    if len(sets) < len(rest) and is_loss(first.meaning.metric) and log.family != "gradient_boosting":
        raise _several("validation", [first, *rest])
    return [first, *sets, *(series for series in every if _names_another_set(series, first) and series not in rest)]


def _names_another_set(series: LoggedSeries, judged: LoggedSeries) -> bool:
    """As val2_loss and val_ood_loss do beside val_loss. Most such words name a part of the loss instead."""
    meaning, own = series.meaning, judged.meaning
    is_alike = meaning.metric == own.metric and meaning.side == own.side and meaning.is_per_batch == own.is_per_batch
    is_numbered = meaning.qualifier.isdigit() and meaning.label.startswith(meaning.qualifier)
    return is_alike and not own.qualifier and (is_numbered or bool(_SET_WORDS.fullmatch(meaning.qualifier)))


def _spelling(name: str) -> list[str]:
    """Equal for f1_macro and Macro F1."""
    return sorted(re.findall(r"[a-z]+|\d+", name.lower()))


def is_labelled(series: LoggedSeries, name: str) -> bool:
    """By its metric's label, or by its column's whole name."""
    return _spelling(name) in (_spelling(series.meaning.label), _spelling(series.name))


def _measuring(name: str, found: list[LoggedSeries]) -> list[LoggedSeries]:
    """The series of the metric that the options ask for, or else those that it could be a closer name for."""
    metric = find_metric(name)
    same = [s for s in found if (s.meaning.metric == metric if metric else name.lower() in s.name.lower())]
    exact = [series for series in found if is_labelled(series, name)]
    # A test set that spells the metric as asked does not outrank a validation set that spells it otherwise.
    if all(series.meaning.side == "test" for series in exact) and same:
        exact = []
    fitting = exact or same or [series for series in found if not _contradicts(series.meaning, name)]
    if not fitting:
        raise InputError(
            f"metric: no validation column measures {quoted(name)}. Set metric to one of "
            f"{listed(dict.fromkeys(series.meaning.label for series in found))}."
        )
    return fitting


def _contradicts(meaning: Meaning, name: str) -> bool:
    """Whether a column's name rules out this metric. "loss" and "error" are vague, and leave room for any loss."""
    own, asked = meaning.metric, find_metric(name)
    if own is None or asked is None or own == asked:
        return False
    # Nobody trains on a rate such as the word error rate, so a loss is never one.
    is_either_loss = "loss" in (own.name, asked.name) and not (own.is_rate or asked.is_rate)
    is_vague = is_either_loss or meaning.quantity.endswith("error")
    return own.higher_is_better != asked.higher_is_better or not is_vague


def _train_rank(series: LoggedSeries) -> tuple[Any, ...]:
    meaning = series.meaning
    return _preference(meaning), len(series) == 1, meaning.is_per_batch, meaning.side is None


def _choose_train(trains: list[LoggedSeries], validation: LoggedSeries) -> LoggedSeries | None:
    if matching := [series for series in trains if _same_quantity(series, validation)]:
        # Of two that are named alike, the one with a point for each validation was logged with it.
        first, *rest = _distinct(_best(matching, lambda series: (*_train_rank(series), len(series) != len(validation))))
        if rest:
            raise _several("train", [first, *rest])
        return first
    # Beside another quantity, only a column that says "train", or the loss, is known to come from training.
    # Nothing is compared with it, so any of them shows that training went on.
    known = [series for series in trains if series.meaning.side or "loss" in series.meaning.quantity]
    return min(known, key=_train_rank, default=None)


def _best(found: Iterable[LoggedSeries], rank: Callable[[LoggedSeries], tuple[Any, ...]]) -> list[LoggedSeries]:
    ranks = {series: rank(series) for series in found}
    first = min(ranks.values())
    return [series for series in ranks if ranks[series] == first]


def _distinct(found: list[LoggedSeries]) -> list[LoggedSeries]:
    by_values: dict[bytes, LoggedSeries] = {}
    for series in found:
        by_values.setdefault(series.values.tobytes(), series)
    return list(by_values.values())


def _several(side: str, found: list[LoggedSeries]) -> InputError:
    return InputError(
        f"Several columns could be the {'training' if side == 'train' else side} series: "
        f"{listed(series.name for series in found)}. Name one in {side}_column."
    )


def no_validation(log: Log) -> InputError:
    fix = log.fix or "Log the same metric on training and on held-out data, as in loss and val_loss."
    zeros = [s.name for s in log.series if s.meaning.side in ("validation", "test") and _is_placeholder(s)]
    if log.unreadable or zeros:
        if not log.unreadable:
            fix = "If the model was evaluated, look for an overflow or for labels that are all masked."
        cause = log.unreadable[0] if log.unreadable else f"The column {quoted(zeros[0])} is 0 at every point."
        return InputError(f"The file has no validation scores. {cause} {fix}")
    if not log.columns:
        return InputError(f"The file holds no columns of numbers, so it has no validation series. {fix}")
    if tests := [series.name for series in log.series if series.meaning.side == "test"]:
        found = f"The file has one closing score in {listed(tests)}, but no validation series."
    elif trains := [series.name for series in _trains(log)]:
        found = f"The file has training scores ({listed(trains[:3])}), but no column is named as a validation series."
    else:
        return InputError(
            f"No column is named as a training or a validation score. The columns are {listed(log.columns)}. If each "
            "row is one example, name its score in score_column, or else name label_column and prediction_column. "
            "If each row is an epoch or a run, name the held-out score in validation_column."
        )
    return InputError(
        f"{found} The columns are {listed(log.columns)}. {fix} If one is that series, name it in validation_column."
    )
