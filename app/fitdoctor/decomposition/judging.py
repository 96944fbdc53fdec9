"""What the figures of a decomposition mean: its diagnosis, its summary and its warnings."""

from typing import TypeVar

import numpy as np

from fitdoctor.decomposition.arrays import Floats, Tally
from fitdoctor.decomposition.cautions import table_warnings
from fitdoctor.decomposition.moments import split_squared
from fitdoctor.decomposition.planning import Plan
from fitdoctor.decomposition.sources import Dataset
from fitdoctor.decomposition.targets import metric_of
from fitdoctor.decomposition.votes import split_zero_one
from fitdoctor.diagnosis import assess
from fitdoctor.runs.experiment import Experiment, RowOrigin
from fitdoctor.runs.run import Run
from fitdoctor.runs.seeds import Seeds
from fitdoctor.schemas.decomposition import DecompositionPoint
from fitdoctor.schemas.diagnosis import Caution, Diagnosis
from fitdoctor.schemas.experiment import Loss
from fitdoctor.schemas.numerals import count, number, position
from fitdoctor.schemas.observations import Context, Metrics, Sweep

Point = TypeVar("Point", bound=DecompositionPoint)

# A squared error below this share of the targets' squares is rounding, and must not choose between exact fits.
_ROUNDING = 1e-24
# Even the true model pays for its coefficients. Up to this share of the noise, the best value counts as fine.
_SMALL_SHARE_OF_NOISE = 0.5
# Past this share of the total, another seed could well give another picture.
_UNSETTLED = 0.2
_VALUES_NAMED = 5


def diagnose_errors(plan: Plan, train: Floats, validation: Floats) -> Diagnosis:
    source = plan.source
    rounding = 0 if source.classes else _ROUNDING * np.mean(source.targets**2)
    sweep = Sweep(
        **metric_of(bool(source.classes)),
        parameter=plan.hyperparameter.parameter,
        values=list(plan.request.model.values),
        train=np.where(train < rounding, 0, train).tolist(),
        validation=np.where(validation < rounding, 0, validation).tolist(),
        best_possible=source.noise_variance,
        context=Context(model_family=plan.hyperparameter.advised_as),
    )
    if isinstance(source, Dataset):
        dummy = np.concatenate([source.dummy_losses(*fold) for fold in source.parts.folds]).mean()
        sample = {"n_train": source.n_train, "n_validation": len(source.targets), "dummy": float(dummy)}
        sweep = sweep.model_copy(update=sample | {"best_possible": source.floor or source.noise_variance})
        return judge(sweep, source.noise_variance, "split_here" if source.scheme else "caller")
    return judge(sweep, source.noise_variance, "simulated")


def judge(errors: Sweep | Metrics, noise_variance: float | None, rows: RowOrigin) -> Diagnosis:
    def within(leeway: float) -> Diagnosis:
        runs = [Seeds("", [Run(name="", request=errors, leeway=leeway)])]
        return assess(Experiment(runs, runs, rows=rows))

    if (diagnosis := within(0.0)).verdict == "good_fit" or not noise_variance:
        return diagnosis
    lenient = within(_SMALL_SHARE_OF_NOISE * noise_variance)
    return lenient if lenient.verdict == "good_fit" else diagnosis


def choose_best(points: list[Point], diagnosis: Diagnosis) -> Point:
    """The one that was judged, where the diagnosis chose one."""
    judged = [point for point in points if point.value == diagnosis.judged_at]
    return min(judged or points, key=lambda point: point.validation_error or point.total)


def split_error(
    tally: Tally, targets: Floats, loss: Loss, noise: float | None, *, is_estimate: bool, is_truth: bool = False
) -> list[DecompositionPoint]:
    """`is_estimate` is said of the noise, and `is_truth` of the targets."""
    if loss == "zero_one":
        return split_zero_one(tally, targets)
    if is_estimate:
        # No fit's bias² is below 0, which bounds the noise from above.
        unsplit = split_squared(tally, targets, None, targets_are_truth=False)
        noise = min(noise or 0, *(point.bias_squared_plus_noise or 0 for point in unsplit))
    return split_squared(tally, targets, noise, targets_are_truth=is_truth)


def summarize(parameter: str, values: int, best: DecompositionPoint, *, noise_is_estimate: bool = False) -> str:
    place = f"{parameter} = {position(best.value)}"
    if values == 1:
        choice = f"At {place}, the" if parameter else "The"
    elif best.validation_error is None:
        choice = f"Of {values} values, {place} is the best. Its"
    else:
        choice = f"Of {values} values, {place} has the lowest held-out error. Over resamples, its"
    if best.bias is not None:
        parts = f"bias {number(best.bias)} and net variance {number(best.net_variance)}"
    elif best.bias_squared is None:
        parts = f"bias² plus noise {number(best.bias_squared_plus_noise)} and variance {number(best.variance)}"
    else:
        parts = f"bias² {number(best.bias_squared)}, variance {number(best.variance)} and noise "
        parts += number(best.noise_variance)
    summary = f"{choice} expected error is {number(best.total)}: {parts}."
    if noise_is_estimate and best.bias_squared is not None:
        summary += " The noise is an estimate, and so is bias²."
    if best.standard_error.total > _UNSETTLED * best.total > 0:
        summary += " Few trials, or a few wild ones, leave this uncertain: see its standard error."
    return summary


def warnings_of(plan: Plan, points: list[DecompositionPoint]) -> list[Caution]:
    warnings: list[Caution] = []
    if isinstance(plan.source, Dataset) and plan.source.scheme:
        warnings += table_warnings(plan.source, is_by_time=plan.source.scheme == "latest")
    if deficient := {point.value: point.rank_deficient_share for point in points if point.rank_deficient_share}:
        named = [f"{position(value)} ({number(100 * share)}% of fits)" for value, share in deficient.items()]
        listed = ", ".join(named[:_VALUES_NAMED]) + (" and more" if named[_VALUES_NAMED:] else "")
        message = (
            f"At {plan.hyperparameter.parameter} {listed}, the distinct rows did not determine every coefficient, "
            "so the simplest of the equally good fits was used."
        )
        if isinstance(plan.source, Dataset):
            message += " A bootstrap repeats rows, and its variance here can be thousands of times that of new samples."
        warnings.append(Caution(code="rank_deficient", severity="warning", message=message))
    lowest, noise = min(point.total for point in points), plan.source.noise_variance
    if isinstance(plan.source, Dataset) and plan.source.leaked:
        message = (
            f"x_test repeats {count(plan.source.leaked, 'row')} of x, which a model can look up, so the test error is "
            "too optimistic. Remove the copies, or leave out x_test to have the rows split for you."
        )
        warnings.append(Caution(code="possible_leakage", severity="warning", message=message))
    # An estimate may well lie above a total. The diagnosis weighs that against its interval.
    if noise is not None and lowest < noise and not plan.source.floor:
        message = (
            f"The lowest total, {number(lowest)}, is below the given noise of {number(noise)}, so bias² is shown as "
            "0. The noise is overstated, or the test rows are few or leaked."
        )
        warnings.append(Caution(code="below_noise_floor", severity="warning", message=message))
    return warnings
