"""The loss of many logistic fits and its gradient, along the axes that they are searched on. In single precision."""

from typing import NamedTuple, Self

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Integers
from fitdoctor.decomposition.learners.compiling import Singles, compiled, inlined
from fitdoctor.decomposition.learners.losses import to_slopes
from fitdoctor.decomposition.learners.products import multiply_add
from fitdoctor.decomposition.learners.vectors import padded, padded_copy

# The scores of this many rows for this many outputs stay in the nearest cache. Rows that were a power of two apart
# would all fall on the same few lines of it.
_CHUNK_ROWS, _BLOCK_OUTPUTS = 192, 32


class Design(NamedTuple):
    """The rows, laid out for both products, and the room in which a block of problems is evaluated."""

    by_term: Singles
    """(chunks, terms, rows of a chunk)"""
    by_row: Singles
    classes: int
    outputs: int
    before: Singles
    after: Singles
    """(problems, parameters), on either side of the axes."""
    coefficients: Singles
    slopes: Singles
    """(problems times outputs, terms)"""
    scores: Singles
    spare: Singles

    @classmethod
    def of(cls, design: Singles, classes: int, outputs: int) -> Self:
        """From (terms, rows)."""
        terms, problems = len(design), max(_BLOCK_OUTPUTS // outputs, 1)
        chunks = np.pad(design, [(0, 0), (0, -design.shape[1] % _CHUNK_ROWS)]).reshape(terms, -1, _CHUNK_ROWS)
        layouts = padded_copy(chunks.swapaxes(0, 1), np.float32), padded_copy(design.T, np.float32)
        before, after = padded((2, problems, outputs * terms), np.float32)
        coefficients, slopes = padded((2, problems * outputs, terms), np.float32)
        scores, spare = (padded((rows, _CHUNK_ROWS), np.float32) for rows in (problems * outputs, 2))
        return cls(*layouts, classes, outputs, before, after, coefficients, slopes, scores, spare)


class Frame(NamedTuple):
    """Where the searches of some values start, and along what."""

    values: Integers
    penalties: Floats
    origins: Floats
    """Both (values, parameters)."""
    axes: Singles
    transposed: Singles
    """(values, parameters, parameters), or (values, 1, parameters) for the diagonal alone. Padded."""
    strictness: float
    """How many times smaller than usual the gradient along them must become."""

    @classmethod
    def of(cls, values: Integers, penalties: Floats, origins: Floats, axes: Floats, strictness: float = 1.0) -> Self:
        forth, back = (padded_copy(each, np.float32) for each in (axes, axes if axes.shape[1] == 1 else axes.mT))
        return cls(values, penalties, origins, forth, back, strictness)

    def place(self, points: Floats) -> Floats:
        """From (values, trials, parameters) along the axes to coefficients."""
        axes, points32 = self.axes[:, :, : points.shape[2]], points.astype(np.float32)
        return self.origins[:, None] + (points32 * axes if axes.shape[1] == 1 else points32 @ axes)


@compiled
def evaluate(
    design: Design, frame: Frame, y: Singles, weights: Singles, points: Floats, problems: Integers
) -> tuple[Floats, Floats]:
    """A problem is a value and a row of `weights`, and these ascend. `y` and `weights` are padded."""
    losses, gradients = np.empty(len(problems)), np.empty((len(problems), points.shape[1]))
    for start in range(0, len(problems), len(design.before)):
        block = slice(start, start + len(design.before))
        _place(design, frame, points, problems[block], len(weights), losses[block])
        _add_rows(design, y, weights, problems[block], losses[block])
        _along_axes(design, frame, problems[block], len(weights), gradients[block])
    return losses, gradients


@inlined
def _place(design: Design, frame: Frame, points: Floats, problems: Integers, trials: int, losses: Floats) -> None:
    """Sets the coefficients, and starts the losses and slopes with those of the penalty."""
    terms = design.by_term.shape[1]
    for place, problem in enumerate(problems):
        _copy(points[problem], design.before[place])
    _turn(design.before, frame.axes, problems, trials, design.after)
    for place, problem in enumerate(problems):
        loss = 0.0
        for output in range(design.outputs):
            own, row = slice(output * terms, (output + 1) * terms), place * design.outputs + output
            origins, penalties = frame.origins[problem // trials][own], frame.penalties[problem // trials][own]
            moves, coefficients, slopes = design.after[place][own], design.coefficients[row], design.slopes[row]
            for term in range(terms):
                coefficient = origins[term] + moves[term]
                coefficients[term], slopes[term] = coefficient, penalties[term] * coefficient
                loss += penalties[term] * coefficient * coefficient
        losses[place] = loss / 2


@inlined
def _add_rows(design: Design, y: Singles, weights: Singles, problems: Integers, losses: Floats) -> None:
    outputs, count = design.outputs, len(problems) * design.outputs
    scores = design.scores[:count]
    for chunk in range(len(design.by_term)):
        rows = slice(chunk * _CHUNK_ROWS, (chunk + 1) * _CHUNK_ROWS)
        labels = y[rows]
        scores.fill(0)
        multiply_add(scores, design.coefficients, design.by_term[chunk], len(labels))
        for place, problem in enumerate(problems):
            own, drawn = scores[place * outputs : (place + 1) * outputs], weights[problem % len(weights)][rows]
            losses[place] += to_slopes(own, design.classes, labels, drawn, design.spare)
        multiply_add(design.slopes[:count], scores, design.by_row[rows], design.by_term.shape[1])


@inlined
def _along_axes(design: Design, frame: Frame, problems: Integers, trials: int, gradients: Floats) -> None:
    terms = design.by_term.shape[1]
    for row in range(len(problems) * design.outputs):
        _copy(design.slopes[row][:terms], design.after[row // design.outputs][row % design.outputs * terms :])
    _turn(design.after, frame.transposed, problems, trials, design.before)
    for place in range(len(problems)):
        _copy(design.before[place][: gradients.shape[1]], gradients[place])


@inlined
def _turn(vectors: Singles, axes: Singles, problems: Integers, trials: int, turned: Singles) -> None:
    """Multiplies each problem's vector by the axes of its value."""
    start = 0
    for end in range(1, len(problems) + 1):
        value = problems[start] // trials
        if axes.shape[1] == 1:
            vector, diagonal, product = vectors[start], axes[value, 0], turned[start]
            for index in range(len(product)):
                product[index] = vector[index] * diagonal[index]
            start = end
        elif end == len(problems) or problems[end] // trials > value:
            turned[start:end].fill(0)
            multiply_add(turned[start:end], vectors[start:end], axes[value], axes.shape[1])
            start = end


@inlined
def _copy(source: Floats | Singles, target: Floats | Singles) -> None:
    for index in range(len(source)):
        target[index] = source[index]
