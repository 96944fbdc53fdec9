"""FastAPI's own errors, reworded to name the cause and the fix."""

from difflib import get_close_matches

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import compile_path

from fitdoctor.api.problems import problem_response
from fitdoctor.schemas.errors import InputError

_PATH_COMPARED = 100


def answer_errors_as_problems(app: FastAPI) -> None:
    app.exception_handler(HTTPException)(_refused)
    app.exception_handler(RequestValidationError)(_wrong_parameter)


async def _wrong_parameter(request: Request, error: RequestValidationError) -> Response:
    return problem_response(InputError(" ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())))


async def _refused(request: Request, error: HTTPException) -> Response:
    path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
    if error.status_code == 404:
        close = get_close_matches(path[:_PATH_COMPARED], request.app.openapi()["paths"], n=1, cutoff=0.7)
        hint = f"Did you mean {close[0]}? " if close else ""
        error = HTTPException(404, f"Nothing is at this path. {hint}/docs lists the routes.")
    elif error.status_code == 405:
        allow = _methods(request.app, path) or "GET, HEAD"
        error = HTTPException(405, f"This path takes only {allow}. /docs shows how to call it.", {"Allow": allow})
    return problem_response(error)


def _methods(app: FastAPI, path: str) -> str:
    """The router names only those of the first route that matches, and a job's address has two."""
    paths = app.openapi()["paths"]
    methods = {method.upper() for pattern in paths if compile_path(pattern)[0].match(path) for method in paths[pattern]}
    return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))
