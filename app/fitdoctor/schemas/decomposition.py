"""The answers of a decomposition. Its variance is that of a prediction over training sets, not a gap between scores."""

from typing import Literal

from fitdoctor.schemas.base import Frozen, Result
from fitdoctor.schemas.diagnosis import Caution, Diagnosis, Position
from fitdoctor.schemas.experiment import BudgetRequest as BudgetRequest
from fitdoctor.schemas.experiment import DecompositionRequest as DecompositionRequest
from fitdoctor.schemas.experiment import Family, Loss, Scheme
from fitdoctor.schemas.experiment import PredictionsRequest as PredictionsRequest
from fitdoctor.schemas.scores import EstimatedBest


class StandardErrors(Frozen):
    """How far each figure would move with another seed. Null where the figure is, or with too few trials."""

    total: float
    variance: float | None
    bias_squared_plus_noise: float | None = None
    bias_squared: float | None = None
    bias: float | None = None
    net_variance: float | None = None


class DecompositionPoint(Frozen):
    """One model's expected test error, and its parts."""

    value: int | float | None = None
    """The parameter's value; null outside a sweep."""
    total: float
    """The expected test error, noise included."""
    variance: float
    """Squared loss: of the prediction. 0-1 loss: how often a prediction differs from the majority's."""
    bias_squared_plus_noise: float | None = None
    """Squared loss: with variance, it adds up to total."""
    bias_squared: float | None = None
    """Squared loss, where the truth or the noise is known."""
    noise_variance: float | None = None
    bias: float | None = None
    """0-1 loss: how often the majority prediction is wrong."""
    net_variance: float | None = None
    """0-1 loss: with bias, it adds up to total. Negative where disagreement helps."""
    standard_error: StandardErrors
    train_error: float | None = None
    """For a data set, of one fit on all its training rows. For a function, the mean over trials."""
    validation_error: float | None = None
    """For a data set: of that one fit, on the held-out rows."""
    rank_deficient_share: float = 0.0
    """The share of fits whose rows did not determine every coefficient."""


class Fit(Frozen):
    value: int | float
    mean: list[float]
    """The mean prediction at each x."""
    sd: list[float]
    """The standard deviation of the prediction at each x."""


class Fits(Frozen):
    """What to draw for squared loss on one feature."""

    x: list[float]
    truth: list[float] | None
    """The function at each x; null for a data set."""
    sample_x: list[float]
    """Some training rows."""
    sample_y: list[float]
    curves: list[Fit]
    """One per point, in the same order."""


class ToyModel(Frozen):
    """The k that minimises noise/k + (k/n)^2, beside the simulated one."""

    best_k: float
    simulated_best_k: int


class Refit(Frozen):
    """The best value, fitted again on the training and held-out rows together."""

    value: int | float
    n_train: int
    train_error: float
    n_test: int = 0
    test_error: float | None = None
    """On the final test set, which had no part in the choice; null without one."""
    test_standard_error: float | None = None
    """The sampling error that comes of the test set's size."""


class Decomposition(Result):
    summary: str
    best: DecompositionPoint
    """For a data set the lowest validation_error; for a function the lowest total."""
    points: list[DecompositionPoint]
    """One per value, in the order given."""
    warnings: list[Caution]
    """About the simulation. Those about the model are in the diagnosis."""
    diagnosis: Diagnosis
    """Of the training and validation errors along the sweep."""

    source: Literal["function", "dataset"]
    family: Family
    parameter: str
    """What the values are, such as degree."""
    loss: Loss
    trials: int
    seed: int
    n_train: int
    """Rows in one training sample."""
    n_test: int
    """Points at which the error was measured."""
    holdout: Scheme | None = None
    """How those were held out; null where the request gave them."""
    standardized: bool = False

    refit: Refit | None = None
    """For a data set."""
    fits: Fits | None = None
    toy_model: ToyModel | None = None
    """For nearest neighbours on a function."""
    floor: EstimatedBest | None = None
    """Present where the best possible score is an estimate. The noise and bias_squared are then estimates too."""
    notes: list[str] = []
    """How a table was read and split, with each repair."""


class EstimatorPoint(DecompositionPoint):
    value: Position = None  # type: ignore[assignment]
    """The parameter's value; one that is neither a number nor a text is written as Python prints it."""


class EstimatorDecomposition(Decomposition, EstimatorPoint):
    """Of an estimator of one's own. The figures of its best point can also be read from it directly, as in `total`."""

    best: EstimatorPoint
    points: list[EstimatorPoint]  # type: ignore[assignment]
    family: str  # type: ignore[assignment]
    """The estimator's class, or that of a pipeline's last step."""
    parameter: str
    """Empty where none was varied."""


class BudgetLine(Frozen):
    name: str
    bias_squared: float
    variance: float
    noise_variance: float
    total: float
    dominant: Literal["bias", "variance", "none"]
    """The larger of the two parts that a model can change; none where they are level."""


class Budget(Frozen):
    candidates: list[BudgetLine]
    best: BudgetLine
    warnings: list[Caution]
