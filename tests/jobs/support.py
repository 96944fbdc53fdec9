"""Jobs of known sizes, and real workers to run them."""

import subprocess
from functools import cache

import numpy as np
import sqlalchemy as sa

from fitdoctor.decomposition import decompose, plan
from fitdoctor.jobs.database import Database
from fitdoctor.jobs.settings import JobSettings
from fitdoctor.schemas.experiment import DecompositionRequest
from tests.serving import FITDOCTOR, Program, wait_until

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


def start_worker(log, url, **environment):
    return Program(log, [*FITDOCTOR, "worker", "--processes", "1"], FITDOCTOR_DATABASE_URL=url, **environment)
