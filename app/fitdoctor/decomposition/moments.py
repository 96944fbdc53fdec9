"""Squared loss: running means and spreads of predictions, and the unbiased split that follows from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Tally
from fitdoctor.schemas.decomposition import DecompositionPoint, StandardErrors
from fitdoctor.schemas.errors import InputError


@dataclass(frozen=True)
class Moments:
    """Of some trials, per value and point."""

    trials: int
    mean: Floats
    squares: Floats
    """About the mean."""

    @classmethod
    def of(cls, predictions: Floats) -> Self:
        """From (trials, values, points), which is overwritten."""
        mean = predictions.mean(axis=0)
        predictions -= mean
        return cls(len(predictions), mean, np.einsum("tvp,tvp->vp", predictions, predictions))

    def __add__(self, other: Self) -> Self:
        # Chan's update, which loses nothing where the mean dwarfs the spread.
        trials, step = self.trials + other.trials, other.mean - self.mean
        squares = self.squares + other.squares + step**2 * (self.trials * other.trials / trials)
        return type(self)(trials, self.mean + step * (other.trials / trials), squares)

    def at(self, points: slice) -> Self:
        return type(self)(self.trials, self.mean[:, points], self.squares[:, points])

    @classmethod
    def side_by_side(cls, parts: list[Self]) -> Self:
        """Of the same trials at different points."""
        means, squares = [part.mean for part in parts], [part.squares for part in parts]
        return cls(parts[0].trials, np.concatenate(means, axis=1), np.concatenate(squares, axis=1))

    def tally(self) -> Tally:
        return {"trials": np.array([self.trials]), "means": self.mean[None], "squares": self.squares.mean(axis=1)[None]}


def split_squared(
    tally: Tally, targets: Floats, noise_variance: float | None, *, targets_are_truth: bool
) -> list[DecompositionPoint]:
    """Standard errors are by the jackknife, leaving out one group of trials at a time."""
    sizes, within = tally["trials"][:, None], tally["squares"]
    trials = int(sizes.sum())
    mean = np.tensordot(sizes[:, 0] / trials, tally["means"], 1)
    shifts, miss = tally["means"] - mean, mean - targets
    apart = np.einsum("gvp,gvp->gv", shifts, shifts) / len(targets)
    along = np.einsum("gvp,vp->gv", shifts, miss) / len(targets)
    squares, plug_in = (within + sizes * apart).sum(axis=0), np.mean(miss**2, axis=1)

    others = trials - sizes
    squares_without = np.maximum(squares - within - sizes * apart * trials / others, 0)
    total_without = plug_in - 2 * sizes / others * along + (sizes / others) ** 2 * apart + squares_without / others
    variance_without = squares_without / np.maximum(others - 1, 1)
    total, variance = plug_in + squares / trials, squares / (trials - 1)
    replicates = np.array([total_without, variance_without, total_without - variance_without])
    errors = replicates.std(axis=1) * np.sqrt(len(sizes) - 1)
    figures = np.array([total, variance, *errors])
    if not np.isfinite(figures).all():
        raise InputError("model.values: some predictions are too large to square. Ask for a simpler model.")
    # Leaving one of two trials out leaves no variance to take.
    return [_point(column, others.min() > 1, noise_variance, targets_are_truth) for column in figures.T.tolist()]


def _point(figures: list[float], has_errors: bool, noise: float | None, targets_are_truth: bool) -> DecompositionPoint:
    total, variance, total_error, variance_error, bias_error = figures
    unseen_noise = (noise or 0.0) if targets_are_truth else 0.0
    bias_and_noise = max(total - variance, 0.0)
    return DecompositionPoint(
        total=total + unseen_noise,
        variance=variance,
        bias_squared_plus_noise=bias_and_noise + unseen_noise,
        bias_squared=None if noise is None else max(bias_and_noise - (noise - unseen_noise), 0.0),
        noise_variance=noise,
        standard_error=StandardErrors(
            total=total_error,
            variance=variance_error if has_errors else None,
            bias_squared_plus_noise=bias_error if has_errors else None,
            bias_squared=bias_error if has_errors and noise is not None else None,
        ),
    )
