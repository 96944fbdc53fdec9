"""fitdoctor floor"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fitdoctor.cli import flags
from fitdoctor.cli.backend import open_backend
from fitdoctor.cli.config import kept_options
from fitdoctor.cli.inputs import STDIN, name_of, read_bytes
from fitdoctor.cli.outputs import Outputs
from fitdoctor.cli.waiting import waiting
from fitdoctor.options import to_flat
from fitdoctor.schemas.errors import blaming
from fitdoctor.schemas.tabular import FloorOptions

_TABLE = "A CSV, xlsx, Parquet or JSON table with one row per example. Without it, or with -, standard input is read."


@flags.options_of(FloorOptions)
def floor(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help=_TABLE, metavar="TABLE", show_default=False)] = STDIN,
    format: flags.FormatOption = None,
    output: flags.OutputOption = None,
    url: flags.UrlOption = None,
    config: flags.ConfigOption = None,
    isolated: flags.IsolatedOption = False,
    **given: Any,
) -> None:
    """Estimate the best score that any model could reach on a table.

    Save it with --output floor.json, and give that file to diagnose as --best-possible.
    """
    kept = kept_options(context, config, isolated)
    outputs = Outputs.plan(format or kept.get("format", "text"), output or [], [file])
    options = flags.read_options(FloorOptions, kept, given)
    with open_backend(url) as backend, blaming(name_of(file)):
        table = read_bytes(file)
        with waiting() as progress:
            result = backend.estimate_floor(table, progress=progress, **to_flat(options))
    outputs.write(result, name_of(file))
