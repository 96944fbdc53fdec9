"""Many diagnoses in one request, where one bad item does not spoil the others."""

from typing import Annotated, Any

from pydantic import Field

from fitdoctor.api.problems import Problem, problem_of
from fitdoctor.diagnosis import diagnose
from fitdoctor.schemas.base import Frozen
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError, parse_json, validate
from fitdoctor.schemas.limits import MAX_BATCH_ITEMS
from fitdoctor.schemas.observations import OBSERVATIONS

_ITEM = {
    "type": "object",
    "required": ["kind"],
    "properties": {"kind": {"enum": list(OBSERVATIONS)}},
    "additionalProperties": True,
}


class Batch(Frozen):
    items: Annotated[list[Any], Field(max_length=MAX_BATCH_ITEMS, json_schema_extra={"items": _ITEM})]
    """Each is the body of a diagnosis route, with that route's name as its kind."""


class Diagnosed(Frozen):
    diagnosis: Diagnosis


class Refused(Frozen):
    problem: Problem


class BatchResults(Frozen):
    results: list[Diagnosed | Refused]
    """One per item, in order."""


def answer_batch(body: bytes) -> bytes:
    results = [_result(item) for item in validate(Batch, parse_json(body)).items]
    return BatchResults(results=results).model_dump_json().encode()


def _result(item: Any) -> Diagnosed | Refused:
    try:
        kind = item.pop("kind", None) if isinstance(item, dict) else None
        for name, model in OBSERVATIONS.items():
            if name == kind:
                return Diagnosed(diagnosis=diagnose(validate(model, item)))
        raise InputError(f"kind: each item is an object whose kind is one of {', '.join(OBSERVATIONS)}.")
    except Exception as error:
        return Refused(problem=problem_of(error))
