"""A decomposition or a floor as pieces that can be run in any order and in any process, and then folded.

Sizing up is quick. The numerical libraries load only when the work is opened.
"""

import io
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fitdoctor.decomposition.arrays import Tally
from fitdoctor.decomposition.floor.design import MIN_FLOOR_ROWS, Design
from fitdoctor.decomposition.planning import Plan, plan
from fitdoctor.decomposition.sources import Dataset
from fitdoctor.decomposition.threads import one_thread
from fitdoctor.schemas.decomposition import Decomposition, DecompositionRequest
from fitdoctor.schemas.errors import parse_json, validate
from fitdoctor.schemas.experiment import DatasetSource
from fitdoctor.schemas.floor import Floor, FloorRequest
from fitdoctor.schemas.scores import EstimatedBest

if TYPE_CHECKING:
    from fitdoctor.decomposition.floor.estimation import Estimation
    from fitdoctor.decomposition.simulation import Simulation

Request = DecompositionRequest | FloorRequest


class Size(NamedTuple):
    pieces: int
    seconds: float
    """Of one core, as estimated."""


def read_request(data: bytes) -> Request:
    """As `model_dump_json` wrote it."""
    fields = parse_json(data)
    is_floor = isinstance(fields, dict) and fields.get("kind") == "floor"
    return validate(FloorRequest, fields) if is_floor else validate(DecompositionRequest, fields)


def size_up(request: Request) -> Size:
    """Raises InputError where the work cannot be done, or is too large."""
    return open_work(request).size


def open_work(request: Request) -> "FloorWork | DecompositionWork":
    return FloorWork(Design(request)) if isinstance(request, FloorRequest) else DecompositionWork(plan(request))


class FloorWork:
    def __init__(self, design: Design) -> None:
        self._design = design
        self.size = Size(len(design.pieces), design.seconds)

    def fresh(self) -> "FloorWork":
        """The same work, for another thread."""
        return self

    def run_piece(self, position: int) -> bytes:
        from fitdoctor.decomposition.floor.fitting import predict

        with one_thread():
            predictions: dict[str, Any] = predict(self._design, *self._design.pieces[position])
        np.savez(stored := io.BytesIO(), allow_pickle=False, **predictions)
        return stored.getvalue()

    def fold(self, pieces: list[bytes]) -> Floor:
        return self.estimation(pieces).floor()

    def estimation(self, pieces: list[bytes]) -> "Estimation":
        from fitdoctor.decomposition.floor.estimation import Estimation

        predictions: Tally = {}
        for piece in pieces:
            predictions |= np.load(io.BytesIO(piece), allow_pickle=False)
        with one_thread():
            return Estimation(self._design, predictions)


class DecompositionWork:
    """Where the floor is to be estimated too, its pieces come first."""

    def __init__(self, planned: Plan, floor: FloorWork | None = None) -> None:
        self._plan = planned
        self._simulation: Simulation | None = None
        request, source = planned.request, planned.request.source
        if not floor and isinstance(source, DatasetSource) and source.best_possible == "estimate":
            floor = FloorWork(Design(FloorRequest(source=source, loss=request.loss, seed=request.seed)))
        self._floor = floor
        self._first, seconds = floor.size if floor else (0, 0.0)
        self.size = Size(self._first + planned.pieces, seconds + planned.seconds)

    def fresh(self) -> "DecompositionWork":
        """The same work, with scratch arrays of its own for another thread."""
        return DecompositionWork(self._plan, self._floor)

    def run_piece(self, position: int) -> bytes:
        if self._floor and position < self._first:
            return self._floor.run_piece(position)
        return self._opened().run_piece(position - self._first)

    def fold(self, pieces: list[bytes]) -> Decomposition:
        """From every piece, in order."""
        if self._floor and isinstance(dataset := self._plan.source, Dataset):
            estimation = self._floor.estimation(pieces[: self._first])
            dataset.use_floor(EstimatedBest.model_validate(estimation.floor()), estimation.luck(dataset.held_out))
        return self._opened().fold(pieces[self._first :])

    def _opened(self) -> "Simulation":
        from fitdoctor.decomposition.simulation import Simulation

        self._simulation = self._simulation or Simulation(self._plan)
        return self._simulation


def warm_up() -> None:
    """Loads the kernels that are on disk, so that no job waits for that. The others compile in their first job."""
    from fitdoctor.decomposition import simulation
    from fitdoctor.decomposition.learners.compiling import only_cached

    simulation.warm_up()
    with only_cached():
        _rehearse_floor()


def compile_kernels() -> None:
    """Puts every kernel on disk, as for an image or the cache of a CI run."""
    from fitdoctor.decomposition import simulation

    simulation.compile_kernels()
    _rehearse_floor()


def _rehearse_floor() -> None:
    rows = list(map(float, range(MIN_FLOOR_ROWS)))
    open_work(validate(FloorRequest, {"source": {"kind": "dataset", "x": rows, "y": rows}})).run_piece(0)
