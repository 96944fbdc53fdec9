"""MMEngine's scalars.json, as MMDetection, MMPreTrain and MMSegmentation write it.

Training rows have `iter`, and their `step` repeats it. Evaluation rows name no side and have only `step`, which is
the epoch or the iteration, as log_metric_by_epoch says.
"""

import re
from dataclasses import replace

import numpy as np

from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.names import meaning_of
from fitdoctor.readers.table import Column, Mask, Table

_FIX = "Give the runner a val_dataloader, a val_evaluator and a val_cfg."
_NOT_SCORES = frozenset({"step", "epoch", "iter", "time", "data_time", "memory", "lr", "base_lr", "grad_norm"})
# Each task's own score, and what the names that would be misread stand for. Later ones win: masks follow boxes.
_HEADLINES = {
    "map": r"(?:\w+/)?(?:bbox_)?mAP|coco/AP|(?:\w+/)?segm_mAP",
    "map50": r"(?:\w+/)?(?:bbox|segm)_mAP_50",
    "accuracy": r"(?:\w+/)?top1",
    "top5": r"(?:\w+/)?top5",
}


def adapt(table: Table) -> bool:
    step, time = table.columns.get("step"), table.columns.get("data_time")
    rate = table.columns.get("lr") or table.columns.get("base_lr")
    if step is None or time is None or rate is None or len(step.numeric()) < table.length:
        return False
    is_training = np.isin(np.arange(table.length), rate.rows)
    iterations = table.columns.get("iter")
    if iterations is not None and (iterations.numbers != step.at(iterations.rows)).any():
        return False
    # Older versions write no iter, and are known by evaluation rows that have no epoch.
    if iterations is None and (is_training.all() or not is_training[table.columns.get("epoch", rate).rows].all()):
        return False
    table.recognise("mmengine", _FIX)
    held_out = [
        part for column in table if column.name not in _NOT_SCORES for part in _split(table, column, is_training)
    ]
    for metric, spelling in _HEADLINES.items():
        if found := [column for column in held_out if re.fullmatch(spelling, column.name)]:
            found[-1].alias = f"val/{metric}"
    _count(table, step, is_training)
    return True


def _split(table: Table, column: Column, is_training: Mask) -> list[Column]:
    """Name the side of a column, and give its part from evaluation rows."""
    trained, held_out = column.take(is_training[column.rows]), column.take(~is_training[column.rows])
    if len(trained):
        # The accuracy of one head, on sampled boxes or pixels of a batch, is not what the evaluator measures.
        is_loss = "loss" in column.name
        table.add(replace(trained, alias=f"train/{column.name if is_loss else f'head {column.name}'}"))
    if not len(held_out):
        return []
    held_out.name = f"{column.name} (validation)" if len(trained) else column.name
    held_out.alias = column.name if meaning_of(column.name).side else f"val/{column.name}"
    table.add(held_out)
    return [held_out]


def _count(table: Table, step: Column, is_training: Mask) -> None:
    """Count both kinds of row in the unit of the evaluation rows."""
    table.counter = "step"
    epoch = table.columns.get("epoch")
    if epoch is None or is_training.all():
        return
    evaluated = np.flatnonzero(~is_training)
    before = np.searchsorted(epoch.rows, evaluated) - 1
    if 2 * (epoch.numbers[before] == step.numbers[evaluated]).sum() >= len(evaluated):
        table.add(replace(step, name="epoch", numbers=np.where(is_training, epoch.at(step.rows), step.numbers)))
        table.counter = "epoch"


FRAMEWORK = Framework(FrameworkOrder.PARTICULAR, adapt)
