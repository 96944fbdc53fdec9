"""What runs in a computing process. It knows one request at a time, and nothing of the database."""

import os
import signal
import traceback
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import NamedTuple

from fitdoctor.jobs.orphans import when_orphaned

# Enough for the service to win the cores whenever it has a request to answer.
_NICENESS = 10
# The pool already has one process per core. Libraries read these as they load.
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Order(NamedTuple):
    task: int | list[bytes]
    """The position of a piece to run, or all the pieces to fold."""
    request: bytes | None
    """None for the same request as before."""


@dataclass(frozen=True)
class Fault:
    message: str
    """For the job's owner."""
    trace: str | None = None
    """For the log, where the input was not to blame. It leaves out the error's text, which may quote the input."""


def serve(connection: Connection) -> None:
    # Ctrl-C reaches the whole process group, and it is for the worker to end its children.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    when_orphaned(lambda: os._exit(1))
    os.environ.update(dict.fromkeys(_ONE_THREAD, "1"))
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    try:
        _obey(connection)
    except (EOFError, ConnectionError):
        return


def _obey(connection: Connection) -> None:
    # Imported only now that the number of threads is set.
    from fitdoctor.decomposition import plan
    from fitdoctor.decomposition.simulation import Simulation, warm_up
    from fitdoctor.jobs.submission import read_request
    from fitdoctor.schemas.errors import InputError

    warm_up()
    connection.send(b"ready")
    while True:
        order: Order = connection.recv()
        try:
            if order.request is not None:
                simulation = Simulation(plan(read_request(order.request)))
            if isinstance(order.task, int):
                answer: bytes | Fault = simulation.run_piece(order.task)
            else:
                answer = simulation.fold(order.task).model_dump_json().encode()
        except InputError as error:
            answer = Fault(str(error))
        except MemoryError:
            answer = Fault("The worker ran out of memory. Send fewer rows, features or values.")
        except Exception as error:
            message = (
                f"fitdoctor itself failed ({type(error).__name__}). The worker's log says where; please report it."
            )
            answer = Fault(message, "".join(traceback.format_tb(error.__traceback__)))
        connection.send(answer)
