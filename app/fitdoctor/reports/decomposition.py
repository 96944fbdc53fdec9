"""What a report says about a decomposition."""

from collections.abc import Iterator

from fitdoctor.reports.outline import Fact, Grid, Heading, Outline
from fitdoctor.reports.wording import VERDICTS, tone
from fitdoctor.schemas.decomposition import Decomposition, DecompositionPoint
from fitdoctor.schemas.experiment import Loss, Scheme
from fitdoctor.schemas.numerals import number, position

_LOSSES: dict[Loss, str] = {"squared": "squared loss", "zero_one": "0-1 loss"}
_HELD_OUT: dict[Scheme, str] = {"random": "held out at random", "k_fold": "held out in folds", "latest": "the latest"}

# Each field of a point that can be a term of its total, with its label and meaning.
_PARTS = {
    "bias_squared": ("Bias²", "how far the mean fit is from the truth"),
    "bias_squared_plus_noise": ("Bias² + noise", "not told apart, as the noise is not known"),
    "variance": ("Variance", "how much the fit moves from sample to sample"),
    "noise_variance": ("Noise", "what no model can remove"),
    "bias": ("Bias", "how often the majority prediction is wrong"),
    "net_variance": ("Net variance", "what disagreement between fits adds"),
}


def outline(result: Decomposition) -> Outline:
    diagnosis, best, is_sweep = result.diagnosis, result.best, bool(result.parameter)
    where = "at the best value" if is_sweep else ""
    return Outline(
        headline=f"Best {result.parameter}: {position(best.value)}"
        if is_sweep
        else f"Expected error: {number(best.total)}",
        subject=f"{result.family.replace('_', ' ')}, {_LOSSES[result.loss]}, {result.trials:,} trials",
        tone=tone(diagnosis.verdict, diagnosis.gate),
        summary=result.summary,
        gate=diagnosis.gate,
        facts=[*_split(result), *_choice(result), Fact("Verdict", VERDICTS[diagnosis.verdict], where)],
        tables=[_sweep(result)] if is_sweep else [],
        actions=diagnosis.actions,
        avoid=diagnosis.avoid,
        warnings=[*result.warnings, *diagnosis.warnings],
        notes=[diagnosis.summary, *result.notes, _method(result)],
    )


def _terms(result: Decomposition) -> tuple[str, ...]:
    """The fields that add up to the total."""
    if result.loss == "zero_one":
        return ("bias", "net_variance")
    if result.best.bias_squared is None:
        return ("bias_squared_plus_noise", "variance")
    return ("bias_squared", "variance", "noise_variance")


def _with_error(point: DecompositionPoint, field: str) -> str:
    error: float | None = getattr(point.standard_error, field, None)
    return _estimate(getattr(point, field), error)


def _estimate(value: float | None, error: float | None) -> str:
    return f"{number(value)} ± {number(float(f'{error:.2g}'))}" if error else number(value)


def _split(result: Decomposition) -> Iterator[Fact]:
    yield Fact("Expected error", _with_error(result.best, "total"), "on new data, noise included")
    for field in _terms(result):
        label, meaning = _PARTS[field]
        is_estimate = result.floor and field in ("bias_squared", "noise_variance")
        yield Fact(label, _with_error(result.best, field), f"an estimate of {meaning}" if is_estimate else meaning)
    if floor := result.floor:
        interval = f"an estimate, from {number(floor.low)} to {number(floor.high)} (90% interval)"
        yield Fact("Best possible", number(floor.best_possible), interval)


def _choice(result: Decomposition) -> Iterator[Fact]:
    if result.best.validation_error is not None:
        note = "of one fit" + ("; the lowest chose the best" if result.points[1:] else "")
        yield Fact("Validation error", number(result.best.validation_error), note)
    if result.diagnosis.dummy is not None:
        guess = "mean" if result.loss == "squared" else "larger class"
        yield Fact("Dummy", number(result.diagnosis.dummy), f"always predicting the {guess}")
    if (refit := result.refit) and refit.test_error is not None:
        note = f"refitted on {refit.n_train:,} rows, scored on {refit.n_test:,} others"
        yield Fact("Test error", _estimate(refit.test_error, refit.test_standard_error), note)
    if toy := result.toy_model:
        yield Fact("Toy model's best k", number(toy.best_k), f"the simulation found {toy.simulated_best_k}")


def _sweep(result: Decomposition) -> Grid:
    labels = {field: _PARTS[field][0] for field in _terms(result) if field != "noise_variance"} | {"total": "Total"}
    labels |= {"train_error": "Training", "validation_error": "Validation"}
    fields = [field for field in labels if getattr(result.best, field) is not None]
    rows = [
        [
            position(point.value),
            *(number(getattr(point, field)) for field in fields),
            "best" if point.value == result.best.value else "",
        ]
        for point in result.points
    ]
    columns = [Heading(result.parameter), *(Heading(labels[field]) for field in fields), Heading("", numeric=False)]
    return Grid(f"Error by {result.parameter}", columns, rows)


def _method(result: Decomposition) -> str:
    if result.source == "function":
        samples = f"Each trial drew {result.n_train:,} fresh rows and was scored at {result.n_test:,} points"
    else:
        held_out = f" ({_HELD_OUT[result.holdout]})" if result.holdout else ""
        samples = f"Each trial resampled {result.n_train:,} rows and was scored on {result.n_test:,} others{held_out}"
    scaled = " Features were standardized." if result.standardized else ""
    return f"{samples}, with seed {result.seed}.{scaled} ± is one standard error."
