"""fitdoctor worker"""

import os
import signal
import sys
import threading
import time
from typing import Annotated

import typer

from fitdoctor.installation import require

# Handing over takes a second or two. Longer means that the database is away, and others will take over anyway.
_STOP_SECONDS = 6
_PARENT_POLL_SECONDS = 0.5
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def worker(
    processes: Annotated[
        int | None, typer.Option(min=1, help="How many processes compute.", show_default="one per core, up to 8")
    ] = None,
    parent_pid: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the jobs in FITDOCTOR_DATABASE_URL, beside any other workers there."""
    require("service")
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)
    if parent_pid is not None:
        threading.Thread(target=_stop_without, args=(parent_pid,), daemon=True).start()

    from fitdoctor.api.logs import configure_logging
    from fitdoctor.jobs.worker.main import Worker
    from fitdoctor.settings import load_settings

    settings = load_settings(**({"job_processes": processes} if processes else {}))
    configure_logging(settings.log_level)
    Worker(settings).run()


def _stop(*_: object) -> None:
    # Ctrl-C under `fitdoctor serve` brings two signals, and the second must not cut the handover short.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    deadline = threading.Timer(_STOP_SECONDS, os._exit, (0,))
    deadline.daemon = True
    deadline.start()
    sys.exit(0)


def _stop_without(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(_PARENT_POLL_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)
