"""A database of every format that was ever released still opens, whole. The dumps in stored/ are never rewritten."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fitdoctor.jobs.tables import FORMAT
from tests.jobs.support import JOBS, finished
from tests.serving import Service


def holds(now, stored):
    """Later formats may add fields."""
    if isinstance(stored, dict):
        return all(holds(now[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


@pytest.mark.slow
@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_results_are_read_and_queued_jobs_are_run(tmp_path, format):
    with closing(sqlite3.connect(tmp_path / "jobs.sqlite")) as database:
        database.executescript((Path(__file__).parent / f"stored/format-{format}.sql").read_text(encoding="utf-8"))
        database.executescript("UPDATE fitdoctor_jobs SET planned_by = 'an earlier release'")
        rows = database.execute("SELECT id, status, error, result, upload FROM fitdoctor_jobs").fetchall()
    assert {row[1] for row in rows} == {"succeeded", "queued", "failed"}
    with Service(tmp_path) as api:
        for job_id, status, error, result, upload in rows:
            job = finished(api, f"{JOBS}/{job_id}")
            assert (job["status"], job["error"]) == (status.replace("queued", "succeeded"), error)
            assert holds(job["upload"], json.loads(upload or "null"))
            assert result is None or holds(job["result"], json.loads(result))
