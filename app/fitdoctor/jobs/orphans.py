"""No process of the service or of a worker outlives the one that started it."""

import multiprocessing
import threading
from collections.abc import Callable


def when_orphaned(action: Callable[[], object]) -> None:
    """In a process that multiprocessing started, act once its parent is gone, even by SIGKILL."""
    if (parent := multiprocessing.parent_process()) is None:
        return

    def watch() -> None:
        parent.join()
        action()

    threading.Thread(target=watch, daemon=True).start()
