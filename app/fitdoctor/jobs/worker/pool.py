"""The computing processes of a worker. Each is sent a job's request once, and not with every piece."""

from functools import partial
from typing import Protocol

from fitdoctor.jobs.processes import Child, ChildDiedError, Children
from fitdoctor.jobs.worker.child import ChildFault, WorkOrder, serve

# Enough for the service to win the cores whenever it has a request to answer.
_NICENESS = 10
# A piece of a cancelled job gets this long to end by itself, which is cheaper than starting another process.
_CHECK_SECONDS = 1.0
_DIED = ChildFault(
    "The process that ran this job died twice, most likely for want of memory. Send fewer rows or features."
)


class WorkSource(Protocol):
    def request(self, job_id: str) -> bytes | None: ...
    def is_wanted(self, job_id: str) -> bool: ...


class ComputePool:
    def __init__(self, size: int, source: WorkSource) -> None:
        self._source = source
        self._children = Children(size, "fitdoctor-compute", serve, _NICENESS)
        for child in self._children.all:
            child.start()

    def wait_until_ready(self) -> None:
        for child in self._children.all:
            child.wait_until_ready()

    def run(self, job_id: str, task: int | list[bytes]) -> bytes | ChildFault | None:
        """Run or fold pieces. None means that the job ended meanwhile, and that its work was stopped."""
        with self._children.borrow() as child:
            try:
                answer = self._ask(child, WorkOrder(job_id, task))
                if answer is None and (request := self._source.request(job_id)) is not None:
                    answer = self._ask(child, WorkOrder(job_id, task, request))
            except TimeoutError:
                return None
            except ChildDiedError:
                return _DIED
        return answer

    def close(self) -> None:
        self._children.close()

    def _ask(self, child: Child, order: WorkOrder) -> bytes | ChildFault | None:
        answer: bytes | ChildFault | None = child.ask(
            order, _CHECK_SECONDS, partial(self._source.is_wanted, order.job_id)
        )
        return answer
