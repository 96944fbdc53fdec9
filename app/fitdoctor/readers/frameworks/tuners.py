"""Optuna's trials_dataframe(), and Ray Tune's table of trials or the log of one trial."""

import re

import numpy as np

from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.names import is_learning_rate, meaning_of, plain, without_sides
from fitdoctor.readers.table import Column, Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.quoting import listed, quoted

_OBJECTIVE = re.compile(r"value|values?[_/ ](?P<name>.+)", re.IGNORECASE)
_RAY_FIX = 'Report a validation score from the trainable, as in tune.report({"val_loss": loss}).'
_RAY_SIGNS = ("timethisiters", "timetotals", "iterationssincerestore", "trialid")
_UNFINISHED = re.compile("FAIL|PRUNED|RUNNING|WAITING", re.IGNORECASE)
CONSTRAINTS = "system_attrs_constraints"
_CONSTRAINT = re.compile(r"system_attrs[_/ ]constraints(?:$|[:_/])")
# A constraint holds at 0 or below. A cell has one number, or a list such as "(np.float64(-1.0), 2.5)".
_BROKEN = re.compile(r"(?<![-+\w.])(?:[0.]*[1-9]|inf|nan)")


def adapt(table: Table) -> bool:
    return _adapt_optuna(table) or _adapt_ray(table)


def _adapt_optuna(table: Table) -> bool:
    objectives = [column for column in table if _OBJECTIVE.fullmatch(column.name)]
    parameters = [name for name in table.columns if re.match("params[_/ ]", name, re.IGNORECASE)]
    state = table.named("state")
    # A study in which every trial failed has neither values nor parameters.
    is_study = table.format == "optuna" or (table.format == "console" and table.named("number") and state)
    if not (table.named("number") or state) or not (is_study or (parameters and objectives)):
        return False
    table.recognise("optuna")
    table.parameters = parameters
    _keep_usable(table, state)
    for column in table:
        found = _OBJECTIVE.fullmatch(column.name)
        # A parameter or an attribute may be named like a score, as params_val_split is.
        column.alias = _name_objective(table, column, found["name"]) if found else "setting"
    return True


def _keep_usable(table: Table, state: Column | None) -> None:
    """A pruned trial's value is its last intermediate one, which no finished trial's can be compared with."""
    unfinished = {row for row, cell in (state.cells() if state else ()) if _UNFINISHED.search(str(cell))}
    if state and len(unfinished) == table.length:
        raise InputError(f"No trial of this study is complete: they are {listed(state.groups())}. Let some finish.")
    constraints = (cell for column in table if _CONSTRAINT.match(column.name) for cell in column.cells())
    infeasible = {row for row, cell in constraints if _BROKEN.search(str(cell))} - unfinished
    if len(unfinished | infeasible) == table.length:
        raise InputError("Every complete trial of this study breaks its constraints. Run more trials, or ease them.")
    table.keep_rows(~np.isin(np.arange(table.length), [*unfinished, *infeasible]))
    for rows, why in ((unfinished, "failed, pruned or still running"), (infeasible, "outside the study's constraints")):
        if rows:
            table.repairs.append(
                Omission("trials", len(rows), f"Left out {numerals.count(len(rows), 'trial')}: {why}.")
            )


def _name_objective(table: Table, column: Column, name: str | None) -> str:
    """A study read from its database or its object says which way is better. trials_dataframe() does not."""
    direction = table.columns.get(f"direction of {column.name}")
    if direction is not None and len(direction):
        column.higher_is_better = "MAXIMIZE" in direction.groups()
    # The objective is what is judged, even if it is called train_loss, best_accuracy or time.
    name = " ".join(word for word in without_sides(name or "") if word != "best")
    meaning = meaning_of(f"val/{name}")
    if not meaning.is_score:
        return f"val/objective{plain(name)}"
    if meaning.metric and column.higher_is_better in (None, meaning.metric.higher_is_better):
        return f"val/{name}"
    return f"val/objective {name}".strip()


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
