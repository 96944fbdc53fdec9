"""What Ultralytics prints, under the names of its results.csv.

Each epoch has a bar whose title holds the training losses, and then a row for all classes with the validation scores.
"""

import re
from collections.abc import Iterator

import numpy as np

from fitdoctor.readers.cells import read_records
from fitdoctor.readers.printed.scanning import Printout
from fitdoctor.readers.table import Column, Event, Rows, Table

_VALUES = rb"(?: ++(?:-?[\d.]++(?:e[-+]\d+)?|nan|inf))"
_LINE = re.compile(
    rb" (?:Epoch +(?:GPU|gpu)_mem(?P<losses>[\w ]{1,300}+)\n"
    rb"|(?:Class +Images|classes(?= +top1))(?P<metrics>(?: ++[\w(@.:)-]{1,20}?(?=: | |\n)){1,20}+)"
    rb"|(?P<epoch>\d{1,6})/\d++ ++[\d.]++G(?P<trained>%b{3,20}+)"
    rb"|(?:all|depth_val)(?P<scores>%b{2,20}+) *\n)|Validating [^\n]{0,500}best\.pt" % (_VALUES, _VALUES)
)
_NAMES = {
    "P": "precision",
    "R": "recall",
    "top1_acc": "accuracy_top1",
    "top5_acc": "accuracy_top5",
    "PixAcc": "pixel_acc",
}
# An epoch's own bar stands within this much text above its scores.
_EPOCH_BYTES = 2**16
_COUNTS = ("Instances", "Labels", "Targets", "Pixels")

_Row = tuple[int, dict[str, str]]
"""With its line."""


def read_trainings(printout: Printout) -> Iterator[tuple[Rows, Table]]:
    """Each with the lines of its rows."""
    losses: list[str] = []
    metrics: list[str] = []
    rows: list[_Row] = []
    is_open = keeps_best = False
    has_header = b"GPU_mem" in printout.text or b"gpu_mem" in printout.text
    for found in _LINE.finditer(printout.text) if has_header else ():
        cells = found[found.lastgroup].decode().split() if found.lastgroup else []
        if found["losses"]:
            # The last two count the batch's labels and pixels.
            losses = [f"train/{name.removesuffix('loss')}{'' if 'loss' in name else '_'}loss" for name in cells[:-2]]
            is_open = False
        elif found["metrics"]:
            metrics = _metric_names(cells)
        elif found["trained"] and losses:
            epoch = found["epoch"].decode()
            if rows and (keeps_best or (not is_open and int(epoch) <= int(rows[0][1]["epoch"]))):
                yield _tabulate(printout, rows, keeps_best)
                rows, keeps_best = [], False
            if is_open and rows and rows[-1][1]["epoch"] == epoch:
                rows.pop()
            rows.append((found.end() - 1, {"epoch": epoch, **dict(zip(losses, cells, strict=False))}))
            is_open = True
        elif found["scores"] and is_open:
            # A row that follows no epoch scores the kept checkpoint, or another set.
            rows[-1] = found.start(), rows[-1][1] | dict(zip(metrics, cells[-len(metrics) :], strict=False))
            is_open = False
        elif not found.lastgroup:
            is_open, keeps_best = False, bool(rows)
    if rows:
        yield _tabulate(printout, rows, keeps_best)


def _metric_names(cells: list[str]) -> list[str]:
    """Box(P, R, mAP50, mAP50-95) are the four scores of boxes, and those of masks or poses may follow."""
    names, group = [], ""
    for cell in (cell for cell in cells if cell not in _COUNTS):
        opened, _, name = cell.rstrip(")").rpartition("(")
        group = f"({opened[0]})" if opened else group
        names.append(f"metrics/{_NAMES.get(name, name)}{group}")
    return names


def _tabulate(printout: Printout, rows: list[_Row], keeps_best: bool) -> tuple[Rows, Table]:
    table, lines = read_records(row for _, row in rows), np.array([printout.line_at(place) for place, _ in rows])
    table.counter, table.lines, table.fix = "epoch", {0: printout.line(lines[0]).strip()}, "Train with val=True."
    table.events = [Event("kept")] * keeps_best
    shown = re.findall(
        rb" (\d{1,6})/(\d{1,6}) ++[\d.]++G", printout.text[max(rows[-1][0] - _EPOCH_BYTES, 0) : rows[-1][0]]
    )
    table.planned = {"epoch": float(shown[-1][1])} if shown else {}
    parts = [column for column in table if column.name.startswith("train/")]
    if len(parts) > 1 and "train/total_loss" not in table.columns:
        every = np.arange(table.length)
        total = np.sum([part.at(every) for part in parts], axis=0)
        table.add(Column(" + ".join(part.name for part in parts), every, total, alias="train/loss"))
    return lines, table
