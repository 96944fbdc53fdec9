"""The decomposition of any scikit-learn-style estimator, on this machine's cores.

scikit-learn is imported where it is used, so that every public name loads under fitdoctor-slim too.
"""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass
from pickle import PicklingError
from typing import Any

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Tally, join
from fitdoctor.decomposition.cores import Progress, count_cores
from fitdoctor.decomposition.groups import group_trials
from fitdoctor.decomposition.judging import choose_best, judge, split_error, summarize
from fitdoctor.decomposition.moments import Moments
from fitdoctor.decomposition.predictions import tally_group
from fitdoctor.decomposition.targets import check_floor, dummy_losses, losses, metric_of
from fitdoctor.decomposition.votes import Votes
from fitdoctor.installation import require
from fitdoctor.schemas.decomposition import EstimatorDecomposition, EstimatorPoint
from fitdoctor.schemas.diagnosis import Position
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.estimator_names import family_named
from fitdoctor.schemas.experiment import MAX_VALUES, Loss
from fitdoctor.schemas.observations import Metrics, Sweep
from fitdoctor.schemas.scores import EstimatedBest

# Starting a process per core takes about this long, so shorter work is done here.
_START_SECONDS = 3


@dataclass(frozen=True)
class _Experiment:
    """What a process needs to run trials."""

    models: list[Any]
    """One per value."""
    x_train: Any
    y_train: Any
    x_test: Any
    points: int
    codes: dict[Any, int] | None
    """Of each label, for 0-1 loss."""

    def coded(self, targets: Any) -> Floats:
        if self.codes is not None:
            return np.array([self.codes.get(label, len(self.codes)) for label in np.ravel(targets).tolist()], float)
        try:
            return np.asarray_chkfinite(np.ravel(targets), dtype=float)
        except ValueError:
            raise InputError(
                'Squared loss needs finite targets and predictions. For labels, pass loss="zero_one".'
            ) from None

    def fitted(self, x: Any, y: Any, seed: int) -> Iterator[Any]:
        from sklearn.base import clone

        for template in self.models:
            model = seeded(clone(template, safe=False), seed)
            model.fit(x, y)
            yield model

    def tested(self, model: Any) -> Floats:
        predicted = self.coded(model.predict(self.x_test))
        if len(predicted) != self.points:
            raise InputError(f"y_test has {self.points} targets, but there are {len(predicted)} predictions.")
        return predicted

    def tally(self, seeds: list[list[int]]) -> Tally:
        """Every value is fitted on the same resamples, so that their differences are not luck."""
        from sklearn.utils import resample

        samples = ((*resample(self.x_train, self.y_train, random_state=rows), model) for rows, model in seeds)
        trials = (np.array([self.tested(model) for model in self.fitted(*sample)]) for sample in samples)
        return tally_group(Moments if self.codes is None else Votes, trials, len(self.models) * self.points)


def decompose_estimator(
    estimator: Any,
    x_train: Any,
    y_train: Any,
    x_test: Any,
    y_test: Any,
    *,
    parameter: str | None = None,
    values: Sequence[Any] | None = None,
    loss: Loss | None = None,
    trials: int = 200,
    seed: int = 0,
    noise_variance: float | None = None,
    best_possible: Any = None,
    cores: int | None = None,
    progress: Progress | None = None,
) -> EstimatorDecomposition:
    """Refit copies of anything with fit and predict on bootstrap samples, and split their test error.

    The data may be arrays, lists, data frames or sparse matrices. `parameter` is a name that `set_params` takes, and
    each of its `values` is tried. The loss is by default zero_one for a classifier, and otherwise squared.
    `best_possible` takes the result of `estimate_floor`, in place of a known `noise_variance`.
    """
    require("estimators")
    from sklearn.base import is_classifier

    loss = loss or ("zero_one" if hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator) else "squared")
    _check(loss, trials, noise_variance, best_possible)
    is_labelled = loss == "zero_one"
    floor = None if best_possible is None else check_floor(validate(EstimatedBest, best_possible), is_labelled)
    shown, models = _variants(estimator, parameter, values)
    labels = dict.fromkeys(np.ravel(y_train).tolist() + np.ravel(y_test).tolist()) if is_labelled else None
    codes = None if labels is None else {label: code for code, label in enumerate(labels)}
    experiment = _Experiment(models, x_train, y_train, x_test, np.size(y_test), codes)
    known, targets = experiment.coded(y_train), experiment.coded(y_test)

    train, validation, started = [], [], time.perf_counter()
    for model in experiment.fitted(x_train, y_train, seed % 2**32):
        validation.append(float(losses(experiment.tested(model), targets, is_labelled).mean()))
        train.append(float(losses(experiment.coded(model.predict(x_train)), known, is_labelled).mean()))
    is_long = trials * (time.perf_counter() - started) > 2 * _START_SECONDS
    tally = _run(experiment, trials, seed, count_cores(cores) if is_long or cores is not None else 1, progress)

    noise = floor.best_possible if floor else noise_variance
    parts = split_error(tally, targets, loss, noise, is_estimate=floor is not None)
    points = [
        EstimatorPoint(**dict(part) | {"value": value, "train_error": on_train, "validation_error": on_test})
        for part, value, on_train, on_test in zip(parts, shown, train, validation, strict=True)
    ]
    name = type(estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator).__name__
    family = family_named(name)
    fields = {
        **metric_of(is_labelled),
        "best_possible": floor or noise_variance,
        "dummy": float(dummy_losses(known, targets, is_labelled).mean()),
        "n_train": len(known),
        "n_validation": len(targets),
        "context": {"model_family": family},
    }
    errors = (
        validate(Sweep, fields | {"parameter": parameter, "values": shown, "train": train, "validation": validation})
        if parameter
        else validate(Metrics, fields | {"train": train[0], "validation": validation[0]})
    )
    diagnosis = judge(errors, parts[0].noise_variance, "caller")
    best = choose_best(points, diagnosis)
    return EstimatorDecomposition(
        **dict(best),
        summary=summarize(parameter or "", len(points), best, noise_is_estimate=floor is not None),
        best=best,
        points=points,
        warnings=[],
        diagnosis=diagnosis,
        source="dataset",
        family=name,
        parameter=parameter or "",
        loss=loss,
        trials=trials,
        seed=seed,
        n_train=len(known),
        n_test=len(targets),
        floor=floor,
    )


def _check(loss: str, trials: int, noise_variance: float | None, best_possible: Any) -> None:
    if loss not in ("squared", "zero_one"):
        raise InputError('loss: write "squared" or "zero_one".')
    if trials < 2:
        raise InputError("trials: a variance takes at least 2.")
    if loss == "zero_one" and noise_variance is not None:
        raise InputError("noise_variance: it applies only to squared loss. Remove it.")
    if noise_variance is not None and best_possible is not None:
        raise InputError("noise_variance and best_possible both give the noise. Keep one.")


def _variants(estimator: Any, parameter: str | None, values: Sequence[Any] | None) -> tuple[list[Position], list[Any]]:
    """Each value as the result shows it, and the estimator that has it."""
    from sklearn.base import clone

    if parameter is None and values is None:
        return [None], [estimator]
    if not parameter or values is None or not 0 < len(values) <= MAX_VALUES:
        raise InputError(f"parameter and values go together. Give a name, and from 1 to {MAX_VALUES} values.")
    known = estimator.get_params() if hasattr(estimator, "get_params") else {}
    if parameter not in known:
        close = [name for name in known if name.endswith(f"__{parameter}")]
        hint = f"Did you mean {close[-1]}?" if close else f"It has {', '.join(known) or 'no get_params'}."
        raise InputError(f"parameter: the estimator has none named {parameter}. {hint}")
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    shown = [value if is_plain(value) else " ".join(repr(value).split()) for value in plain]
    if len(set(shown)) < len(shown):
        raise InputError("values: two of them are the same. Give each once.")
    return shown, [clone(estimator, safe=False).set_params(**{parameter: value}) for value in plain]


def is_plain(value: Any) -> bool:
    return isinstance(value, int | str | None) or (isinstance(value, float) and bool(np.isfinite(value)))


def _run(experiment: _Experiment, trials: int, seed: int, cores: int, progress: Progress | None) -> Tally:
    from joblib import Parallel, delayed

    rng = np.random.default_rng(seed)
    groups = group_trials(trials, len(experiment.models) * experiment.points)
    seeds = [[rng.integers(2**32, size=2).tolist() for _ in group] for group in groups]
    tallies: list[Tally] = []

    def finish(cores: int) -> None:
        tasks = map(delayed(experiment.tally), seeds[len(tallies) :])
        for tally in Parallel(cores, return_as="generator")(tasks):
            tallies.append(tally)
            if progress:
                progress(groups[len(tallies) - 1].stop / trials)

    # An estimator that cannot be sent to another process is fitted in this one.
    with suppress(PicklingError, BrokenProcessPool):
        finish(cores)
    finish(1)
    return join(tallies)


def seeded(model: Any, seed: int) -> Any:
    """Gives a seed to each part that has none, so that the run can be repeated."""
    settings = model.get_params() if hasattr(model, "get_params") else {}
    if unset := [name for name, value in settings.items() if name.endswith("random_state") and value is None]:
        model.set_params(**dict.fromkeys(unset, seed))
    return model
