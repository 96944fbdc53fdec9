"""fitdoctor decompose"""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, get_args

import typer
from rich.console import Console
from rich.progress import Progress

from fitdoctor.cli.backend import open_backend
from fitdoctor.cli.config import kept_options
from fitdoctor.cli.exits import exit_by
from fitdoctor.cli.experiment import build_request
from fitdoctor.cli.flags import (
    ConfigOption,
    FormatOption,
    IsolatedOption,
    OutputOption,
    UrlOption,
    given_options,
    option,
)
from fitdoctor.cli.inputs import name_of
from fitdoctor.cli.outputs import Outputs
from fitdoctor.schemas.experiment import Family

_FAMILIES = ", ".join(get_args(Family))


def decompose(
    context: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(help="A request as JSON or, with --target, a table. With -, stdin.", metavar="FILE"),
    ] = None,
    format: FormatOption = None,
    output: OutputOption = None,
    family: Annotated[str | None, option(f"One of {_FAMILIES}.", "NAME")] = None,
    values: Annotated[list[str] | None, option("The degrees, depths and so on, as in 1,3,9.", "LIST")] = None,
    standardize: Annotated[bool | None, option("Scale features to mean 0 and variance 1.")] = None,
    loss: Annotated[str | None, option("squared, or zero_one for labels.", "NAME")] = None,
    trials: Annotated[int | None, option("How many training samples to draw and fit.", "N")] = None,
    seed: Annotated[int | None, option("The same seed gives the same numbers.", "N")] = None,
    function: Annotated[str | None, option("Arithmetic in x, in place of a file.", "EXPRESSION")] = None,
    noise_sd: Annotated[float | None, option("The standard deviation of the noise.", "NUMBER")] = None,
    n_train: Annotated[int | None, option("Rows in each training sample.", "N")] = None,
    low: Annotated[float | None, option("The smallest x.", "NUMBER")] = None,
    high: Annotated[float | None, option("The largest x.", "NUMBER")] = None,
    design: Annotated[str | None, option("uniform (fresh inputs) or grid.", "NAME")] = None,
    x_test: Annotated[list[str] | None, option("Where the error is measured.", "LIST")] = None,
    target: Annotated[str | None, option("The table's column to predict.", "NAME")] = None,
    noise_variance: Annotated[float | None, option("Known noise, to tell bias from it.", "NUMBER")] = None,
    holdout: Annotated[str | None, option("random (the default), k_fold or latest.", "NAME")] = None,
    fraction: Annotated[float | None, option("The share of rows held out.", "SHARE")] = None,
    folds: Annotated[int | None, option("For k_fold: how many.", "N")] = None,
    test_fraction: Annotated[float | None, option("The share set aside for a final test.", "SHARE")] = None,
    url: UrlOption = None,
    config: ConfigOption = None,
    isolated: IsolatedOption = False,
) -> None:
    """Split a model's error into bias, variance and noise.

    Exits with 0 when the best value passes the gate, 1 when it fails and 2 on an error.
    """
    kept = kept_options(context, config, isolated)
    outputs = Outputs.plan(format or kept.get("format", "text"), output or [], [file] if file else [])
    request = build_request(file, kept, given_options(context))
    with _sigterm_as_ctrl_c(), open_backend(url) as backend, _progress_bar() as progress:
        result = backend.decompose(request, progress)
    outputs.write(result, name_of(file) if file else "")
    exit_by(result.diagnosis.gate)


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """A CI runner cancels with SIGTERM, which must stop a service's job too."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _progress_bar() -> Iterator[Callable[[float], None]]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.file.isatty()) as bar:
        task = bar.add_task("Fitting", total=1)
        yield lambda share: bar.update(task, completed=share)
