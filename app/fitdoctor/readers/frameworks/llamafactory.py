"""LLaMA-Factory's trainer_log.jsonl, which copies a few fields of each log of the Trainer and adds its progress."""

from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.table import Event, Table

_FIX = 'Set val_size or eval_dataset, and an eval_strategy of "steps" or "epoch".'


def adapt(table: Table) -> bool:
    if not {"current_steps", "total_steps", "percentage"} <= table.columns.keys():
        return False
    table.recognise("llama-factory", _FIX)
    table.counter = "current_steps"
    table.events += [Event("plan", float(steps)) for steps in table.columns["total_steps"].numeric().numbers[-1:]]
    for name in ("total_steps", "percentage"):
        del table.columns[name]
    if accuracy := table.columns.get("accuracy"):
        # In preference training: how often the chosen answer of a training batch got the higher reward.
        accuracy.alias = "train/rewards/accuracies"
    return True


FRAMEWORK = Framework(FrameworkOrder.PARTICULAR, adapt)
