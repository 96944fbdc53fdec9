"""What is being trained, from the request, the run's settings and the series that it logged."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fitdoctor.schemas.codes import Objective
from fitdoctor.schemas.limits import MAX_COUNT, MAX_MAGNITUDE
from fitdoctor.schemas.observations import Context
from fitdoctor.schemas.setting_names import number_for, role_of, setting_for
from fitdoctor.schemas.signals import Signal, Trace

# The logarithms of the vocabularies in use, from 16,000 words to 300,000, with room for an untrained model's excess.
_UNTRAINED_LANGUAGE_MODEL = 9.6, 13.0
# Few networks learn anything from scratch in this many epochs of a rate that is never higher than this.
_FEW_EPOCHS, _SMALL_RATE = 10, 5e-4
# Nor does anyone plan a whole schedule over so few, at any rate, except to pretrain a language model.
_FEWEST_EPOCHS = 3
# Its first logged loss is then still above this, and it ends under this share of it.
_EARLY_LANGUAGE_MODEL, _PRETRAINED_TO = 5.5, 0.7
# A schedule has ended where its rate is under this share of its peak, or its next step would be.
_DECAYED = 0.02
# Many schedules end at a tenth of their peak, so a rate under this share says nothing of how much is left.
_FLOOR = 0.12
_TASKS: dict[Objective, re.Pattern[str]] = {
    "preference": re.compile(r"dpo|kto|orpo|simpo|cpo|rm"),
    "reward": re.compile(r"grpo|ppo|rloo"),
    "next_token": re.compile(r"causal_?lm|sft|pt|.*(?:forcausallm|lmheadmodel)"),
}
# A config.json names such a class, and no longer its checkpoint. Only language models are often trained from scratch.
_TRANSFORMERS_CLASS = re.compile(r"\w+(?:For[A-Z]\w+|LMHeadModel)")
_DIFFUSION = re.compile(r"diffusion|sdxl|flux|unet2d", re.IGNORECASE)
_NO_ADAPTER = ("full", "freeze")
# Trainers log the rate of the step before, which moves a straight decay by up to this share.
_A_STEP_LATE = 0.01


class Setup(NamedTuple):
    objective: Objective | None
    is_pretrained: bool | None
    """None where nothing says so, though the rate and the length may suggest it."""
    is_adapter: bool
    seems_pretrained: bool
    rate: float | None
    """The learning rate that the user set."""
    epochs: float | None
    schedule_end: float | None
    """The step at which a decaying rate reaches 0."""


def read_setup(
    context: Context, settings: Mapping[str, Any], signals: Mapping[Signal, Trace], rates: Trace | None
) -> Setup:
    named = (value for name, value in settings.items() if role_of(name) == "adapter")
    has_adapter = any(value and value not in _NO_ADAPTER for value in named) or number_for(settings, "adapter_scale")
    is_adapter = bool(has_adapter if context.adapter is None else context.adapter)
    objective = context.objective or _objective(settings, signals)
    is_pretrained = is_adapter or setting_for(settings, "base_model") or setting_for(settings, "pretrained")
    is_pretrained = is_pretrained or objective in ("preference", "reward")
    rates = rates and Trace(*(each[np.isfinite(rates.values)] for each in rates))
    rates = rates if rates and len(rates.values) else None
    rate, end = number_for(settings, "rate") or (rates and _peak(rates)), rates and _schedule_end(rates)
    epochs = number_for(settings, "epochs") or (float(signals["epoch"].values[-1]) if "epoch" in signals else math.inf)
    is_gentle = rate is not None and rate <= (_SMALL_RATE if end else _SMALL_RATE / 5)
    is_tiny = rate is not None and rate <= _SMALL_RATE / 10
    is_brief = (epochs <= _FEW_EPOCHS and is_gentle) or (bool(end) and (epochs <= _FEWEST_EPOCHS or is_tiny))
    is_published = bool(_TRANSFORMERS_CLASS.fullmatch(str(setting_for(settings, "task"))))
    seems = (is_brief or is_published or "token_accuracy" in signals) and not _is_pretraining(signals.get("loss"))
    return Setup(
        objective, True if is_pretrained else None, is_adapter, seems, rate, epochs if epochs < MAX_COUNT else None, end
    )


def starts_as_a_language_model(first_loss: float) -> bool:
    return _UNTRAINED_LANGUAGE_MODEL[0] < first_loss < _UNTRAINED_LANGUAGE_MODEL[1]


def _is_pretraining(loss: Trace | None) -> bool:
    if not loss:
        return False
    first, last = float(loss.values[0]), float(loss.values[-1])
    return starts_as_a_language_model(first) or (first > _EARLY_LANGUAGE_MODEL and last < _PRETRAINED_TO * first)


def _objective(settings: Mapping[str, Any], signals: Mapping[Signal, Trace]) -> Objective | None:
    if not signals.keys().isdisjoint(("margin", "preference_accuracy", "chosen_reward")):
        return "preference"
    if "reward" in signals:
        return "reward"
    tasks = [str(value).lower() for name, value in settings.items() if role_of(name) == "task"]
    if _DIFFUSION.search(" ".join([*tasks, str(setting_for(settings, "base_model"))])):
        return "denoising"
    named = next((objective for objective, names in _TASKS.items() if any(map(names.fullmatch, tasks))), None)
    return named or ("next_token" if "token_accuracy" in signals else None)


def _peak(rates: Trace) -> float | None:
    """The peak lies between two logged steps, or before the first. People set a rate with one digit or two."""
    place = int(rates.values.argmax())
    highest, after = float(rates.values[place]), rates.values[place : place + 2]
    if place == 0 and len(after) > 1 and (span := rates.steps[1] - rates.steps[0]) > 0:
        # Without a warm-up, a straight decay leads back to the very rate that was set.
        start = highest + float((after[0] - after[1]) * rates.steps[0] / span)
        if math.isclose(rounded := float(f"{start:.1g}"), start, rel_tol=_A_STEP_LATE):
            return rounded or None
    reach = highest + 1.5 * float(after[0] - after[-1])
    for digits in (1, 2):
        unit = 10 ** (math.floor(math.log10(highest)) - digits + 1) if highest > 1 / MAX_MAGNITUDE else 1
        if (rounded := math.ceil(highest / unit - 1e-6) * unit) <= reach * (1 + 1e-6):
            return float(f"{rounded:.2g}") or None
    return highest or None


def _schedule_end(rates: Trace) -> float | None:
    """For a rate that falls in a straight line, or that has all but reached 0."""
    start = int(rates.values.argmax())
    steps, values = rates.steps[start:], rates.values[start:]
    if len(values) < 3 or steps[-1] <= steps[0] or (np.diff(values) > 0).any() or values[-1] >= values[0]:
        return None
    slope = (values[1] - values[-1]) / (steps[-1] - steps[1] or math.inf)
    is_straight = (
        slope > 0 and np.abs(values[1:] - values[1] + slope * (steps[1:] - steps[1])).max() < _DECAYED * values[0]
    )
    if is_straight and len(values) > 3:
        left = float(values[-1] - slope * (steps[-1] - steps[-2])) / float(values[0])
        return float(steps[-1]) if left < _DECAYED else None if left < _FLOOR else float(steps[-1] + values[-1] / slope)
    is_smooth = len(np.unique(values)) > len(values) / 2 and values[len(values) // 2] > values[0] / 4
    return float(steps[-1]) if is_smooth and values[-1] < _DECAYED * values[0] else None
