"""What a replica does for jobs, so that they end and expire even where no worker is alive."""

from time import monotonic

from fitdoctor.jobs.settings import JobSettings
from fitdoctor.jobs.store import Store


class Sweeper:
    def __init__(self, store: Store, settings: JobSettings) -> None:
        self._store = store
        self._patience = min(settings.worker_wait, settings.job_time_limit)
        self._unattended_since: dict[str, float] = {}

    def run(self) -> None:
        # Only time that this replica has watched counts: after a restart or an outage, workers need a moment too.
        earlier, self._unattended_since = self._unattended_since, {}
        self._store.sweep()
        now = monotonic()
        self._unattended_since = {job_id: earlier.get(job_id, now) for job_id in self._store.unattended_ids()}
        for job_id, since in self._unattended_since.items():
            if now - since >= self._patience:
                error = (
                    f"No worker was alive to run this job for {self._patience:,g} seconds. Start `fitdoctor worker` "
                    "on the same database, or `fitdoctor serve` without --no-worker, and submit the job again."
                )
                self._store.finish(job_id, "timed_out", error=error)
