"""The routes under /v1/compare."""

from fastapi import APIRouter, Request, Response

from fitdoctor.api.answers import Answer
from fitdoctor.api.bodies import work_on_body
from fitdoctor.api.declarations import BODY_PROBLEMS, REPORT_PARAMETERS, json_body
from fitdoctor.api.diagnose import gated_reports, respond
from fitdoctor.api.formats import DRAWN, REPORT_OPTIONS, chosen_format, refuse_other_parameters, write
from fitdoctor.api.parameters import query_parameters
from fitdoctor.api.uploads import FormPart, by_name, form_parts
from fitdoctor.comparison import compare
from fitdoctor.log_comparison import compare_logs
from fitdoctor.options import Pairs, decode
from fitdoctor.reports import Format
from fitdoctor.schemas.comparison import CompareOptions, CompareRequest, Comparison
from fitdoctor.schemas.errors import InputError, parse_json, validate

_SIDES = ("before", "after")
_FORM_HINT = "Send a form with the logs of both sides, as curl -F before=@main.csv -F after=@branch.csv does."
_EXAMPLE = {"metric": "accuracy", "before": [0.974, 0.978, 0.976], "after": [0.959, 0.952, 0.949]}
_FILES = {"type": "array", "minItems": 1, "items": {"type": "string", "format": "binary"}}
_FORM = {"type": "object", "required": ["before"], "properties": dict.fromkeys(_SIDES, _FILES)}
_COMPARISON = gated_reports(Comparison, "The comparison, whatever its outcome.")

router = APIRouter(prefix="/v1/compare", tags=["compare"], responses=BODY_PROBLEMS)


@router.post(
    "",
    responses=_COMPARISON,
    openapi_extra={"parameters": REPORT_PARAMETERS, "requestBody": json_body(CompareRequest, _EXAMPLE)},
)
async def compare_scores(request: Request) -> Response:
    """Whether a change made the model worse, from one validation score for each seed, fold or example."""
    refuse_other_parameters(request, REPORT_OPTIONS)
    format = chosen_format(request)
    return respond(await work_on_body(request, _answer_scores, format, quick=format not in DRAWN), format)


@router.post(
    "/files",
    responses=_COMPARISON,
    openapi_extra={
        "parameters": [*REPORT_PARAMETERS, *query_parameters(CompareOptions)],
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}},
    },
)
async def compare_files(request: Request) -> Response:
    """The same from logs or tables of examples. Repeat `before` and `after` for each seed, or send a zipped folder.

    A table with several versions may come alone, as `before`.
    """
    format = chosen_format(request)
    query = [pair for pair in request.query_params.multi_items() if pair[0] not in REPORT_OPTIONS]
    content_type = request.headers.get("content-type", "")
    return respond(await work_on_body(request, _answer_files, content_type, query, format), format)


def _answer_scores(body: bytes, format: Format) -> Answer:
    comparison = compare(validate(CompareRequest, parse_json(body)))
    return Answer(write(comparison, format), comparison.gate.passed)


def _answer_files(body: bytes, content_type: str, query: Pairs, format: Format) -> Answer:
    sides: dict[str, list[FormPart]] = {side: [] for side in _SIDES}
    fields = list(query)
    for part in form_parts(body, content_type) or ():
        if part.field in sides:
            sides[part.field].append(part)
        elif part.filename is None:
            fields.append(part.pair)
        else:
            raise InputError(f"A file is sent under a name other than before or after. {_FORM_HINT}")
    if not sides["before"]:
        raise InputError(f"before: there is no log. {_FORM_HINT}")
    before, after = by_name(sides["before"]), by_name(sides["after"]) or None
    comparison = compare_logs(before, after, decode(CompareOptions, fields))
    return Answer(write(comparison, format), comparison.gate.passed)
