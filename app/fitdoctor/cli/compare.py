"""fitdoctor compare"""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from fitdoctor.cli.backend import open_backend
from fitdoctor.cli.config import kept_options
from fitdoctor.cli.exits import exit_by
from fitdoctor.cli.flags import (
    ConfigOption,
    FormatOption,
    IsolatedOption,
    OutputOption,
    UrlOption,
    options_of,
    read_options,
)
from fitdoctor.cli.inputs import STDIN, name_of, read_bytes
from fitdoctor.cli.outputs import Outputs
from fitdoctor.schemas.comparison import CompareOptions, CompareRequest, CompareRules
from fitdoctor.schemas.errors import InputError, blaming, validate

_SIDE = "A log, a folder of logs, a table of examples, or scores between commas, from {} the change."
_ALONE = " Without it, the last two versions in the first table are compared."


@options_of(CompareOptions)
def compare(
    context: typer.Context,
    before: Annotated[Path, typer.Argument(help=_SIDE.format("before"), metavar="BEFORE")],
    after: Annotated[Path | None, typer.Argument(help=_SIDE.format("after") + _ALONE, metavar="AFTER")] = None,
    format: FormatOption = None,
    output: OutputOption = None,
    url: UrlOption = None,
    config: ConfigOption = None,
    isolated: IsolatedOption = False,
    **given: Any,
) -> None:
    """Compare runs before and after a change, and fail on a drop that noise does not explain.

    Exits with 0 when the gate passes, 1 when it fails and 2 on an error.
    """
    if before == after == STDIN:
        raise InputError("Only one side can be read from standard input. Name a file for the other.")
    kept = kept_options(context, config, isolated)
    sides = [before] if after is None else [before, after]
    outputs = Outputs.plan(format or kept.get("format", "text"), output or [], sides)
    options = read_options(CompareOptions, kept, given)
    scores = {"before": _typed_scores(before), "after": after and _typed_scores(after)}
    with open_backend(url) as backend:
        if all(scores.values()):
            rules = options.model_dump(include=set(CompareRules.model_fields), exclude_unset=True)
            comparison = backend.compare(validate(CompareRequest, rules | scores))
        else:
            comparison = backend.compare_logs(_logs(before, options), after and _logs(after, options), options)
    outputs.write(comparison, " against ".join(map(name_of, sides)))
    exit_by(comparison.gate)


def _typed_scores(side: Path) -> list[float]:
    try:
        scores = [float(text) for text in str(side).split(",")]
    except ValueError:
        return []
    return [] if os.path.exists(side) else scores  # noqa: PTH110 (Path.exists raises on a name that is too long)


def _logs(path: Path, options: CompareOptions) -> dict[str, bytes]:
    with blaming(name_of(path)):
        return {name_of(path): read_bytes(path, options.for_reading())}
