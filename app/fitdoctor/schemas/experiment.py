"""What a user can ask a decomposition of."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Strict, Tag, model_validator

from fitdoctor.schemas.base import Flag, FromArray, Frozen, Name, NonNegative, Number, scalar_kind
from fitdoctor.schemas.scores import EstimatedBest

# The Monte Carlo error is then below a thousandth of one trial's.
MAX_TRIALS = 10_000_000
# Room for every k from 1 to 200.
MAX_VALUES = 200
MAX_ROWS = 1_000_000
MAX_FEATURES = 10_000
MAX_HOLDOUT_FOLDS = 100
MAX_EXPRESSION_LENGTH = 1_000
MAX_CANDIDATES = 10_000
# Scikit-learn's trees work in single precision, and standard errors need fourth powers.
MAX_DATUM = 1e30

Loss = Literal["squared", "zero_one"]
Scheme = Literal["random", "k_fold", "latest"]
Family = Literal[
    "polynomial",
    "ridge",
    "nearest_neighbors",
    "decision_tree",
    "random_forest",
    "gradient_boosting",
    "logistic",
    "svm",
    "mlp",
]


def _table_to_lists(value: Any) -> Any:
    array = value.to_numpy() if hasattr(value, "to_numpy") else value
    return array.tolist() if hasattr(array, "tolist") else array


def _table_shape(value: Any) -> str | None:
    if isinstance(value, dict):
        return "<named>"
    if not isinstance(value, list | tuple):
        return None
    return "<rows>" if value and isinstance(value[0], list | tuple) else "<column>"


def _column_kind(cells: Any) -> str | None:
    if not isinstance(cells, list | tuple):
        return None
    return scalar_kind(next((cell for cell in cells if cell is not None), 0))


def _equally_long(columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
    if len(lengths := set(map(len, columns.values()))) > 1:
        raise ValueError(f"the columns have from {min(lengths)} to {max(lengths)} cells; write null for a blank one")
    return columns


def count_rows(table: list[Any] | dict[str, list[Any]]) -> int:
    return len(next(iter(table.values())) if isinstance(table, dict) else table)


def _source_kind(value: Any) -> str | None:
    kind = value.get("kind") if isinstance(value, dict) else getattr(value, "kind", None)
    return f"<{kind}>" if kind in ("function", "dataset") else None


def _rectangular(rows: list[list[Any]]) -> list[list[Any]]:
    for index, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(f"row {index} has {len(row)} entries but row 0 has {len(rows[0])}; give every row as many")
    return rows


_Rows = Field(min_length=1, max_length=MAX_ROWS, fail_fast=True)
_Row = Field(min_length=1, max_length=MAX_FEATURES, fail_fast=True)
_Datum = Annotated[float, Strict(), Field(allow_inf_nan=False, ge=-MAX_DATUM, le=MAX_DATUM)]
_Share = Annotated[float, Strict(), Field(allow_inf_nan=False, ge=0, le=0.9), FromArray]
_Whole = Annotated[int, Strict(), FromArray]
_Target = Annotated[
    Annotated[_Datum, Tag("<number>")] | Annotated[Name, Tag("<text>")] | Annotated[Flag, Tag("<flag>")],
    Discriminator(scalar_kind, custom_error_type="target", custom_error_message="write a number or a label"),
]

Column = Annotated[list[_Datum], _Rows, FromArray]
Targets = Annotated[list[_Target], _Rows, FromArray]
Seed = Annotated[_Whole, Field(ge=0, lt=2**63)]
_NamedColumn = Annotated[
    Annotated[list[_Datum | None], _Rows, Tag("<number>")]
    | Annotated[list[Name | None], _Rows, Tag("<text>")]
    | Annotated[list[Flag | None], _Rows, Tag("<flag>")],
    Discriminator(_column_kind, custom_error_type="column", custom_error_message="write a list of numbers or of texts"),
    FromArray,
]
Table = Annotated[
    Annotated[list[_Datum], _Rows, Tag("<column>")]
    | Annotated[list[Annotated[list[_Datum], _Row]], _Rows, AfterValidator(_rectangular), Tag("<rows>")]
    | Annotated[dict[str, _NamedColumn], _Row, AfterValidator(_equally_long), Tag("<named>")],
    Discriminator(
        _table_shape,
        custom_error_type="table",
        custom_error_message="write a list of rows, a list of numbers, or columns by name",
    ),
    BeforeValidator(_table_to_lists),
]
Estimate = Annotated[
    Annotated[Literal["estimate"], Tag("<word>")] | Annotated[EstimatedBest, Tag("<floor>")],
    Discriminator(lambda given: "<word>" if isinstance(given, str) else "<floor>"),
]


class FunctionSource(Frozen):
    """A known function of one input, with Gaussian noise. Every trial draws a fresh sample."""

    kind: Literal["function"]
    expression: Annotated[str, Field(min_length=1, max_length=MAX_EXPRESSION_LENGTH)]
    """Arithmetic in x, such as sin(2*pi*x)."""
    low: Annotated[_Datum, FromArray] = 0.0
    high: Annotated[_Datum, FromArray] = 1.0
    noise_sd: Annotated[_Datum, Field(ge=0), FromArray]
    """The standard deviation of the noise."""
    n_train: Annotated[_Whole, Field(ge=2, le=MAX_ROWS)]
    """Rows in each training sample."""
    design: Literal["grid", "uniform"] = "uniform"
    """grid: the same evenly spaced inputs in every trial. uniform: fresh inputs."""
    x_test: Column | None = None
    """Where the error is measured; by default evenly from low to high."""

    @model_validator(mode="after")
    def _range_is_not_empty(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        if self.high - self.low < 1 / MAX_DATUM:
            raise ValueError(f"low and high must be at least {1 / MAX_DATUM:g} apart; rescale x")
        return self


class Holdout(Frozen):
    """How rows are held out to choose the best value."""

    scheme: Scheme = "random"
    """latest holds out the last rows, for a time series given oldest first."""
    fraction: Annotated[_Share, Field(gt=0)] | None = None
    """For random and latest: the share of rows held out; a quarter by default."""
    folds: Annotated[_Whole, Field(ge=2, le=MAX_HOLDOUT_FOLDS)] | None = None
    """For k_fold: how many; five by default."""
    test_fraction: _Share = 0.0
    """The share of rows set aside first, on which only the best value is scored."""

    @model_validator(mode="after")
    def _settings_fit_the_scheme(self) -> Self:
        if self.scheme == "k_fold" and self.fraction is not None:
            raise ValueError("fraction does not apply to the scheme k_fold; set folds instead")
        if self.scheme != "k_fold" and self.folds is not None:
            raise ValueError("folds applies only to the scheme k_fold; set that scheme, or use fraction")
        return self


class DatasetSource(Frozen):
    """A data set. Every trial draws a bootstrap sample of its training rows."""

    kind: Literal["dataset"]
    x: Table
    """A list of rows, or of numbers for one feature; or columns by name, which may hold text and null."""
    y: Targets
    """One number, or for zero_one loss one label, per row."""
    x_test: Table | None = None
    """The held-out rows. Beside holdout, they are the final test set instead."""
    y_test: Targets | None = None
    noise_variance: NonNegative | None = None
    """Known noise, which lets bias be told apart from it."""
    best_possible: Estimate | None = None
    """In place of noise_variance: the result of a floor job, or "estimate" to have the floor estimated first."""
    holdout: Holdout | None = None
    """Without this and without x_test, a random quarter of the rows is held out."""
    groups: Targets | None = None
    """One label per row of x, such as its customer. The rows of a group stay on one side of every split."""
    time_columns: list[str] = Field(default_factory=list)
    """The columns of x that hold a time or a part of one. They are never taken to give the target away."""
    ordered_by: str | None = None
    """A column of dates that the rows are in order of. A random split then gets a warning."""
    notes: list[str] = Field(default_factory=list)
    """How the table was prepared. The result repeats them."""

    @model_validator(mode="after")
    def _one_target_per_row(self) -> Self:
        if (self.x_test is None) != (self.y_test is None):
            raise ValueError("x_test and y_test go together; send both, or neither to have rows held out")
        for suffix, x, y in (("", self.x, self.y), ("_test", self.x_test or [], self.y_test or [])):
            if (rows := count_rows(x)) != len(y):
                raise ValueError(f"x{suffix} has {rows} rows but y{suffix} has {len(y)}; give one target per row")
        if self.groups and len(self.groups) != len(self.y):
            raise ValueError(f"x has {len(self.y)} rows but groups has {len(self.groups)}; give one group per row")
        if self.best_possible and self.noise_variance is not None:
            raise ValueError("noise_variance and best_possible both give the noise; keep one")
        if self.x_test and self.holdout and self.holdout.test_fraction:
            raise ValueError("x_test and holdout.test_fraction both give a final test set; keep one")
        return self


class ModelSweep(Frozen):
    """A model family, and the values of its one parameter to compare."""

    family: Family
    values: Annotated[list[Number], Field(min_length=1, max_length=MAX_VALUES, fail_fast=True), FromArray]
    """Degrees, alphas, k, depths, leaf sizes, rounds, C or widths, as the family takes."""
    standardize: Flag | None = None
    """Scale features to mean 0 and variance 1 first. By default only for logistic, svm and mlp."""


class DecompositionRequest(Frozen):
    source: Annotated[
        Annotated[FunctionSource, Tag("<function>")] | Annotated[DatasetSource, Tag("<dataset>")],
        Discriminator(
            _source_kind,
            custom_error_type="source",
            custom_error_message='send an object whose kind is "function" or "dataset"',
        ),
    ]
    """Where training samples come from: a function or a dataset."""
    model: ModelSweep
    """The family, and the values to compare."""
    loss: Loss = "squared"
    trials: Annotated[_Whole, Field(ge=2, le=MAX_TRIALS)] = 200
    """How many training samples to draw and fit."""
    seed: Seed = 0
    """The same seed gives the same numbers."""


class PredictionsRequest(Frozen):
    """Predictions of any model, refitted once per trial."""

    loss: Loss = "squared"
    y: Targets
    """The target of each test point."""
    predictions: Annotated[
        list[Targets],
        Field(min_length=2, max_length=MAX_TRIALS, fail_fast=True),
        AfterValidator(_rectangular),
        BeforeValidator(_table_to_lists),
    ]
    """One list per trial, with one prediction per test point."""
    truth: Column | None = None
    """Squared loss: each target without its noise, where that is known."""
    noise_variance: NonNegative | None = None

    @model_validator(mode="after")
    def _one_entry_per_test_point(self) -> Self:
        for name, entries in (("each trial in predictions", self.predictions[0]), ("truth", self.truth or self.y)):
            if len(entries) != len(self.y):
                raise ValueError(f"y has {len(self.y)} test points but {name} has {len(entries)}; give one per point")
        return self


class Candidate(Frozen):
    name: Name
    bias: Annotated[_Datum, FromArray] | None = None
    """With its sign; it is squared before it is added."""
    bias_squared: NonNegative | None = None
    variance: NonNegative

    @model_validator(mode="after")
    def _one_bias(self) -> Self:
        if (self.bias is None) == (self.bias_squared is None):
            raise ValueError("give exactly one of bias and bias_squared")
        return self


class BudgetRequest(Frozen):
    """Models whose bias and variance are already known."""

    noise_variance: NonNegative
    """The part of the squared error that no model can remove."""
    candidates: Annotated[list[Candidate], Field(min_length=1, max_length=MAX_CANDIDATES, fail_fast=True)]
    """Each with a name, bias or bias_squared, and variance."""
    claimed_error: NonNegative | None = None
    """A reported mean squared error, to check against the noise."""
