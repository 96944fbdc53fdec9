"""From the tally of all trials to the answer."""

from typing import Any

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Tally
from fitdoctor.decomposition.judging import choose_best, diagnose_errors, split_error, summarize, warnings_of
from fitdoctor.decomposition.moments import Moments
from fitdoctor.decomposition.planning import Plan
from fitdoctor.decomposition.samplers import BootstrapSampler, FunctionSampler
from fitdoctor.decomposition.sources import Dataset, Function
from fitdoctor.schemas.decomposition import Decomposition, Fit, Fits, Refit, ToyModel
from fitdoctor.schemas.thinning import evenly_spaced

# More dots than this hide the fits behind them.
_SAMPLE_SHOWN = 300


def conclude(plan: Plan, sampler: FunctionSampler | BootstrapSampler, tally: Tally) -> Decomposition:
    request, source, trials = plan.request, plan.source, plan.request.trials
    is_estimate, is_truth = source.floor is not None, isinstance(source, Function)
    noise = source.noise_variance
    parts = split_error(tally, source.targets, request.loss, noise, is_estimate=is_estimate, is_truth=is_truth)
    order = [plan.values.index(value) for value in request.model.values]

    if isinstance(sampler, BootstrapSampler):
        train, validation = _single_fits(plan, sampler)
        measured = [{"validation_error": error} for error in validation.tolist()]
    else:
        train, validation = tally["train_error"].sum(axis=0) / trials, np.array([part.total for part in parts])
        measured = [{}] * len(parts)
    deficient = tally["deficient"].sum(axis=0) / trials
    points = [
        parts[index].model_copy(
            update={
                "value": plan.hyperparameter.shown(plan.values[index]),
                "train_error": float(train[index]),
                "rank_deficient_share": float(deficient[index]),
                **measured[index],
            }
        )
        for index in order
    ]
    diagnosis = diagnose_errors(plan, train[order], validation[order])
    best = choose_best(points, diagnosis)
    return Decomposition(
        summary=summarize(plan.hyperparameter.parameter, len(plan.values), best, noise_is_estimate=is_estimate),
        best=best,
        points=points,
        warnings=warnings_of(plan, points),
        diagnosis=diagnosis,
        source=request.source.kind,
        family=request.model.family,
        parameter=plan.hyperparameter.parameter,
        loss=request.loss,
        trials=trials,
        seed=request.seed,
        n_train=source.n_train,
        n_test=len(source.targets),
        standardized=plan.standardize,
        **_particulars(plan, sampler, tally, order, best.value or 0),
    )


def _single_fits(plan: Plan, sampler: BootstrapSampler) -> tuple[Floats, Floats]:
    """Training and held-out error per value, without resampling, over all folds."""
    train, validation = np.zeros((2, len(plan.values)))
    for split in sampler.splits:
        on_train, on_test = sampler.losses(split, plan.values)
        train += on_train.mean(axis=1) / len(sampler.splits)
        validation += on_test.sum(axis=1) / len(plan.source.targets)
    return train, validation


def _particulars(
    plan: Plan, sampler: FunctionSampler | BootstrapSampler, tally: Tally, order: list[int], best: int | float
) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if isinstance(sampler, BootstrapSampler):
        dataset, rows = sampler.dataset, sampler.splits[-1].train
        fields |= {"holdout": dataset.scheme, "refit": _refit(dataset, sampler, best), "floor": dataset.floor}
        fields["notes"] = list(dataset.describe())
        sample = dataset.columns.cells[rows, 0], dataset.y[rows]
    else:
        x, y, _ = next(sampler.samples(range(1)))
        sample = x[0], y[0]
        if plan.request.model.family == "nearest_neighbors":
            best_k = ((plan.source.noise_variance or 0) * plan.source.n_train**2 / 2) ** (1 / 3)
            fields["toy_model"] = ToyModel(best_k=best_k, simulated_best_k=int(best))
    if plan.source.drawn_x.size:
        fields["fits"] = _fits(plan, plan.source.drawn_x, tally, order, *sample)
    return fields


def _refit(dataset: Dataset, sampler: BootstrapSampler, best: int | float) -> Refit:
    (on_train,), (on_test,) = sampler.losses(dataset.split(dataset.parts.refit), [float(best)])
    tested = len(on_test)
    return Refit(
        value=best,
        n_train=len(dataset.parts.refit.train),
        train_error=on_train.mean(),
        n_test=tested,
        test_error=on_test.mean() if tested else None,
        test_standard_error=on_test.std(ddof=1) / np.sqrt(tested) if tested > 1 else None,
    )


def _fits(plan: Plan, x: Floats, tally: Tally, order: list[int], sample_x: Floats, sample_y: Floats) -> Fits:
    first, *rest = (Moments(int(size), *pair) for size, pair in zip(tally["trials"], tally["drawn"], strict=False))
    drawn = sum(rest, start=first)
    spread = np.sqrt(drawn.squares / (drawn.trials - 1))
    shown = evenly_spaced(len(sample_x), _SAMPLE_SHOWN)
    return Fits(
        x=x.tolist(),
        truth=plan.source.truth(x).tolist() if isinstance(plan.source, Function) else None,
        sample_x=sample_x[shown].tolist(),
        sample_y=sample_y[shown].tolist(),
        curves=[
            Fit(
                value=plan.hyperparameter.shown(plan.values[index]),
                mean=drawn.mean[index].tolist(),
                sd=spread[index].tolist(),
            )
            for index in order
        ],
    )
