"""Products of small matrices. BLAS first copies both factors, which for these takes about as long as multiplying."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fitdoctor.decomposition.learners.compiling import Singles, compiled, inlined
from fitdoctor.decomposition.learners.vectors import VECTOR_BYTES, filled, load, store

Matrix = NDArray[Any]

# A tile of sums takes half of the registers, of which the processors with the widest have 32 and others 16.
TILE_ROWS, _TILE_VECTORS = 4, 4 if VECTOR_BYTES == 64 else 2
# This many rows of a strip of the right factor stay in the nearest cache.
DEPTH = 128


def _strip(registers: int) -> Callable[[Matrix, Matrix, Matrix, float, int, int, int, int], None]:
    @inlined
    def add(
        total: Matrix, left: Matrix, right: Matrix, times: float, rows: int, column: int, start: int, end: int
    ) -> None:
        for a in range(0, rows, TILE_ROWS):
            # Past the last row, that row is worked out again.
            b, c, d = min(a + 1, rows - 1), min(a + 2, rows - 1), min(a + 3, rows - 1)
            first = second = third = fourth = filled(load(total, a, column, registers), 0)
            for inner in range(np.uint64(start), np.uint64(end)):
                factor = load(right, inner, column, registers)
                first, second = first + factor * left[a, inner], second + factor * left[b, inner]
                third, fourth = third + factor * left[c, inner], fourth + factor * left[d, inner]
            first = first * times + load(total, a, column, registers)
            second = second * times + load(total, b, column, registers)
            third = third * times + load(total, c, column, registers)
            fourth = fourth * times + load(total, d, column, registers)
            store(total, a, column, first)
            store(total, b, column, second)
            store(total, c, column, third)
            store(total, d, column, fourth)

    return add


_add_four, _add_two, _add_one = _strip(4), _strip(2), _strip(1)


@inlined
def add_product(total: Matrix, left: Matrix, right: Matrix, times: float, is_upper: bool) -> None:
    """total += times * left @ right, where `total` and `right` are padded, or are cut from such at whole vectors.

    With `is_upper`, what lies below the diagonal may be left out.
    """
    lanes, (rows, columns) = VECTOR_BYTES // total.itemsize, total.shape
    for start in range(0, len(right), DEPTH):
        column, end = 0, min(start + DEPTH, len(right))
        while column < columns:
            remaining = min(-((column - columns) // lanes), _TILE_VECTORS)
            following = column + lanes * (2 if remaining == 3 else remaining)
            needed = min(rows, following) if is_upper else rows
            if remaining == 4:
                _add_four(total, left, right, times, needed, column, start, end)
            elif remaining > 1:
                _add_two(total, left, right, times, needed, column, start, end)
            else:
                _add_one(total, left, right, times, needed, column, start, end)
            column = following


@compiled
def multiply_add(total: Singles, left: Singles, right: Singles, columns: int) -> None:
    """total += left @ right in their first columns, for whole rows of padded matrices. `left` may be the larger."""
    add_product(total[:, :columns], left, right, 1.0, False)
