"""Running a plan piece by piece, wherever each piece is run, and folding the pieces into a result."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from operator import add

import numpy as np
from threadpoolctl import ThreadpoolController

from fitdoctor.decomposition.arrays import Tally, join
from fitdoctor.decomposition.groups import cut
from fitdoctor.decomposition.moments import Moments
from fitdoctor.decomposition.planning import Plan, plan
from fitdoctor.decomposition.result import conclude
from fitdoctor.decomposition.samplers import BootstrapSampler, FunctionSampler
from fitdoctor.decomposition.sources import Function
from fitdoctor.decomposition.votes import Votes
from fitdoctor.schemas.decomposition import Decomposition, DecompositionRequest

# The mean fit and its spread are drawn from about this many trials, past which the picture no longer changes.
_DRAWN_TRIALS = 1_000
_LIBRARIES = ThreadpoolController()


class Simulation:
    def __init__(self, planned: Plan) -> None:
        self._plan, source = planned, planned.source
        self._sampler = (
            FunctionSampler(planned, source) if isinstance(source, Function) else BootstrapSampler(planned, source)
        )

    def run(self, progress: Callable[[float], None]) -> Decomposition:
        tallies = []
        with _computing():
            for group in self._plan.groups:
                tallies.append(self._tally(group))
                progress(group.stop / self._plan.request.trials)
            return conclude(self._plan, self._sampler, join(tallies))

    def run_piece(self, position: int) -> bytes:
        groups = cut(len(self._plan.groups), self._plan.pieces)[position]
        with _computing():
            tally = join([self._tally(self._plan.groups[index]) for index in groups])
        np.savez(stored := io.BytesIO(), allow_pickle=False, **tally)
        return stored.getvalue()

    def fold(self, pieces: list[bytes]) -> Decomposition:
        """From every piece, in order."""
        tally = join([dict(np.load(io.BytesIO(piece), allow_pickle=False)) for piece in pieces])
        with _computing():
            return conclude(self._plan, self._sampler, tally)

    def _tally(self, group: range) -> Tally:
        source = self._plan.source
        drawn_x = source.drawn_x if group.start < _DRAWN_TRIALS else source.drawn_x[:0]
        kind = Votes if source.classes else Moments
        batches = (
            (kind.of(batch.tested), Moments.of(batch.drawn), batch.deficient, batch.train_error)
            for batch in self._sampler.outcomes(group, drawn_x)
        )
        tested, drawn, deficient, train_error = reduce(lambda *pair: tuple(map(add, *pair)), batches)
        tally = tested.tally() | {"deficient": deficient[None], "train_error": train_error[None]}
        return tally | {"drawn": np.array([[drawn.mean, drawn.squares]])} if drawn_x.size else tally


@contextmanager
def _computing() -> Iterator[None]:
    # One thread adds in one order, and the pool has a process per core. Overflow is reported once, at the end.
    with _LIBRARIES.limit(limits=1), np.errstate(all="ignore"):
        yield


def warm_up() -> None:
    """Compile or load every kernel, so that no job waits for that."""
    function = {"kind": "function", "expression": "x", "noise_sd": 1, "n_train": 8}
    for source in (function, {"kind": "dataset", "x": list(range(8)), "y": [0, 1] * 4}):
        for family in ("polynomial", "ridge", "nearest_neighbors", "decision_tree"):
            fields = {"source": source, "model": {"family": family, "values": [1]}, "trials": 2}
            Simulation(plan(DecompositionRequest.model_validate(fields))).run(lambda _: None).model_dump_json()
