"""What a hyperparameter's name says about it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

SettingRole = Literal[
    "rate",
    "epochs",
    "steps",
    "schedule",
    "warmup",
    "batch_size",
    "accumulation",
    "optimizer",
    "weight_decay",
    "dropout",
    "precision",
    "base_model",
    "pretrained",
    "adapter",
    "rank",
    "adapter_scale",
    "task",
    "beta",
]

# Matched against the last part of a dotted name, without case or punctuation.
_SPELLINGS: dict[SettingRole, str] = {
    "rate": r"(?:base|max|peak|init(?:ial)?)?(?:lr|learningrate)(?:0|init)?|eta",
    "epochs": r"(?:num|n|max|total)?(?:train(?:ing)?)?epochs",
    "steps": r"(?:num|n|max|total)(?:train(?:ing)?)?(?:steps|iters?|iterations)|train(?:ing)?steps",
    "schedule": r"(?:lr)?schedul(?:e|er)(?:type)?",
    "warmup": r"(?:lrscheduler)?warmup(?:steps|ratio|epochs|iters)?",
    "batch_size": r"(?:perdevice)?(?:train)?batch(?:size)?|bs",
    "accumulation": r"grad(?:ient)?accum(?:ulation)?(?:steps)?|accumulategradbatches",
    "optimizer": r"optim(?:izer)?",
    "weight_decay": r"weightdecay|wd",
    "dropout": r"(?:lora|hidden)?drop(?:out)?(?:rate|prob|p)?",
    "precision": r"fp16|bf16|amp|(?:training)?precision|mixedprecision(?:training)?",
    "base_model": r"(?:base|pretrained)model(?:name)?(?:orpath)?|(?:model)?nameorpath|modelid",
    "pretrained": r"pretrained",
    "adapter": r"pefttype|use(?:peft|lora)|finetuningtype",
    "rank": r"r|lora(?:r|rank)|networkdim",
    "adapter_scale": r"loraalpha",
    "task": r"tasktype|stage|architectures?",
    "beta": r"(?:pref|dpo)?beta",
}
_PATTERNS = {role: re.compile(spelling) for role, spelling in _SPELLINGS.items()}


@lru_cache(maxsize=2**12)
def role_of(name: str) -> SettingRole | None:
    plain = re.sub(r"[\W_]", "", re.split(r"[./]|__", name)[-1].lower())
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(plain)), None)


def setting_for(settings: Mapping[str, Any], role: SettingRole) -> Any:
    """The first with this role that is set."""
    return next((value for name, value in settings.items() if value and role_of(name) == role), None)


def number_for(settings: Mapping[str, Any], role: SettingRole) -> float | None:
    """The first with this role that is a positive number. Trainers write -1 for one that is not set."""
    own = (value for name, value in settings.items() if role_of(name) == role and type(value) in (int, float))
    return next((float(value) for value in own if value > 0), None)
