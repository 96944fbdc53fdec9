"""The computing processes of a worker. Each is sent a job's request once, and not with every piece."""

from contextlib import suppress

from fitdoctor.jobs.errors import JobsUnavailableError
from fitdoctor.jobs.processes import ChildDiedError, Children
from fitdoctor.jobs.worker.child import ChildFault, WorkOrder, serve
from fitdoctor.jobs.worker.ledger import Ledger

# Enough for the service to win the cores whenever it has a request to answer.
_NICENESS = 10
# A piece of a cancelled job gets this long to end by itself, which is cheaper than starting another process.
_CHECK_SECONDS = 1.0
_DIED = ChildFault(
    "The process that ran this job died twice, most likely for want of memory. Send fewer rows or features."
)


class ComputePool:
    def __init__(self, size: int, ledger: Ledger) -> None:
        self._ledger = ledger
        self._children = Children(size, "fitdoctor-compute", serve, _NICENESS)
        for child in self._children.all:
            child.start()

    def wait_until_ready(self) -> None:
        for child in self._children.all:
            child.wait_until_ready()

    def run(self, job_id: str, task: int | list[bytes]) -> bytes | ChildFault | None:
        """Run or fold pieces. None means that the job ended meanwhile, and that its work was stopped."""

        def is_wanted() -> bool:
            # Work goes on through an outage.
            with suppress(JobsUnavailableError):
                return self._ledger.is_wanted(job_id)
            return True

        with self._children.borrow() as child:
            try:
                answer: bytes | ChildFault | None = child.ask(WorkOrder(job_id, task), _CHECK_SECONDS, is_wanted)
                if answer is None and (request := self._ledger.request(job_id)) is not None:
                    answer = child.ask(WorkOrder(job_id, task, request), _CHECK_SECONDS, is_wanted)
            except TimeoutError:
                return None
            except ChildDiedError:
                return _DIED
        return answer

    def close(self) -> None:
        self._children.close()
