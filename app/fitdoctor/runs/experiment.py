"""An experiment: its runs, grouped into seeds, and those of them that are judged and compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fitdoctor.runs.from_request import runs_of_request
from fitdoctor.runs.refits import Refits
from fitdoctor.runs.seeds import Seeds
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.observations import Iterations, Observation

RowOrigin = Literal["caller", "split_here", "simulated"]


@dataclass
class Experiment:
    runs: Sequence[Seeds]
    compared: Sequence[Seeds]
    """Those that were given as one following another, oldest first. The last is judged."""
    is_sequence: bool = False
    """Whether the answer goes from run to run, as it does for a request of iterations, even of one."""
    metric_is_chosen: bool = False
    """The user named the metric, which then also decides whether one run is better than another."""
    judges_best: bool = False
    """Its runs have no order, as in a folder of different settings, so the best of them is the one judged."""
    rows: RowOrigin = "caller"
    """Who made and split the rows. Where fitdoctor did, the advice does not blame the caller for that work."""
    refits: Refits | None = None
    """Where the model itself was at hand."""
    earlier: Diagnosis | None = None
    """A finished answer that the judged run was made from, and that saw more of it."""


def experiment_of(request: Observation) -> Experiment:
    runs = [Seeds(name, seeds) for name, seeds in runs_of_request("", request)]
    return Experiment(runs, runs, isinstance(request, Iterations))
