"""A node of few rows sorts them anew, by a vector of features at once, which beats dividing each feature's list.

A key is a row's rank in the feature, and below that all that a scan needs of the row: its target as a share of the
node's range, its samples and its weight. The target keeps 39 bits, or 30 in a table of a million rows.
"""

from typing import Any

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.learners.compiling import inlined
from fitdoctor.decomposition.learners.grower import NO_SPLIT, TIED, Grower, Ranks
from fitdoctor.decomposition.learners.vectors import LANES, bits_as_floats, filled, load, store, where

# No bootstrap draws a row 64 times.
_COUNT_BITS = 6
HEAVIEST = 2**_COUNT_BITS - 1
_COUNTS = 2 ** (2 * _COUNT_BITS) - 1
# With the bits of this float above them, those of a whole number below it read as their sum.
_OFFSET = 2.0**52
_OFFSET_BITS, _EXPONENT_BITS = (int(np.float64(each).view(np.int64)) for each in (_OFFSET, np.inf))
_TINY, _LAST_KEY = float(np.finfo(float).tiny), 2**63 - 1

_Four = tuple[Any, Any, Any, Any]


@inlined
def pack_rows(grower: Grower, node: Any, rows: Integers, y: Floats) -> float:
    """Sets the payloads, and the excesses in the same unit. Returns the mean of the targets in that unit."""
    # A power of two, which keeps whole targets exact, and so their ties.
    unit = max(np.int64(np.float64(node.most - node.least).view(np.int64) & _EXPONENT_BITS).view(np.float64), _TINY)
    payloads, sums, scale, total = grower.ranks.payloads, grower.sums, float(1 << (grower.ranks.shift - 1)), 0.0
    for place, row in enumerate(rows):
        target = np.int64(min((y[row] - node.least) / unit * scale, 2 * scale - 1)) & ~_COUNTS
        payloads[place] = target | sums[row].samples << _COUNT_BITS | np.int64(sums[row].weight)
        total += sums[row].weight * target
    mean: float = total / node.weight
    for place, row in enumerate(rows):
        sums[row].excess = sums[row].weight * ((payloads[place] & ~_COUNTS) - mean)
    return mean


@inlined
def sort_block(grower: Grower, rows: Integers, features: Integers) -> None:
    """Leaves the keys in order, with a lane for each of these features."""
    shifted, payloads, keys = grower.ranks.shifted, grower.ranks.payloads, grower.ranks.keys
    if grower.tried == len(grower.gains):
        first = features[0] // LANES * len(grower.moves)
        for place, row in enumerate(rows):
            store(keys, place, 0, load(shifted, first + row, 0, 1) | payloads[place])
    else:
        for lane, feature in enumerate(features):
            own = shifted[feature // LANES * len(grower.moves) :, feature % LANES]
            for place, row in enumerate(rows):
                keys[place, lane] = own[row] | payloads[place]
    _sort(keys, len(rows))


@inlined
def _sort(keys: Integers, count: int) -> None:
    """Batcher's bitonic network, which compares the same places whatever they hold. It merges runs of doubling size."""
    end = 8
    while end < count:
        end *= 2
    for place in range(count, end):
        store(keys, place, 0, filled(load(keys, 0, 0, 1), _LAST_KEY))
    for first in range(0, count, 8):
        a, b, c, d = _sort_four(*_load_four(keys, first, 1))
        h, g, f, e = _sort_four(*_load_four(keys, first + 4, 1))
        _merge_eight(keys, (a, b, c, d), (e, f, g, h), first, first + 4, 1)
    size = 16
    while size <= end:
        stride = size // 8
        # The second run is read backward, which makes the two one sequence that rises and then falls.
        for start in range(0, count - size // 2, size):
            for offset in range(stride):
                lower, last = start + offset, start + size - 1 - offset
                halves = _load_four(keys, lower, stride), _load_four(keys, last, -stride)
                _merge_eight(keys, halves[0], halves[1], lower, last - 3 * stride, stride)
        while stride > 1:
            stride = max(stride // 8, 1)
            for start in range(0, count, 8 * stride):
                for lower in range(start, start + stride):
                    upper = lower + 4 * stride
                    halves = _load_four(keys, lower, stride), _load_four(keys, upper, stride)
                    _merge_eight(keys, halves[0], halves[1], lower, upper, stride)
        size *= 2


@inlined
def _load_four(keys: Integers, at: int, step: int) -> _Four:
    return (
        load(keys, at, 0, 1),
        load(keys, at + step, 0, 1),
        load(keys, at + 2 * step, 0, 1),
        load(keys, at + 3 * step, 0, 1),
    )


@inlined
def _merge_eight(keys: Integers, first: _Four, second: _Four, lower: int, upper: int, stride: int) -> None:
    """Three layers of the network on one trip to memory."""
    (a, e), (b, f) = _in_order(first[0], second[0]), _in_order(first[1], second[1])
    (c, g), (d, h) = _in_order(first[2], second[2]), _in_order(first[3], second[3])
    _store_four(keys, lower, stride, _merge_four(a, b, c, d))
    _store_four(keys, upper, stride, _merge_four(e, f, g, h))


@inlined
def _store_four(keys: Integers, at: int, step: int, four: _Four) -> None:
    for place in range(4):
        store(keys, at + place * step, 0, four[place])


@inlined
def _sort_four(a: Any, b: Any, c: Any, d: Any) -> _Four:
    (a, b), (d, c) = _in_order(a, b), _in_order(c, d)
    return _merge_four(a, b, c, d)


@inlined
def _merge_four(a: Any, b: Any, c: Any, d: Any) -> _Four:
    (a, c), (b, d) = _in_order(a, c), _in_order(b, d)
    return _in_order(a, b) + _in_order(c, d)


@inlined
def _in_order(first: Any, second: Any) -> tuple[Any, Any]:
    return where(first < second, first, second), where(first < second, second, first)


@inlined
def scan_block(ranks: Ranks, node: Any, count: int, leaf: int, mean: float) -> None:
    """Each lane's best gain in squared error, and the keys between which it splits. Of equals the lowest wins."""
    keys, below_rank = ranks.keys, (1 << ranks.shift) - 1
    targets, fewest, most = below_rank & ~_COUNTS, leaf << _COUNT_BITS, (node.samples - leaf) << _COUNT_BITS
    key = upper_key = lower_key = load(keys, 0, 0, 1)
    samples, none = filled(key, 0), filled(bits_as_floats(key), NO_SPLIT)
    weight = excess = filled(none, 0)
    total, best = filled(none, node.weight), none
    for place in range(1, count):
        following, own = load(keys, place, 0, 1), _as_floats(key & HEAVIEST)
        weight, excess = weight + own, excess + own * (_as_floats(key & targets) - mean)
        samples = samples + (key & (HEAVIEST << _COUNT_BITS))
        gain = excess * excess / (weight * (total - weight))
        gain = where((following > (key | below_rank)) & (samples >= fewest) & (samples <= most), gain, none)
        best = where(gain > best, gain, best)
        is_better = gain >= best * (1 - TIED)
        upper_key, lower_key, key = where(is_better, key, upper_key), where(is_better, following, lower_key), following
    store(ranks.gains, 0, 0, best)
    store(ranks.cuts, 0, 0, upper_key)
    store(ranks.cuts, 1, 0, lower_key)


@inlined
def _as_floats(whole: Any) -> Any:
    """Only the newest processors convert a vector of long integers."""
    return bits_as_floats(whole | _OFFSET_BITS) - _OFFSET


@inlined
def threshold_between(grower: Grower, feature: int, keys: Integers) -> float:
    listed, middle = grower.lists[grower.bounds[0, feature] : grower.bounds[0, feature + 1]], 0.0
    for key in keys:
        rank = key >> grower.ranks.shift
        middle += (grower.columns[feature, listed[rank]] if rank < len(listed) else grower.lowest[feature]) / 2
    return middle
