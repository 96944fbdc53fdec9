"""Where jobs are kept, and how much they may use. Light to import: the command line loads it."""

import os

from platformdirs import user_data_path
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

_POSTGRESQL_SCHEMES = ("postgresql", "postgres", "postgresql+psycopg")
_URL_FORMS = "write it as sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE"
_YEAR = 365 * 86_400


def _default_database_url() -> SecretStr:
    return SecretStr(f"sqlite:///{user_data_path('fitdoctor', appauthor=False) / 'jobs.sqlite'}")


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class JobSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FITDOCTOR_",
        env_ignore_empty=True,
        frozen=True,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    database_url: SecretStr = Field(default_factory=_default_database_url)
    """Where jobs are kept: sqlite:///PATH on one machine, postgresql://… across several."""
    job_processes: int = Field(default_factory=lambda: min(_usable_cores(), 8), ge=1, le=256)
    """How many processes each worker computes in. The default stops at 8, as each holds its own libraries."""
    max_jobs: int = Field(default=100, ge=1)
    """How many jobs may be queued or running at once, over all replicas."""
    job_time_limit: float = Field(default=3_600, gt=0, le=_YEAR)
    """Seconds that a job may run, counted from when it leaves the queue."""
    job_retention: float = Field(default=7 * 86_400, gt=0, le=100 * _YEAR)
    """Seconds that a finished job and its result are kept."""
    worker_timeout: float = Field(default=10, ge=1, le=3_600)
    """Seconds of silence after which a worker counts as dead, and others take over its work."""
    worker_wait: float = Field(default=300, gt=0, le=_YEAR)
    """Seconds that a job waits while no worker is alive to run it. A shorter job_time_limit wins."""

    @field_validator("database_url")
    @classmethod
    def _names_a_database(cls, url: SecretStr) -> SecretStr:
        from sqlalchemy import exc, make_url

        try:
            parts = make_url(url.get_secret_value())
        except (exc.ArgumentError, ValueError):
            raise ValueError(_URL_FORMS) from None
        if parts.drivername == "sqlite":
            if parts.host or parts.database in (None, "", ":memory:"):
                raise ValueError("name a file, as in sqlite:///jobs.sqlite: the service and its worker share it")
        elif parts.drivername not in _POSTGRESQL_SCHEMES or not parts.database:
            raise ValueError(_URL_FORMS)
        elif "@" in f"{parts.host}{parts.database}":
            # The rest of the password would be taken for the host, and shown in connection errors.
            raise ValueError("write an @ in the password as %40")
        return url
