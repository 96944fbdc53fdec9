"""fitdoctor decompose"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fitdoctor.cli import flags
from fitdoctor.cli.backend import open_backend
from fitdoctor.cli.config import kept_options
from fitdoctor.cli.exits import exit_by
from fitdoctor.cli.experiment import ExperimentOptions, build_request
from fitdoctor.cli.inputs import name_of
from fitdoctor.cli.outputs import Outputs
from fitdoctor.cli.waiting import waiting

_FILE = "A request as JSON or, with --target, a table. With -, standard input is read."


@flags.options_of(ExperimentOptions)
def decompose(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(help=_FILE, metavar="FILE")] = None,
    format: flags.FormatOption = None,
    output: flags.OutputOption = None,
    url: flags.UrlOption = None,
    config: flags.ConfigOption = None,
    isolated: flags.IsolatedOption = False,
    **given: Any,
) -> None:
    """Split a model's error into bias, variance and noise.

    Exits with 0 when the best value passes the gate, 1 when it fails and 2 on an error.
    """
    kept = kept_options(context, config, isolated)
    outputs = Outputs.plan(format or kept.get("format", "text"), output or [], [file] if file else [])
    typed = [name for name, value in given.items() if value not in (None, [], ())]
    request = build_request(file, flags.read_options(ExperimentOptions, kept, given), typed)
    with open_backend(url) as backend, waiting() as progress:
        result = backend.decompose(request, progress)
    outputs.write(result, name_of(file) if file else "")
    exit_by(result.diagnosis.gate)
