"""What the same run would give at another learning rate, or for twice as long, from the shape of its curves.

It reads as few as one evaluation, which is all that many fine-tunes have.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitdoctor.forecast.network import Array, logistic, shipped
from fitdoctor.forecast.run_outputs import COST_OF_HURTING, FURTHEST, ratio
from fitdoctor.stats.log_curve import median

WEIGHTS_FILE = "reruns.npz"
RATE_FACTORS = np.array([1 / 100, 1 / 30, 1 / 10, 1 / 3, 1, 3, 10, 30, 100])
LENGTHS = 1, 2
HEADS = 6
_PLACES = np.array([1 / 8, 1 / 4, 1 / 2, 3 / 4, 1])
# Moves of a logarithm are read in arcsinh of these units, in which both 0.3% and 50% can be told.
SMALL_MOVE = 0.004
# Added to an error rate, so that a perfect one has a logarithm.
_FEW_WRONG = 0.05
_UNBOUNDED = np.array([-FURTHEST, FURTHEST])
# A forecast at a bound is as likely to be passed as any other. Warped, this leaves room for a third more of the move.
_LEAST_ROOM = 0.3


class Shape(NamedTuple):
    """Positive, finite losses at rising steps."""

    steps: Array
    validation: Array
    train: Array | None
    is_fine_tune: bool = False
    is_adapter: bool = False
    is_next_token: bool = False
    rate: float | None = None
    updates: float | None = None
    """How many steps the optimizer took."""
    ends_failed: bool = False
    task: Array | None = None
    """The error rate of the task's metric."""


class Outlook(NamedTuple):
    """The best loss of another run, as a multiple of this one's, with its 90% interval."""

    middle: float
    low: float
    high: float
    p_helps: float
    p_hurts: float
    gain: float
    """The share that is saved on average, counting no loss as more than all of it."""

    @property
    def merit(self) -> float:
        return (self.gain + 1 - min(self.middle, 2)) / 2 - COST_OF_HURTING * self.p_hurts


@dataclass(frozen=True)
class Reruns:
    table: Array
    """By the fields of an outlook, the first three warped, then by length and by rate."""

    def at(self, rate_factor: float, length: int = 1) -> Outlook:
        rows = self.table[:, LENGTHS.index(length)]
        place, places = np.log(rate_factor), np.log(RATE_FACTORS)
        figures = np.array([np.interp(place, places, row) for row in rows])
        return Outlook(*ratio(figures[:3]).tolist(), *figures[3:].tolist())


def forecast_reruns(shape: Shape) -> Reruns:
    ensemble, calibration = shipped(WEIGHTS_FILE)
    own = (calibration[name][int(shape.is_fine_tune)] for name in ("widening", "sureness", "bounds"))
    return Reruns(read_table(ensemble(features(shape)[None])[0], *own))


def read_table(outputs: Array, widening: float = 1.0, sureness: float = 1.0, bounds: Array = _UNBOUNDED) -> Array:
    """An interval ends within the `bounds` of what its move was seen to give, which a widened tail would far exceed."""
    middle, below, above, helps, hurts, mean = outputs.reshape(HEADS, len(LENGTHS), len(RATE_FACTORS))
    below, above = (widening * np.logaddexp(0, side) for side in (below, above))
    lowest, highest = np.minimum(bounds[0], middle - _LEAST_ROOM), np.maximum(bounds[1], middle + _LEAST_ROOM)
    low, high = np.maximum(middle - below, lowest), np.minimum(middle + above, highest)
    quantiles = np.clip([middle, low, high], -FURTHEST, FURTHEST)
    p_helps, p_hurts = logistic(sureness * helps), logistic(sureness * hurts)
    table = np.array([*quantiles, p_helps, np.minimum(p_hurts, 1 - p_helps), np.tanh(mean / 4)])
    # The same run again changes nothing.
    table[:, 0, RATE_FACTORS == 1] = 0
    return table


def features(shape: Shape) -> Array:
    """None of them depends on the unit of the loss."""
    steps, has_train = shape.steps, shape.train is not None
    places = (steps - min(steps[0], 0) + (steps[0] <= 0)) / (steps[-1] - min(steps[0], 0) + (steps[0] <= 0))
    best = shape.validation.min()
    held_out = np.log(shape.validation) - np.log(best)
    train = (np.log(shape.train) - np.log(best)).clip(-5, None) if shape.train is not None else held_out * 0
    (held_falls, held_rises, held_noise), (train_falls, train_rises, train_noise) = (
        _course(places, each) for each in (held_out, train)
    )
    gained = max(held_out[0], train[0])
    moves = [held_out[0], held_out[-1], held_out.max() - held_out[0], held_rises, held_noise, *held_falls]
    moves += [train[0], train[0] - train[-1], train[-1] - held_out[-1], train.max() - train[0], train_rises]
    moves += [train_noise, *train_falls, (train[0] - train[-1]) - (held_out[0] - held_out[-1])]
    shares = [*(held_falls / (np.abs(held_falls).sum() + SMALL_MOVE)), held_out[0] / (gained + SMALL_MOVE)]
    shares += [
        *(train_falls / (np.abs(train_falls).sum() + SMALL_MOVE)),
        held_rises / (held_out[0] + held_rises + SMALL_MOVE),
    ]
    # With Adam, how far the weights get goes with the rate times the root of the steps.
    reach = np.log10(shape.rate * np.sqrt(shape.updates)) + 2.5 if shape.rate and shape.updates else 0.0
    setting = [
        *(shape.is_fine_tune, shape.is_adapter, shape.is_next_token, has_train, shape.ends_failed),
        *(places[0], places[held_out.argmin()], np.log(min(len(steps), 30))),
        *(reach * shape.is_fine_tune, bool(reach) and shape.is_fine_tune),
        np.log10(shape.rate) + 3 if shape.rate and not shape.is_fine_tune else 0.0,
    ]
    # Answers that improve under a loss that hardly moves show how much more there is to learn.
    wrong = np.log(shape.task.clip(0, 1) + _FEW_WRONG) if shape.task is not None and shape.is_fine_tune else np.zeros(1)
    setting += [wrong.any(), wrong[-1], wrong[0] - wrong[-1], wrong[len(wrong) // 2] - wrong[-1]]
    return np.concatenate([as_sizes(moves), shares, setting])


def as_sizes(moves: Sequence[float]) -> Array:
    sizes: Array = np.arcsinh(np.array(moves) / SMALL_MOVE)
    return sizes


def _course(places: Array, levels: Array) -> tuple[Array, float, float]:
    """Its fall between each two places, how far it ever gave back, and its jitter."""
    bends = np.abs(np.diff(levels[len(levels) // 4 :], 2))
    setback = float((levels - np.minimum.accumulate(levels)).max())
    return -np.diff(np.interp(_PLACES, places, levels)), setback, median(bends) if len(bends) else 0.0
