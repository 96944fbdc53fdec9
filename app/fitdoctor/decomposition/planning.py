"""Checks a request, sizes up its work, and cuts that into pieces. Quick enough to do before a job is accepted."""

import math
from dataclasses import dataclass

import numpy as np

from fitdoctor.decomposition.costs import Cost, Shape
from fitdoctor.decomposition.families import HYPERPARAMETERS, Hyperparameter
from fitdoctor.decomposition.groups import group_trials
from fitdoctor.decomposition.methods import BATCH_NUMBERS
from fitdoctor.decomposition.sources import Dataset, Function
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import DecompositionRequest, FunctionSource
from fitdoctor.schemas.numerals import number

# Of one core, as estimated. Four cores finish this within a job's default time limit.
MAX_WORK_SECONDS = 4 * 3_600
# Values times test points. Each group of trials stores this many means.
MAX_PREDICTIONS_PER_TRIAL = 4_000_000
# What a computing process holds at once, in numbers of 8 bytes.
MAX_WORKING_NUMBERS = 250_000_000
# On a function, the training error is taken on at most this many of a trial's rows.
SCORED_TRAINING_ROWS = 200
# What it costs to hand out one piece. Work w cut into p pieces waits about w / p + p times this, least at its root.
_PIECE_SECONDS = 0.03
# By here the Python around a batch no longer counts.
_LARGEST_BATCH = 512
# Drawing one row, and adding one prediction or one vote to the tally.
_ROW_NANOSECONDS, _PREDICTION_NANOSECONDS, _VOTE_NANOSECONDS = 2, 1.5, 4
# The Python around a batch, and merging its tally for each prediction.
_BATCH_NANOSECONDS, _MERGE_NANOSECONDS = 150_000, 10
# A fit on all the rows takes this many times as long as one on a bootstrap.
_WHOLE_FIT = 1.7


@dataclass(frozen=True)
class Plan:
    request: DecompositionRequest
    source: Function | Dataset
    hyperparameter: Hyperparameter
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
    hyperparameter, values = HYPERPARAMETERS[request.model.family], sorted(set(request.model.values))
    hyperparameter.check(request.model.values)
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
    groups = group_trials(request.trials, predictions)
    seconds, batch = _size_up(source, hyperparameter, values, groups)
    # A power of two divides evenly among the usual numbers of cores.
    pieces = 2 ** max(round(math.log2(seconds / _PIECE_SECONDS) / 2), 0)
    standardize = hyperparameter.standardizes if request.model.standardize is None else request.model.standardize
    return Plan(request, source, hyperparameter, values, standardize, groups, batch, min(pieces, len(groups)), seconds)


def _size_up(
    source: Function | Dataset, hyperparameter: Hyperparameter, values: list[float], groups: list[range]
) -> tuple[float, int]:
    """The seconds of the whole job, and the trials of a batch."""
    shape, trials, folds = _shape(source, values), groups[-1].stop, source.folds
    cost, predictions = hyperparameter.cost(shape), len(values) * shape.points
    _check_memory(shape, cost, folds)
    made = 0 if cost.can_skip_predictions and isinstance(source, Dataset) else predictions
    batch = max(min(int(BATCH_NUMBERS / (shape.rows + folds * made + cost.numbers_per_trial)), _LARGEST_BATCH), 1)

    drawing = shape.rows * _ROW_NANOSECONDS * (3 + source.truth.size if isinstance(source, Function) else 1)
    tallying = made * (_VOTE_NANOSECONDS if source.classes else _PREDICTION_NANOSECONDS)
    per_batch = cost.batch + _BATCH_NANOSECONDS + predictions * _MERGE_NANOSECONDS * (1 + min(source.classes, 3))
    per_trial = folds * (cost.trial + drawing + tallying + per_batch / min(batch, len(groups[0]))) / 1e9
    fixed = folds * cost.setup / 1e9
    if isinstance(source, Dataset):
        # Each fold is fitted once more without resampling, and so are all the rows at the best value.
        whole = hyperparameter.cost(shape._replace(points=shape.points + min(shape.rows, hyperparameter.scored_rows)))
        fixed += (folds + 1 / len(values) ** 0.5) * (whole.setup + whole.batch + _WHOLE_FIT * whole.trial) / 1e9
    if (seconds := fixed + trials * per_trial) > MAX_WORK_SECONDS:
        fitting = int((MAX_WORK_SECONDS - fixed) / per_trial)
        raise InputError(
            f"trials: this job would take about {number(round(seconds))} seconds of one core, past the "
            f"limit of {MAX_WORK_SECONDS:,}. "
            + (f"Ask for at most {fitting:,} trials, or for fewer values." if fitting > 1 else "Send fewer rows.")
        )
    return seconds, batch


def _shape(source: Function | Dataset, values: list[float]) -> Shape:
    rows, points = source.n_train, math.ceil(len(source.targets) / source.folds)
    if isinstance(source, Function):
        points += min(rows, SCORED_TRAINING_ROWS) + len(source.drawn_x) // 2
        return Shape(rows, points, 1, 1, values, 0, is_fresh=source.grid is None)
    cells = source.columns.cells
    entries = np.count_nonzero(cells != np.fmin.reduce(cells)) / len(cells)
    return Shape(rows, points, source.features, min(entries, source.features), values, source.classes, is_fresh=False)


def _check_memory(shape: Shape, cost: Cost, folds: int) -> None:
    places = shape.rows + shape.points
    held = folds * (cost.numbers + 2 * places * shape.features) + 2 * len(shape.values) * places
    if (held := held + cost.numbers_per_trial) > MAX_WORKING_NUMBERS:
        raise InputError(
            f"model.values: fitting these would hold {number(held)} numbers, past the limit of "
            f"{MAX_WORKING_NUMBERS:,}. Ask for a simpler model, or send fewer rows, features or folds."
        )
