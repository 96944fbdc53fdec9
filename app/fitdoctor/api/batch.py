"""Many diagnoses in one request, where one bad item does not spoil the others."""

from typing import Annotated, Any

from pydantic import Field

from fitdoctor.api.answers import REQUEST_TYPES
from fitdoctor.api.problems import Problem, problem_of
from fitdoctor.diagnosis import diagnose
from fitdoctor.schemas.base import Frozen
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError, parse_json, validate
from fitdoctor.schemas.limits import MAX_BATCH_ITEMS, MAX_NAME_LENGTH

_ITEM = {
    "type": "object",
    "required": ["kind"],
    "properties": {"kind": {"enum": list(REQUEST_TYPES)}, "id": {"type": ["string", "integer"]}},
    "additionalProperties": True,
}


class Batch(Frozen):
    items: Annotated[list[Any], Field(max_length=MAX_BATCH_ITEMS, json_schema_extra={"items": _ITEM})]
    """Each is the body of a diagnosis route, with that route's name as its kind and, if you like, an id."""


class Identified(Frozen):
    id: str | int | None = Field(None, exclude_if=lambda id: id is None)
    """The item's own id, where it had one."""


class Diagnosed(Identified):
    diagnosis: Diagnosis


class Refused(Identified):
    problem: Problem


class BatchResults(Frozen):
    results: list[Diagnosed | Refused]
    """One per item, in order."""


def answer_batch(body: bytes) -> bytes:
    results = [_result(item) for item in validate(Batch, parse_json(body)).items]
    return BatchResults(results=results).model_dump_json().encode()


def _result(item: Any) -> Diagnosed | Refused:
    fields = item if isinstance(item, dict) else {}
    id, kind = None, fields.pop("kind", None)
    try:
        id = _checked_id(fields.pop("id", None))
        for name, model in REQUEST_TYPES.items():
            if name == kind:
                return Diagnosed(id=id, diagnosis=diagnose(validate(model, fields)))
        raise InputError(f"kind: each item is an object whose kind is one of {', '.join(REQUEST_TYPES)}.")
    except Exception as error:
        return Refused(id=id, problem=problem_of(error))


def _checked_id(id: Any) -> str | int | None:
    if id is None or type(id) is int or (type(id) is str and len(id) <= MAX_NAME_LENGTH):
        return id
    raise InputError(f"id: write a whole number, or a text of at most {MAX_NAME_LENGTH:,} characters.")
