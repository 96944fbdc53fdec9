"""What was measured of a model that was at hand: its refits on shared folds, and what its table showed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fitdoctor.stats.scale import Floats


class Refit(NamedTuple):
    settings: Mapping[str, Any]
    """Those that differ from the model as it was given."""
    threshold: float | None
    scores: Floats
    """One for each fold, the higher the better. A change that was dropped early has fewer."""


@dataclass(frozen=True)
class Refits:
    given: Refit
    """The model as it was given, with the values that were moved."""
    tried: Sequence[Refit]
    other_models: Mapping[str, Floats]
    leaks: Sequence[str]
    """The columns that give the target away."""
    copies: int
    shared_group: str | None
    """What ties rows together across the split."""
