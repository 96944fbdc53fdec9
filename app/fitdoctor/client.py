"""A client of a fitdoctor service. It takes and returns the same types as the local functions."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator
from typing import Any, Self

import httpx
from pydantic import ValidationError

from fitdoctor.schemas.decomposition import Decomposition, DecompositionRequest
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError, Model
from fitdoctor.schemas.job import Job
from fitdoctor.schemas.observations import Observation
from fitdoctor.schemas.reading import FileOptions

__all__ = ["Client", "ServiceError"]

_JOBS = "/v1/decompose/jobs"
_JSON = {"Content-Type": "application/json"}
# The largest log takes well under this to answer, on a busy server too.
_TIMEOUT = httpx.Timeout(300, connect=10)
# Someone who pressed Ctrl-C is waiting.
_CANCEL_SECONDS = 5
# Often enough for a progress bar. The answer comes sooner when the job ends.
_POLL_SECONDS = 1
# A job outlives the restart of a replica or of the database, so waiting for it should too.
_OUTAGE_SECONDS = 60


class ServiceError(OSError):
    """The service could not be reached, or gave no answer. Input that it refuses raises InputError instead."""


class _OutageError(ServiceError):
    """A failure that may pass by itself."""


class Client:
    """`with Client("http://localhost:8000") as client:`. The key defaults to FITDOCTOR_API_KEY."""

    def __init__(self, url: str, api_key: str | None = None) -> None:
        address = _address(url)
        key = (os.environ.get("FITDOCTOR_API_KEY", "") if api_key is None else api_key).strip()
        if not (key.isascii() and key.isprintable()):
            # Left to httpx, the error would quote the key.
            raise InputError("FITDOCTOR_API_KEY: a key holds only printable ASCII characters. Check how it was copied.")
        self._http = httpx.Client(
            base_url=address, headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=_TIMEOUT
        )
        self._name = str(address.copy_with(username=None, password=None)).rstrip("/")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._http.close()

    def diagnose(self, observation: Observation) -> Diagnosis:
        body = observation.model_dump_json(exclude_unset=True)
        return self._ask(Diagnosis, "POST", f"/v1/diagnose/{observation.kind}", content=body, headers=_JSON)

    def diagnose_log(self, data: bytes, options: FileOptions) -> Diagnosis:
        query = list(_flat(options.model_dump(exclude_unset=True, exclude_none=True)))
        return self._ask(Diagnosis, "POST", "/v1/diagnose/file", content=data, params=query)

    def decompose(
        self, request: DecompositionRequest, progress: Callable[[float], None] | None = None
    ) -> Decomposition:
        """Start a job and wait for it. Whatever ends the wait early, such as Ctrl-C, cancels the job."""
        job = self._ask(Job, "POST", _JOBS, content=request.model_dump_json(exclude_unset=True), headers=_JSON)
        try:
            while not job.finished:
                job = self._poll(job)
                if progress:
                    progress(job.progress)
        except BaseException:
            with contextlib.suppress(httpx.HTTPError):
                self._http.delete(f"{_JOBS}/{job.id}", timeout=_CANCEL_SECONDS)
            raise
        if job.result is None:
            raise ServiceError(job.error or f"The job ended as {job.status}, with no result.")
        return job.result

    def _poll(self, job: Job) -> Job:
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while True:
            try:
                return self._ask(Job, "GET", f"{_JOBS}/{job.id}", params={"wait": _POLL_SECONDS})
            except _OutageError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(_POLL_SECONDS)

    def _ask(self, answer: type[Model], method: str, path: str, **content: Any) -> Model:
        try:
            response = self._http.request(method, path, **content)
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise _OutageError(
                f"No answer from {self._name} ({cause}). Check the address, and that `fitdoctor serve` runs there."
            ) from error
        if not response.is_success:
            raise self._refusal(response)
        try:
            # A newer service may answer with more fields.
            return answer.model_validate_json(response.content, extra="ignore")
        except ValidationError:
            raise ServiceError(
                f"{self._name} does not answer as this version of fitdoctor does. Check the address and the versions."
            ) from None

    def _refusal(self, response: httpx.Response) -> Exception:
        status, detail = response.status_code, _detail(response)
        if detail and status in (httpx.codes.UNPROCESSABLE_ENTITY, httpx.codes.REQUEST_ENTITY_TOO_LARGE):
            return InputError(detail)
        if status == httpx.codes.UNAUTHORIZED:
            detail = "Set FITDOCTOR_API_KEY to the service's key."
        elif response.has_redirect_location:
            # Not followed: the log would go to a place that the user did not name.
            detail = f"It points to {response.headers['location']}. Use that service's address if you trust it."
        kind = _OutageError if response.is_server_error else ServiceError
        return kind(f"{self._name} answered {status} {response.reason_phrase}. {detail or 'Check the address.'}")


def _address(url: str) -> httpx.URL:
    with contextlib.suppress(httpx.InvalidURL):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and not address.query:
            return address
    raise InputError("url: write the service's address with its scheme, as in http://localhost:8000.")


def _detail(response: httpx.Response) -> str:
    """What an RFC 9457 problem says; nothing for another answer, such as a proxy's error page."""
    with contextlib.suppress(ValueError, LookupError, TypeError):
        return str(response.json()["detail"])
    return ""


def _flat(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """The options as the file route's query takes them."""
    for name, value in fields.items():
        if name in ("context", "retention"):
            yield from _flat(value, "retention_" if name == "retention" else "")
            continue
        for item in value if name in ("fail_on", "allow", "forecast_sizes") else [value]:
            # In quotes, a sweep's label "5" stays apart from the number 5.
            yield prefix + name, item if isinstance(item, str) and name != "current" else json.dumps(item)
