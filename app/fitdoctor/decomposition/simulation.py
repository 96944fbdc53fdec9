"""Running a plan piece by piece, wherever each piece is run, and folding the pieces into a result."""

import io
from functools import reduce
from operator import add

import numpy as np

from fitdoctor.decomposition.arrays import Tally, join
from fitdoctor.decomposition.groups import cut
from fitdoctor.decomposition.planning import Plan
from fitdoctor.decomposition.result import conclude
from fitdoctor.decomposition.samplers import BootstrapSampler, FunctionSampler, Outcome
from fitdoctor.decomposition.sources import Function
from fitdoctor.decomposition.threads import one_thread
from fitdoctor.schemas.decomposition import Decomposition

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
