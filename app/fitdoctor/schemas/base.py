"""What every domain type shares."""

import ast
import inspect
from functools import cache
from itertools import pairwise
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, GetJsonSchemaHandler, Strict
from pydantic_core import CoreSchema

from fitdoctor.schemas.display import WRITERS
from fitdoctor.schemas.limits import MAX_COUNT, MAX_MAGNITUDE, MAX_NAME_LENGTH


class Frozen(BaseModel):
    # Schemas are built on first use, so that the command line pays only for those it needs.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, hide_input_in_errors=True)

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for name, description in field_descriptions(cls).items():
            if description and name in properties:
                properties[name]["description"] = description
        return schema


class Result(Frozen):
    """An answer that `render` can write as a report."""

    def _repr_html_(self) -> str:
        """A notebook shows the report in place of the fields."""
        return WRITERS["html"](self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """So does IPython's terminal."""
        printer.text(WRITERS["text"](self))


def field_descriptions(model: type[BaseModel]) -> dict[str, str]:
    """What each field means: its description, or the docstring under it.

    Pydantic can read those docstrings itself, but only as each class loads, which adds a tenth to a command's start.
    """
    written: dict[str, str] = {}
    for cls in reversed(model.__mro__):
        if cls.__module__.startswith("fitdoctor."):
            written |= _docstrings(inspect.getmodule(cls)).get(cls.__name__, {})
    return {name: field.description or written.get(name, "") for name, field in model.model_fields.items()}


@cache
def _docstrings(module: Any) -> dict[str, dict[str, str]]:
    """The docstrings of a module's fields, by class."""
    found: dict[str, dict[str, str]] = {}
    for cls in (node for node in ast.parse(inspect.getsource(module)).body if isinstance(node, ast.ClassDef)):
        for statements in pairwise(cls.body):
            match statements:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    found.setdefault(cls.name, {})[name] = inspect.cleandoc(text)
    return found


def _to_builtin(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def scalar_kind(value: Any) -> str | None:
    """The tag of a union of numbers, texts and flags."""
    return {bool: "<flag>", int: "<number>", float: "<number>", str: "<text>"}.get(type(value))


# Lets Python callers pass numpy arrays and scalars, and pandas series.
FromArray = BeforeValidator(_to_builtin)

# Strict, because a lax float takes `true` as 1 and "3" as 3.
Number = Annotated[float, Strict(), Field(allow_inf_nan=False, ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE), FromArray]
NonNegative = Annotated[float, Strict(), Field(allow_inf_nan=False, ge=0, le=MAX_MAGNITUDE), FromArray]
Count = Annotated[int, Strict(), Field(ge=1, le=MAX_COUNT), FromArray]
Flag = Annotated[bool, Strict()]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
