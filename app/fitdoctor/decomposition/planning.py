"""Checks a request, sizes up its work, and cuts that into pieces. Quick enough to do before a job is accepted."""

import math
from dataclasses import dataclass

from fitdoctor.decomposition.families import KNOBS, Knob, Shape
from fitdoctor.decomposition.groups import group_trials
from fitdoctor.decomposition.limits import MAX_PREDICTIONS_PER_TRIAL, MAX_WORK_SECONDS, MAX_WORKING_NUMBERS
from fitdoctor.decomposition.sources import Dataset, Function
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import DecompositionRequest, FunctionSource
from fitdoctor.schemas.numerals import number

# On a function, the training error is taken on at most this many of a trial's rows.
SCORED_TRAINING_ROWS = 200
# What it costs to hand out one piece. Work w cut into p pieces waits about w / p + p times this, least at its root.
_PIECE_SECONDS = 0.03
# A batch of trials then stays in the processor's cache.
_BATCH_NUMBERS = 2**18
# Drawing one row, and adding one prediction to the tally.
_ROW_NANOSECONDS, _PREDICTION_NANOSECONDS, _VOTE_NANOSECONDS = 5, 1, 20


@dataclass(frozen=True)
class Plan:
    request: DecompositionRequest
    source: Function | Dataset
    knob: Knob
    values: list[float]
    """Sorted and distinct."""
    standardize: bool
    groups: list[range]
    batch: int
    """Trials that are fitted at once."""
    pieces: int
    seconds: float
    """The whole job on one core, as estimated."""


def plan(request: DecompositionRequest) -> Plan:
    """Raises InputError where the work cannot be done, or is too large."""
    knob, values = KNOBS[request.model.family], sorted(set(request.model.values))
    knob.check(request.model.values)
    source = (
        Function(request.source, request.loss)
        if isinstance(request.source, FunctionSource)
        else Dataset(request.source, request.loss, request.seed, drop_first=request.model.family == "polynomial")
    )
    if request.model.family == "logistic" and request.loss == "squared":
        raise InputError("loss: logistic predicts labels. Send a dataset with loss zero_one, or use ridge.")
    if request.model.family == "nearest_neighbors" and values[-1] > source.n_train:
        raise InputError(f"model.values: k = {values[-1]:,.0f} is more than the {source.n_train:,} training rows.")
    predictions = len(values) * len(source.targets)
    if predictions > MAX_PREDICTIONS_PER_TRIAL:
        raise InputError(
            f"model.values: {len(values)} values at {len(source.targets):,} test points are past the limit of "
            f"{MAX_PREDICTIONS_PER_TRIAL:,} predictions a trial. Ask for fewer values, or hold out fewer rows."
        )
    seconds, numbers = _size_up(source, knob, values, request.trials)
    groups = group_trials(request.trials, predictions)
    # A power of two divides evenly among the usual numbers of cores.
    pieces = 2 ** max(round(math.log2(seconds / _PIECE_SECONDS) / 2), 0)
    standardize = knob.standardizes if request.model.standardize is None else request.model.standardize
    batch = max(_BATCH_NUMBERS // numbers, 1)
    return Plan(request, source, knob, values, standardize, groups, batch, min(pieces, len(groups)), seconds)


def _size_up(source: Function | Dataset, knob: Knob, values: list[float], trials: int) -> tuple[float, int]:
    """The seconds of the whole job, and the numbers that one trial of a batch takes."""
    rows, points, row_cost = source.n_train, math.ceil(len(source.targets) / source.folds), _ROW_NANOSECONDS
    if isinstance(source, Function):
        points += min(rows, SCORED_TRAINING_ROWS)
        row_cost *= source.truth.size
    is_fresh = isinstance(source, Function) and source.grid is None
    cost = knob.cost(Shape(rows, points, source.features, values, source.classes, is_fresh))

    held = source.folds * (cost.numbers + 2 * (rows + points) * source.features) + 2 * len(values) * (rows + points)
    held += cost.numbers_per_trial
    if held > MAX_WORKING_NUMBERS:
        raise InputError(
            f"model.values: fitting these would hold {number(held)} numbers, past the limit of "
            f"{MAX_WORKING_NUMBERS:,}. Ask for a simpler model, or send fewer rows, features or folds."
        )
    tallying = len(values) * points * (_VOTE_NANOSECONDS if source.classes else _PREDICTION_NANOSECONDS)
    per_trial = source.folds * (cost.nanoseconds + rows * row_cost + tallying) / 1e9
    if trials * per_trial > MAX_WORK_SECONDS:
        fitting = int(MAX_WORK_SECONDS / per_trial)
        raise InputError(
            f"trials: this job would take about {number(round(trials * per_trial))} seconds of one core, past the "
            f"limit of {MAX_WORK_SECONDS:,}. "
            + (f"Ask for at most {fitting:,} trials, or for fewer values." if fitting > 1 else "Send fewer rows.")
        )
    return trials * per_trial, rows + len(values) * points * source.folds + int(cost.numbers_per_trial)
