"""A request on its way into storage."""

from dataclasses import dataclass
from typing import Self

from fitdoctor.decomposition.work import Request, open_work
from fitdoctor.schemas.floor import FloorRequest
from fitdoctor.schemas.job import JobKind, UploadedTable


@dataclass(frozen=True)
class Submission:
    request: bytes
    """JSON with every default written out, so that it means the same to a later release."""
    pieces: int
    seconds: float = 0
    """Of one core, as estimated."""
    kind: JobKind = "decomposition"
    upload: UploadedTable | None = None

    @classmethod
    def of(cls, request: Request, upload: UploadedTable | None = None) -> Self:
        """Raises InputError where the work cannot be done, or is too large."""
        size = open_work(request).size
        kind: JobKind = "floor" if isinstance(request, FloorRequest) else "decomposition"
        return cls(request.model_dump_json().encode(), size.pieces, size.seconds, kind, upload)
