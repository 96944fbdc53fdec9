"""The service's settings, read from FITDOCTOR_* environment variables."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import NoDecode

from fitdoctor.jobs.settings import JobSettings
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_BODY_BYTES

LogLevel = Literal["debug", "info", "warning", "error"]

_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://[^/*?#@\s]+")
# A name may be pasted with its scheme and port, which make no difference.
_HOST = re.compile(r"(https?://)?(?P<name>\*|(\*\.)?[\w-]+(\.[\w-]+)*)\.?(:\d+)?/?", re.ASCII)


class Settings(JobSettings):
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int = Field(default=8000, ge=1, le=65_535)
    workers: int = Field(default=1, ge=1, le=256)
    """How many processes answer HTTP."""
    root_path: str = Field(default="", pattern=r"^(/[\w.~-]+)*$")
    """The path prefix that a proxy strips, such as /fitdoctor."""
    api_key: SecretStr | None = None
    """When set, /v1 needs it as a bearer token."""
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    """The names that the service answers to, besides localhost and IP addresses."""
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    """The other sites whose pages may call the service."""
    max_body_bytes: int = Field(default=MAX_BODY_BYTES, ge=1)
    max_spool_bytes: int = Field(default=16 * MAX_BODY_BYTES, ge=1)
    """How much temporary disk each HTTP process may fill with bodies that await their turn."""
    large_requests: int = Field(default=1, ge=1, le=64)
    """How many large bodies each HTTP process works on at once. Memory grows with it."""
    request_time_limit: float = Field(default=300, gt=0, le=86_400)
    """Seconds that the work on one request may take, and that its upload may stall."""
    shutdown_timeout: int = Field(default=20, ge=0, le=3_600)
    """Seconds that requests in flight get after SIGTERM."""
    log_level: LogLevel = "info"

    @field_validator("log_level", mode="before")
    @classmethod
    def _in_any_case(cls, level: Any) -> Any:
        return level.lower() if isinstance(level, str) else level

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key is None:
            return None
        # A secret that comes from a file often ends in a newline.
        text = key.get_secret_value().strip()
        if not (text and text.isascii() and text.isprintable()):
            raise ValueError("write it in printable ASCII, as `openssl rand -hex 32` does")
        return SecretStr(text)

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _as_bare_names(cls, hosts: Any) -> list[str]:
        names = []
        for host in _names(hosts):
            if not (parts := _HOST.fullmatch(host)):
                raise ValueError(f"{host} is not a host name; write it as fit.example.com, *.example.com or *")
            names.append(parts["name"])
        return names

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _as_browsers_send_them(cls, origins: Any) -> list[str]:
        cleaned = [_without_default_port(origin.rstrip("/")) for origin in _names(origins)]
        for origin in cleaned:
            if origin != "*" and not _ORIGIN.fullmatch(origin):
                raise ValueError(f"{origin} is not an origin; write scheme and host, as in https://dash.example.com")
        return cleaned


def _names(given: Any) -> list[str]:
    """Takes a JSON list as well as names between commas or spaces."""
    listed = re.split(r"""[\s,"']+""", given.strip().strip("[]")) if isinstance(given, str) else given
    return [name.lower() for name in listed if name]


def _without_default_port(origin: str) -> str:
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def load_settings(**given: Any) -> Settings:
    """Read the environment, or raise an InputError that names the variable to change."""
    try:
        return Settings(**given)
    except ValidationError as error:
        faults = (
            f"FITDOCTOR_{str(fault['loc'][0]).upper()}: {fault['msg'].removeprefix('Value error, ')}."
            for fault in error.errors()
        )
        raise InputError(" ".join(faults)) from None
