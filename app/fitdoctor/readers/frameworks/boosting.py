"""The evaluation results of XGBoost, LightGBM and CatBoost: for each data set, a list per metric."""

import re
from collections import defaultdict

from fitdoctor.readers.names import meaning_of, plain, without_sides
from fitdoctor.readers.table import Column, Table
from fitdoctor.readers.wording import quoted

_MEND = "Put both the training and the validation data in eval_set, evals or valid_sets."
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
    table.recognise(library, "gradient_boosting", _MEND)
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
