"""The table that Hugging Face's Trainer shows in a notebook and writes into a model card."""

import numpy as np

from fitdoctor.readers.frameworks import Framework, Order
from fitdoctor.readers.table import Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.quoting import quoted

_FIX = 'Give the Trainer an eval_dataset, and an eval_strategy of "steps" or "epoch".'


def adapt(table: Table) -> bool:
    training = table.columns.get("Training Loss")
    if training is None or table.format is None or not {"Epoch", "Step"} & table.columns.keys():
        return False
    table.recognise("huggingface", "neural_network", _FIX)
    if "Validation Loss" not in table.columns:
        return True
    # Every metric comes from compute_metrics, which sees only the evaluation set.
    for column in table.scores():
        if not column.meaning.side:
            column.alias = f"val/{column.name}"
    # Each row shows the last training loss that was logged, however long ago.
    is_stale = (np.diff(training.numbers, prepend=np.nan) == 0) & (training.numbers > 0.01)
    logged = training.take(~is_stale).numeric()
    if is_stale.any():
        count = numerals.count(int(is_stale.sum()), "row")
        table.repairs.append(f"Skipped {count} where {quoted(training.name)} only repeats the value logged before.")
    if len(logged):
        table.columns[training.name] = logged
    else:
        del table.columns[training.name]
        table.repairs.append("No training loss was logged. Set logging_steps to fewer steps than an epoch has.")
    return True


FRAMEWORK = Framework(Order.GENERAL, adapt)
