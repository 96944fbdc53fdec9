"""Waiting for work that takes a while."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def waiting() -> Iterator[Callable[[float], None]]:
    """Shows a terminal the progress. A CI runner cancels with SIGTERM, which must stop a service's job too."""
    console = Console(stderr=True)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Progress(console=console, transient=True, disable=not console.file.isatty()) as bar:
            task = bar.add_task("Fitting", total=1)
            yield lambda share: bar.update(task, completed=share)
    finally:
        signal.signal(signal.SIGTERM, before)
