"""Every error, as an RFC 9457 problem. This is the one place that gives an exception its status."""

import logging
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.responses import Response

from fitdoctor.api.logs import request_id
from fitdoctor.jobs.errors import JobNotFoundError, JobNotReadyError, JobsUnavailableError, QueueFullError
from fitdoctor.schemas.base import Frozen
from fitdoctor.schemas.errors import InputError

PROBLEM_JSON = "application/problem+json"

_STATUSES: dict[type[Exception], int] = {
    JobNotFoundError: 404,
    JobNotReadyError: 409,
    InputError: 422,
    QueueFullError: 429,
    JobsUnavailableError: 503,
}
# RFC 9110's names, which Python has only from 3.13 on.
_TITLES = {413: "Content Too Large", 422: "Unprocessable Content"}

_log = logging.getLogger(__name__)


class Problem(Frozen):
    """An error, as RFC 9457 describes it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """The field or cause, and the fix."""


def problem_of(error: Exception) -> Problem:
    """An error that nobody foresaw is logged, and tells the caller nothing but the request's id."""
    if isinstance(error, HTTPException):
        return _problem(error.status_code, error.detail)
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return _problem(status, str(error))
    _log.error("A request failed", exc_info=error)
    return _problem(500, f"This is a fault in fitdoctor. Report it with the log lines of request {request_id.get()}.")


def problem_response(error: Exception) -> Response:
    problem = problem_of(error)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if isinstance(error, QueueFullError | JobsUnavailableError):
        headers["Retry-After"] = str(error.retry_after)
    return Response(problem.model_dump_json(), problem.status, headers, PROBLEM_JSON)


def _problem(status: int, detail: str) -> Problem:
    return Problem(title=_TITLES.get(status) or HTTPStatus(status).phrase, status=status, detail=detail)
