"""A decomposition or a floor as pieces that can be run in any order and in any process, and then folded.

Opening the work, which sizes it up, is quick. The numerical libraries load only when a piece is run.
"""

import io
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fitdoctor.decomposition.arrays import Tally
from fitdoctor.decomposition.families import HYPERPARAMETERS
from fitdoctor.decomposition.floor.design import MIN_FLOOR_ROWS, Design
from fitdoctor.decomposition.methods import ROWS_FOR_ADAM, TREE_SEARCH_FEATURES
from fitdoctor.decomposition.planning import plan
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


def open_work(request: Request) -> "FloorWork | DecompositionWork":
    """Raises InputError where the work cannot be done, or is too large."""
    return FloorWork(request) if isinstance(request, FloorRequest) else DecompositionWork(request)


class FloorWork:
    def __init__(self, request: FloorRequest) -> None:
        self._design = Design(request)
        self.size = Size(len(self._design.pieces), self._design.seconds)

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

    def __init__(self, request: DecompositionRequest) -> None:
        self._plan, source = plan(request), request.source
        self._own = threading.local()
        self._floor = None
        if isinstance(source, DatasetSource) and source.best_possible == "estimate":
            self._floor = FloorWork(FloorRequest(source=source, loss=request.loss, seed=request.seed))
        self._first, seconds = self._floor.size if self._floor else (0, 0.0)
        self.size = Size(self._first + self._plan.pieces, seconds + self._plan.seconds)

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
        """Each thread has its own, as a simulation holds scratch arrays."""
        from fitdoctor.decomposition.simulation import Simulation

        simulation = self._own.simulation = getattr(self._own, "simulation", None) or Simulation(self._plan)
        return simulation


def warm_up() -> None:
    """Loads the kernels that are on disk, so that no job waits for that. The others compile in their first job."""
    from fitdoctor.decomposition.learners.compiling import only_cached

    for request in _samples():
        with only_cached():
            _rehearse(request)


def compile_kernels() -> None:
    """Puts every kernel on disk, as for an image or the cache of a CI run."""
    for request in _samples():
        _rehearse(request)


def _rehearse(request: Request) -> None:
    work = open_work(request)
    if isinstance(work, FloorWork):
        work.run_piece(0)
    else:
        work.fold([work.run_piece(position) for position in range(work.size.pieces)]).model_dump_json()


def _samples() -> Iterator[Request]:
    """Between them, these small jobs call every kernel."""

    def request(family: str, source: dict[str, Any], loss: str = "squared", trials: int = 2) -> DecompositionRequest:
        model = {"family": family, "values": [1]}
        return DecompositionRequest.model_validate({"source": source, "model": model, "loss": loss, "trials": trials})

    x = np.random.default_rng(0).normal(size=(12, TREE_SEARCH_FEATURES + 1))
    table = {"kind": "dataset", "x": x, "y": [0, 1] * 6}
    yield from (request(family, table, "zero_one") for family in HYPERPARAMETERS)
    # Enough trials that a batch walks them together.
    yield request("nearest_neighbors", table, trials=1_000)
    function = {"kind": "function", "expression": "0", "noise_sd": 0, "x_test": [0]}
    yield request("nearest_neighbors", {**function, "n_train": 8})
    yield request("mlp", {**function, "n_train": ROWS_FOR_ADAM})
    wide = np.random.default_rng(0).normal(size=(100, 50))
    yield from (request(family, {"kind": "dataset", "x": wide, "y": wide[:, 0]}) for family in ("ridge", "svm"))
    rows = list(map(float, range(MIN_FLOOR_ROWS)))
    yield validate(FloorRequest, {"source": {"kind": "dataset", "x": rows, "y": rows}})
