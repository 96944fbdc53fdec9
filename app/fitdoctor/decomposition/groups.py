"""Trials fall into fixed groups. Only groups are summed, so how they are shared out changes no number."""

from itertools import pairwise

# A standard error from this many groups is itself right to about a tenth.
_GROUPS = 64
# Where one group's tally is very large there are fewer, so that all of them stay within this many numbers.
_STORED_NUMBERS = 32_000_000
_FEWEST_GROUPS = 8


def cut(count: int, parts: int) -> list[range]:
    """range(count), in parts whose lengths differ by one at most."""
    return [range(*ends) for ends in pairwise(count * part // parts for part in range(parts + 1))]


def group_trials(trials: int, predictions_per_trial: int) -> list[range]:
    return cut(trials, min(trials, _GROUPS, max(_STORED_NUMBERS // predictions_per_trial, _FEWEST_GROUPS)))
