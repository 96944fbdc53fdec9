"""Keras, Lightning, fastai and timm, whose names need little more than recognising."""

import re

from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.table import Table

_LOADER = re.compile(r"/dataloader_idx_\d+")


def adapt(table: Table) -> bool:
    if _is_lightning(table):
        table.recognise("lightning", "Log the loss in both training_step and validation_step.")
        for column in table:
            if loader := _LOADER.search(column.known_as):
                column.alias, column.set_name = _LOADER.sub("", column.known_as), loader[0]
    elif table.named("loss") and table.named("valloss"):
        table.recognise("keras")
    elif _starts_with(table, "epoch", "train_loss", "valid_loss"):
        table.recognise("fastai")
        # fastai takes every metric on the validation set.
        for column in table.scores():
            if not column.meaning.side and column.meaning.quantity != "loss":
                column.alias = f"val/{column.name}"
    elif table.named("evalloss") and table.named("evaltop1"):
        table.recognise("timm")
    else:
        return False
    return True


def _is_lightning(table: Table) -> bool:
    """Its logger adds epoch and step, and gives each call to log a row of its own."""
    step, scores = table.named("step"), table.scores()
    if step is None or not table.named("epoch") or len(step) < table.length:
        return False
    return len(scores) > 1 and all(len(column) < table.length for column in scores)


def _starts_with(table: Table, *names: str) -> bool:
    return tuple(name.lower() for name in table.columns)[: len(names)] == names


FRAMEWORK = Framework(FrameworkOrder.VAGUE, adapt)
