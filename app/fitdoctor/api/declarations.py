"""What routes tell the OpenAPI document. They read their own bodies, so FastAPI cannot infer it."""

import json
from typing import Any

from pydantic import BaseModel

from fitdoctor.api.problems import PROBLEM_JSON, Problem
from fitdoctor.reports import MEDIA_TYPES

Schema = dict[str, Any]
Responses = dict[int | str, dict[str, Any]]

COMPONENTS = "#/components/schemas/"

_FORMAT = {
    "name": "format",
    "in": "query",
    "description": "Any format but json gives a report as text. Without it Accept decides, and JSON is the default.",
    "schema": {"type": "string", "enum": list(MEDIA_TYPES)},
}
# Told in words: a client that is generated from several media types gets `Diagnosis | string` for every call.
_REPORTS = (
    "For a report in place of the JSON, send its media type in Accept, or add `?format=` with its name: "
    + ", ".join(f"`{format}` ({kind})" for format, kind in MEDIA_TYPES.items() if format != "json")
    + "."
)
_VERBOSE = {
    "name": "verbose",
    "in": "query",
    "description": "Give the whole report of a diagnosis, with nothing folded away. Other reports are always whole.",
    "schema": {"type": "boolean", "default": False},
}
REPORT_PARAMETERS = [_FORMAT, _VERBOSE]

_KEY = {"type": "http", "scheme": "bearer", "description": "Needed where the service has FITDOCTOR_API_KEY set."}
_MEANINGS = {
    401: "The API key is missing or wrong.",
    403: "The request comes from a site that is not listed.",
    404: "There is no such job, or it has expired.",
    408: "The body stopped arriving.",
    409: "The job has no result to report.",
    413: "The body is too large.",
    415: "The body has a Content-Encoding other than gzip.",
    421: "The service does not answer to this host name.",
    422: "The request is wrong. The detail names the field or cause, and the fix.",
    429: "Too much is waiting. Try again after Retry-After seconds.",
    503: "The service cannot do this now. Try again after Retry-After seconds.",
}


def json_body(model: type[BaseModel], example: Any) -> Schema:
    """The `requestBody` of a route's openapi_extra. Its definitions move to the document's components."""
    schema = model.model_json_schema(ref_template=COMPONENTS + "{model}")
    definitions = {**schema.pop("$defs", {}), model.__name__: schema}
    for definition in definitions.values():
        for field in definition.get("properties", {}).values():
            _tell_default_in_words(field)
    reference = {"$ref": COMPONENTS + model.__name__, "$defs": definitions}
    return {"required": True, "content": {"application/json": {"schema": reference, "example": example}}}


def _tell_default_in_words(field: Schema) -> None:
    """Generators take a field with a `default` to be always there, and so would make callers send it."""
    if (default := field.pop("default", None)) is not None:
        field["description"] = f"{field.get('description', '')} Default: `{json.dumps(default)}`.".lstrip()


def upload_body(example: str) -> Schema:
    """The `requestBody` of a route that takes one file, raw or in a form."""
    file = {"type": "string", "format": "binary"}
    form = {"type": "object", "required": ["file"], "properties": {"file": file}}
    content = {
        "text/plain": {"schema": {"type": "string"}, "example": example},
        "application/octet-stream": {"schema": file},
        "multipart/form-data": {"schema": form},
    }
    return {"required": True, "content": content}


def reports(model: type[BaseModel], description: str) -> Responses:
    """A 200 that is this model as JSON, or a report in any other format."""
    return {200: {"model": model, "description": f"{description} {_REPORTS}"}}


def problems(*statuses: int) -> Responses:
    """These problems, and those of every route under /v1."""
    content = {PROBLEM_JSON: {"schema": {"$ref": COMPONENTS + "Problem"}}}
    return {
        status: {"description": _MEANINGS[status], "content": content} for status in sorted({401, 403, 421, *statuses})
    }


def complete_document(document: Schema) -> Schema:
    """The last touches to the document that FastAPI generates."""
    components = document["components"]
    schemas = {**components["schemas"], "Problem": Problem.model_json_schema()}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            for body in operation.get("requestBody", {}).get("content", {}).values():
                schemas |= body["schema"].pop("$defs", {})
            if path.startswith("/v1"):
                operation["security"] = [{"ApiKey": []}, {}]
    components["schemas"] = dict(sorted(schemas.items()))
    components["securitySchemes"] = {"ApiKey": _KEY}
    return document


# What reading a body and working on it can end in.
BODY_PROBLEMS = problems(408, 413, 415, 422, 429, 503)
