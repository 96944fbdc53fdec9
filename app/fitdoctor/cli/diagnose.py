"""fitdoctor diagnose"""

from pathlib import Path
from typing import Annotated, Any

import typer

import fitdoctor
from fitdoctor.cli.backend import open_backend
from fitdoctor.cli.config import kept_options
from fitdoctor.cli.exits import exit_by
from fitdoctor.cli.flags import (
    ConfigOption,
    FormatOption,
    IsolatedOption,
    OutputOption,
    UrlOption,
    VerboseOption,
    is_floor_file,
    option,
    options_of,
    read_options,
)
from fitdoctor.cli.inputs import STDIN, name_of, read_bytes
from fitdoctor.cli.outputs import Outputs
from fitdoctor.options import read_pairs
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError, blaming, validate
from fitdoctor.schemas.observations import Metrics, Options
from fitdoctor.schemas.quoting import distinct_names
from fitdoctor.schemas.reading import FileOptions

_FILES = "Logs, run folders or tracker databases, oldest first. Without one, or with -, standard input is read."
_ECHO = "Copy standard input to standard error as it comes. By default, a terminal shows what a running script prints."


@options_of(FileOptions)
def diagnose(
    context: typer.Context,
    files: Annotated[list[Path] | None, typer.Argument(help=_FILES, metavar="FILE")] = None,
    format: FormatOption = None,
    output: OutputOption = None,
    verbose: VerboseOption = None,
    train: Annotated[str | None, option("The training score that goes with --validation.", "SCORE")] = None,
    validation: Annotated[str | None, option("A score to judge, in place of a file.", "SCORE")] = None,
    echo: Annotated[bool | None, option(_ECHO)] = None,
    url: UrlOption = None,
    config: ConfigOption = None,
    isolated: IsolatedOption = False,
    **given: Any,
) -> None:
    """Diagnose a training log, and gate on it. Several logs are compared, and the last one is judged.

    Exits with 0 when the gate passes, 1 when it fails and 2 on an error. No option is required:

    \b
      fitdoctor diagnose runs/log.csv
      python train.py | fitdoctor diagnose --target 0.3 --output report.html
      fitdoctor diagnose --metric accuracy --train 97% --validation 88%
    """
    kept = kept_options(context, config, isolated)
    floor = given["best_possible"] or kept.get("best_possible")
    inputs = [*(files or []), *([Path(floor)] if is_floor_file(floor) else [])]
    is_verbose = kept.get("verbose", False) if verbose is None else verbose
    outputs = Outputs.plan(format or kept.get("format", "text"), output or [], inputs, is_verbose)
    options = read_options(FileOptions, kept, given)
    with open_backend(url) as backend:
        if train is None and validation is None:
            paths = files or [STDIN]
            diagnosis, name = _diagnose_files(backend, paths, options, echo), name_of(paths[-1])
        elif files:
            raise InputError("--train and --validation stand in place of a file. For its columns, use --train-column.")
        else:
            diagnosis, name = backend.diagnose(_metrics(train, validation, options)), ""
    outputs.write(diagnosis, name)
    exit_by(diagnosis.gate)


def _metrics(train: str | None, validation: str | None, options: FileOptions) -> Metrics:
    scores = read_pairs(Metrics, [("train", train or ""), ("validation", validation or "")])
    shared = options.model_dump(include=set(Options.model_fields), exclude_unset=True)
    return validate(Metrics, {"train": None} | scores | shared)


def _diagnose_files(
    backend: "fitdoctor.Client", paths: list[Path], options: FileOptions, echo: bool | None
) -> Diagnosis:
    logs = []
    for path in paths:
        with blaming(name_of(path)):
            logs.append((name_of(path), read_bytes(path, options, echo)))
            if len(paths) == 1:
                return backend.diagnose_log(logs[0][1], options)
    return backend.diagnose_logs(distinct_names(logs), options)
