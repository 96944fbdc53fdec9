import sys

import pytest
from pydantic import ValidationError

from fitdoctor.jobs.settings import JobSettings


@pytest.mark.skipif(sys.platform != "linux", reason="the data folder is found by other means")
def test_jobs_are_kept_in_the_users_data_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("FITDOCTOR_DATABASE_URL", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert JobSettings().database_url.get_secret_value() == f"sqlite:///{tmp_path}/fitdoctor/jobs.sqlite"


@pytest.mark.parametrize(
    ("url", "fix"),
    [
        ("mysql://me:hunter2@db/jobs", "postgresql://"),
        ("me:hunter2@db/jobs", "postgresql://"),
        ("postgresql://me:hunter2@db", "DATABASE"),
        ("postgresql://me:hunter2/jobs", "PASSWORD@HOST"),
        ("postgresql://me:x@hunter2@db/jobs", "%40"),
        ("sqlite://", "name a file"),
        ("sqlite:///:memory:", "name a file"),
        ("sqlite://jobs.sqlite", "name a file"),
    ],
)
def test_a_wrong_url_is_refused_without_being_shown(url, fix):
    with pytest.raises(ValidationError, match=fix) as refusal:
        JobSettings(database_url=url)
    assert "hunter2" not in str(refusal.value)


def test_the_password_is_not_shown_with_the_settings():
    assert "hunter2" not in repr(JobSettings(database_url="postgres://me:hunter2@db/jobs"))
