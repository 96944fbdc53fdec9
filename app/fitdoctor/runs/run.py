"""One run, whatever was measured of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fitdoctor.runs.binding import MetricScores
from fitdoctor.schemas.observations import Observation
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.source import Source


@dataclass(eq=False, kw_only=True)
class Run:
    """A run that has only final scores, or a set of separate fits, holds them in its request."""

    name: str
    request: Observation
    """What it is judged against."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    source: Source | None = None
    left_out: Sequence[Omission] = ()
    leeway: float = 0.0
    """An error that counts as small for a good fit, even where the values of a sweep are told apart more finely."""
    metrics_offered: Sequence[MetricScores] = ()
    """The metrics that a target could belong to, where the request leaves that open."""
