"""fitdoctor diagnose"""

from pathlib import Path
from typing import Annotated, get_args

import typer

from fitdoctor.cli.backend import Backend, open_backend
from fitdoctor.cli.config import kept_options
from fitdoctor.cli.exits import exit_by
from fitdoctor.cli.file_options import file_options
from fitdoctor.cli.flags import (
    ConfigOption,
    FormatOption,
    IsolatedOption,
    OutputOption,
    UrlOption,
    as_value,
    given_options,
    option,
)
from fitdoctor.cli.inputs import STDIN, blaming, name_of, read_bytes
from fitdoctor.cli.outputs import Outputs
from fitdoctor.schemas.codes import ModelFamily
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError, validate
from fitdoctor.schemas.observations import Metrics, Options
from fitdoctor.schemas.reading import FileOptions

_FAMILIES = ", ".join(get_args(ModelFamily))


def diagnose(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Logs or run folders, oldest first. Without one, or with -, stdin.", metavar="FILE"),
    ] = None,
    format: FormatOption = None,
    output: OutputOption = None,
    train: Annotated[str | None, option("With --validation, in place of a file.", "SCORE")] = None,
    validation: Annotated[str | None, option("With --train, in place of a file.", "SCORE")] = None,
    metric: Annotated[str | None, option("What the scores measure, such as accuracy or mse.", "NAME")] = None,
    higher_is_better: Annotated[
        bool | None,
        typer.Option("--higher-is-better/--lower-is-better", help="For an unknown metric."),
    ] = None,
    unit: Annotated[str | None, option("For rates: fraction or percent.", "NAME")] = None,
    best_possible: Annotated[str | None, option("The noise floor, or human level.", "SCORE")] = None,
    n_train: Annotated[int | None, option("Rows behind the training score.", "N")] = None,
    n_validation: Annotated[int | None, option("Rows behind the validation score.", "N")] = None,
    target: Annotated[str | None, option("The score that is good enough.", "SCORE")] = None,
    tolerance: Annotated[float | None, option("How large a gap still counts as small.", "GAP")] = None,
    fail_on: Annotated[list[str] | None, option("Findings that also fail the gate.", "CODES")] = None,
    allow: Annotated[list[str] | None, option("Findings that do not fail the gate.", "CODES")] = None,
    train_column: Annotated[str | None, option("The training series.", "NAME")] = None,
    validation_column: Annotated[str | None, option("The validation series.", "NAME")] = None,
    x_column: Annotated[str | None, option("The epochs, sizes or parameter values.", "NAME")] = None,
    current: Annotated[str | None, option("In a sweep, the value in use.", "VALUE")] = None,
    forecast_sizes: Annotated[list[str] | None, option("Where to forecast a learning curve.", "SIZES")] = None,
    model_family: Annotated[str | None, option(f"One of {_FAMILIES}.", "NAME")] = None,
    train_time_regularization: Annotated[bool | None, option("Dropout or augmentation was on.")] = None,
    restores_best: Annotated[bool | None, option("The best checkpoint is the one kept.")] = None,
    candidates_tried: Annotated[int | None, option("Models compared on this validation set.", "N")] = None,
    test: Annotated[str | None, option("The score on an untouched set.", "SCORE")] = None,
    time_ordered: Annotated[bool | None, option("The rows have an order in time.")] = None,
    split: Annotated[str | None, option("How rows were held out: random, time or group.", "NAME")] = None,
    retention_before: Annotated[str | None, option("On a general set, before a fine-tune.", "SCORE")] = None,
    retention_after: Annotated[str | None, option("On that set, after it.", "SCORE")] = None,
    url: UrlOption = None,
    config: ConfigOption = None,
    isolated: IsolatedOption = False,
) -> None:
    """Diagnose a training log, and gate on it. Several logs are compared, and the last one is judged.

    Exits with 0 when the gate passes, 1 when it fails and 2 on an error.
    """
    kept, given = kept_options(context, config, isolated), given_options(context)
    outputs = Outputs.plan(format or kept.get("format", "text"), output or [], files or [])
    options = file_options(kept, given)
    with open_backend(url) as backend:
        if train is None and validation is None:
            paths = files or [STDIN]
            diagnosis, name = _diagnose_files(backend, paths, options), name_of(paths[-1])
        elif files:
            raise InputError("--train and --validation stand in place of a file. For its columns, use --train-column.")
        else:
            diagnosis, name = backend.diagnose(_metrics(train, validation, options)), ""
    outputs.write(diagnosis, name)
    exit_by(diagnosis.gate)


def _metrics(train: str | None, validation: str | None, options: FileOptions) -> Metrics:
    scores = {name: as_value(text) for name, text in (("train", train), ("validation", validation)) if text}
    return validate(Metrics, scores | options.model_dump(include=set(Options.model_fields), exclude_unset=True))


def _diagnose_files(backend: Backend, paths: list[Path], options: FileOptions) -> Diagnosis:
    runs = []
    for path in paths:
        with blaming(path):
            runs.append((name_of(path), backend.diagnose_log(read_bytes(path), options)))
    if len(runs) == 1:
        return runs[0][1]
    from fitdoctor.logs import compare_runs

    return compare_runs(runs, options)
