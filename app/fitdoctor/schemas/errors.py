"""The one error for bad input, and the wording of validation failures."""

import codecs
import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, from_json

from fitdoctor.schemas.base import field_descriptions

Model = TypeVar("Model", bound=BaseModel)

# More than this buries the first fault, which is usually the cause of the rest.
_FAULTS_SHOWN = 5
# How much of an unknown name an error repeats.
NAME_SHOWN = 80
_BASELINE_FIX = (
    "this name is ambiguous. Use best_possible for the best score that any model could reach, "
    "or target for the score that is good enough"
)


class InputError(ValueError):
    """Input that cannot be answered. The message names the field or cause, and the fix."""


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Makes an error say which of several inputs it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}" if name else str(error)) from None


def parse_json(data: bytes) -> Any:
    """Read JSON as Python writes it, NaN and Infinity included."""
    try:
        return from_json(data.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        raise InputError(f"This is not valid JSON ({error}). Send one JSON object.") from None


def validate(model: type[Model], fields: Any) -> Model:
    """Build a model, or raise an InputError that says what to change."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)[:_FAULTS_SHOWN]
        raise InputError(" ".join(_explain(model, fault) for fault in faults)) from None


def _explain(model: type[BaseModel], fault: ErrorDetails) -> str:
    # Union tags are written "<tag>", and are not part of the path that the user sent.
    parts = [part for part in fault["loc"] if not str(part).startswith("<")]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:NAME_SHOWN]}" for part in parts)
    fix = _fix(model, fault).rstrip(".")
    return f"{path.removeprefix('.')}: {fix}." if path else f"{fix}."


def _fix(model: type[BaseModel], fault: ErrorDetails) -> str:
    name = str(fault["loc"][-1])[:NAME_SHOWN] if fault["loc"] else ""
    match fault["type"]:
        case "extra_forbidden" if name == "baseline":
            return _BASELINE_FIX
        case "extra_forbidden":
            return _unknown_field(model, name)
        case "missing":
            return f"this field is required. {field_descriptions(model).get(name, '')}".strip()
        case "model_type" | "model_attributes_type":
            return "send a JSON object here" if name else "The request must be a JSON object"
        case "finite_number":
            return "send a finite number here; NaN and Infinity are allowed only inside a series"
        case "less_than_equal" | "greater_than_equal":
            (bound,) = fault["ctx"].values()
            return f"must be at {'most' if fault['type'] == 'less_than_equal' else 'least'} {bound:,.15g}"
        case _:
            return fault["msg"].removeprefix("Value error, ").replace(" after validation", "")


def _unknown_field(model: type[BaseModel], name: str) -> str:
    known = dict(_field_paths(model))
    if close := difflib.get_close_matches(name.lower(), known, n=1):
        return f"unknown field. Did you mean {known[close[0]]}? Rename or remove it"
    return f"unknown field. Remove it; the request takes {', '.join(model.model_fields)}"


def _field_paths(annotation: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each field's name and dotted path, the shallowest last so that it wins a clash."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in reversed(annotation.model_fields.items()):
            yield from _field_paths(field.annotation, f"{prefix}{name}.")
        for name in annotation.model_fields:
            yield name, prefix + name
    for argument in get_args(annotation):
        yield from _field_paths(argument, prefix)
