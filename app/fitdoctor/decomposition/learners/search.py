"""The exact nearest rows of each point."""

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.learners.compiling import compiled, inlined
from fitdoctor.decomposition.methods import TREE_SEARCH_FEATURES

# The distances of this many points and rows stay in the processor's cache.
_POINTS, _ROWS = 128, 384
# Most runs of this many rows hold none that is near enough, which vector instructions tell at once.
_RUN = 32


def nearest_rows(x: Floats, at: Floats, depth: int) -> tuple[Floats, Integers]:
    """Squared distances and rows, both (points, depth) and nearest first."""
    if x.shape[1] <= TREE_SEARCH_FEATURES:
        from scipy.spatial import KDTree

        distances, nearest = KDTree(x).query(at, depth)
        return np.square(distances).reshape(len(at), depth), nearest.reshape(len(at), depth)
    centre = x.mean(axis=0)
    # One product gives each squared distance, less the point's own squared length.
    lifted, lifted_at = np.c_[x - centre, np.square(x - centre).sum(axis=1)], np.c_[2 * (centre - at), np.ones(len(at))]
    distances, nearest = np.full((len(at), depth), np.inf), np.zeros((len(at), depth), np.int64)
    for points in (slice(start, start + _POINTS) for start in range(0, len(at), _POINTS)):
        for start in range(0, len(x), _ROWS):
            _offer(lifted_at[points] @ lifted[start : start + _ROWS].T, start, distances[points], nearest[points])
        # The product rounds too much to tell which rows are equally near.
        _measure(x, at[points], nearest[points], distances[points])
        order = np.argsort(distances[points], axis=1)
        for each in (distances[points], nearest[points]):
            each[:] = np.take_along_axis(each, order, axis=1)
    return distances, nearest


@compiled
def _offer(block: Floats, first_row: int, distances: Floats, nearest: Integers) -> None:
    """Each point's nearest rows so far are a heap, with the farthest on top."""
    for point in range(len(block)):
        _sift(block[point], first_row, distances[point], nearest[point])


@inlined
def _sift(offered: Floats, first_row: int, distances: Floats, nearest: Integers) -> None:
    for start in range(0, len(offered), _RUN):
        run, farthest, nearer = offered[start : start + _RUN], distances[0], 0
        for place in range(len(run)):
            nearer += run[place] < farthest
        for place in range(len(run) if nearer else 0):
            if run[place] < distances[0]:
                _replace_farthest(distances, nearest, run[place], first_row + start + place)


@inlined
def _replace_farthest(distances: Floats, nearest: Integers, distance: float, row: int) -> None:
    place, last = 0, len(distances) - 1
    while 2 * place < last:
        left = 2 * place + 1
        child = left + int(distances[np.uint64(min(left + 1, last))] > distances[np.uint64(left)])
        if distances[np.uint64(child)] <= distance:
            break
        distances[place], nearest[place], place = distances[child], nearest[child], child
    distances[place], nearest[place] = distance, row


@compiled
def _measure(x: Floats, at: Floats, nearest: Integers, distances: Floats) -> None:
    for point in range(len(at)):
        for rank in range(nearest.shape[1]):
            row, total = np.uint64(nearest[point, rank]), 0.0
            for feature in range(x.shape[1]):
                total += (x[row, feature] - at[point, feature]) ** 2
            distances[point, rank] = total
