"""Work that runs in the background: a decomposition, or an estimate of the best possible score."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from fitdoctor.schemas.base import Frozen
from fitdoctor.schemas.decomposition import Decomposition
from fitdoctor.schemas.floor import Floor

JobKind = Literal["decomposition", "floor"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled", "timed_out"]
UNFINISHED: tuple[JobStatus, ...] = ("queued", "running")


class UploadedTable(Frozen):
    """What was read from an uploaded data set."""

    target: str
    features: list[str]
    rows: int
    repairs: list[str]
    """Each change that was made to the table."""


class Job(Frozen):
    """A job, as it stands now."""

    id: str
    """Random. Whoever knows it can read or cancel the job."""
    kind: JobKind = "decomposition"
    """Which result the job gives. A floor is an estimate of the best possible score."""
    status: JobStatus
    progress: float = Field(ge=0, le=1)
    """The share of the work that is done."""
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    expires_at: datetime | None = None
    """When a finished job and its result are deleted."""
    upload: UploadedTable | None = None
    """Present where the data set came as a file."""
    result: Decomposition | Floor | None = None
    """Present once the job has succeeded."""
    error: str | None = None
    """Why the job failed or timed out, and what to change."""

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED
