"""k nearest neighbours. Rows are sorted by distance once, and each trial walks that order through its counts."""

import numpy as np

from fitdoctor.decomposition.arrays import Flags, Floats, Integers, Seeds
from fitdoctor.decomposition.learners.base import Fitted, Learner, Setup
from fitdoctor.decomposition.learners.chance import STEP, below, mix
from fitdoctor.decomposition.learners.compiling import compiled, inlined
from fitdoctor.decomposition.learners.elementary import highest
from fitdoctor.decomposition.learners.search import nearest_rows
from fitdoctor.decomposition.methods import neighbor_depth

# Squared distances that agree this closely differ only by rounding.
_TIED = 2e-9
# With fewer trials or more classes than these, walking the trials together saves nothing.
_FEWEST_LANES, _MOST_CLASSES = 8, 16
# A row is nearly always drawn this often at most. Writing that many copies blindly saves a branch.
_USUAL_COPIES = 4


class Neighbors(Learner):
    """Among rows at the same distance, each trial picks at random."""

    def __init__(self, setup: Setup, x: Floats, at: Floats) -> None:
        super().__init__(setup, x, at)
        self._ks = setup.values.astype(np.int64)
        self._searches: dict[int, tuple[Integers, Flags]] = {}

    def predict(self, y: Floats, counts: Floats, seeds: Seeds) -> Fitted:
        fitted, k, classes = self.blank(len(counts)), int(self._ks[-1]), self.setup.classes
        nearest, ties_next = self._search(min(k + 1, len(self.x)) if counts.all() else neighbor_depth(k, len(self.x)))
        is_plain = np.zeros(len(self.at), bool)
        if len(y) == 1 and classes <= _MOST_CLASSES:
            # A small batch calls it on no points, so that the family's first job compiles it, and not a later one.
            walked = nearest if len(counts) >= _FEWEST_LANES else nearest[:0]
            lanes = counts.T.astype(np.int32, order="C")
            _walk_together(walked, ties_next, y[0], lanes, self._ks, classes, fitted.predictions, is_plain)
        _walk(np.flatnonzero(~is_plain), nearest, ties_next, y, counts, seeds, self._ks, classes, fitted.predictions)
        return fitted

    def _search(self, depth: int) -> tuple[Integers, Flags]:
        """Each point's nearest rows, and which of them are as near as the next."""
        if depth not in self._searches:
            # Shuffled, or a tie that reaches past the depth would always go to the top of the table.
            shuffled = np.random.default_rng(0).permutation(len(self.x))
            distances, nearest = nearest_rows(self.x[shuffled], np.ascontiguousarray(self.at), depth)
            self._searches[depth] = shuffled[nearest], np.diff(distances, append=np.inf) <= _TIED * distances
        return self._searches[depth]

    @classmethod
    def predict_fresh(cls, setup: Setup, x: Floats, y: Floats, at: Floats, seeds: Seeds) -> Fitted:
        order = np.argsort(x, axis=1)
        x, y = np.take_along_axis(x, order, axis=1), np.take_along_axis(y, order, axis=1)
        starts = np.array([np.searchsorted(*trial) for trial in zip(x, at, strict=True)])
        predictions = _walk_line(x, y, np.ascontiguousarray(at), starts, setup.values.astype(np.int64))
        return Fitted(predictions, np.zeros(len(setup.values)))


@compiled
def _walk_together(
    nearest: Integers,
    ties_next: Flags,
    y: Floats,
    counts: Integers,
    ks: Integers,
    classes: int,
    predictions: Floats,
    is_plain: Flags,
) -> None:
    """A lane is a trial, and `counts` is (rows, lanes). Marks the points that met no tie, and leaves the others."""
    lanes = counts.shape[1]
    found, totals = np.empty(lanes, np.int32), np.empty((len(ks), max(classes, 1), lanes))
    for point in range(len(nearest)):
        is_plain[point] = _add_nearest(nearest[point], ties_next[point], y, counts, ks, classes, found, totals)
        for value in range(len(ks) if is_plain[point] else 0):
            own, share = totals[value], 1 / ks[value]
            for lane in range(lanes):
                predictions[lane, value, point] = highest(own[:, lane]) if classes else own[0, lane] * share


@inlined
def _add_nearest(
    nearest: Integers,
    ties_next: Flags,
    y: Floats,
    counts: Integers,
    ks: Integers,
    classes: int,
    found: Integers,
    totals: Floats,
) -> bool:
    """Fills `totals` with the sum of each k's targets, or with its votes. False at a tie."""
    found.fill(0)
    totals.fill(0)
    fewest = np.int32(0)
    for rank in range(len(nearest)):
        if ties_next[rank]:
            return False
        drawn, target = counts[nearest[rank]], y[nearest[rank]]
        label, amount = (int(target), 1.0) if classes else (0, target)
        for value in range(len(ks)):
            total, k = totals[value, label], np.int32(ks[value])
            for lane in range(len(found) if fewest < k else 0):
                total[lane] += amount * min(drawn[lane], max(np.int32(k - found[lane]), np.int32(0)))
        fewest = np.int32(ks[-1])
        for lane in range(len(found)):
            found[lane] += drawn[lane]
            fewest = min(fewest, found[lane])
        if fewest == ks[-1]:
            break
    return True


@compiled
def _walk(
    points: Integers,
    nearest: Integers,
    ties_next: Flags,
    y: Floats,
    counts: Floats,
    seeds: Seeds,
    ks: Integers,
    classes: int,
    predictions: Floats,
) -> None:
    near, votes = np.zeros(counts.shape[1] + _USUAL_COPIES), np.zeros(classes, np.int64)
    for trial in range(len(counts)):
        targets, drawn = y[trial % len(y)], counts[trial]
        for point in points:
            found = tie_start = 0
            for rank in range(nearest.shape[1]):
                row = np.uint64(nearest[point, rank])
                copies, target = int(drawn[row]), targets[row]
                for copy in range(_USUAL_COPIES):
                    near[np.uint64(found + copy)] = target
                for copy in range(_USUAL_COPIES, copies):
                    near[np.uint64(found + copy)] = target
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
