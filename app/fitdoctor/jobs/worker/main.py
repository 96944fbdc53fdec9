"""A worker's life: wait for the database, join the roster, feed the queue, and hand over on the way out."""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress

from dbos import DBOS, DBOSPortableJSONSerializer

from fitdoctor.jobs.database import Database, logger
from fitdoctor.jobs.errors import JobsUnavailableError
from fitdoctor.jobs.roster import Roster
from fitdoctor.jobs.settings import JobSettings
from fitdoctor.jobs.tables import RELEASE
from fitdoctor.jobs.worker.ledger import Ledger, Tally
from fitdoctor.jobs.worker.pieces import APPLICATION, QUEUE, Pieces
from fitdoctor.jobs.worker.pool import ComputePool
from fitdoctor.jobs.worker.upkeep import Upkeep

# A worker may miss four heartbeats before it counts as dead.
_BEATS_PER_TIMEOUT = 5
_RETRY_SECONDS = 1.0
# Jobs come in bursts, so a worker looks often after one and less often the longer nothing happens.
_PAUSE_SHARE = 1 / 1000
_SHORTEST_PAUSE = 0.005
_LONGEST_PAUSE = 0.1
# Each job keeps this many pieces enqueued per process, so that a process that comes free finds one waiting.
_PIECES_PER_PROCESS = 2


class Worker:
    def __init__(self, settings: JobSettings) -> None:
        self._settings = settings
        self._id = str(uuid.uuid4())
        self._database = Database(settings, redoable=True)
        self._ledger, self._roster = Ledger(self._database), Roster(self._database)
        self._pool = ComputePool(settings.job_processes, self._ledger)
        self._pieces = Pieces(self._database, settings, self._pool)
        self._beat_seconds = settings.worker_timeout / _BEATS_PER_TIMEOUT
        self._next_beat = 0.0
        self._processes: list[int] = []
        self._stopping = threading.Event()

    def run(self) -> None:
        """Work until interrupted, and then leave the unfinished pieces to other workers."""
        # Given a handler, DBOS adds none of its own, and its lines come out like all others.
        logging.getLogger("dbos").addHandler(logging.NullHandler())
        try:
            self._pieces.register()
            self._despite_outages(self._launch)
            logger.info("The job worker is ready, with %d processes.", self._settings.job_processes)
            threading.Thread(target=self._keep_up, name="upkeep", daemon=True).start()
            self._despite_outages(self._feed)
        finally:
            self._stopping.set()
            self._pool.close()
            DBOS.destroy()
            with suppress(JobsUnavailableError):
                if self._roster.renew(self._id, self._settings):
                    self._pieces.hand_back(self._id)
                self._roster.leave(self._id)

    def _despite_outages(self, action: Callable[[], None]) -> None:
        while True:
            with suppress(JobsUnavailableError), self._database.guarded():
                return action()
            self._next_beat = 0.0
            time.sleep(_RETRY_SECONDS)

    def _launch(self) -> None:
        # A launch that an outage cut short cannot be resumed.
        DBOS.destroy()
        self._pool.wait_until_ready()
        # Before the first piece is taken, or others would find it held by a worker that is not on the roster.
        self._beat()
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": RELEASE,
                "executor_id": self._id,
                "system_database_engine": self._database.engine,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "enable_otlp": False,
                "log_level": "WARNING",
            }
        )
        DBOS.launch()

    def _beat(self) -> None:
        if not self._roster.renew(self._id, self._settings):
            # Besides at the start, this is how a worker finds a database that was deleted or restored under it.
            DBOS.migrate(self._database.engine.url.render_as_string(hide_password=False))
            self._processes = []
            self._roster.join(self._id, self._settings)
        processes = [member.processes for member in self._roster.alive()] or [self._settings.job_processes]
        if sorted(processes) != self._processes:
            # A smaller worker then holds a few pieces more than it can run at once, and a larger one is never idle.
            self._pieces.set_slots(max(processes))
            self._processes = sorted(processes)
        self._next_beat = time.monotonic() + self._beat_seconds

    def _feed(self) -> None:
        seen: list[Tally] = []
        changed_at = time.monotonic()
        while True:
            if time.monotonic() >= self._next_beat:
                self._beat()
            self._pieces.ended.clear()
            if (tallies := self._ledger.tallies()) != seen:
                seen, changed_at = tallies, time.monotonic()
            outstanding = sum(map(self._top_up, tallies))
            pause = _LONGEST_PAUSE
            if len(self._pieces.running) < self._settings.job_processes:
                pause = min(pause, max(_SHORTEST_PAUSE, (time.monotonic() - changed_at) * _PAUSE_SHARE))
                if outstanding > len(self._pieces.running):
                    DBOS.wake_queue(QUEUE)
            self._pieces.ended.wait(pause)

    def _top_up(self, job: Tally) -> int:
        """Returns how many of the job's pieces are then enqueued or running."""
        wanted = min(job.pieces, job.done + _PIECES_PER_PROCESS * sum(self._processes))
        if wanted > job.enqueued:
            self._pieces.enqueue(job, wanted)
        return max(wanted, job.enqueued) - job.done

    def _keep_up(self) -> None:
        upkeep = Upkeep(self._database, self._settings)
        while not self._stopping.is_set():
            try:
                with suppress(JobsUnavailableError), self._database.guarded():
                    upkeep.run()
            except Exception:
                if not self._stopping.is_set():
                    logger.exception("Upkeep failed, and will be tried again.")
            self._stopping.wait(self._beat_seconds)
