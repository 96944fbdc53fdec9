"""Solving one positive definite system after another, each with its right sides as further columns."""

import numpy as np

from fitdoctor.decomposition.arrays import Floats
from fitdoctor.decomposition.learners.compiling import compiled, inlined
from fitdoctor.decomposition.learners.products import TILE_ROWS, add_product
from fitdoctor.decomposition.learners.vectors import LANES, load, padded, store

# Normal equations lose as many digits as their condition number has. Past this, a trial is fitted the stable way.
WORST_CONDITION = 1e8
# Random right sides, whose solutions tell the condition. With three it is put a hundred times too low once in 1,000.
_PROBES = 3
# The rows above a panel are read once for all of its rows, which spares a large system the trips to memory.
_PANEL_ROWS = 16

Room = tuple[Floats, Floats]


def room_for(size: int, outputs: int) -> Room:
    """What `solve_system` needs for a system of up to this size."""
    return padded((size, size + outputs + _PROBES)), np.random.default_rng(0).normal(size=(size, _PROBES))


@compiled
def solve_system(matrix: Floats, diagonal: Floats, sides: Floats, room: Room, solutions: Floats) -> bool:
    """Takes the upper triangle of a padded matrix, as far as the diagonal goes that is added to it.

    The sides and solutions are (outputs, unknowns). Returns whether the condition is good, for a matrix of norm 1.
    """
    return _solve(matrix, diagonal, sides, room[0], room[1], solutions)


@inlined
def _solve(matrix: Floats, diagonal: Floats, sides: Floats, room: Floats, probes: Floats, solutions: Floats) -> bool:
    size, outputs = len(diagonal), len(sides)
    system = room[:size, : size + outputs + _PROBES]
    for top in range(0, size, _PANEL_ROWS):
        for row in range(top, min(top + _PANEL_ROWS, size)):
            for column in range(top, size, LANES):
                store(system, row, column, load(matrix, row, column, 1))
            system[row, row] += diagonal[row]
            for output in range(outputs):
                system[row, size + output] = sides[output, row]
            for probe in range(_PROBES):
                system[row, size + outputs + probe] = probes[row, probe]
        _factor_panel(system, top)
    for output in range(outputs):
        _substitute(system, size + output, solutions[output])
    # The mean square of a probe is now about the trace of the inverse.
    squares = 0.0
    for row in range(size):
        for probe in range(_PROBES):
            squares += system[row, size + outputs + probe] ** 2
    return squares <= _PROBES * WORST_CONDITION


@inlined
def _factor_panel(system: Floats, panel: int) -> None:
    """These rows of Cholesky's upper factor, which also takes the further columns through the forward substitution."""
    for top in range(panel, min(panel + _PANEL_ROWS, len(system)), TILE_ROWS):
        left = top - top % LANES
        start, end = (0, top + _PANEL_ROWS) if top == panel else (panel, top + TILE_ROWS)
        above = system[start:top]
        add_product(system[top:end, left:], above[:, top:end].T, above[:, left:], -1.0, True)
        for row in range(top, min(top + TILE_ROWS, len(system))):
            pivot = system[row, row]
            for earlier in range(top, row):
                pivot -= system[earlier, row] ** 2
            scale = 1 / np.sqrt(pivot)
            for column in range(left, system.shape[1], LANES):
                entries = load(system, row, column, 1)
                for earlier in range(top, row):
                    entries = entries - load(system, earlier, column, 1) * system[earlier, row]
                store(system, row, column, entries * scale)


@inlined
def _substitute(factor: Floats, side: int, solution: Floats) -> None:
    for row in range(len(factor) - 1, -1, -1):
        entries, known, rest = factor[row, row + 1 : len(factor)], solution[row + 1 :], factor[row, side]
        for place in range(len(entries)):
            rest -= entries[place] * known[place]
        solution[row] = rest / factor[row, row]
