"""A client of a fitdoctor service. Its methods take and return what the local functions of the same names do."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, Self, TypeVar, overload

import httpx
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from fitdoctor.options import encode, from_flat
from fitdoctor.readers import log_bytes, logs_bytes
from fitdoctor.readers.dataset import table_bytes
from fitdoctor.schemas.base import Frozen
from fitdoctor.schemas.comparison import CompareOptions, CompareRequest, Comparison
from fitdoctor.schemas.decomposition import Budget, Decomposition, DecompositionPoint, DecompositionRequest
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError, Model
from fitdoctor.schemas.experiment import BudgetRequest, Family, PredictionsRequest
from fitdoctor.schemas.floor import Floor
from fitdoctor.schemas.job import Job
from fitdoctor.schemas.limits import MAX_BATCH_ITEMS
from fitdoctor.schemas.observations import Observation
from fitdoctor.schemas.reading import FileOptions
from fitdoctor.schemas.tabular import FloorOptions, TableOptions

__all__ = ["Client", "ServiceError"]

Key = TypeVar("Key")
Progress = Callable[[float], None]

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


class _Problem(Frozen):
    status: int
    detail: str


class _BatchResult(Frozen):
    diagnosis: Diagnosis | None = None
    problem: _Problem | None = None

    def outcome(self) -> Diagnosis | InputError:
        if self.diagnosis:
            return self.diagnosis
        if self.problem and self.problem.status == httpx.codes.UNPROCESSABLE_ENTITY:
            return InputError(self.problem.detail)
        raise ServiceError(self.problem.detail if self.problem else "An item of the batch has no answer.")


class _BatchResults(Frozen):
    results: list[_BatchResult]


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
        self.close()

    def close(self) -> None:
        self._http.close()

    def diagnose(self, observation: Observation) -> Diagnosis:
        return self._send(Diagnosis, f"/v1/diagnose/{observation.kind}", observation)

    @overload
    def diagnose_batch(self, observations: Mapping[Key, Observation]) -> dict[Key, Diagnosis | InputError]: ...
    @overload
    def diagnose_batch(self, observations: Sequence[Observation]) -> list[Diagnosis | InputError]: ...
    def diagnose_batch(self, observations: Mapping[Any, Observation] | Sequence[Observation]) -> Any:
        """Many diagnoses in few requests, by key or in order. An item that is refused has its error in its place."""
        if isinstance(observations, Mapping):
            return dict(zip(observations, self.diagnose_batch([*observations.values()]), strict=True))
        items = [{"kind": each.kind, **each.model_dump(mode="json", exclude_unset=True)} for each in observations]
        results = []
        for start in range(0, len(items), MAX_BATCH_ITEMS):
            body = to_json({"items": items[start : start + MAX_BATCH_ITEMS]})
            results += self._ask(_BatchResults, "POST", "/v1/diagnose/batch", content=body, headers=_JSON).results
        return [result.outcome() for result in results]

    def diagnose_log(self, data: object, options: FileOptions | None = None, **flat: Any) -> Diagnosis:
        options = from_flat(FileOptions, flat, options)
        return self._ask(
            Diagnosis, "POST", "/v1/diagnose/file", content=log_bytes(data, options), params=encode(options)
        )

    def diagnose_logs(self, logs: object, options: FileOptions | None = None, **flat: Any) -> Diagnosis:
        options = from_flat(FileOptions, flat, options)
        files = [("file", log) for log in logs_bytes(logs, options).items()]
        return self._ask(Diagnosis, "POST", "/v1/diagnose/file", files=files, params=encode(options))

    def compare(self, request: CompareRequest) -> Comparison:
        return self._send(Comparison, "/v1/compare", request)

    def compare_logs(
        self, before: object, after: object = None, options: CompareOptions | None = None, **flat: Any
    ) -> Comparison:
        options = from_flat(CompareOptions, flat, options)
        sides = {"before": before} | ({} if after is None else {"after": after})
        files = [(side, log) for side in sides for log in logs_bytes(sides[side], options.for_reading()).items()]
        return self._ask(Comparison, "POST", "/v1/compare/files", files=files, params=encode(options))

    def budget(self, request: BudgetRequest) -> Budget:
        return self._send(Budget, "/v1/decompose/budget", request)

    def decompose_predictions(self, request: PredictionsRequest) -> DecompositionPoint:
        return self._send(DecompositionPoint, "/v1/decompose/predictions", request)

    def decompose(self, request: DecompositionRequest, progress: Progress | None = None) -> Decomposition:
        return self._run_job(Decomposition, lambda: self._send(Job, _JOBS, request), progress)

    def decompose_table(
        self,
        table: Any,
        target: str,
        family: Family | None = None,
        values: Sequence[float] | None = None,
        *,
        progress: Progress | None = None,
        **options: Any,
    ) -> Decomposition:
        chosen = from_flat(TableOptions, {"target": target, "family": family, "values": values, **options})
        return self._run_job(Decomposition, lambda: self._upload("/v1/decompose/file", table, chosen), progress)

    def estimate_floor(self, table: Any, target: str, *, progress: Progress | None = None, **options: Any) -> Floor:
        chosen = from_flat(FloorOptions, {"target": target, **options})
        return self._run_job(Floor, lambda: self._upload("/v1/decompose/floor", table, chosen), progress)

    def _upload(self, path: str, table: Any, options: BaseModel) -> Job:
        return self._ask(Job, "POST", path, content=table_bytes(table), params=encode(options))

    def _run_job(self, result: type[Model], submit: Callable[[], Job], progress: Progress | None) -> Model:
        """Whatever ends the wait early, such as Ctrl-C, cancels the job."""
        submitted: Future[Job] = Future()
        try:
            # An interrupted submission would lose the id of its job. A pool's thread would hold up the program's exit.
            threading.Thread(target=_fulfil, args=(submitted, submit), daemon=True).start()
            job = submitted.result()
            while not job.finished:
                job = self._poll(job)
                if progress:
                    progress(job.progress)
        except BaseException:
            with contextlib.suppress(Exception):
                self._http.delete(f"{_JOBS}/{submitted.result(_CANCEL_SECONDS).id}", timeout=_CANCEL_SECONDS)
            raise
        if not isinstance(job.result, result):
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

    def _send(self, answer: type[Model], path: str, request: BaseModel) -> Model:
        return self._ask(answer, "POST", path, content=request.model_dump_json(exclude_unset=True), headers=_JSON)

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


def _fulfil(submitted: Future[Job], submit: Callable[[], Job]) -> None:
    try:
        submitted.set_result(submit())
    except Exception as error:
        submitted.set_exception(error)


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
