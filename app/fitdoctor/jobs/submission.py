"""A request on its way into storage, and out again."""

from dataclasses import dataclass
from typing import Self

from fitdoctor.decomposition import plan
from fitdoctor.schemas.errors import parse_json, validate
from fitdoctor.schemas.experiment import DecompositionRequest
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
    def of(cls, request: DecompositionRequest, upload: UploadedTable | None = None) -> Self:
        """Raises InputError where the work cannot be done, or is too large."""
        size = plan(request)
        return cls(request.model_dump_json().encode(), size.pieces, size.seconds, upload=upload)


def read_request(data: bytes) -> DecompositionRequest:
    return validate(DecompositionRequest, parse_json(data))
