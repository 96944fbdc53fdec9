"""fitdoctor watch"""

import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from fitdoctor.cli import flags
from fitdoctor.cli.config import kept_options
from fitdoctor.cli.exits import exit_by
from fitdoctor.cli.inputs import name_of, read_bytes
from fitdoctor.cli.outputs import Outputs
from fitdoctor.schemas.errors import InputError, blaming
from fitdoctor.schemas.reading import FileOptions

_COMMAND = "After --, the command to run. Or a log or a run's folder to follow."
_STOP = "End the command when the run is broken, or the rest of it is very unlikely to pay."


@flags.options_of(FileOptions)
def watch(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(help=_COMMAND, metavar="-- COMMAND... | PATH")],
    stop: Annotated[bool, typer.Option("--stop", help=_STOP)] = False,
    format: flags.FormatOption = None,
    output: flags.OutputOption = None,
    verbose: flags.VerboseOption = None,
    config: flags.ConfigOption = None,
    isolated: flags.IsolatedOption = False,
    **given: Any,
) -> None:
    """Judge a run while it trains, and diagnose it at the end.

    Exits with 0 when the gate passes, 1 when it fails and 2 on an error.

    \b
      fitdoctor watch --stop -- python train.py
      fitdoctor watch runs/log.csv
    """
    from fitdoctor.watching.following import watch_command, watch_path

    # The parser drops the two hyphens.
    path = Path(command[0]) if len(command) == 1 and "--" not in sys.argv else None
    if path and stop:
        raise InputError("--stop can end only a command that fitdoctor started. Write -- and the command.")
    kept = kept_options(context, config, isolated)
    floor = given["best_possible"] or kept.get("best_possible")
    inputs = [*([path] if path else []), *([Path(floor)] if flags.is_floor_file(floor) else [])]
    is_verbose = kept.get("verbose", False) if verbose is None else verbose
    outputs = Outputs.plan(format or kept.get("format", "text"), output or [], inputs, is_verbose)
    options = flags.read_options(FileOptions, kept, given)
    if path:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with blaming(name_of(path)):
            diagnosis = watch_path(path, lambda: read_bytes(path, options), options)
    else:
        diagnosis = watch_command(command, options, stop)
    # A command's arguments may hold a key, and reports are passed around.
    outputs.write(diagnosis, name_of(path or Path(command[0])))
    exit_by(diagnosis.gate)
