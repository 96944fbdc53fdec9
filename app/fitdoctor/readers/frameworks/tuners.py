"""Optuna's trials_dataframe(), and Ray Tune's table of trials or the log of one trial."""

import re

import numpy as np

from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.names import is_learning_rate, meaning_of
from fitdoctor.readers.table import Column, Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.quoting import listed, quoted

_OBJECTIVE = re.compile(r"value|values?[_ ](?P<name>.+)", re.IGNORECASE)
_RAY_FIX = 'Report a validation score from the trainable, as in tune.report({"val_loss": loss}).'
_RAY_SIGNS = ("timethisiters", "timetotals", "iterationssincerestore", "trialid")
_UNFINISHED = re.compile("FAIL|PRUNED|RUNNING|WAITING", re.IGNORECASE)


def adapt(table: Table) -> bool:
    return _adapt_optuna(table) or _adapt_ray(table)


def _adapt_optuna(table: Table) -> bool:
    objectives = [column for column in table if _OBJECTIVE.fullmatch(column.name)]
    parameters = [name for name in table.columns if re.match("params[_/ ]", name, re.IGNORECASE)]
    state = table.named("state")
    if not (table.named("number") or state) or not (parameters or table.format == "optuna"):
        return False
    if not (objectives or table.format == "optuna"):
        return False
    table.recognise("optuna")
    table.parameters = parameters
    _keep_complete(table, state)
    for column in table:
        found = _OBJECTIVE.fullmatch(column.name)
        # A parameter or an attribute may be named like a score, as params_val_split is.
        column.alias = _name_objective(table, column, found["name"]) if found else "setting"
    return True


def _keep_complete(table: Table, state: Column | None) -> None:
    """A pruned trial's value is its last intermediate one, which no finished trial's can be compared with."""
    if state is None:
        return
    unfinished = [row for row, cell in state.cells() if _UNFINISHED.search(str(cell))]
    if len(unfinished) == table.length:
        raise InputError(f"No trial of this study is complete: they are {listed(state.groups())}. Let some finish.")
    if unfinished:
        table.keep_rows(~np.isin(np.arange(table.length), unfinished))
        table.repairs.append(f"Left out {numerals.count(len(unfinished), 'trial')}: failed, pruned or still running.")


def _name_objective(table: Table, column: Column, name: str | None) -> str:
    """A study read from its database or its object says which way is better. trials_dataframe() does not."""
    direction = table.columns.get(f"direction of {column.name}")
    if direction is not None and len(direction):
        column.higher_is_better = "MAXIMIZE" in direction.groups()
    metric = meaning_of(name or "").metric
    if metric and column.higher_is_better in (None, metric.higher_is_better):
        return f"val/{name}"
    return f"val/objective {name or ''}".strip()


def _adapt_ray(table: Table) -> bool:
    counter = table.named("trainingiteration")
    if counter is None or not table.named(*_RAY_SIGNS):
        return False
    table.recognise("ray-tune", fix=_RAY_FIX)
    settings = [column for column in table if re.match("config[/. ]", column.name, re.IGNORECASE)]
    trials = table.named("trialid")
    is_search = bool(settings) and table.length > 1 and (trials is None or len(trials.groups()) == len(trials))
    for column in settings:
        column.alias = column.name if is_learning_rate(column.name) and not is_search else "setting"
    if is_search:
        table.parameters = [column.name for column in settings]
        if len(counter.groups()) > 1:
            table.repairs.append(
                "Some trials were stopped early, so their scores are worse than a full run's would be."
            )
    else:
        table.counter = "epoch" if "epoch" in table.columns else counter.name
        counter.alias = "iteration"
    scores = table.scores()
    if not any(column.meaning.side in ("validation", "test") for column in scores):
        for column in [column for column in scores if not column.meaning.side]:
            column.alias = f"val/{column.name}"
            table.repairs.append(f"Took {quoted(column.name)} for a validation score, as it was reported to the tuner.")
    return True


FRAMEWORK = Framework(FrameworkOrder.PARTICULAR, adapt)
