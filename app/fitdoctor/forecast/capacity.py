"""Which way to turn a model's capacity, by a rule fitted on models whose capacity was really turned both ways."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

from fitdoctor.schemas.codes import ModelFamily

Turn = Literal["up", "down"]
RULE_FILE = "capacity.json"


@dataclass(frozen=True)
class CorrectedSplit:
    """Bias and variance after the correction, and what follows from them."""

    bias: float
    variance: float
    optimism: float
    """The share of the gap that was counted as bias."""
    turn: Turn | None
    """Up where bias is the larger; None where the two are so close that either way is a coin toss."""


@dataclass(frozen=True)
class Gains:
    """The median share of test error that a cure saved, among models for which the rule advised the same turn."""

    one_step: float
    twice_the_data: float


@dataclass(frozen=True)
class Reach:
    floor: float
    """The share of the validation error that counts as out of reach of a change in capacity."""
    close_call: float
    """The share of the validation error by which bias or variance must lead."""


@dataclass(frozen=True)
class Rule:
    optimism: dict[ModelFamily, float]
    """The share of the gap by which a family's training error lies below what more data would bring it to."""
    rate_optimism: float
    """What a rate adds to that: a model gets a row right long before it fits it closely."""
    with_best_possible: Reach
    without_best_possible: Reach

    def split(
        self, family: ModelFamily, train: float, validation: float, best_possible: float | None, is_rate: bool
    ) -> CorrectedSplit:
        reach = self.without_best_possible if best_possible is None else self.with_best_possible
        optimism = self.optimism[family] + self.rate_optimism * is_rate
        gap = max(validation - train, 0.0)
        floor = max(best_possible or 0.0, reach.floor * validation)
        # More capacity works through the training error, so it cannot remove more than there is of that.
        bias = min(max(train + optimism * gap - floor, 0.0), train)
        variance = (1 - optimism) * gap
        if abs(bias - variance) <= reach.close_call * validation:
            return CorrectedSplit(bias, variance, optimism, None)
        return CorrectedSplit(bias, variance, optimism, "up" if bias > variance else "down")


def corrected_split(
    family: ModelFamily, train: float, validation: float, best_possible: float | None, is_rate: bool
) -> CorrectedSplit | None:
    """Bias and variance as they bear on capacity; None for a family whose outcomes were never measured."""
    rule, _ = _shipped()
    return rule.split(family, train, validation, best_possible, is_rate) if family in rule.optimism else None


def typical_gains(family: ModelFamily, turn: Turn) -> Gains:
    """What one step of capacity and twice the data saved, for a family that `corrected_split` knows."""
    _, gains = _shipped()
    return Gains(**gains[family][turn])


@cache
def _shipped() -> tuple[Rule, dict[str, dict[str, dict[str, float]]]]:
    fitted = json.loads(files(__package__).joinpath(RULE_FILE).read_bytes())
    reaches = (Reach(**fitted[name]) for name in ("with_best_possible", "without_best_possible"))
    return Rule(fitted["optimism"], fitted["rate_optimism"], *reaches), fitted["gains"]
