"""What runs in a computing process. It holds one job at a time, and knows nothing of the database."""

import gc
import traceback
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import NamedTuple

# The next piece of a running job comes well within this. After it, the job's data is let go.
_HOLD_SECONDS = 1.0


class WorkOrder(NamedTuple):
    job_id: str
    task: int | list[bytes]
    """The position of a piece to run, or all the pieces to fold."""
    request: bytes | None = None
    """Sent only once the process has answered None, which says that it does not hold this job."""


@dataclass(frozen=True)
class ChildFault:
    message: str
    """For the job's owner."""
    trace: str | None = None
    """For the log, where the input was not to blame. It leaves out the error's text, which may quote the input."""


def serve(connection: Connection) -> None:
    # The libraries are imported only here, in the child, where their number of threads is set.
    from fitdoctor.decomposition.work import warm_up

    warm_up()
    # Collections then pass over the libraries' own objects, and take no time.
    gc.freeze()
    connection.send(True)
    while True:
        _work_until_idle(connection)
        gc.collect()


def _work_until_idle(connection: Connection) -> None:
    """All that is known of a job is local to this function, and goes when it returns."""
    from fitdoctor.decomposition.work import DecompositionWork, FloorWork, open_work, read_request

    held: dict[str, DecompositionWork | FloorWork] = {}
    while True:
        order: WorkOrder = connection.recv()
        answer: bytes | ChildFault | None
        try:
            if order.request is not None:
                held.clear()
                held[order.job_id] = open_work(read_request(order.request))
            if order.job_id not in held:
                answer = None
            elif isinstance(order.task, int):
                answer = held[order.job_id].run_piece(order.task)
            else:
                answer = held[order.job_id].fold(order.task).model_dump_json().encode()
        except Exception as error:
            answer = _fault(error)
        connection.send(answer)
        if not connection.poll(_HOLD_SECONDS):
            return


def _fault(error: Exception) -> ChildFault:
    from fitdoctor.schemas.errors import InputError

    if isinstance(error, InputError):
        return ChildFault(str(error))
    if isinstance(error, MemoryError):
        return ChildFault("The worker ran out of memory. Send fewer rows, features or values.")
    message = f"fitdoctor itself failed ({type(error).__name__}). The worker's log says where; please report it."
    return ChildFault(message, "".join(traceback.format_tb(error.__traceback__)))
