"""Jobs of known sizes, and real workers to run them."""

import contextlib
import os
import signal
import subprocess
import sys
from functools import cache

import numpy as np
import sqlalchemy as sa

from fitdoctor.decomposition import decompose, plan
from fitdoctor.jobs.database import Database
from fitdoctor.jobs.settings import JobSettings
from fitdoctor.schemas.experiment import DecompositionRequest
from tests.serving import DEADLINE, wait_until

JOBS = "/v1/decompose/jobs"
SINE = {"kind": "function", "expression": "sin(2*pi*x)", "noise_sd": 0.15, "n_train": 25}
SMALL = {"source": SINE, "model": {"family": "polynomial", "values": [1, 3, 5]}, "trials": 100}


def job_of(pieces):
    """A job that is cut into at least this many pieces."""
    trials = 1000
    while plan(DecompositionRequest(**{**SMALL, "trials": trials})).pieces < pieces:
        trials += trials // 8
    return {**SMALL, "trials": trials}


@cache
def undisturbed_points(pieces):
    return decompose(DecompositionRequest(**job_of(pieces))).model_dump(mode="json")["points"]


def endless_job():
    """Each of its pieces takes far longer than a test waits."""
    rng = np.random.default_rng(0)
    source = {"kind": "dataset", "x": rng.normal(size=(4000, 4)).tolist(), "y": rng.normal(size=4000).tolist()}
    return {"source": source, "model": {"family": "svm", "values": [1e4]}, "trials": 2}


def submit(api, body):
    response = api.post(JOBS, json=body)
    assert response.status_code == 202, response.text
    return response.headers["location"]


def finished(api, address):
    def outcome():
        job = api.get(address, params={"wait": 5}).json()
        return job if job.get("finished_at") else None

    return wait_until(outcome)


def rows(url, query):
    database = Database(JobSettings(database_url=url))
    try:
        with database.transaction() as connection:
            return connection.execute(sa.text(query)).all()
    finally:
        database.engine.dispose()


def group_is_gone(process):
    """Whether everything that a session's leader started has ended. Zombies have."""
    listing = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True, check=True).stdout
    members = (line.split() for line in listing.splitlines())
    return not any(int(group) == process.pid and not state.startswith("Z") for group, state in members)


class Worker:
    """A `fitdoctor worker` with one computing process."""

    def __init__(self, log, url, **environment):
        self.log = log
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FITDOCTOR_")}
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "fitdoctor", "worker", "--processes", "1"],
                env={**inherited, "FITDOCTOR_DATABASE_URL": url, **environment},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def end(self, number):
        """Signal the worker alone, and not its children. Returns its exit status."""
        self.process.send_signal(number)
        return self.process.wait(DEADLINE)
