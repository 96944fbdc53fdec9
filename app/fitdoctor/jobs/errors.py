"""Why a request about a job cannot be met. Every message is fit to show to the caller."""


class JobNotFoundError(LookupError):
    def __init__(self) -> None:
        super().__init__("No job has this id. Check it; a finished job is deleted at its expires_at.")


class JobNotReadyError(RuntimeError):
    """A report was asked of a job that has no result."""


class QueueFullError(RuntimeError):
    retry_after = 10

    def __init__(self, max_jobs: int) -> None:
        super().__init__(f"The limit of {max_jobs:,} unfinished jobs is reached. Try again later, or cancel one.")


class JobsUnavailableError(RuntimeError):
    retry_after = 5

    def __init__(self, cause: str = "The database of jobs cannot be reached") -> None:
        super().__init__(f"{cause}. Try again shortly; diagnoses are not affected.")
