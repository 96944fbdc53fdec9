"""The routes under /v1/decompose."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Header, Path, Query, Request, Response
from pydantic import BaseModel

from fitdoctor.api.bodies import work_on_body
from fitdoctor.api.declarations import BODY_PROBLEMS, REPORT_PARAMETERS, json_body, problems, reports, upload_body
from fitdoctor.api.experiments import answer_budget, answer_predictions, submit_floor, submit_json, submit_table
from fitdoctor.api.formats import (
    DRAWN,
    REPORT_OPTIONS,
    chosen_format,
    document_response,
    refuse_other_parameters,
    write,
)
from fitdoctor.api.parameters import query_parameters
from fitdoctor.api.pool import Pool
from fitdoctor.jobs.errors import JobNotReadyError
from fitdoctor.jobs.queue import MAX_WAIT_SECONDS, JobQueue
from fitdoctor.jobs.submission import Submission
from fitdoctor.options import Pairs
from fitdoctor.reports import Format
from fitdoctor.schemas.decomposition import Budget, DecompositionPoint
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.experiment import BudgetRequest, DecompositionRequest, PredictionsRequest
from fitdoctor.schemas.job import Job
from fitdoctor.schemas.tabular import FloorOptions, TableOptions

router = APIRouter(prefix="/v1/decompose", tags=["decompose"])

JobId = Annotated[str, Path(alias="id", description="As the job's submission gave it.")]
Wait = Annotated[
    float,
    Query(ge=0, allow_inf_nan=False, description=f"Seconds to wait for the job to end; cut to {MAX_WAIT_SECONDS}."),
]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Any text that names this submission. Sent again with the same request, it gives the same job.",
    ),
]

_JOB = {
    "source": {"kind": "function", "expression": "sin(2*pi*x)", "noise_sd": 0.15, "n_train": 25},
    "model": {"family": "polynomial", "values": [1, 3, 5, 7]},
    "trials": 2000,
}
_TABLE = "hours,score\n" + "".join(f"{hours},{30 + 3 * hours - hours**2 // 25 + hours % 3}\n" for hours in range(40))
_TABLE_OPTIONS = {"target": "score", "family": "polynomial", "values": "1,2,4"}
_PREDICTIONS = {"y": [1.0, 2.0], "predictions": [[1.1, 2.3], [0.8, 2.4], [1.2, 2.1]]}
_BUDGET = {
    "noise_variance": 0.01,
    "candidates": [
        {"name": "line", "bias": 0.2, "variance": 0.001},
        {"name": "cubic", "bias": 0.03, "variance": 0.005},
    ],
}

_LOCATION = {"Location": {"description": "Where to read the job.", "required": True, "schema": {"type": "string"}}}
_SUBMITTED: dict[int | str, dict[str, Any]] = {
    **reports(Job, "The job, which ended within the wait; or the report of its result."),
    202: {"model": Job, "description": "The job, which has yet to end.", "headers": _LOCATION},
    **BODY_PROBLEMS,
}


def _table_upload(options: type[BaseModel]) -> dict[str, Any]:
    """The openapi_extra of a route that takes a table with these options."""
    parameters = [*REPORT_PARAMETERS, *query_parameters(options)]
    for parameter in parameters:
        if example := _TABLE_OPTIONS.get(str(parameter["name"])):
            parameter["example"] = example
    return {"parameters": parameters, "requestBody": upload_body(_TABLE)}


def _queue(request: Request) -> JobQueue:
    queue: JobQueue = request.app.state.jobs
    return queue


async def _answer(request: Request, job: Job, format: Format = "json") -> Response:
    if job.result and format != "json":
        pool: Pool = request.app.state.pool
        document = await pool.run(write, job.result, format) if format in DRAWN else write(job.result, format)
        response = document_response(document, format)
    else:
        response = Response(job.model_dump_json(), headers={"vary": "Accept"}, media_type="application/json")
    response.headers["cache-control"] = "no-store"
    return response


async def _submit(request: Request, submission: Submission, wait: float, key: str | None, format: Format) -> Response:
    job = await _queue(request).submit(submission, wait, key)
    response = await _answer(request, job, format)
    response.status_code = 200 if job.finished else 202
    response.headers["location"] = f"{request.scope.get('root_path', '')}{router.prefix}/jobs/{job.id}"
    return response


async def _submit_upload(
    request: Request, read: Callable[[bytes, str, Pairs], Submission], wait: float, key: str | None
) -> Response:
    format = chosen_format(request)
    query = [pair for pair in request.query_params.multi_items() if pair[0] not in ("wait", *REPORT_OPTIONS)]
    submission = await work_on_body(request, read, request.headers.get("content-type", ""), query)
    return await _submit(request, submission, wait, key, format)


@router.post(
    "/jobs",
    status_code=202,
    responses=_SUBMITTED,
    openapi_extra={"parameters": REPORT_PARAMETERS, "requestBody": json_body(DecompositionRequest, _JOB)},
)
async def submit_job(request: Request, wait: Wait = 0, key: IdempotencyKey = None) -> Response:
    """Start a Monte Carlo decomposition, of a function or a data set."""
    if "target" in request.query_params or request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError(f"This route takes JSON. Upload a table to {router.prefix}/file.")
    refuse_other_parameters(request, ["wait", *REPORT_OPTIONS])
    format = chosen_format(request)
    return await _submit(request, await work_on_body(request, submit_json, quick=True), wait, key, format)


@router.post("/file", status_code=202, responses=_SUBMITTED, openapi_extra=_table_upload(TableOptions))
async def submit_file(request: Request, wait: Wait = 0, key: IdempotencyKey = None) -> Response:
    """Start a decomposition of a table. Its options go in the query, or beside the file in a form."""
    return await _submit_upload(request, submit_table, wait, key)


@router.post("/floor", status_code=202, responses=_SUBMITTED, openapi_extra=_table_upload(FloorOptions))
async def estimate_floor(request: Request, wait: Wait = 0, key: IdempotencyKey = None) -> Response:
    """Start an estimate of the best possible score on a table. It takes its options as /file does."""
    return await _submit_upload(request, submit_floor, wait, key)


@router.get(
    "/jobs/{id}",
    responses={**reports(Job, "The job, or the report of its result."), **problems(404, 409, 422, 503)},
    openapi_extra={"parameters": REPORT_PARAMETERS},
)
async def read_job(request: Request, job_id: JobId, wait: Wait = 0) -> Response:
    """A job's status and progress, and its result once it has one."""
    refuse_other_parameters(request, ["wait", *REPORT_OPTIONS])
    format = chosen_format(request)
    job = await _queue(request).get(job_id, wait)
    # Accept is only a preference: a browser that follows Location is shown the job as it stands.
    if job.result is None and format != "json" and "format" in request.query_params:
        fix = job.error or ("Submit it again." if job.finished else "Add wait=SECONDS, or ask again later.")
        raise JobNotReadyError(f"The job has no result to report: its status is {job.status}. {fix}")
    return await _answer(request, job, format)


@router.delete("/jobs/{id}", responses={200: {"model": Job, "description": "The job."}, **problems(404, 422, 503)})
async def cancel_job(request: Request, job_id: JobId) -> Response:
    """Cancel a job and stop its work. A job that has already ended stays as it is."""
    refuse_other_parameters(request, [])
    return await _answer(request, await _queue(request).cancel(job_id))


@router.post(
    "/predictions",
    responses={200: {"model": DecompositionPoint, "description": "The error and its parts."}, **BODY_PROBLEMS},
    openapi_extra={"requestBody": json_body(PredictionsRequest, _PREDICTIONS)},
)
async def decompose_predictions(request: Request) -> Response:
    """Decompose the error of any model, from its predictions after each of several refits."""
    refuse_other_parameters(request, [])
    return Response(await work_on_body(request, answer_predictions, quick=True), media_type="application/json")


@router.post(
    "/budget",
    responses={200: {"model": Budget, "description": "Each candidate's total, and the best."}, **BODY_PROBLEMS},
    openapi_extra={"requestBody": json_body(BudgetRequest, _BUDGET)},
)
async def decompose_budget(request: Request) -> Response:
    """Add up known bias, variance and noise, and pick the best candidate."""
    refuse_other_parameters(request, [])
    return Response(await work_on_body(request, answer_budget, quick=True), media_type="application/json")
