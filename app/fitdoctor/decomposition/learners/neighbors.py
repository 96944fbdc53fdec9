"""k nearest neighbours. Rows are sorted by distance once, and each trial walks that order through its counts."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from fitdoctor.decomposition.arrays import Flags, Floats, Integers, Seeds
from fitdoctor.decomposition.families import neighbor_depth
from fitdoctor.decomposition.learners.base import Fitted, Learner, Setup
from fitdoctor.decomposition.learners.chance import STEP, below, mix
from fitdoctor.decomposition.learners.compiling import compiled, inlined

# Distances that agree this closely differ only by rounding.
_TIED = 1e-9
# With more, a tree visits most rows anyway for this many neighbours.
_TREE_FEATURES = 4
# A row is nearly always drawn this often at most. Writing that many copies blindly saves a branch.
_USUAL_COPIES = 4


class Neighbors(Learner):
    """Among rows at the same distance, each trial picks at random."""

    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        super().__init__(setup, x, at)
        self._ks = setup.values.astype(np.int64)
        # Shuffled, or a tie that reaches past the depth would always go to the top of the table.
        shuffled, centre = np.random.default_rng(0).permutation(len(x)), x.mean(axis=0)
        algorithm = "kd_tree" if x.shape[1] <= _TREE_FEATURES else "brute"
        search = NearestNeighbors(n_neighbors=neighbor_depth(self._ks[-1], len(x)), algorithm=algorithm)
        search.fit(x[shuffled] - centre)
        distances, nearest = search.kneighbors(at - centre)
        self._nearest = shuffled[nearest]
        self._ties_next = np.diff(distances, append=np.inf) <= _TIED * distances

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        fitted, drawn = self.blank(len(counts)), counts.astype(np.int64)
        _walk(self._nearest, self._ties_next, y, drawn, seeds, self._ks, self.setup.classes, fitted.predictions)
        return fitted

    @classmethod
    def predict_fresh(cls, setup: Setup, x: Floats, y: Floats, at: Floats, seeds: Seeds) -> Fitted:
        order = np.argsort(x, axis=1)
        x, y = np.take_along_axis(x, order, axis=1), np.take_along_axis(y, order, axis=1)
        starts = np.array([np.searchsorted(*trial) for trial in zip(x, at, strict=True)])
        predictions = _walk_line(x, y, np.ascontiguousarray(at), starts, setup.values.astype(np.int64))
        return Fitted(predictions, np.zeros(len(setup.values)))


@compiled
def _walk(
    nearest: Integers,
    ties_next: Flags,
    y: Floats,
    counts: Integers,
    seeds: Seeds,
    ks: Integers,
    classes: int,
    predictions: Floats,
) -> None:
    near, votes = np.zeros(counts.shape[1] + _USUAL_COPIES), np.zeros(classes, np.int64)
    for trial in range(len(counts)):
        targets, drawn = y[trial % len(y)], counts[trial]
        for point in range(len(nearest)):
            found = tie_start = 0
            for rank in range(nearest.shape[1]):
                row = nearest[point, rank]
                copies, target = drawn[row], targets[row]
                for copy in range(_USUAL_COPIES):
                    near[found + copy] = target
                for copy in range(_USUAL_COPIES, copies):
                    near[found + copy] = target
                found += copies
                if ties_next[point, rank]:
                    continue
                if rank and ties_next[point, rank - 1]:
                    _shuffle(near, tie_start, found, ks[-1], seeds[trial] + np.uint64(point))
                if found >= ks[-1]:
                    break
                tie_start = found
            if classes:
                _vote(near, ks, votes, predictions, trial, point)
            else:
                _average(near, ks, predictions, trial, point)


@inlined
def _shuffle(near: Floats, start: int, end: int, needed: int, seed: np.uint64) -> None:
    state = mix(seed)
    for place in range(start, min(end, needed)):
        other = place + below(mix(state + STEP * np.uint64(place)), end - place)
        near[place], near[other] = near[other], near[place]


@inlined
def _average(near: Floats, ks: Integers, predictions: Floats, trial: int, point: int) -> None:
    total, start = 0.0, 0
    for value in range(len(ks)):
        for place in range(start, ks[value]):
            total += near[place]
        start = ks[value]
        predictions[trial, value, point] = total / start


@inlined
def _vote(near: Floats, ks: Integers, votes: Integers, predictions: Floats, trial: int, point: int) -> None:
    """A tie goes to the lowest label, as in scikit-learn."""
    leader = start = 0
    for value in range(len(ks)):
        for place in range(start, ks[value]):
            label = int(near[place])
            votes[label] += 1
            if votes[label] + (label < leader) > votes[leader]:
                leader = label
        start = ks[value]
        predictions[trial, value, point] = leader
    for place in range(start):
        votes[int(near[place])] = 0


@compiled
def _walk_line(x: Floats, y: Floats, at: Floats, starts: Integers, ks: Integers) -> Floats:
    """On sorted inputs, the next nearest row is the next to the left or to the right."""
    predictions, near, rows = np.empty((len(x), len(ks), at.shape[1])), np.empty(ks[-1]), x.shape[1]
    for trial in range(len(x)):
        for point in range(at.shape[1]):
            here, left, right = at[trial, point], starts[trial, point] - 1, starts[trial, point]
            for place in range(ks[-1]):
                if right == rows or (left >= 0 and here - x[trial, left] < x[trial, right] - here):
                    near[place], left = y[trial, left], left - 1
                else:
                    near[place], right = y[trial, right], right + 1
            _average(near, ks, predictions, trial, point)
    return predictions
