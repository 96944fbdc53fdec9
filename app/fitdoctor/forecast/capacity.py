"""Which way to turn a model's capacity, by a rule fitted on models whose capacity was really turned both ways."""

import json
import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

from fitdoctor.schemas.codes import ModelFamily

Turn = Literal["up", "down"]
RULE_FILE = "capacity.json"
# Two outcomes are near even where the likelier has less than this share: three to two.
LEAST_CONFIDENCE = 0.6


class Odds(NamedTuple):
    """How often one step moved the error of real models by 2% or more."""

    helps: float
    hurts: float


@dataclass(frozen=True)
class CorrectedSplit:
    """Bias and variance after the correction, and what follows from them."""

    bias: float
    variance: float
    optimism: float
    """The share of the gap that was counted as bias."""
    turn: Turn | None = None
    """Up where bias is the larger; None where either way is near a coin toss."""
    odds: Odds | None = None
    """Those of the turn."""

    @property
    def is_long_shot(self) -> bool:
        """The turn is the better of the two, and still not clearly likelier to help than to hurt."""
        return self.odds is not None and self.odds.helps < LEAST_CONFIDENCE * sum(self.odds)


class Scores(NamedTuple):
    family: ModelFamily
    train: float
    validation: float
    best_possible: float | None
    is_rate: bool

    @property
    def features(self) -> dict[str, float]:
        """What the odds are read from. None has a unit, and none leaves the range of the evidence."""
        train, best = (min(max(each / self.validation, 0.0), 1.0) for each in (self.train, self.best_possible or 0.0))
        by_family = {self.family: 1.0, f"{self.family} train": train}
        return {"constant": 1.0, "train": train, "best": best, "is_rate": float(self.is_rate), **by_family}


@dataclass(frozen=True)
class Reach:
    floor: float
    """The share of the validation error that counts as out of reach of a change in capacity."""
    close_call: float
    """The share of the validation error by which bias or variance must lead."""
    weights: dict[Turn, dict[str, list[float]]]
    """For each feature, what it adds to the log odds of helping, and of hurting, against no change."""

    def odds(self, turn: Turn, scores: Scores) -> Odds:
        weighed = [(value, self.weights[turn].get(name, [0.0, 0.0])) for name, value in scores.features.items()]
        helps, hurts = (math.exp(sum(value * weight[end] for value, weight in weighed)) for end in (0, 1))
        return Odds(helps / (1 + helps + hurts), hurts / (1 + helps + hurts))


@dataclass(frozen=True)
class Rule:
    optimism: dict[ModelFamily, float]
    """The share of the gap by which a family's training error lies below what more data would bring it to."""
    rate_optimism: float
    """What a rate adds to that: a model gets a row right long before it fits it closely."""
    with_best_possible: Reach
    without_best_possible: Reach
    twice_the_data: dict[ModelFamily, float]
    """The median share of the error that it saved, among models that were advised less capacity."""

    def split(self, scores: Scores) -> CorrectedSplit:
        family, train, validation, best_possible, is_rate = scores
        reach = self.without_best_possible if best_possible is None else self.with_best_possible
        optimism = self.optimism[family] + self.rate_optimism * is_rate
        gap = max(validation - train, 0.0)
        floor = max(best_possible or 0.0, reach.floor * validation)
        # More capacity works through the training error, so it cannot remove more than there is of that.
        bias = min(max(train + optimism * gap - floor, 0.0), train)
        variance = (1 - optimism) * gap
        neither = CorrectedSplit(bias, variance, optimism)
        if validation <= 0 or abs(bias - variance) <= reach.close_call * validation:
            return neither
        turn: Turn = "up" if bias > variance else "down"
        split = CorrectedSplit(bias, variance, optimism, turn, reach.odds(turn, scores))
        # Without a baseline the floor is only assumed, so nothing but good odds speaks for a turn.
        return neither if best_possible is None and split.is_long_shot else split


def corrected_split(scores: Scores) -> CorrectedSplit | None:
    """Bias and variance as they bear on capacity; None for a family whose outcomes were never measured."""
    rule = shipped_rule()
    return rule.split(scores) if scores.family in rule.optimism else None


@cache
def shipped_rule() -> Rule:
    fitted = json.loads(files(__package__).joinpath(RULE_FILE).read_bytes())
    return Rule(**fitted | {name: Reach(**fitted[name]) for name in ("with_best_possible", "without_best_possible")})
