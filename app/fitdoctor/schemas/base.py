"""What every domain type shares."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, Strict

from fitdoctor.schemas import describe_fields
from fitdoctor.schemas.limits import MAX_COUNT, MAX_MAGNITUDE, MAX_NAME_LENGTH


class Frozen(BaseModel):
    # Schemas are built on first use, so that the command line pays only for those it needs.
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        use_attribute_docstrings=describe_fields,
        hide_input_in_errors=True,
    )


class Result(Frozen):
    """An answer that `render` can write as a report."""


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
