"""Ultralytics' results.csv, from YOLOv5 on: the loss comes in parts, and scores on validation under metrics/."""

import math
import re

import numpy as np

from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.layouts import sum_parts
from fitdoctor.readers.table import Column, Table

# Headers that were retyped have lost their slashes.
_GROUP = re.compile(r"^(train|val|metrics|lr|x) ")
_PART = re.compile(r"(train|val)/(\w+)")
# Of detection, classification, semantic segmentation and depth.
_TASK_SCORE = re.compile(r"map|top1|miou|delta1")
_SCORES = {
    "map50-95": re.compile(r"metrics/.*map.*95.*"),
    "map50": re.compile(r"metrics/.*map\D*0?\.?50?\D*"),
    "precision": re.compile(r"metrics/precision.*"),
    "recall": re.compile(r"metrics/recall.*"),
    "accuracy": re.compile(r"metrics/accuracy_top1"),
    "top5": re.compile(r"metrics/accuracy_top5"),
    "miou": re.compile(r"metrics/miou"),
    "pixel accuracy": re.compile(r"metrics/pixel_acc"),
    "rmse": re.compile(r"metrics/rmse"),
}
# Of its three groups of parameters, the first or the last holds the biases, whose rate warms up from above.
_RATE = re.compile(r"lr/pg1|x/lr1")
# A cross-entropy of probabilities, not logits, is at least this, and spans at most 1.
_LEAST_AFTER_SOFTMAX = math.log(1 + 1 / math.e)
# A true cross-entropy that cost this much for each wrong answer would be no rounding of a good fit.
_LOSS_PER_MISTAKE = 10


def adapt(table: Table) -> bool:
    columns = {_GROUP.sub(r"\1/", column.name.lower()).replace(" ", "_"): column for column in table}
    scores = [name for name in columns if name.startswith("metrics/")]
    if not any(map(_TASK_SCORE.search, scores)) or not any(map(_PART.fullmatch, columns)):
        return False
    table.recognise("ultralytics", "Train with val=True.")
    for metric, spelling in _SCORES.items():
        # Masks and poses follow boxes, and are what such a model is for.
        if names := list(filter(spelling.fullmatch, scores)):
            columns[names[-1]].alias = f"val/{metric}"
    for name in filter(_RATE.fullmatch, columns):
        columns[name].alias = "lr"
    _sum_parts(table, columns)
    if _is_after_softmax(columns):
        columns["val/loss"].alias = "val/softmax loss"
        table.repairs.append(
            'Older versions of Ultralytics take a classifier\'s "val/loss" after a softmax, as here, so it cannot be '
            "compared with the training loss."
        )
    return True


def _sum_parts(table: Table, columns: dict[str, Column]) -> None:
    parts = [found[2] for name in columns if (found := _PART.fullmatch(name)) and found[1] == "train"]
    parts = [part for part in parts if f"val/{part}" in columns and columns[f"val/{part}"].meaning.is_score]
    if not {"loss", "total_loss"} & set(parts):
        sum_parts(table, {part: (columns[f"train/{part}"], columns[f"val/{part}"]) for part in parts})


def _is_after_softmax(columns: dict[str, Column]) -> bool:
    """Versions that write no time column all did so. In a later file the numbers must show it."""
    needed = ("val/loss", "train/loss", "metrics/accuracy_top1")
    if not all(name in columns and np.isfinite(columns[name].numbers).any() for name in needed):
        return False
    held_out, train, accuracy = (columns[name].numbers[np.isfinite(columns[name].numbers)] for name in needed)
    # The file rounds to five digits.
    if held_out.min() < round(_LEAST_AFTER_SOFTMAX, 3) or np.ptp(held_out) > 1:
        return False
    is_old = "lr/pg0" in columns and "time" not in columns
    return is_old or held_out[-1] > max(_LOSS_PER_MISTAKE * (1 - accuracy[-1]), 2 * train[-1])


FRAMEWORK = Framework(FrameworkOrder.PARTICULAR, adapt)
