"""Where a training run is going, and what each change to it would give, by what happened to runs like it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fitdoctor.forecast.network import Array, Ensemble, logistic, shipped
from fitdoctor.forecast.run_features import Described, Family, LoggedRun, describe
from fitdoctor.forecast.run_outputs import HORIZONS, RERUNS, TWICE, VERDICTS, Answers, ratio, read_answers, warp
from fitdoctor.schemas.codes import ActionCode

WEIGHTS_FILE = "run_forecast.npz"
FEWEST_POINTS = 5
# Intervals were checked, on data sets that were left out, up to this many times the steps.
TESTED_GROWTH = 8
# Each of these has a widening and a sureness of its own.
CALIBRATIONS = ("network", "boosting", "unfamiliar")

CHANGES: dict[Family, dict[ActionCode, str]] = {
    "network": {
        "train_longer": "Twice the {steps}",
        "increase_capacity": "Three times the width",
        "regularize": "0.2 more dropout",
        "raise_learning_rate": "Three times the learning rate",
        "lower_learning_rate": "A third of the learning rate",
        "get_more_data": "Twice the rows for as many epochs",
    },
    "boosting": {
        "train_longer": "Twice the rounds",
        "increase_capacity": "Trees two levels deeper",
        "reduce_capacity": "Trees two levels shallower",
        "regularize": "30% fewer rows and columns for each tree",
        "raise_learning_rate": "Three times the learning rate",
        "lower_learning_rate": "A third of the learning rate for three times the rounds",
        "get_more_data": "Twice the rows for as many rounds",
    },
}
_STRETCHED = "Twice the {steps} on a schedule stretched to match"
_BASIS: dict[Family | None, str] = {
    "network": "The figures rest on small dense, convolutional, attention, recurrent and fine-tuned networks that were "
    "really retrained with each change, and on public benchmark runs of larger ones.",
    "boosting": "The figures rest on XGBoost and LightGBM models that were really retrained with each change, on "
    "tables of up to 6,400 rows.",
    None: "The figures rest on real training runs of small networks and boosted trees, and on public benchmark runs of "
    "larger networks.",
}

# Doublings past the last horizon. Each gains half of what the one before it gained, as real curves flatten.
_BEYOND = np.array([1, 2, 3, 4, 6])
_FADED = 1 - 0.5**_BEYOND
_DOUBLINGS = np.concatenate([[0], HORIZONS, HORIZONS[-1] + _BEYOND])
_PLACES = np.arange(len(_DOUBLINGS), dtype=float)
# The log odds of the ends of a 90% interval.
_END_ODDS = np.log(19)


class StepOutlook(NamedTuple):
    """The best validation error by a step, with its 90% interval."""

    step: float
    error: float
    low: float
    high: float
    p_helps: float
    tested: bool


class Crossing(NamedTuple):
    """The step at which an error is reached, with its 90% interval. None is never."""

    step: float | None
    low: float | None
    high: float | None
    probability: float
    """That further steps reach it at all."""


class ChangeOutlook(NamedTuple):
    """The best validation error after one change, with its 90% interval."""

    action: ActionCode
    change: str
    error: float
    low: float
    high: float
    p_helps: float
    p_hurts: float
    expected_gain: float
    """The share of the best error so far that is saved on average; negative where the change hurts."""
    merit: float
    """Halfway between that gain and the median one, less a cost for the risk of hurting."""


@dataclass(frozen=True)
class RunForecast:
    prospects: list[ChangeOutlook]
    """In order of merit. Empty where the family is not known."""
    likely: dict[str, float]
    """A probability for each of underfitting, overfitting and good_fit."""
    basis: str
    familiar: bool
    """False where the run is unlike all of the evidence. Its figures are then less sure."""
    schedule_ended: bool
    _run: LoggedRun
    _described: Described
    _path: Array
    """At each of _DOUBLINGS: the error, the ends of its interval, and p_helps."""

    def at(self, steps: Sequence[float]) -> list[StepOutlook]:
        return [self._ahead(step) for step in steps]

    def step_for(self, error: float) -> Crossing:
        run, (best, unit, *_) = self._run, self._described
        if best <= error:
            step = float(run.steps[np.argmax(run.validation <= error)])
            return Crossing(step, step, step, 1.0)
        if not self._described.pace or error <= best - unit:
            return Crossing(None, None, None, 0.0)
        middle, low, high, target = warp(1 + (np.append(self._path[:3, -1], error) - best) / unit)
        reach = (middle - low if target < middle else high - middle) + 1e-9
        probability = float(logistic(_END_ODDS * (target - middle) / reach))
        expected, soonest, latest = (self._crossing(errors, error) for errors in self._path[:3])
        return Crossing(expected, soonest, latest, probability)

    def _ahead(self, step: float) -> StepOutlook:
        steps = self._run.steps
        if step <= steps[-1]:
            seen = float(self._run.validation[: max(int(steps.searchsorted(step, side="right")), 1)].min())
            return StepOutlook(step, seen, seen, seen, 0.0, True)
        growth = (step - float(steps[-1])) / self._length
        place = np.interp(math.log2(1 + growth * self._described.pace), _DOUBLINGS, _PLACES)
        before, after = self._path[:, math.floor(place)], self._path[:, math.ceil(place)]
        error, low, high, p_helps = (before + place % 1 * (after - before)).tolist()
        return StepOutlook(step, error, low, high, p_helps, growth + 1 <= TESTED_GROWTH)

    def _crossing(self, errors: Array, error: float) -> float | None:
        if errors[-1] > error:
            return None
        first = int(np.argmax(errors <= error))
        doublings = np.interp(error, errors[[first, first - 1]], _DOUBLINGS[[first, first - 1]])
        return float(self._run.steps[-1] + (2**doublings - 1) * self._length / self._described.pace)

    @property
    def _length(self) -> float:
        steps = self._run.steps
        return float(steps[-1] - min(steps[0], 0))


def forecast_run(run: LoggedRun) -> RunForecast | None:
    """None where there are too few points to tell."""
    if len(run.steps) < FEWEST_POINTS or run.steps[-1] <= run.steps[0]:
        return None
    described = describe(run)
    answers, familiar = _ask(described, run.family)
    ratios = ratio(np.array(answers[:3]))
    errors = described.error(ratios)
    if run.is_rate:
        errors = np.minimum(errors, max(described.best, 1.0))
    # A perfect score leaves nothing to gain.
    room = described.unit > 0
    table = np.array([*errors, answers.p_helps * room, answers.p_hurts, answers.gain * room, answers.merit * room])
    likely = dict(zip(VERDICTS, answers.verdicts.tolist() if room else [0.0, 0.0, 1.0], strict=True))
    prospects = _prospects(table, run.family, described.schedule_ended) if run.family else []
    path = _path(ratios, table[3], described)
    return RunForecast(prospects, likely, _BASIS[run.family], familiar, described.schedule_ended, run, described, path)


def _ask(described: Described, family: Family | None) -> tuple[Answers, bool]:
    ensemble, calibration = shipped(WEIGHTS_FILE)
    familiar = bool(strangeness(ensemble, calibration["whitening"], described.features) <= 1)
    group = CALIBRATIONS.index("unfamiliar" if not familiar else family or "network")
    outputs = ensemble(described.features[None])[0]
    return read_answers(outputs, calibration["widening"][group], calibration["sureness"][group]), familiar


def strangeness(ensemble: Ensemble, whitening: Array, features: Array) -> Array:
    """The Mahalanobis distance from the evidence, squared, and scaled so that nearly all of that lies within 1."""
    distance: Array = np.square(ensemble.standardized(features) @ whitening).sum(axis=-1)
    return distance


def _prospects(table: Array, family: Family, schedule_ended: bool) -> list[ChangeOutlook]:
    columns = table.T.tolist()
    figures = dict(zip(RERUNS, columns[len(HORIZONS) :], strict=True))
    words = CHANGES[family]
    if schedule_ended and family == "network":
        words = words | {"train_longer": _STRETCHED}
    else:
        figures["train_longer"] = columns[TWICE]
    prospects = [ChangeOutlook(action, change, *figures[action]) for action, change in words.items()]
    return sorted(prospects, key=lambda prospect: -prospect.merit)


def _path(ratios: Array, p_helps: Array, described: Described) -> Array:
    """From the best so far, through the horizons, and on past the last."""
    path = np.empty((4, len(_DOUBLINGS)))
    ahead, beyond = path[:, 1 : -len(_BEYOND)], path[:, -len(_BEYOND) :]
    path[:, 0], ahead[:3], ahead[3] = (1, 1, 1, 0), ratios[:, : len(HORIZONS)], p_helps[: len(HORIZONS)]
    beyond[:] = ahead[:, -1:]
    # The interval's high end stays where it is: nothing says that the run gains more.
    beyond[:2] *= (ahead[:2, -1:] / ahead[:2, -2:-1]) ** _FADED
    beyond[1] = np.minimum(beyond[0], beyond[1])
    path[:3] = described.error(path[:3])
    return path
