"""A training log of any length, spacing and unit, as the fixed row of numbers that the networks read."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fitdoctor.forecast.network import Array

Family = Literal["network", "boosting"]

# A schedule has run out once the learning rate is down to this share of its peak. A linear decay that was last
# logged one row in twenty before its end shows this much.
ENDED_RATE = 0.05
# Every series is read at this many evenly spaced places. A longer log is first cut down to as many points.
_PLACES = 192
_GRID = np.arange(1, _PLACES + 1) / _PLACES
# Added to a relative error, and to an error rate, before its logarithm is taken, so that zero has one.
_ERROR_OFFSET, _RATE_OFFSET = 0.02, 0.005
# A loss that blew up says no more at a million times the best than at this.
_LARGEST_RELATIVE = 300.0


@dataclass(frozen=True)
class LoggedRun:
    """Finite errors, lower being better, at rising steps. Every series is as long as `steps`."""

    steps: Array
    validation: Array
    train: Array | None = None
    is_rate: bool = False
    secondary: Array | None = None
    """The validation error rate of the task's metric, from 0 to 1."""
    learning_rate: Array | None = None
    family: Family | None = None


class Described(NamedTuple):
    best: float
    unit: float
    """What gains are shares of: the best error, unless the errors go below 0."""
    schedule_ended: bool
    pace: float
    """What a further step is worth against a recent one: below 1 where the schedule has run out."""
    features: Array

    def error(self, ratios: Array) -> Array:
        return self.best + self.unit * (ratios - 1)


def _windows(edges: list[float]) -> Array:
    """Filters that give the mean between each two edges."""
    inside = np.diff(_GRID[:, None] <= np.array(edges) + 1e-9)
    means: Array = inside / inside.sum(axis=0)
    return means


def _polynomial(memory: float, degree: int) -> Array:
    """Filters that give the level, slope and so on at the last step, of a fit against the logarithm of the step."""
    place = np.log(_GRID)
    weights = np.exp(place / memory / 2)[:, None]
    return np.linalg.pinv(np.vander(place, degree + 1, increasing=True) * weights).T * weights


_MEANS = _windows([0, 1 / 32, 1 / 16, 1 / 8, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1])
_COARSE_MEANS = _windows([0, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1])
_LINES = np.stack([_polynomial(memory, 1) for memory in (0.08, 0.2, 0.5)], axis=-1)
_BENDS = np.hstack([_polynomial(memory, 2)[:, 1:] for memory in (0.25, 0.8)])
_FINE = np.hstack([np.diff(_MEANS), _LINES[:, 1] / 3, _BENDS / 3, _LINES[:, 0]])
_COARSE = np.hstack([np.diff(_COARSE_MEANS), _LINES[:, 1, 1:] / 3, _COARSE_MEANS[:, -1:]])


def describe(run: LoggedRun) -> Described:
    best = float(run.validation.min())
    unit = _unit(run, best)
    places, validation, train, secondary, rates = _thinned(run)
    relative = _relative(validation, best, unit)
    count, lowest = len(places), int(relative.argmin())
    # A series that is missing reads as a row of zeros.
    series = np.zeros((4, count))
    series[0] = np.log(relative)
    series[3] = np.minimum.accumulate(series[0])
    if train is not None:
        series[1] = np.log((_relative(train, best, unit) + _ERROR_OFFSET) / (1 + _ERROR_OFFSET))
    if secondary is not None:
        series[2] = np.log(secondary.clip(0, 1) + _RATE_OFFSET)
    last = series[:, -1].copy()
    on_grid = np.array([np.interp(_GRID, places, row) for row in series - last[:, None]])
    schedule, ended, pace = _schedule(places, rates)
    first, final = run.steps[0], run.steps[-1]
    setting = [
        run.family == "network",
        run.family == "boosting",
        train is not None,
        secondary is not None,
        run.is_rate,
        np.log(min(max(best, 0), 1) + _RATE_OFFSET) if run.is_rate else 0,
        np.log(count),
        # The share of the run that came before the log's first row, as after a resume.
        max(first / final - places[0], 0) if first > 0 else 0,
        places[lowest],
        np.log1p(count - 1 - lowest),
        *last[:3],
        series[2].min() - last[2],
        places[series[2].argmin()],
    ]
    fine, coarse, (jitter, noise) = on_grid[:2] @ _FINE, on_grid @ _COARSE, _noise(series[:3])
    levels = fine[0, -3:] + last[0]
    changes = [
        fine.ravel(),
        coarse[2:].ravel(),
        (series[:3, 1:4] - series[:3, :3]).ravel(),
        (series[:2, -3:] - series[:2, -4:-1]).ravel(),
        levels,
        last[:2],
        _gaps(series, coarse[0] - coarse[1], lowest) * (train is not None),
    ]
    sizes, shape = np.arcsinh(np.concatenate(changes) * 200), _shape(coarse, levels, jitter)
    parts = setting, series[:3, 0] - last[:3], schedule, sizes, shape, noise
    return Described(best, unit, ended, pace, np.concatenate(parts))


def _unit(run: LoggedRun, best: float) -> float:
    if best >= 0 and (run.train is None or run.train.min() >= 0):
        return best
    # Zero is no floor for such a loss, and may be crossed at any step. How far it has fallen is then its scale.
    return max(abs(best), float(run.validation[0]) - best)


def _relative(errors: Array, best: float, unit: float) -> Array:
    unit = unit or 1.0
    relative: Array = 1 + (errors - best).clip(-unit, unit * _LARGEST_RELATIVE) / unit
    return relative


def _thinned(run: LoggedRun) -> tuple[Array, Array, Array | None, Array | None, Array | None]:
    """Each point's share of the way through the log, and the series. Cutting a log down keeps its lowest errors."""
    steps, validation, train, secondary, rates = run.steps, run.validation, run.train, run.secondary, run.learning_rate
    if len(steps) > _PLACES:
        edges = np.arange(_PLACES + 1) * len(steps) // _PLACES
        starts, ends = edges[:-1], edges[1:] - 1
        steps, validation = steps[ends], np.minimum.reduceat(validation, starts)
        train = None if train is None else np.add.reduceat(train, starts) / np.diff(edges)
        secondary = None if secondary is None else np.minimum.reduceat(secondary, starts)
        rates = None if rates is None else rates[ends]
    share = 1 / len(steps)
    places = share + (1 - share) * ((steps - steps[0]) / (steps[-1] - steps[0]))
    return places, validation, train, secondary, rates


def _schedule(places: Array, rates: Array | None) -> tuple[Array, bool, float]:
    """The learning rate's features, whether it has run out, and the pace that is left."""
    peak = 0.0 if rates is None else rates.max()
    if rates is None or peak <= 0:
        return np.zeros(6), False, 1.0
    shares = (np.maximum(rates, 0) / peak).round(9)
    now, means = shares[-1], np.interp(_GRID, places, shares) @ _COARSE_MEANS
    ended = bool(now <= ENDED_RATE)
    pace = now / max(means[-1], now) if now else 0.0
    features = np.array([1, 1 - now, ended, 1 - pace, means[-1] - means[-2], means[0] - 1])
    return features, ended, float(pace) if ended else 1.0


def _gaps(series: Array, growth: Array, lowest: int) -> Array:
    validation, train = series[:2]
    # A training loss is mostly a running mean, so an evaluation falls between two of them.
    between = validation[:-1] - (train[:-1] + train[1:]) / 2
    points = [between[0], between[1], between[-1], between.min(), train[lowest], validation[-1] - train[-1]]
    return np.concatenate([points, growth[:-1]])


def _shape(coarse: Array, levels: Array, jitter: float) -> Array:
    """Ratios, which read the same in a loss that is mostly a constant: to the whole move, to noise and to training."""
    moves, slopes = coarse[:, :4], coarse[:2, 4:6]
    ratios = [
        (moves / (np.abs(moves[:, 1:]).sum(axis=1, keepdims=True) + 1e-5)).ravel(),
        np.concatenate([levels, slopes[0]]) / jitter,
        coarse[0, 1:6] / (np.abs(coarse[1, 1:6]) + np.abs(coarse[0, 1:6]) + 1e-5),
    ]
    shape: Array = np.arcsinh(3 * np.concatenate(ratios))
    return shape


def _noise(series: Array) -> tuple[float, Array]:
    """The validation error's late jitter. Then how each series jitters, alone and with it, and how often it rises."""
    steps = series[:, 1:] - series[:, :-1]
    bends = steps[:, 1:] - steps[:, :-1]
    half = bends.shape[1] // 2
    late, sizes = bends[:, half:], np.abs(bends)
    typical = np.sort(sizes, axis=1)[:, half]
    products = late @ late.T / late.shape[1]
    spread = np.sqrt(products.diagonal()) + 1e-6
    levels = [typical, spread, sizes[:, :half].sum(axis=1) / half, sizes[:2, -3:].sum(axis=1) / 3]
    shape = [
        products[0, 1:] / spread[0] / spread[1:],
        late[:2].sum(axis=1) / late.shape[1] / spread[:2],
        (steps > 0).sum(axis=1) / steps.shape[1],
        (steps[:, half:] > 0).sum(axis=1) / (steps.shape[1] - half),
        np.arcsinh(steps[:2, half:].sum(axis=1) / spread[:2]),
    ]
    return spread[0], np.concatenate([np.arcsinh(np.concatenate(levels) * 3000), *shape])
