"""What trainers log beside their scores, as Transformers, TRL, LLaMA-Factory, verl and OpenRLHF name it."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Signal = Literal[
    "loss",
    "epoch",
    "step",
    "gradient_norm",
    "token_accuracy",
    "entropy",
    "reward",
    "reward_spread",
    "share_without_spread",
    "share_cut_off",
    "kl",
    "margin",
    "preference_accuracy",
    "chosen_reward",
    "chosen_log_probability",
]

# Without case, punctuation or a leading "train". The training loss and the step are found by their own rules.
_SPELLINGS: dict[Signal, str] = {
    "epoch": "epoch",
    "gradient_norm": "gradnorm gradientnorm gnorm actorgradnorm",
    "token_accuracy": "meantokenaccuracy tokenaccuracy",
    "entropy": "entropy policyentropyavg ppopolicyentropy actorentropy actorentropyloss",
    # Not mean_reward: TRL logs that for a reward model, which is a classifier, and its level means nothing.
    "reward": "reward rewardmean objectivescores envrewardmean ppomeanscores criticscoremean",
    # Over the batch or within a group, by trainer and version.
    "reward_spread": "rewardstd envrewardstd ppostdscores grouprewardstd",
    "share_without_spread": "fracrewardzerostd",
    "share_cut_off": "completionsclippedratio responselengthclipratio responseclipratio",
    "kl": "kl objectivekl actorklloss",
    "margin": "rewardsmargins",
    "preference_accuracy": "rewardsaccuracies",
    "chosen_reward": "rewardschosen chosenreward",
    "chosen_log_probability": "logpschosen",
}
_SIGNALS = {spelling: signal for signal, spellings in _SPELLINGS.items() for spelling in spellings.split()}


class Trace(NamedTuple):
    """A series of training, with every point that was logged. NaN is a point that failed."""

    steps: NDArray[np.float64]
    values: NDArray[np.float64]


@lru_cache(maxsize=2**12)
def signal_of(name: str) -> Signal | None:
    return _SIGNALS.get(re.sub(r"^(?:train(?:ing)?)+", "", re.sub(r"[\W_]", "", name.lower())))
