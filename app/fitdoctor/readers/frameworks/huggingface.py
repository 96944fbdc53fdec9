"""Hugging Face's Trainer: trainer_state.json, or its log_history in any other format."""

import re
from typing import Any

from fitdoctor.readers.cells import read_records
from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.table import Event, Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.limits import MAX_COUNT
from fitdoctor.schemas.omissions import Omission

_FIX = 'Give the Trainer an eval_dataset, an eval_strategy of "steps" or "epoch", and fewer logging_steps than steps.'
_SETTINGS = ("num_train_epochs", "train_batch_size")
_CHECKPOINT = re.compile(r"checkpoint-(\d{1,15})\W*$")
# With several evaluation sets, each has its own runtime and puts its name into every key.
_SET_RUNTIME = re.compile(r"(eval[_/].+_)runtime")
_KEPT_BEST = (
    "Took checkpoint-{}, which the Trainer saved as its best, for the model in use. "
    "If load_best_model_at_end was off and you use the last one, set restores_best to false."
)


def read_state(document: dict[str, Any]) -> Table | None:
    if not isinstance(document.get("log_history"), list):
        return None
    table = read_records(document["log_history"])
    table.recognise("huggingface", _FIX)
    table.counter = "step" if "step" in table.columns else None
    # This is the best of the checkpoints that were saved, which need not be best_global_step.
    if kept := _CHECKPOINT.search(str(document.get("best_model_checkpoint"))):
        best = document.get("best_metric")
        chosen_by = (c.name for c in table.scores() if isinstance(best, float) and (c.numbers == best).any())
        table.events.append(Event("kept", float(kept[1]), next(chosen_by, ""), note=_KEPT_BEST.format(kept[1])))
    if isinstance(planned := document.get("max_steps"), int) and 0 < planned < MAX_COUNT:
        table.events.append(Event("plan", planned))
        if isinstance(step := document.get("global_step"), int):
            table.events += (
                [Event("finished")] if step >= planned else [Event("stopped_early")] * _was_stopped(document)
            )
    table.settings = {
        name: document[name] for name in _SETTINGS if isinstance(document.get(name), int) and document[name] < MAX_COUNT
    }
    return table


def _was_stopped(document: dict[str, Any]) -> bool:
    match document.get("stateful_callbacks"):
        case {"TrainerControl": {"args": {"should_training_stop": True}}}:
            return True
        case {
            "EarlyStoppingCallback": {
                "args": {"early_stopping_patience": int(patience)},
                "attributes": {"early_stopping_patience_counter": int(waited)},
            }
        }:
            return waited >= patience
    return False


def adapt(table: Table) -> bool:
    sets = [found[1] for name in table.columns if (found := _SET_RUNTIME.fullmatch(name))]
    if not (sets or table.format == "huggingface" or table.named("evalruntime", "trainruntime", "traintrainruntime")):
        return False
    table.recognise("huggingface", _FIX)
    prefixes = tuple(sorted(sets, key=len, reverse=True))
    for column in table:
        if column.name.startswith(prefixes) and column.meaning.side:
            column.set_name = next(filter(column.name.startswith, prefixes))
            column.alias = f"{column.meaning.side}/{column.name.removeprefix(column.set_name)}"
    _read_ending(table)
    return True


def _read_ending(table: Table) -> None:
    """The closing summary and what follows it are events, and no points of the curve."""
    runtime, average = table.named("trainruntime", "traintrainruntime"), table.named("traintrainloss", "trainloss")
    is_summary = average is not None and (
        average.name.count("train") > 1 or table.named("loss") or (runtime is not None and len(average) <= len(runtime))
    )
    if average is None or not len(average) or not is_summary:
        return
    del table.columns[average.name]
    table.repairs.append("Skipped the closing summary, whose train_loss is an average and no point of the curve.")
    end = average.rows[-1]
    training = table.named("loss", "trainloss")
    held_out = [column for column in table.scores() if column.meaning.side == "validation" and len(column)]
    if training is not None and (training.rows > end).any():
        return
    table.events.append(Event("finished"))
    if not any(column.rows[0] < end for column in held_out):
        return
    loss = next((column for column in held_out if column.meaning.quantity == "loss"), None)
    if loss is not None and loss.rows[-1] > end:
        table.events.append(Event("closing_score", float(loss.numbers[loss.rows > end][0]), loss.name))
    if later := max(int((column.rows > end).sum()) for column in held_out):
        why = f"Skipped {numerals.count(later, 'evaluation')} made after training had ended."
        table.repairs.append(Omission("points", later, why))
    for column in table:
        if column.meaning.side != "test":
            table.columns[column.name] = column.take(column.rows < end)


FRAMEWORK = Framework(FrameworkOrder.PARTICULAR, adapt, read_state)
