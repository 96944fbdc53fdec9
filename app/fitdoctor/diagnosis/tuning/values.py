"""What a setting's name says about its values: which way makes a richer model, and how far it can go."""

import math
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, TypeGuard

from fitdoctor.runs.run import Run
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas.codes import ActionCode
from fitdoctor.schemas.setting_names import SettingRole, number_for, role_of

# Parameters that are penalties, which only words the action.
_PENALTY = re.compile(r"alpha|lambda|decay|dropout|penalty|regulari[sz]|leaf_reg|(^|_)(c|l1|l2)$", re.IGNORECASE)
# Without training scores, only its name says which way a parameter turns. gamma means opposite things in an SVM and
# in XGBoost, so it is in neither list.
_RICHER_WHEN_LARGER = re.compile(
    r"depth|leaves|leaf_nodes|width|units|hidden|layers|degree|estimators|rounds|iterations|epochs|rank|^(lora_)?r$|components"
    r"|max_features|(^|_)c$",
    re.IGNORECASE,
)
_SIMPLER_WHEN_LARGER = re.compile(r"min_(samples|child|data|split|impurity)|neighbou?rs|(^|_)k$", re.IGNORECASE)
# Shares of something, which end at 1.
_SHARE = re.compile(r"ratio|fraction|colsample|subsample|max_(features|samples)|min_samples|momentum|beta\d|^nu$")
# Past this, a network has too little left to learn with.
_MOST_DROPOUT = 0.7
_AT_LEAST_TWO = re.compile(r"min_samples_split|leaves|leaf_nodes")
_LENGTH: tuple[SettingRole, ...] = ("epochs", "steps", "rounds")

RATE = "the learning rate"

Number = int | float
Values = Mapping[str, Any]


def direction_by_name(name: str) -> int:
    """1 where a larger value gives a richer model, -1 where it gives a simpler one, and 0 where that is not known."""
    if _SIMPLER_WHEN_LARGER.search(name):
        return -1
    return 1 if _RICHER_WHEN_LARGER.search(name) else -1 if _PENALTY.search(name) else 0


def codes_for(name: str) -> tuple[ActionCode, ActionCode]:
    """What turning this parameter toward a richer model is called, and toward a simpler one."""
    return (
        ("reduce_regularization", "regularize") if _PENALTY.search(name) else ("increase_capacity", "reduce_capacity")
    )


def is_number(value: object) -> TypeGuard[Number]:
    return type(value) in (int, float) and math.isfinite(value)  # type: ignore[arg-type]


def values_of(run: Run) -> Values:
    """Its settings, and its rate where only the log shows that."""
    rate = run.setup.rate if isinstance(run, TrainingRun) else None
    return {**run.settings, RATE: rate} if rate and not number_for(run.settings, "rate") else run.settings


def is_length(name: str) -> bool:
    return role_of(name) in _LENGTH


def code_of(name: str, is_raised: bool) -> ActionCode:
    """What moving this setting is called."""
    if role_of(name) == "rate":
        return "raise_learning_rate" if is_raised else "lower_learning_rate"
    if is_length(name):
        return "train_longer" if is_raised else "stop_early"
    if role_of(name) == "sampling":
        return "reduce_regularization" if is_raised else "regularize"
    if not (direction := direction_by_name(name)):
        return "cross_validate"
    richer, simpler = codes_for(name)
    return richer if is_raised == (direction > 0) else simpler


def _is_share(name: str, value: Number) -> bool:
    is_a_count = value == 1 and (isinstance(value, int) or "min_samples" in name)
    return role_of(name) == "sampling" or (bool(_SHARE.search(name)) and value <= 1 and not is_a_count)


def is_whole(name: str, value: Number) -> bool:
    """Whether it counts something, though a table may have written it as 3.0."""
    if value < 1 or not float(value).is_integer():
        return False
    is_amount = _is_share(name, value) or _PENALTY.search(name) or role_of(name) == "rate" or "gamma" in name
    return role_of(name) == "adapter_scale" or not is_amount


def in_range(name: str, old: Number, wanted: float) -> Number | None:
    """The nearest value that can be typed for this setting, or None where that is the old one."""
    role = role_of(name)
    is_share = _is_share(name, old) or (role == "rate" and old <= 1)
    if is_whole(name, old):
        whole = max(round(wanted) if abs(wanted - old) >= 1 / 2 else int(old), 1 + bool(_AT_LEAST_TWO.search(name)))
        return None if whole == old else whole
    highest = (
        _MOST_DROPOUT if role == "dropout" else math.inf if not is_share else 1.0 if "moment" not in name else 0.99
    )
    value = float(f"{min(max(wanted, 0.0), max(highest, old)):.2g}")
    return None if math.isclose(value, old) or (not value and not _PENALTY.search(name)) else value


def can_pass(name: str, edge: object, is_highest: bool) -> bool:
    """Whether a setting has values beyond this one."""
    return is_number(edge) and in_range(name, edge, (2 * edge or 1) if is_highest else edge / 2) is not None


def scaled(
    values: Values, factors: Mapping[SettingRole, float], sums: Mapping[SettingRole, float] = MappingProxyType({})
) -> dict[str, Number]:
    """The new value of each setting with one of these roles. Every measure of a run's length moves with its epochs."""
    found: dict[str, Number] = {}
    for name, old in values.items():
        role = "epochs" if is_length(name) else role_of(name)
        is_set = is_number(old) and (old > 0 or (old == 0 and role == "dropout"))
        if role and is_set and (role in factors or role in sums):
            new = in_range(name, old, old * factors.get(role, 1) + sums.get(role, 0))
            found |= {name: new} if new else {}
    return dict(sorted(found.items(), key=lambda each: role_of(each[0]) != "rate"))
