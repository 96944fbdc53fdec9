"""Each piece is a DBOS workflow. There is none for the whole job: whoever records the last piece folds them all."""

import sys
import threading

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowSerializationFormat

from fitdoctor.jobs.database import Database, logger
from fitdoctor.jobs.errors import JobsUnavailableError
from fitdoctor.jobs.settings import JobSettings
from fitdoctor.jobs.store import Store
from fitdoctor.jobs.tables import RELEASE
from fitdoctor.jobs.worker.child import ChildFault
from fitdoctor.jobs.worker.ledger import Ledger, Tally
from fitdoctor.jobs.worker.pool import ComputePool

APPLICATION = "fitdoctor"
QUEUE = "fitdoctor-pieces"
_WORKFLOW = "piece"
# A piece under which this many workers have died is taken to be what kills them.
_MAX_RECOVERIES = 5


def job_of(workflow_id: str) -> str:
    return workflow_id.partition("/")[0]


class Pieces:
    def __init__(self, database: Database, settings: JobSettings, pool: ComputePool) -> None:
        self._database = database
        self._ledger, self._store = Ledger(database), Store(database, settings)
        self._time_limit = settings.job_time_limit
        self._pool = pool
        self._client = DBOSClient(
            system_database_engine=database.engine,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            lazy=True,
            retry_connection_errors=False,
        )
        self.running: set[object] = set()
        self.ended = threading.Event()
        """Set whenever a piece ends here."""

    def register(self) -> None:
        @DBOS.step(
            name="compute",
            retries_allowed=True,
            should_retry=lambda error: isinstance(error, JobsUnavailableError),
            max_attempts=sys.maxsize,
            backoff_rate=1,
        )
        def compute(job_id: str, position: int) -> None:
            self._compute(job_id, position)

        @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=_MAX_RECOVERIES)
        def piece(job_id: str, position: int) -> None:
            self.running.add(token := object())
            try:
                compute(job_id, position)
            finally:
                self.running.remove(token)
                self.ended.set()

    def set_slots(self, slots: int) -> None:
        """How many pieces a worker may hold. DBOS keeps one figure for all workers."""
        self._client.register_queue(QUEUE, worker_concurrency=slots, on_conflict="always_update")

    def enqueue(self, job: Tally, up_to: int) -> None:
        def add(connection: sa.Connection) -> None:
            for position in range(job.enqueued, up_to):
                options: EnqueueOptions = {
                    "workflow_name": _WORKFLOW,
                    "workflow_id": f"{job.id}/{RELEASE}/{position}",
                    "queue_name": QUEUE,
                    "app_version": RELEASE,
                    "serialization_type": WorkflowSerializationFormat.PORTABLE,
                    # The job with the least left goes first. A small one overtakes a large one, and equals finish
                    # one after another instead of all crawling toward the time limit.
                    "priority": job.pieces - job.done,
                }
                self._client.enqueue_in_transaction(connection, options, job.id, position)

        self._ledger.extend(job, up_to, add)

    def hand_back(self, worker_id: str) -> None:
        """Queue a stopping worker's pieces again. Unlike a takeover, this does not count as one of their recoveries."""
        with self._database.guarded():
            held = self._client.list_workflows(status="PENDING", executor_id=worker_id, load_input=False)
            self._client.resume_workflows([workflow.workflow_id for workflow in held], queue_name=QUEUE)

    def _compute(self, job_id: str, position: int) -> None:
        if not self._ledger.start(job_id, self._time_limit):
            return
        answer = self._pool.run(job_id, position)
        if isinstance(answer, bytes):
            outputs = self._ledger.record(job_id, position, answer)
            answer = self._pool.run(job_id, outputs) if outputs else None
        if isinstance(answer, bytes):
            self._store.finish(job_id, "succeeded", result=answer.decode())
        elif isinstance(answer, ChildFault):
            if answer.trace:
                logger.error("%s\n%s", answer.message, answer.trace)
            self._store.finish(job_id, "failed", error=answer.message)
