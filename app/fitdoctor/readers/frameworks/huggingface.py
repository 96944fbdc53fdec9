"""Hugging Face's Trainer: trainer_state.json, or its log_history in any other container."""

import re
from typing import Any

import numpy as np

from fitdoctor.readers.cells import read_records
from fitdoctor.readers.frameworks import Framework, Order
from fitdoctor.readers.table import Checkpoint, Table
from fitdoctor.schemas import numerals

_FIX = 'Give the Trainer an eval_dataset, an eval_strategy of "steps" or "epoch", and fewer logging_steps than steps.'
_CHECKPOINT = re.compile(r"checkpoint-(\d{1,15})\W*$")
# With several evaluation sets, each has its own runtime and puts its name into every key.
_SET_RUNTIME = re.compile(r"(eval[_/].+_)runtime")


def read_state(document: dict[str, Any]) -> Table | None:
    if not isinstance(document.get("log_history"), list):
        return None
    table = read_records(document["log_history"])
    table.recognise("huggingface", "neural_network", _FIX)
    table.counter = "step" if "step" in table.columns else None
    if kept := _CHECKPOINT.search(str(document.get("best_model_checkpoint"))):
        best = document.get("best_metric")
        chosen_by = (c.name for c in table.scores() if isinstance(best, float) and (c.numbers == best).any())
        table.kept = Checkpoint(float(kept[1]), next(chosen_by, None))
    return table


def adapt(table: Table) -> bool:
    sets = [found[1] for name in table.columns if (found := _SET_RUNTIME.fullmatch(name))]
    if not (sets or table.format == "huggingface" or table.named("evalruntime", "trainruntime", "traintrainruntime")):
        return False
    table.recognise("huggingface", "neural_network", _FIX)
    _drop_summary(table)
    prefixes = tuple(sorted(sets, key=len, reverse=True))
    for column in table:
        if column.name.startswith(prefixes) and column.meaning.side:
            prefix = next(filter(column.name.startswith, prefixes))
            column.alias = f"{column.meaning.side}/{column.name.removeprefix(prefix)}"
    return True


def _drop_summary(table: Table) -> None:
    """train() ends with a row whose train_loss averages the whole run. Evaluations after it score a finished model."""
    average = table.named("traintrainloss") or (table.named("trainloss") if table.named("loss") else None)
    if average is None or not len(average):
        return
    del table.columns[average.name]
    table.repairs.append("Skipped the closing summary, whose train_loss is an average and no point of the curve.")
    end = average.rows[-1]
    training = table.named("loss", "trainloss")
    held_out = [column for column in table.scores() if column.meaning.side == "validation" and len(column)]
    goes_on = training is not None and (training.rows > end).any()
    if not goes_on and any(column.rows[0] < end for column in held_out):
        if later := max(int((column.rows > end).sum()) for column in held_out):
            table.repairs.append(f"Skipped {numerals.count(later, 'evaluation')} made after training had ended.")
        table.keep_rows(np.arange(table.length) < end)


FRAMEWORK = Framework(Order.PARTICULAR, adapt, read_state)
