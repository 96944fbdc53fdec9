"""One run, whatever was measured of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fitdoctor.runs.binding import MetricScores
from fitdoctor.runs.series import Points
from fitdoctor.schemas.metric import Metric
from fitdoctor.schemas.observations import Observation
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.source import Source


class FurtherScore(NamedTuple):
    """A held-out score that a diagnosis has no use for, such as that of one class, and that a comparison checks."""

    name: str
    metric: Metric
    is_set: bool
    points: Points
    """One for each evaluation, or for each fold."""


@dataclass(eq=False, kw_only=True)
class Run:
    """A run that has only final scores, or a set of separate fits, holds them in its request."""

    name: str
    request: Observation
    """What it is judged against."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    source: Source | None = None
    left_out: Sequence[Omission] = ()
    further: Sequence[FurtherScore] = ()
    are_folds: bool | None = None
    """Whether its list of scores holds folds and not seeds, where the file tells."""
    crash: str | None = None
    """The error that it ended in."""
    leeway: float = 0.0
    """An error that counts as small for a good fit, even where the values of a sweep are told apart more finely."""
    best_is_of_this_size: bool = False
    """Its best_possible is only what models reached on as many rows, so more rows may pass it."""
    metrics_offered: Sequence[MetricScores] = ()
    """The metrics that a target could belong to, where the request leaves that open."""


class UnscoredRun(Run):
    """A run that crashed before its first evaluation."""
