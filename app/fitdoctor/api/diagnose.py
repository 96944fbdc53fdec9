"""The routes under /v1/diagnose."""

from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Request, Response

from fitdoctor.api import sample_requests
from fitdoctor.api.answers import REQUEST_TYPES, Answer, answer_file, answer_json
from fitdoctor.api.batch import Batch, BatchResults, answer_batch
from fitdoctor.api.bodies import work_on_body
from fitdoctor.api.declarations import BODY_PROBLEMS, REPORT_PARAMETERS, Responses, json_body, reports, upload_body
from fitdoctor.api.formats import (
    DRAWN,
    REPORT_OPTIONS,
    chosen_format,
    document_response,
    is_verbose,
    refuse_other_parameters,
)
from fitdoctor.api.parameters import query_parameters
from fitdoctor.reports import Format
from fitdoctor.schemas.base import Result
from fitdoctor.schemas.codes import Kind
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.reading import FileOptions

GATE_HEADER = "Fitdoctor-Gate"

router = APIRouter(prefix="/v1/diagnose", tags=["diagnose"], responses=BODY_PROBLEMS)


def gated_reports(model: type[Result], description: str) -> Responses:
    """A 200 in any format, with the gate in a header."""
    responses = reports(model, description)
    responses[200]["headers"] = {
        GATE_HEADER: {
            "description": "The gate, for callers who ask for a report.",
            "required": True,
            "schema": {"type": "string", "enum": ["passed", "failed"]},
        }
    }
    return responses


_DIAGNOSIS = gated_reports(Diagnosis, "The diagnosis, whatever its verdict.")


def respond(answer: Answer, format: Format) -> Response:
    response = document_response(answer.document, format)
    response.raw_headers.append((GATE_HEADER.lower().encode(), b"passed" if answer.passed else b"failed"))
    return response


def _json_endpoint(kind: Kind) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        refuse_other_parameters(request, REPORT_OPTIONS)
        format = chosen_format(request)
        # Examples are resampled and searched for slices, which takes too long for the event loop however few they are.
        quick = format not in DRAWN and kind != "examples"
        return respond(await work_on_body(request, answer_json, kind, format, is_verbose(request), quick=quick), format)

    return endpoint


for _kind, _model in REQUEST_TYPES.items():
    router.post(
        f"/{_kind}",
        name=f"diagnose_{_kind.replace('-', '_')}",
        description=_model.__doc__,
        responses=_DIAGNOSIS,
        openapi_extra={
            "parameters": REPORT_PARAMETERS,
            "requestBody": json_body(_model, sample_requests.REQUESTS[_kind]),
        },
    )(_json_endpoint(_kind))


@router.post(
    "/file",
    responses=_DIAGNOSIS,
    openapi_extra={
        "parameters": [*REPORT_PARAMETERS, *query_parameters(FileOptions)],
        "requestBody": upload_body(sample_requests.LOG),
    },
)
async def diagnose_file(request: Request) -> Response:
    """A training log as its framework wrote it. The format is told from the content.

    A form may hold several, oldest first. The last is then judged, and compared with those before it.
    """
    format = chosen_format(request)
    query = [pair for pair in request.query_params.multi_items() if pair[0] not in REPORT_OPTIONS]
    content_type = request.headers.get("content-type", "")
    return respond(await work_on_body(request, answer_file, content_type, query, format, is_verbose(request)), format)


@router.post(
    "/batch",
    responses={200: {"model": BatchResults, "description": "A diagnosis or a problem for each item."}},
    openapi_extra={"requestBody": json_body(Batch, sample_requests.BATCH)},
)
async def diagnose_batch(request: Request) -> Response:
    """Many diagnoses at once. One bad item does not spoil the others."""
    refuse_other_parameters(request, ["format"])
    if request.query_params.get("format", "json") != "json":
        raise InputError("format: a batch is answered only as json.")
    return Response(await work_on_body(request, answer_batch), media_type="application/json")
