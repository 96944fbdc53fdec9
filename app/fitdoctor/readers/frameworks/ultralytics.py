"""Ultralytics' results.csv, from YOLOv5 on: the loss comes in parts, and scores on validation under metrics/."""

import re
from functools import reduce

import numpy as np

from fitdoctor.readers.frameworks import Framework, Order
from fitdoctor.readers.table import Column, Table
from fitdoctor.schemas.quoting import listed

_PART = re.compile(r"(train|val)/(\w+)")
_HEADLINES = {"map": re.compile(r"metrics/.*map.*95.*"), "accuracy": re.compile(r"metrics/accuracy_top1")}


def adapt(table: Table) -> bool:
    columns = {column.name.lower(): column for column in table}
    scores = [name for name in columns if name.startswith("metrics/")]
    if not any("map" in name or "top1" in name for name in scores) or not any(map(_PART.fullmatch, columns)):
        return False
    table.recognise("ultralytics", "neural_network", "Train with val=True.")
    for metric, headline in _HEADLINES.items():
        # Masks and poses follow boxes, and are what such a model is for.
        if names := list(filter(headline.fullmatch, scores)):
            columns[names[-1]].alias = f"val/{metric}"
    parts = [found[2] for name in columns if (found := _PART.fullmatch(name)) and found[1] == "train"]
    parts = [part for part in parts if f"val/{part}" in columns and columns[f"val/{part}"].meaning.is_score]
    if len(parts) > 1 and not {"loss", "total_loss"} & set(parts):
        for side in ("train", "val"):
            table.add(_total(side, [columns[f"{side}/{part}"].numeric() for part in parts]))
        table.repairs.append(f"Summed the parts of the loss: {listed(parts)}.")
    return True


def _total(side: str, parts: list[Column]) -> Column:
    # In an event file each part has rows of its own.
    if len({len(part) for part in parts}) == 1:
        rows, numbers = parts[0].rows, [part.numbers for part in parts]
    else:
        rows = reduce(np.intersect1d, (part.rows for part in parts))
        numbers = [part.at(rows) for part in parts]
    return Column(" + ".join(part.name for part in parts), rows, np.sum(numbers, axis=0), alias=f"{side}/loss")


FRAMEWORK = Framework(Order.PARTICULAR, adapt)
