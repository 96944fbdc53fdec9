"""The best split of a node, as scikit-learn finds it: squared error or Gini, at midpoints, equal splits at random."""

from typing import Any

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.learners.chance import STEP, below, mix
from fitdoctor.decomposition.learners.compiling import Singles, inlined
from fitdoctor.decomposition.learners.grower import NO_SPLIT, TIED, Grower, Rules
from fitdoctor.decomposition.learners.small_nodes import pack_rows, scan_block, sort_block, threshold_between
from fitdoctor.decomposition.learners.vectors import LANES

# A flag's samples are tallied in one number with its weight, in units of this. No weight comes near it.
_SAMPLE = 2.0**26
# The rows of `FlagLists.tallies`. Gini needs the last two: the sum over classes of a side's weight times its own, and
# times the node's.
_COUNTS, _EXCESS, _SQUARES, _PRODUCTS, _CLASSES = range(5)


@inlined
def best_split(grower: Grower, rules: Rules, slot: int, node: Any, rows: Integers, y: Floats, is_small: bool) -> int:
    """The feature, or -1 where no split is allowed. Its threshold is left in `grower.thresholds`."""
    gains, tried = grower.gains, 1 if len(rows) == 2 else grower.tried
    chosen, flags, state = _choose_features(grower, rows, tried, node.seed)
    if len(rows) == 2:
        return _split_pair(grower, rules, rows, grower.chosen[0 if chosen else -1]) if chosen + flags else -1
    # With two classes, Gini ranks splits as the squared error of the labels does.
    mean = grower.by_class[0, 1] / node.weight if rules.classes == 2 else node.answer
    if is_small and rules.classes <= 2:
        mean = pack_rows(grower, node, rows, y)
    else:
        for row in rows:
            grower.sums[row].excess = grower.sums[row].weight * (y[row] - mean)
    bar = _try_all_flags(grower, rules, node, rows, y) if grower.ordered < len(gains) == tried else 0.0
    for flag in grower.chosen[len(gains) - flags :]:
        listed = grower.spare_list[: _list_high_rows(grower, flag, rows)]
        bar = _scan(grower, rules, node, np.int64(flag), listed, y, bar)
    if is_small:
        bar = _try_sorting(grower, rules, node, rows, y, grower.chosen[:chosen], mean, bar)
    else:
        bar = _try_lists(grower, rules, slot, node, y, bar)
    # Where a smaller leaf settled on a split that this one forbids, the same draw would not be even among the rest.
    best = _any_reaching(gains, bar, mix(state + STEP + np.uint64(rules.leaf)))
    if is_small and rules.classes <= 2 and 0 <= best < grower.ordered:
        grower.thresholds[best] = threshold_between(grower, best, grower.cuts[best])
    return best


@inlined
def _choose_features(grower: Grower, rows: Integers, tried: int, state: np.uint64) -> tuple[int, int, np.uint64]:
    """Gives those to try a gain of 0, and the others none. Returns how many ordered ones and flags it lists."""
    gains, untried, left = grower.gains, grower.untried, len(grower.gains)
    if tried == left and len(rows) > 2:
        gains.fill(0)
        for feature in range(grower.ordered):
            grower.chosen[feature] = feature
        return grower.ordered, 0, state
    for feature in range(left):
        gains[feature], untried[feature] = NO_SPLIT, feature
    chosen = flags = 0
    # As in scikit-learn, a constant feature counts as tried, and the search goes on until one is not constant.
    while left and (len(gains) - left < tried or not chosen + flags):
        state += STEP
        pick, left = below(mix(state), left), left - 1
        drawn, untried[pick] = untried[pick], untried[left]
        if _varies(grower.columns[drawn], rows):
            gains[drawn] = 0
            if drawn < grower.ordered:
                grower.chosen[chosen], chosen = drawn, chosen + 1
            else:
                grower.chosen[len(gains) - 1 - flags], flags = drawn, flags + 1
    return chosen, flags, state


@inlined
def _varies(column: Singles, rows: Integers) -> bool:
    place = 1
    while place < len(rows) and column[rows[place]] == column[rows[0]]:
        place += 1
    return place < len(rows)


@inlined
def _split_pair(grower: Grower, rules: Rules, rows: Integers, feature: int) -> int:
    """Every feature that tells two rows apart is as good as any other, so one was tried."""
    if min(grower.sums[rows[0]].samples, grower.sums[rows[1]].samples) < rules.leaf:
        return -1
    grower.thresholds[feature] = grower.columns[feature, rows[0]] / 2 + grower.columns[feature, rows[1]] / 2
    return int(np.int64(feature))


@inlined
def _any_reaching(gains: Floats, bar: float, bits: np.uint64) -> int:
    ties = 0
    for feature in range(len(gains)):
        ties += gains[feature] >= bar
    feature, skipped = -1, np.int64(below(bits, ties)) if ties else -1
    while skipped >= 0:
        feature += 1
        skipped -= gains[np.uint64(feature)] >= bar
    return feature


@inlined
def _raised(bar: float, gain: float) -> float:
    """What a gain must reach to tie with the best so far."""
    return max(bar, gain * (1 - 2 * TIED))


@inlined
def _list_high_rows(grower: Grower, feature: int, rows: Integers) -> int:
    column, lowest, count = grower.columns[feature], grower.lowest[feature], 0
    for row in rows:
        grower.spare_list[np.uint64(count)] = row
        count += column[row] > lowest
    return count


@inlined
def _try_all_flags(grower: Grower, rules: Rules, node: Any, rows: Integers, y: Floats) -> float:
    """Each way of trying features sets their gains, and returns the bar."""
    starts, raised, tallies = grower.flags
    counts, excesses, gains = tallies[_COUNTS], tallies[_EXCESS], grower.gains[grower.ordered :]
    for row in rows:
        count, excess = grower.sums[row].weight + _SAMPLE * grower.sums[row].samples, grower.sums[row].excess
        for place in range(starts[row], starts[row + np.uint32(1)]):
            counts[raised[place]] += count
            excesses[raised[place]] += excess
    is_gini, total, leaf, size = rules.classes > 2, node.weight, float(rules.leaf), float(node.samples)
    in_node = _tally_classes(grower, rows, y) if is_gini else 0.0
    squares, products, best = tallies[_SQUARES], tallies[_PRODUCTS], np.int64(0)
    for flag in range(len(gains)):
        samples = np.floor(counts[flag] / _SAMPLE)
        weight, gain = counts[flag] - samples * _SAMPLE, excesses[flag] * excesses[flag]
        if is_gini:
            gain = squares[flag] * (total - weight) + (in_node - 2 * products[flag] + squares[flag]) * weight
        is_allowed = (samples >= leaf) & (samples <= size - leaf)
        gains[flag] = gain / (weight * (total - weight)) if is_allowed else NO_SPLIT
    for flag in range(len(gains)):
        # A float's bits sort as an integer does, and a maximum of those vectorizes.
        best = max(best, np.float64(gains[flag]).view(np.int64))
    tallies[: _CLASSES if is_gini else _SQUARES].fill(0)
    return _raised(0.0, np.int64(best).view(np.float64))


@inlined
def _tally_classes(grower: Grower, rows: Integers, y: Floats) -> float:
    """Returns the sum of the squares of the node's classes."""
    (starts, raised, tallies), in_node, total = grower.flags, grower.by_class[0], 0.0
    for row in rows:
        weight, code = grower.sums[row].weight, np.uint32(y[row])
        own, product = tallies[_CLASSES + code], weight * in_node[code]
        total += product
        for flag in raised[starts[row] : starts[row + 1]]:
            tallies[_SQUARES, flag] += weight * (2 * own[flag] + weight)
            tallies[_PRODUCTS, flag] += product
            own[flag] += weight
    for row in rows:
        for flag in raised[starts[row] : starts[row + 1]]:
            tallies[_CLASSES + np.uint32(y[row]), flag] = 0
    return total


@inlined
def _try_lists(grower: Grower, rules: Rules, slot: int, node: Any, y: Floats, bar: float) -> float:
    following = np.int64(0)
    for index in range(grower.listed[slot]):
        feature = np.int64(grower.features[slot, index])
        # A feature that has no list here is at its lowest in every row.
        grower.gains[following:feature].fill(NO_SPLIT)
        following = feature + 1
        if grower.gains[feature] == 0:
            listed = grower.lists[grower.bounds[slot, index] : grower.bounds[slot, index + 1]]
            bar = _scan(grower, rules, node, feature, listed, y, bar)
    grower.gains[following : grower.ordered].fill(NO_SPLIT)
    return bar


@inlined
def _try_sorting(
    grower: Grower, rules: Rules, node: Any, rows: Integers, y: Floats, features: Integers, mean: float, bar: float
) -> float:
    ranks, is_gini = grower.ranks, rules.classes > 2
    for place in range(len(rows) * is_gini):
        ranks.payloads[place] = rows[place]
    for start in range(0, len(features), LANES):
        block = features[start : start + LANES]
        sort_block(grower, rows, block)
        if not is_gini:
            scan_block(ranks, node, len(rows), rules.leaf, mean)
        for lane, feature in enumerate(block):
            if is_gini:
                for place in range(len(rows)):
                    grower.spare_list[place] = np.uint32(ranks.keys[place, lane])
                bar = _scan(grower, rules, node, np.int64(feature), grower.spare_list[: len(rows)], y, bar)
            else:
                grower.gains[feature], bar = ranks.gains[0, lane], _raised(bar, ranks.gains[0, lane])
                grower.cuts[feature, 0], grower.cuts[feature, 1] = ranks.cuts[0, lane], ranks.cuts[1, lane]
    return bar


@inlined
def _scan(grower: Grower, rules: Rules, node: Any, feature: np.int64, listed: Integers, y: Floats, bar: float) -> float:
    """Finds the feature's best split that reaches `bar`, and returns the new bar. Of equals the lowest wins."""
    sums, in_node, above, column = grower.sums, grower.by_class[0], grower.by_class[1], grower.columns[feature]
    best, upper, upper_size, excess, upper_squares, lower_squares = -1, 0.0, 0, 0.0, 0.0, 0.0
    is_gini, weight, size, reached = rules.classes > 2, node.weight, node.samples, bar
    if is_gini:
        for label in range(rules.classes):
            above[label] = 0
            lower_squares += in_node[label] ** 2
    for place in range(len(listed)):
        row = listed[place]
        count = sums[row].weight
        upper += count
        upper_size += sums[row].samples
        # Either gain is times the product of the two sides' weights, which saves dividing.
        if is_gini:
            code = np.uint32(y[row])
            upper_squares += count * (2 * above[code] + count)
            lower_squares -= count * (2 * (in_node[code] - above[code]) - count)
            above[code] += count
            gain = upper_squares * (weight - upper) + lower_squares * upper
        else:
            excess += sums[row].excess
            gain = excess * excess
        sides = upper * (weight - upper)
        if (
            gain >= reached * sides
            and rules.leaf <= upper_size <= size - rules.leaf
            and (place + 1 == len(listed) or column[row] > column[listed[place + 1]])
        ):
            reached, best = gain / sides * (1 - TIED), place
    if best < 0:
        grower.gains[feature] = NO_SPLIT
        return bar
    following = column[listed[best + 1]] if best + 1 < len(listed) else grower.lowest[feature]
    grower.gains[feature], grower.thresholds[feature] = reached / (1 - TIED), column[listed[best]] / 2 + following / 2
    return _raised(bar, grower.gains[feature])
