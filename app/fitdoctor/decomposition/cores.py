"""Running a decomposition or a floor in this process, on all its cores."""

from collections.abc import Callable
from contextlib import closing
from typing import overload

from fitdoctor.decomposition.threads import one_thread
from fitdoctor.decomposition.work import Request, open_work
from fitdoctor.installation import require
from fitdoctor.schemas.decomposition import Decomposition, DecompositionRequest
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.floor import Floor, FloorRequest

Progress = Callable[[float], None]


def count_cores(asked: int | None) -> int:
    """By default all that this process may use, which in a container can be fewer than the machine has."""
    if asked is None:
        from joblib import cpu_count

        return int(cpu_count())
    if asked < 1:
        raise InputError("cores: ask for at least 1, or leave it out to use them all.")
    return asked


@overload
def run(request: FloorRequest, progress: Progress | None, cores: int | None) -> Floor: ...
@overload
def run(request: DecompositionRequest, progress: Progress | None, cores: int | None) -> Decomposition: ...
def run(request: Request, progress: Progress | None, cores: int | None) -> Floor | Decomposition:
    """Threads are enough, as the kernels let go of the interpreter, and they cost nothing to start."""
    require("learners")
    from joblib import Parallel, delayed

    work = open_work(request)
    threads = Parallel(count_cores(cores), backend="threading", return_as="generator")
    pieces = []
    with one_thread(), closing(threads(map(delayed(work.run_piece), range(work.size.pieces)))) as running:
        for piece in running:
            pieces.append(piece)
            if progress:
                progress(len(pieces) / work.size.pieces)
        return work.fold(pieces)
