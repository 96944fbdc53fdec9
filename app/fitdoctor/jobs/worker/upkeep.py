"""What every worker does between heartbeats, so that no job depends on any one of them."""

from dbos import DBOS, WorkflowStatus

from fitdoctor.decomposition.work import open_work, read_request
from fitdoctor.jobs.database import Database, logger
from fitdoctor.jobs.roster import Roster
from fitdoctor.jobs.settings import JobSettings
from fitdoctor.jobs.store import Store
from fitdoctor.jobs.tables import RELEASE
from fitdoctor.jobs.worker.ledger import Ledger
from fitdoctor.jobs.worker.pieces import job_of
from fitdoctor.schemas.errors import InputError

# How a piece can end without having done its work.
_LOSSES = {
    "MAX_RECOVERY_ATTEMPTS_EXCEEDED": "Worker after worker stopped while running this job. Try it with fewer rows.",
    "ERROR": "fitdoctor itself failed. The worker's log says where; please report it.",
    "CANCELLED": "A piece of this job was cancelled in the database. Submit the job again.",
}


class Upkeep:
    def __init__(self, database: Database, settings: JobSettings) -> None:
        self._ledger, self._roster, self._store = Ledger(database), Roster(database), Store(database, settings)

    def run(self) -> None:
        # Listed before the roster is read, so that a worker that has just joined is not taken for dead.
        workflows = DBOS.list_workflows(status=["PENDING", "SUCCESS", *_LOSSES], load_input=False, load_output=False)
        alive = self._roster.alive()
        busy = {workflow.executor_id for workflow in workflows if workflow.status == "PENDING" and workflow.executor_id}
        if dead := busy - {member.id for member in alive}:
            logger.warning("Taking over %d pieces from workers that are gone.", len(DBOS.recover_workflows(list(dead))))
        self._clear([workflow for workflow in workflows if workflow.status != "PENDING"])
        for job_id in self._ledger.stranded({RELEASE, *(member.release for member in alive)}):
            self._adopt(job_id)
        self._store.sweep()

    def _clear(self, ended: list[WorkflowStatus]) -> None:
        for workflow in ended:
            if workflow.status in _LOSSES and workflow.app_version == RELEASE:
                self._store.finish(job_of(workflow.workflow_id), "failed", error=_LOSSES[workflow.status])
        if ours := [workflow.workflow_id for workflow in ended if workflow.app_version == RELEASE]:
            DBOS.delete_workflows(ours)

    def _adopt(self, job_id: str) -> None:
        """Start again a job whose release has no worker left, as after an upgrade."""
        left = DBOS.list_workflows(workflow_id_prefix=job_id, load_input=False, load_output=False)
        DBOS.delete_workflows([workflow.workflow_id for workflow in left if workflow.app_version != RELEASE])
        if (request := self._ledger.request(job_id)) is None:
            return
        try:
            self._ledger.adopt(job_id, open_work(read_request(request)).size.pieces)
        except InputError as error:
            self._store.finish(job_id, "failed", error=str(error))
