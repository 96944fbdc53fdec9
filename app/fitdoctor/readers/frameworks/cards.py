"""The table that Hugging Face's Trainer shows in a notebook and writes into a model card."""

import numpy as np

from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.table import Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.quoting import quoted

_FIX = 'Give the Trainer an eval_dataset, and an eval_strategy of "steps" or "epoch".'
# Below this, four decimals leave so few digits that a fresh value may well equal the last.
_FEW_DIGITS = 0.01


def adapt(table: Table) -> bool:
    training = table.named("trainingloss")
    if training is None or not table.named("epoch", "step"):
        return False
    # Anyone may give a CSV file these names, but only the Trainer writes "No log".
    if (
        table.format not in ("markdown", "notebook", "console")
        and "No log" not in training.take(training.is_text).groups()
    ):
        return False
    table.recognise("huggingface", _FIX)
    if not table.named("validationloss"):
        return True
    # Every metric comes from compute_metrics, which sees only the evaluation set.
    for column in table.scores():
        if not column.meaning.side:
            column.alias = f"val/{column.name}"
    # Each row shows the last training loss that was logged, however long ago.
    is_stale = (np.diff(training.numbers, prepend=np.nan) == 0) & (training.numbers > _FEW_DIGITS)
    logged = training.take(~is_stale).numeric()
    if is_stale.any():
        count = int(is_stale.sum())
        why = f"where {quoted(training.name)} only repeats the value logged before"
        table.repairs.append(Omission("points", count, f"Skipped {numerals.count(count, 'row')} {why}."))
    if len(logged):
        table.columns[training.name] = logged
    else:
        del table.columns[training.name]
        table.repairs.append("No training loss was logged. Set logging_steps to fewer steps than an epoch has.")
    return True


FRAMEWORK = Framework(FrameworkOrder.GENERAL, adapt)
