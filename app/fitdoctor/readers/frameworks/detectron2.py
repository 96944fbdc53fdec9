"""Detectron2's metrics.json. Its evaluators file their scores, in percent, under their task and name no side."""

import re

import numpy as np

from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.table import Table
from fitdoctor.schemas.quoting import quoted

_FIX = "Set DATASETS.TEST and TEST.EVAL_PERIOD, and give the trainer an evaluator."
# With several data sets, each puts its name in front.
_EVALUATED = re.compile(r"(?:(?P<set>.+)/)?(?P<score>(?:bbox|segm|keypoints|sem_seg|panoptic_seg|box_proposals)/.+)")
# Of a model that has several tasks, the later one is what it is for.
_SCORES = {
    "map": ("bbox/AP", "segm/AP", "keypoints/AP"),
    "map50": ("bbox/AP50", "segm/AP50", "keypoints/AP50"),
    "miou": ("sem_seg/mIoU",),
    "accuracy": ("sem_seg/pACC",),
}


def adapt(table: Table) -> bool:
    if not {"iteration", "total_loss"} <= table.columns.keys() or not table.named("etaseconds", "datatime"):
        return False
    table.recognise("detectron2", _FIX)
    table.counter = "iteration"
    table.columns["total_loss"].alias = "train/loss"
    evaluated = {
        (found["set"] or "", found["score"]): found[0] for found in map(_EVALUATED.fullmatch, table.columns) if found
    }
    for column in table:
        # Scores of each class and size, and of the heads on sampled boxes, stay for whoever names them.
        if ("/" in column.name and not column.meaning.side) or column.name in evaluated.values():
            column.alias = "detail"
    for metric, scores in _SCORES.items():
        chosen = {name: evaluated[name, score] for score in scores for name, own in evaluated if own == score}
        for name, column in zip(chosen, map(table.columns.__getitem__, chosen.values()), strict=True):
            column.alias, column.set_name = f"val/{metric} (%)", name
            if not (column.numbers > 1).any():
                column.numbers = column.numbers / 100
                table.repairs.append(f"Divided {quoted(column.name)} by 100, since it is in percent and never above 1.")
    _sort_writes(table)
    return True


def _sort_writes(table: Table) -> None:
    """One write may hold two iterations in either order. A resumed run goes back further, and stays as it is."""
    iterations = table.columns["iteration"].at(np.arange(table.length))
    falls = np.flatnonzero(np.diff(iterations) < 0)
    swapped = falls[(falls > 0) & (iterations[falls + 1] > iterations[falls - 1])]
    if len(swapped):
        order = np.arange(table.length, dtype=float)
        order[swapped] += 1.5
        table.sort_rows(order)


FRAMEWORK = Framework(FrameworkOrder.PARTICULAR, adapt)
