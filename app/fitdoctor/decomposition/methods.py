"""Settings of the learners that their costs hang on too. Planning reads them without loading any kernel."""

import math

# scikit-learn's defaults.
FOREST_TREES, BOOSTED_DEPTH, NETWORK_PASSES = 100, 3, 200
# Below this, Adam's 200 epochs are too few steps to fit anything, and scikit-learn advises L-BFGS.
ROWS_FOR_ADAM = 2_000
# The most rows whose kernel matrix is held whole. A power of two.
KERNEL_ROWS = 4_096
# An SVM that has not converged by now is given up.
MOST_SVM_STEPS = 100_000_000
# With more, a k-d tree visits so many rows that measuring every distance is quicker.
TREE_SEARCH_FEATURES = 5
# The most parameters of a logistic fit whose curvature is cheap enough to factor.
MOST_AXES = 1_000
# The keys of a longer sort would fall out of the cache.
_MOST_SORTED_BITS = 12
# The share of the rows that a bootstrap holds.
DRAWN = 0.63
# What is worked on at once then stays in the processor's cache.
BATCH_NUMBERS = 2**18


def neighbor_depth(k: int, rows: int) -> int:
    """How many of the nearest rows hold k draws of a bootstrap, in all but one trial in 1e20."""
    return min(rows, int(2 * k + 10 * math.sqrt(k) + 40))


def solves_in_lanes(rows: int, terms: float) -> bool:
    """Whether least squares does better on all trials side by side than with LAPACK on one after another."""
    return terms <= 40 and rows * terms**2 <= 2**23


def has_smaller_dual(rows: int, features: int) -> bool:
    """Whether ridge does better with an unknown for each drawn row than with one for each feature."""
    return DRAWN * rows <= features and not solves_in_lanes(rows, min(rows, features + 1))


def starts_from_all_rows(rows: int, parameters: int) -> bool:
    """Whether the curvature of a logistic fit on all rows is like a resample's, and cheap enough to factor."""
    return parameters <= min(rows / 4, MOST_AXES)


def forest_tries(features: int, classes: int) -> int:
    """How many features a split is chosen among, as in scikit-learn."""
    return math.isqrt(features) if classes else features


def small_node_rows(ordered: int, entries: float, tried_share: float, classes: int, lanes: int) -> int:
    """Up to how many rows a tree's node does better to sort them anew than to keep a sorted list for each feature.

    A row is in `entries` lists. Dividing and scanning take it a step in each, and packing it into a key two. Sorting a
    vector of features takes it about a fifth of the square of the rows' bits. More than two classes are scanned one
    feature at a time either way.
    """
    tried = ordered * tried_share
    saved = entries * (1 + tried_share) - 2 - 1.6 * tried * (classes > 2)
    if saved <= 0:
        return 0
    return int(2 ** min(math.sqrt(5.3 * saved / math.ceil(tried / lanes)), _MOST_SORTED_BITS))


def keeps_distances(rows: int, points: int, features: int) -> bool:
    """Whether an SVM looks its distances up quicker than it works them out, and has room for them all."""
    return features > 16 and rows * (rows + points) <= 2**23


def outputs_for(classes: int) -> int:
    """Two classes share one score, and a numeric target has one."""
    return classes if classes > 2 else 1
