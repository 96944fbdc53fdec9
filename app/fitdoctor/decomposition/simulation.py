"""Running a plan piece by piece, wherever each piece is run, and folding the pieces into a result."""

import io
from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from fitdoctor.decomposition.arrays import Tally, join
from fitdoctor.decomposition.families import HYPERPARAMETERS
from fitdoctor.decomposition.groups import cut
from fitdoctor.decomposition.learners.compiling import only_cached
from fitdoctor.decomposition.methods import ROWS_FOR_ADAM, TREE_SEARCH_FEATURES
from fitdoctor.decomposition.planning import Plan, plan
from fitdoctor.decomposition.result import conclude
from fitdoctor.decomposition.samplers import BootstrapSampler, FunctionSampler, Outcome
from fitdoctor.decomposition.sources import Function
from fitdoctor.decomposition.threads import one_thread
from fitdoctor.schemas.decomposition import Decomposition, DecompositionRequest

# The mean fit and its spread are drawn from about this many trials, past which the picture no longer changes.
_DRAWN_TRIALS = 1_000


class Simulation:
    def __init__(self, planned: Plan) -> None:
        self._plan, source = planned, planned.source
        self._sampler = (
            FunctionSampler(planned, source) if isinstance(source, Function) else BootstrapSampler(planned, source)
        )

    def run_piece(self, position: int) -> bytes:
        groups = cut(len(self._plan.groups), self._plan.pieces)[position]
        with one_thread():
            tally = join([self._tally(self._plan.groups[index]) for index in groups])
        np.savez(stored := io.BytesIO(), allow_pickle=False, **tally)
        return stored.getvalue()

    def fold(self, pieces: list[bytes]) -> Decomposition:
        """From every piece, in order."""
        tally = join([dict(np.load(io.BytesIO(piece), allow_pickle=False)) for piece in pieces])
        with one_thread():
            return conclude(self._plan, self._sampler, tally)

    def _tally(self, group: range) -> Tally:
        source = self._plan.source
        drawn_x = source.drawn_x if group.start < _DRAWN_TRIALS else source.drawn_x[:0]
        batches = self._sampler.outcomes(group, drawn_x)
        tested, drawn, deficient, train_error = reduce(lambda *pair: Outcome(*map(add, *pair)), batches)
        tally = tested.tally() | {"deficient": deficient[None], "train_error": train_error[None]}
        return tally | {"drawn": np.array([[drawn.mean, drawn.squares]])} if drawn_x.size else tally


def warm_up() -> None:
    """Loads the kernels that are on disk, so that no job waits for that. The others compile in their first job."""
    for request in _samples():
        with only_cached():
            _rehearse(request)


def compile_kernels() -> None:
    """Puts every family's kernels on disk, as for an image or the cache of a CI run."""
    for request in _samples():
        _rehearse(request)


def _rehearse(request: DecompositionRequest) -> None:
    simulation = Simulation(planned := plan(request))
    simulation.fold([simulation.run_piece(position) for position in range(planned.pieces)]).model_dump_json()


def _samples() -> Iterator[DecompositionRequest]:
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
