"""Hugging Face's Trainer: trainer_state.json, or its log_history in any other format."""

import re
from typing import Any

import numpy as np

from fitdoctor.readers.cells import read_records
from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.table import Checkpoint, Column, Table
from fitdoctor.schemas import numerals

_FIX = 'Give the Trainer an eval_dataset, an eval_strategy of "steps" or "epoch", and fewer logging_steps than steps.'
_CHECKPOINT = re.compile(r"checkpoint-(\d{1,15})\W*$")
# With several evaluation sets, each has its own runtime and puts its name into every key.
_SET_RUNTIME = re.compile(r"(eval[_/].+_)runtime")
# The same weights on the same rows give the same loss, but for the order in which half precision adds up.
_SAME_LOSS = 1e-5


def read_state(document: dict[str, Any]) -> Table | None:
    if not isinstance(document.get("log_history"), list):
        return None
    table = read_records(document["log_history"])
    table.recognise("huggingface", "neural_network", _FIX)
    table.counter = "step" if "step" in table.columns else None
    # This is the best of the checkpoints that were saved, which need not be best_global_step.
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
    prefixes = tuple(sorted(sets, key=len, reverse=True))
    for column in table:
        if column.name.startswith(prefixes) and column.meaning.side:
            column.set_name = next(filter(column.name.startswith, prefixes))
            column.alias = f"{column.meaning.side}/{column.name.removeprefix(column.set_name)}"
    is_settled = _read_ending(table)
    if table.kept and not is_settled:
        table.repairs.append(
            f"Took checkpoint-{table.kept.step:.0f}, which the Trainer saved as its best, for the model in use. "
            "If load_best_model_at_end was off and you use the last one, set restores_best to false."
        )
    return True


def _read_ending(table: Table) -> bool:
    """Drop the closing summary and what follows it. Says whether that showed which checkpoint was loaded."""
    runtime, average = table.named("trainruntime", "traintrainruntime"), table.named("traintrainloss", "trainloss")
    is_summary = average is not None and (
        average.name.count("train") > 1 or table.named("loss") or (runtime is not None and len(average) <= len(runtime))
    )
    if average is None or not len(average) or not is_summary:
        return False
    del table.columns[average.name]
    table.repairs.append("Skipped the closing summary, whose train_loss is an average and no point of the curve.")
    end = average.rows[-1]
    training = table.named("loss", "trainloss")
    held_out = [column for column in table.scores() if column.meaning.side == "validation" and len(column)]
    goes_on = training is not None and (training.rows > end).any()
    if goes_on or not any(column.rows[0] < end for column in held_out):
        return False
    loss = next((column for column in held_out if column.meaning.quantity == "loss"), None)
    is_settled = loss is not None and _find_loaded(table, loss, end)
    if later := max(int((column.rows > end).sum()) for column in held_out):
        table.repairs.append(f"Skipped {numerals.count(later, 'evaluation')} made after training had ended.")
    for column in table:
        if column.meaning.side != "test":
            table.columns[column.name] = column.take(column.rows < end)
    return is_settled


def _find_loaded(table: Table, loss: Column, end: int) -> bool:
    """best_model_checkpoint is also set when it is not loaded. An evaluation after training shows which one was."""
    during, after = loss.take(loss.rows < end), loss.numbers[loss.rows > end]
    step = table.named("step", "globalstep", "trainglobalstep")
    if step is None or not len(after):
        return False
    if not len(same := np.flatnonzero(np.isclose(during.numbers, after[0], rtol=_SAME_LOSS, atol=0))):
        return False
    steps = step.at(during.rows[same])
    if table.kept is None or table.kept.step not in steps:
        is_last = same[-1] == len(during) - 1 or np.isnan(steps[-1])
        table.kept = None if is_last else Checkpoint(float(steps[-1]))
        table.counter = step.name if table.kept else table.counter
    return True


FRAMEWORK = Framework(FrameworkOrder.PARTICULAR, adapt, read_state)
