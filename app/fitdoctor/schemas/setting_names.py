"""What a hyperparameter's name says about it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

from fitdoctor.schemas.seed_names import names_seeds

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
    "rounds",
    "width",
    "depth",
    "leaves",
    "sampling",
]

# Matched against the last part of a dotted name, without case or punctuation.
_SPELLINGS: dict[SettingRole, str] = {
    "rate": r"(?:the|base|max|peak|init(?:ial)?)?(?:lr|learningrate)(?:0|init)?|eta",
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
    "rounds": r"nestimators|numboostround|(?:num|n)(?:rounds?|trees)|iterations",
    "width": r"width|(?:n|num)?(?:hidden|units|filters|channels)(?:size|dim|units)?|dmodel|nembd",
    "depth": r"(?:max)?depth",
    "leaves": r"numleaves|maxleafnodes|maxleaves",
    "sampling": r"subsample|colsamplebytree|(?:bagging|feature)fraction|rsm",
}
_PATTERNS = {role: re.compile(spelling) for role, spelling in _SPELLINGS.items()}

_IN_A_NAME = re.compile(
    r"(?<![a-z])([a-z]+(?:_[a-z]+){0,2}?)(=|[_-]?)(\d+(?:\.\d+)?(?:e-\d+)?)(?![\da-z])", re.IGNORECASE
)


def settings_in(name: str) -> dict[str, float]:
    """Those that a file's name spells out, as lr0.01_bs32.csv and depth=3 do."""
    found: dict[str, float] = {}
    for words, sign, written in _IN_A_NAME.findall(name):
        endings = ("_".join(words.split("_")[start:]) for start in range(words.count("_") + 1))
        key, value = (
            next((each for each in endings if len(each) > 1 and role_of(each)), words * (sign == "=")),
            float(written),
        )
        # lr3 is more likely the third rate, or three times the last, than a rate of 3.
        if key and not names_seeds(key) and (sign == "=" or role_of(key) != "rate" or value < 1):
            found[key] = int(written) if written.isdigit() else value
    return found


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
