"""From a decomposition request's bytes to a submission or an answer. These run on the event loop or in the pool."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from fitdoctor.api.uploads import Pairs, split_upload
from fitdoctor.decomposition import budget, decompose_predictions
from fitdoctor.jobs.submission import Submission, read_request
from fitdoctor.readers import read_dataset
from fitdoctor.schemas.base import Frozen, Name
from fitdoctor.schemas.errors import InputError, parse_json, validate
from fitdoctor.schemas.experiment import BudgetRequest, DecompositionRequest, Family, Loss, PredictionsRequest, Scheme
from fitdoctor.schemas.job import UploadedTable


class TableOptions(Frozen):
    """A job's fields, flat and as text, as they come beside an uploaded table."""

    target: Name
    """The column to predict. Every other column is a feature."""
    family: Family
    """The model family."""
    values: Annotated[list[float], BeforeValidator(lambda text: text.strip("[]").split(","))]
    """The values of the family's parameter to compare, between commas."""
    loss: Loss | None = None
    """By default zero_one where the targets are text, and otherwise squared."""
    trials: int | None = None
    """How many bootstrap samples to draw and fit."""
    seed: int | None = None
    """The same seed gives the same numbers."""
    standardize: bool | None = None
    """Scale features to mean 0 and variance 1 first."""
    noise_variance: float | None = None
    """Known noise, which lets bias be told apart from it."""
    holdout: Scheme | None = None
    """How rows are held out to choose the best value."""
    fraction: float | None = None
    """For the holdouts random and latest: the share of rows held out."""
    folds: int | None = None
    """For the holdout k_fold: how many."""
    test_fraction: float | None = None
    """The share of rows set aside first, on which only the best value is scored."""

    def given(self, *names: str) -> dict[str, Any]:
        return self.model_dump(include=set(names), exclude_none=True)


def submit_json(body: bytes) -> Submission:
    return Submission.of(read_request(body))


def submit_table(body: bytes, content_type: str, query: Pairs) -> Submission:
    file, form = split_upload(body, content_type)
    options = _table_options(query + form)
    table = read_dataset(file, options.target)
    holdout = {"scheme": options.holdout or "random", **options.given("fraction", "folds", "test_fraction")}
    fields = {
        "source": {
            "kind": "dataset",
            "x": table.x,
            "y": table.y,
            "holdout": holdout,
            **options.given("noise_variance"),
        },
        "model": options.given("family", "values", "standardize"),
        "loss": "zero_one" if isinstance(table.y[0], str) else "squared",
        **options.given("loss", "trials", "seed"),
    }
    upload = UploadedTable(target=options.target, features=table.features, rows=len(table.y), repairs=table.repairs)
    return Submission.of(validate(DecompositionRequest, fields), upload)


def _table_options(pairs: Pairs) -> TableOptions:
    fields: dict[str, str] = {}
    # A form sends the boxes that were left blank.
    for name, text in filter(lambda pair: pair[1], pairs):
        if name == "values" and name in fields:
            fields[name] += f",{text}"
        elif fields.setdefault(name, text) != text:
            raise InputError(f"{name}: given with different values. Keep one.")
    return validate(TableOptions, fields)


def answer_predictions(body: bytes) -> str:
    return decompose_predictions(validate(PredictionsRequest, parse_json(body))).model_dump_json()


def answer_budget(body: bytes) -> str:
    return budget(validate(BudgetRequest, parse_json(body))).model_dump_json()
