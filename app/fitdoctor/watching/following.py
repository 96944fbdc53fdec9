"""Watching from outside: a command by what it prints, and a log as it grows."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from fitdoctor.readers import read_log
from fitdoctor.readers.crashes import crash, find_errors
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.log import Event
from fitdoctor.schemas.reading import FileOptions
from fitdoctor.watching.console import Console
from fitdoctor.watching.endings import STOPPED, judge, judge_ended
from fitdoctor.watching.lookout import Lookout

# Listing a folder costs little at this rate, even on a network drive.
_LISTING_SECONDS = 1


def watch_command(command: Sequence[str], options: FileOptions, stops: bool) -> Diagnosis:
    if os.name != "posix":
        raise InputError("Watching a command needs Linux or macOS. Watch its log, or use fitdoctor.Watch.")
    from fitdoctor.watching.child import POLL_SECONDS, Child

    console, lookout, ending = Console(), Lookout(stops), None

    def keep(stream: int, chunk: bytes) -> None:
        with lookout.harmless():
            console.add(stream, chunk)

    child = Child(command, keep)
    while child.process.poll() is None and not ending:
        lookout.look(console.lines.count, lambda: judge(read_log(console.thinned(), options), options))
        time.sleep(POLL_SECONDS)
        if stops and lookout.reason and child.process.poll() is None:
            ending = STOPPED
            child.end()
    status = child.wait()
    text = console.at_the_end()
    if status and not ending:
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        ending = Event("crashed", note=f"The command {how}")
    with suppress(InputError):
        return judge_ended(read_log(text, options), options, ending)
    try:
        # The whole may hold more points than a log may.
        return judge_ended(read_log(console.thinned() or text, options), options, ending)
    except InputError as error:
        if not status:
            raise InputError(f"What the command printed could not be judged. {error}") from None
    errors = [error for error in find_errors(text) if not error.is_harmless]
    return judge([], options, crash(errors) if errors else ending)


def watch_path(path: Path, read: Callable[[], bytes], options: FileOptions) -> Diagnosis:
    """Until the run has ended or should stop, or Ctrl-C."""

    def diagnose() -> Diagnosis:
        return judge(read_log(read(), options), options)

    lookout = Lookout(stops=False)
    path.stat()
    with suppress(KeyboardInterrupt):
        while True:
            # A trainer deletes old checkpoints while they are listed. SQLite writes to a file beside its own.
            with suppress(OSError):
                files = path.rglob("*") if path.is_dir() else filter(Path.exists, (path, Path(f"{path}-wal")))
                lookout.look(sum(file.stat().st_mtime_ns for file in files if file.is_file()), diagnose)
            if (now := lookout.latest) and (
                lookout.reason or not now.progress or now.progress.state not in ("running", "unknown")
            ):
                return now
            time.sleep(_LISTING_SECONDS)
    return diagnose()
