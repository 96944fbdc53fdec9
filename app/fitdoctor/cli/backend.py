"""Where the work is done: in this process, or by a service. Each loads only what it needs."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from fitdoctor.schemas.decomposition import Decomposition, DecompositionRequest
    from fitdoctor.schemas.diagnosis import Diagnosis
    from fitdoctor.schemas.observations import Observation
    from fitdoctor.schemas.reading import FileOptions


class Backend(Protocol):
    def diagnose(self, observation: Observation) -> Diagnosis: ...
    def diagnose_log(self, data: bytes, options: FileOptions) -> Diagnosis: ...
    def decompose(self, request: DecompositionRequest, progress: Callable[[float], None]) -> Decomposition: ...


class Local:
    def diagnose(self, observation: Observation) -> Diagnosis:
        from fitdoctor.diagnosis import diagnose

        return diagnose(observation)

    def diagnose_log(self, data: bytes, options: FileOptions) -> Diagnosis:
        from fitdoctor.logs import diagnose_log

        return diagnose_log(data, options)

    def decompose(self, request: DecompositionRequest, progress: Callable[[float], None]) -> Decomposition:
        from fitdoctor.decomposition import decompose

        return decompose(request, progress)


def open_backend(url: str | None) -> AbstractContextManager[Backend]:
    if not url:
        return nullcontext(Local())
    from fitdoctor.client import Client

    return Client(url)
