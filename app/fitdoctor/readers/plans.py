"""Where a run was meant to end, on its own counter, and whether it got there."""

import math

import numpy as np

from fitdoctor.readers.table import Table
from fitdoctor.schemas.log import Event, Log, Numbers
from fitdoctor.schemas.setting_names import number_for

# A model card gives the epoch to two decimals.
_EPOCH_ROUNDING = 0.005
# What is left of a plan holds another point if it is this share of the usual stride, which is rounded too.
_FULL_STRIDE = 0.99


def with_plan(log: Log, table: Table) -> list[Event]:
    """The log's events, with the plan that its text or its settings give, and the ending that follows from that."""
    counts = np.empty(0) if log.steps is None else log.steps[np.isfinite(log.steps)]
    if not len(counts) or log.step_name == "round":
        return log.events
    kinds, last = {event.kind for event in log.events if event.row is None}, float(counts[-1])
    stated = next((event.value for event in log.events if event.kind == "plan"), None)
    plan, slack = (stated, 0.0) if stated else _plan(log, table, counts)
    # A run that is past its plan was given another than the one that was found.
    if plan is None or not last <= plan + slack < math.inf:
        return log.events
    strides = np.diff(np.unique(counts))
    is_over = plan - slack - last < _FULL_STRIDE * float(np.median(strides) if len(strides) else last)
    events = [*log.events, *([] if stated else [Event("plan", max(plan, last))])]
    if "finished" in kinds and not is_over:
        return [*(event for event in events if event.kind != "finished"), Event("stopped_early")]
    # The last point may be logged before the last step. A Trainer's own state says where it is.
    is_inferred = is_over and not stated and len(strides) and kinds.isdisjoint(("finished", "stopped_early", "crashed"))
    return [*events, Event("finished")] if is_inferred else events


def _plan(log: Log, table: Table, counts: Numbers) -> tuple[float | None, float]:
    """With how far from it a run may end that went the whole way."""
    last, logged = float(counts[-1]), log.signals.get("epoch")
    epochs = table.planned.get("epoch") or number_for(log.settings, "epochs")
    # A limit on steps overrides the epochs.
    steps = table.planned.get("step") or number_for(log.settings, "steps")
    if steps and not log.in_epochs:
        return steps, 0.0
    reached = counts if log.in_epochs else logged.values if logged else counts[:0]
    is_trainer = log.format == "huggingface" or bool((reached[np.isfinite(reached)] % 1).any())
    if log.in_epochs and not is_trainer:
        is_from_zero = float(counts.min()) == 0 and epochs != last
        return (epochs - is_from_zero if epochs and not steps else None), 0.0
    # Only the Trainer's epoch says how far training has come. Others name the epoch that is under way.
    counter = table.named("step", "globalstep")
    if not is_trainer or not len(reached) or not (epoch := float(reached[-1])) > 0:
        return None, 0.0
    step = float(logged.steps[-1]) if logged and not log.in_epochs else math.nan
    step = float(counter.numbers[-1]) if log.in_epochs and counter else step
    per_epoch = step / epoch if step > 0 else math.nan
    epochs = steps / per_epoch if steps else epochs
    if not epochs or not math.isfinite(epochs):
        return None, 0.0
    slack = _EPOCH_ROUNDING * epochs / epoch if epoch % 1 else 0.0
    if not steps and per_epoch > 0 and (number_for(log.settings, "accumulation") or 1) > 1:
        # Older Trainers plan no step for the batches that are left over in each epoch.
        slack += epochs / per_epoch if (reached % 1).any() else 0.0
    return (round(epochs, 2), slack) if log.in_epochs else (float(np.round(epochs * per_epoch)), slack * per_epoch)
