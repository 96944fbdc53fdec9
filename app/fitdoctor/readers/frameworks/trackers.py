"""The CSV exports of Weights & Biases and MLflow, and what they record of how a run ended."""

import re

import numpy as np

from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.names import RUN
from fitdoctor.readers.table import Event, Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.omissions import Omission

_BAND = ("__MIN", "__MAX")
_FIX = "Export a chart that shows both the training and the validation series of one run."
FAILED = ("FAILED", "KILLED", "CRASHED")
_STATUSES = {"FINISHED", "RUNNING", "SCHEDULED", *FAILED}
# A run's meta.yaml holds its status as a number. An experiment's and a logged model's have no run_id.
_META_STATUSES = {b"3": "FINISHED", b"4": "FAILED", b"5": "KILLED"}
_META_RUN, _META_STATUS = re.compile(rb"(?m)^run_(?:uu)?id:"), re.compile(rb"(?m)^status: (\d)\s")


def mlflow_ending(status: object) -> list[Event]:
    if status in FAILED:
        return [Event("crashed", note=f"MLflow marks it as {status}")]
    return [Event("finished")] if status == "FINISHED" else []


def status_in(meta: bytes) -> str:
    """How the run ended, from its meta.yaml or from what `only_status` leaves of that. Empty if it has not."""
    found = _META_RUN.search(meta) and _META_STATUS.search(meta)
    return _META_STATUSES.get(found[1], "") if found else ""


def only_status(meta: bytes) -> bytes:
    """Without the user's name and paths, which stay on the machine."""
    found = _META_STATUS.search(meta)
    return b"run_id:\n" + found[0] if found and status_in(meta) else b""


def adapt(table: Table) -> bool:
    _read_statuses(table)
    if any(name.upper().endswith(_BAND) for name in table.columns):
        table.recognise("wandb", fix=_FIX)
        _name_runs(table)
    elif "_step" in table.columns or "_runtime" in table.columns:
        table.recognise("wandb")
    elif table.named("key", "metric") and table.named("value") and table.named("timestamp"):
        table.recognise("mlflow", fix=_FIX)
    else:
        return False
    return True


def _read_statuses(table: Table) -> None:
    """In a tracker's table of runs, the last scores of one that failed are no result."""
    column, runs = table.named("status", "state"), table.named(*RUN)
    statuses = {label.upper(): rows for label, rows in column.groups().items()} if column and runs else {}
    failed = [row for status in FAILED for row in statuses.get(status, ())]
    if runs is None or not failed or not statuses.keys() <= _STATUSES:
        return
    if len(failed) < table.length == len(runs.groups()):
        table.keep_rows(~np.isin(np.arange(table.length), failed))
        why = f"Left out {numerals.count(len(failed), 'run')} that the tracker marks as failed."
        are_seeds = bool(table.seed_columns())
        table.repairs.append(Omission("runs" if are_seeds else "trials", len(failed), why, table.length * are_seeds))
        return
    ends = {rows[-1] for rows in runs.groups().values()}
    for status in FAILED:
        note = f"The tracker marks it as {status}"
        table.events += [Event("crashed", row=row, note=note) for row in statuses.get(status, ()) if row in ends]


def _name_runs(table: Table) -> None:
    """A chart's columns are "run - key", each with two more for the band that is drawn around it."""
    for column in table:
        if column.name.upper().endswith(_BAND):
            del table.columns[column.name]
        else:
            column.run, _, column.alias = column.name.rpartition(" - ")


FRAMEWORK = Framework(FrameworkOrder.EXPORT, adapt)
