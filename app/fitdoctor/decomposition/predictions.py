"""The decomposition of predictions that were made elsewhere."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain, islice
from operator import add

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Tally, join
from fitdoctor.decomposition.groups import group_trials
from fitdoctor.decomposition.moments import Moments, split_squared
from fitdoctor.decomposition.targets import as_codes, as_numbers, is_fractional, label_codes
from fitdoctor.decomposition.votes import Votes, split_zero_one
from fitdoctor.schemas.decomposition import DecompositionPoint
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import PredictionsRequest

# Trials are tallied this many predictions at a time.
_BATCH_NUMBERS = 2**20


def decompose_predictions(request: PredictionsRequest) -> DecompositionPoint:
    """Split the test error of any model, from its predictions after each of several refits."""
    trials, points = len(request.predictions), len(request.y)
    if request.loss == "squared":
        y = as_numbers("y", request.y)
        rows = (as_numbers("predictions", trial) for trial in request.predictions)
        tally = _tally_trials(Moments, rows, trials, points)
        if request.truth is None:
            return split_squared(tally, y, request.noise_variance, targets_are_truth=False)[0]
        truth = np.array(request.truth)
        noise = float(np.mean((y - truth) ** 2)) if request.noise_variance is None else request.noise_variance
        return split_squared(tally, truth, noise, targets_are_truth=True)[0]

    for field in ("truth", "noise_variance"):
        if getattr(request, field) is not None:
            raise InputError(f"{field}: it applies only to squared loss. Remove it.")
    codes = label_codes("y and predictions", chain(request.y, *request.predictions))
    if any(map(is_fractional, codes.keys() - request.y)):
        raise InputError("predictions: these look like scores, not labels. Send the labels, or set loss to squared.")
    tally = _tally_trials(Votes, (as_codes(codes, trial) for trial in request.predictions), trials, points)
    return split_zero_one(tally, as_codes(codes, request.y))[0]


def _tally_trials(kind: type[Moments] | type[Votes], predictions: Iterable[Floats], trials: int, points: int) -> Tally:
    rows = (row[None] for row in predictions)
    return join([tally_group(kind, islice(rows, len(group)), points) for group in group_trials(trials, points)])


def tally_group(kind: type[Moments] | type[Votes], trials: Iterator[Floats], numbers: int) -> Tally:
    """From each trial's (values, points), `numbers` in all, of which only a batch is ever held."""
    batches = iter(lambda: list(islice(trials, max(_BATCH_NUMBERS // numbers, 1))), [])
    return reduce(add, (kind.of(np.array(batch)) for batch in batches)).tally()
