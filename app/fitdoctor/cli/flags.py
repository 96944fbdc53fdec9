"""The options that commands share, and those that are made from a request's fields."""

import contextlib
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeGuard, TypeVar

import typer
from pydantic import BaseModel
from typer.core import TyperCommand, TyperOption

from fitdoctor.options import FlatField, as_field_value, flat_fields, from_flat, read_pairs
from fitdoctor.reports import Format
from fitdoctor.schemas.errors import InputError, Model, parse_json
from fitdoctor.schemas.scores import Counts

Command = TypeVar("Command", bound=Callable[..., None])


def option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


FormatOption = Annotated[Format | None, option("text (the default), json, markdown, junit, html or svg.", "FORMAT")]
VerboseOption = Annotated[bool | None, option("Give the whole report, with every action, warning and note.")]
OutputOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--output",
        "-o",
        help="Also write a report here, in the format of its ending, or else of --format. Repeatable.",
        metavar="FILE",
    ),
]
UrlOption = Annotated[
    str | None,
    typer.Option(
        help="Ask this service instead of working locally. Its key is read from FITDOCTOR_API_KEY.",
        metavar="ADDRESS",
        envvar="FITDOCTOR_URL",
    ),
]
ConfigOption = Annotated[Path | None, option("Read options from this, not the nearest pyproject.toml.", "FILE")]
IsolatedOption = Annotated[bool, typer.Option("--isolated", help="Read no pyproject.toml.")]

# What to read, where to work and where to write: only the command line says these.
_NOT_KEPT = (
    "file",
    "files",
    "before",
    "after",
    "train",
    "validation",
    "output",
    "url",
    "config",
    "isolated",
    "echo",
    "stop",
    "command",
)
# Help lists no more choices than fit in three lines.
_CHOICES_SHOWN = 10


def keepable_options(context: typer.Context) -> list[str]:
    return [each.name for each in context.command.params if each.name and each.name not in _NOT_KEPT]


def options_of(model: type[BaseModel]) -> Callable[[Command], Command]:
    """Gives a command one option for each field of a model. They reach it as `**given`, for `read_options`."""

    def add_options(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        added = [_parameter(field) for field in flat_fields(model).values() if field.name not in signature.parameters]
        vars(command).update(__signature__=signature.replace(parameters=[*own, *added]), fields=flat_fields(model))
        return command

    return add_options


class DescribedCommand(TyperCommand):
    """Looks up what each field means only when help is asked for, as that takes a fiftieth of a command's start."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        fields: dict[str, FlatField] = getattr(self.callback, "fields", {})
        for each in self.params:
            if isinstance(each, TyperOption) and not each.help and (field := fields.get(each.name or "")):
                choices = f" One of {', '.join(field.choices)}." if 0 < len(field.choices) <= _CHOICES_SHOWN else ""
                each.help = field.description + choices
        super().format_help(ctx, formatter)


def _parameter(field: FlatField) -> inspect.Parameter:
    if field.types == {bool}:
        spelled = ["--higher-is-better/--lower-is-better"] if field.name == "higher_is_better" else []
        annotation: Any = Annotated[bool | None, typer.Option(*spelled, show_default=False)]
    elif field.is_list:
        annotation = Annotated[list[str] | None, option("", "LIST")]
    else:
        annotation = Annotated[str | None, option("", _placeholder(field))]
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _placeholder(field: FlatField) -> str:
    if Counts in field.types:
        return "SCORE"
    return "NAME" if field.types == {str} else "NUMBER" if field.types <= {int, float} else "VALUE"


def read_options(model: type[Model], kept: Mapping[str, Any], given: Mapping[str, Any]) -> Model:
    """The command line wins over what is kept. What neither sets stays unset."""
    fields = flat_fields(model)
    standing = {name: as_field_value(fields[name], value) for name, value in kept.items() if name in fields}
    texts = {name: value if isinstance(value, list | tuple) else [value] for name, value in given.items()}
    pairs = [(name, str(text)) for name in texts if name in fields for text in texts[name] if text is not None]
    typed = read_pairs(model, pairs)
    flat = standing | typed
    for name, opposite in (("fail_on", "allow"), ("allow", "fail_on")):
        if isinstance(standing.get(name), list):
            # Added, not replaced: one more code on the command line must not switch off the project's own.
            flat[name] = [code for code in standing[name] if code not in typed.get(opposite, [])] + typed.get(name, [])
    if is_floor_file(flat.get("best_possible")):
        flat["best_possible"] = _read_floor(Path(flat["best_possible"]))
    return from_flat(model, flat)


def is_floor_file(best_possible: object) -> TypeGuard[str]:
    return isinstance(best_possible, str) and best_possible.lower().endswith(".json")


def _read_floor(path: Path) -> Any:
    """What `fitdoctor floor` wrote, or a finished floor job as the service gives it."""
    with contextlib.suppress(InputError):
        match parse_json(path.read_bytes()):
            case {"result": {"best_possible": _} as floor} | ({"best_possible": _, "low": _} as floor):
                return floor
    raise InputError(f"best_possible: {path} is not an estimate. Write one with `fitdoctor floor --output {path}`.")
