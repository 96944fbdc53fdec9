"""The codes, metrics and limits that the service knows, described for its users."""

from fitdoctor.schemas.base import Frozen


class MetricEntry(Frozen):
    name: str
    higher_is_better: bool
    perfect: float | None
    is_rate: bool
    chance: float | None


class CodeEntry(Frozen):
    code: str
    meaning: str


class GateEntry(CodeEntry):
    fails_gate: bool
    """Whether it fails the gate unless `allow` lists it."""


class Catalog(Frozen):
    metrics: list[MetricEntry]
    cells: list[CodeEntry]
    verdicts: list[GateEntry]
    actions: list[CodeEntry]
    warnings: list[GateEntry]
    limits: dict[str, int | float]
