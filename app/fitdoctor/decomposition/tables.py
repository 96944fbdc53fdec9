"""From a table and its flat options to a request, and the Python functions that take a table."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fitdoctor.decomposition.cores import Progress, run
from fitdoctor.decomposition.families import HYPERPARAMETERS
from fitdoctor.decomposition.planning import plan
from fitdoctor.options import from_flat
from fitdoctor.readers.dataset import EncodedTable, open_table, read_dataset, table_bytes
from fitdoctor.schemas.decomposition import Decomposition, DecompositionRequest
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.experiment import Family, Loss
from fitdoctor.schemas.floor import Floor, FloorRequest
from fitdoctor.schemas.job import UploadedTable
from fitdoctor.schemas.metric import FLOOR_METRICS
from fitdoctor.schemas.numerals import position
from fitdoctor.schemas.quoting import quoted
from fitdoctor.schemas.tabular import FloorOptions, TableOptions

# Up to this many whole numbers, each in several rows, may as well be the codes of classes.
_FEW_VALUES = 20
# Of one core: how long a job may take where the user has not said how large it should be.
_SECONDS_UNASKED = 60
# Fewer leave the variance unsure by more than a third.
_FEWEST_TRIALS = 20


def estimate_floor(
    table: Any, target: str, *, progress: Progress | None = None, cores: int | None = None, **options: Any
) -> Floor:
    """The best score that any model could reach on a table's columns.

    The table is a data frame, a mapping of names to columns, a file's path or its bytes. The options are those of
    `FloorOptions`. `progress` is told the share that is done.
    """
    chosen = from_flat(FloorOptions, {"target": target, **options})
    return run(floor_request(table, chosen)[0], progress, cores)


def decompose_table(
    table: Any,
    target: str,
    family: Family | None = None,
    values: Sequence[float] | None = None,
    *,
    progress: Progress | None = None,
    cores: int | None = None,
    **options: Any,
) -> Decomposition:
    """Decompose a family's error on a table, which is given as to `estimate_floor`. The options are `TableOptions`."""
    chosen = from_flat(TableOptions, {"target": target, "family": family, "values": values, **options})
    return run(decomposition_request(table, chosen)[0], progress, cores)


def floor_request(table: Any, options: FloorOptions) -> tuple[FloorRequest, UploadedTable]:
    fields, upload, _ = _prepare(table, options)
    return validate(FloorRequest, fields | _given(options, "metric")), upload


def decomposition_request(table: Any, options: TableOptions) -> tuple[DecompositionRequest, UploadedTable]:
    fields, upload, is_mixed = _prepare(table, options)
    fields["source"] |= _given(options, "noise_variance", "best_possible")
    fields["source"]["holdout"] |= _given(options, "fraction", "folds", "test_fraction")
    # Dates count days and a category is 0 or 1, so that no distance between rows means anything until they are scaled.
    scaled = {"standardize": True} if is_mixed and options.family == "nearest_neighbors" else {}
    model = scaled | {"family": options.family} | _given(options, "values", "standardize")
    fields |= {"model": {"values": list(HYPERPARAMETERS[options.family].usual)} | model, **_given(options, "trials")}
    request = validate(DecompositionRequest, fields)
    return request if options.values is not None else _sized_to_the_table(request, options.trials), upload


def _sized_to_the_table(request: DecompositionRequest, trials: int | None) -> DecompositionRequest:
    """Without the values that the table is too small or too large for, and with as many trials as there is time for."""
    values, fewest = request.model.values, trials or _FEWEST_TRIALS

    def with_the_first(count: int, trials: int) -> DecompositionRequest:
        model = request.model.model_copy(update={"values": sorted(values[:count])})
        return request.model_copy(update={"model": model, "trials": trials})

    for count in range(len(values), 1, -1):
        with suppress(InputError):
            if (seconds := plan(with_the_first(count, fewest)).seconds) <= _SECONDS_UNASKED:
                return with_the_first(count, trials or min(request.trials, int(fewest * _SECONDS_UNASKED / seconds)))
    return with_the_first(1, fewest)


def _prepare(table: Any, options: FloorOptions | TableOptions) -> tuple[dict[str, Any], UploadedTable, bool]:
    """The fields that a floor and a decomposition share, what was read, and whether the columns' units are mixed."""
    opened = open_table(table_bytes(table), options.target)
    # A number near the largest float may overflow here. Validation then refuses it by name.
    with np.errstate(all="ignore"):
        dataset = read_dataset(opened, options, latest=options.scheme == "latest")
    loss, reason = (options.loss, "") if options.loss else _choose_loss(dataset, options)
    notes = [*dataset.repairs, *filter(None, [reason])]
    source = {"kind": "dataset", "x": dataset.x, "y": dataset.y, "groups": dataset.groups, "notes": notes}
    source |= {"time_columns": dataset.time_columns, "ordered_by": dataset.ordered_by}
    return (
        {"source": source | {"holdout": {"scheme": options.scheme}}, "loss": loss, **_given(options, "seed")},
        UploadedTable(target=options.target, features=dataset.features, rows=len(dataset.y), repairs=notes),
        dataset.is_mixed,
    )


def _choose_loss(dataset: EncodedTable, options: FloorOptions | TableOptions) -> tuple[Loss, str]:
    """With the reason, where numbers could have been meant either way."""
    name, values = quoted(options.target), set(dataset.y)
    numbers = sorted(value for value in values if isinstance(value, float) and value.is_integer())
    if isinstance(dataset.y[0], str):
        return "zero_one", ""
    if len(numbers) < len(values):
        return "squared", ""
    if isinstance(options, FloorOptions) and options.metric:
        return "squared" if options.metric in FLOOR_METRICS["squared"] else "zero_one", ""
    if isinstance(options, TableOptions) and options.noise_variance is not None:
        return "squared", ""
    if isinstance(options, TableOptions) and options.family == "logistic":
        return (
            "zero_one",
            f"Took the numbers in {name} as classes, with the loss zero_one, as logistic predicts classes.",
        )
    if len(numbers) == 2 < len(dataset.y):
        return "zero_one", (
            f"The target {name} holds only {position(numbers[0])} and {position(numbers[1])}, so they were taken as "
            "classes, with the loss zero_one. To predict it as a number, set loss to squared."
        )
    if 2 < len(numbers) <= min(_FEW_VALUES, len(dataset.y) / 4):
        return "squared", (
            f"The target {name} holds {len(numbers)} whole numbers, which were taken as quantities, with the loss "
            "squared. If they stand for classes, set loss to zero_one."
        )
    return "squared", ""


def _given(options: FloorOptions | TableOptions, *names: str) -> dict[str, Any]:
    return options.model_dump(include=set(names), exclude_none=True)
