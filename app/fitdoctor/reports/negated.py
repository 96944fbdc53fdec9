"""A diagnosis of a negated scorer, such as neg_mse, restated as one of the loss that it is."""

from typing import Any, TypeVar

from fitdoctor.schemas.base import Frozen
from fitdoctor.schemas.metric import loss_behind

Part = TypeVar("Part", bound=Frozen)

_SCORES = {"train", "validation", "best_possible", "target", "dummy", "perfect", "flips_at", "elsewhere"}
_SCORES |= {"curve", "train_curve", "seeds", "score", "difference", "train_difference", "low", "high"}
# A run may be compared with the one before it by another metric than the answer's.
_COMPARED = ("score", "difference", "train_difference", "low", "high")


def as_loss(part: Part, is_negated: bool = False) -> Part:
    """A part that names no metric of its own is in that of the part around it."""
    fields, update = vars(part), dict[str, Any]()
    named = "name" if "role" in fields else "metric"
    if fields.get(named):
        loss = loss_behind(fields[named])
        # A further set, or a part of the loss, has a name of its own and the answer's metric.
        is_negated = is_negated if fields.get("role", "metric") != "metric" else bool(loss)
        update = {named: loss} if loss else {}
    turned = _SCORES & fields.keys() if is_negated and not fields.keys().isdisjoint(("validation", "score")) else set()
    if compared_by := fields.get("compared_by"):
        loss = loss_behind(compared_by)
        update["compared_by"] = loss or compared_by
        turned = turned.union(_COMPARED) if loss else turned.difference(_COMPARED)
    for name, value in fields.items():
        if isinstance(value, Frozen):
            update[name] = as_loss(value, is_negated)
        elif isinstance(value, list) and value and isinstance(value[0], Frozen):
            update[name] = [as_loss(each, is_negated) for each in value]
        elif name in turned:
            update[{"low": "high", "high": "low"}.get(name, name)] = _turned(value)
    if is_negated and "higher_is_better" in fields:
        update["higher_is_better"] = False
    return part.model_copy(update=update) if update else part


def _turned(value: Any) -> Any:
    # A whole number under one of these names counts seeds.
    return [*map(_turned, value)] if isinstance(value, list) else 0.0 - value if isinstance(value, float) else value
