"""Who may call: the API key, the names that the service answers to, and which sites' pages."""

import hashlib
import hmac
import ipaddress
from fnmatch import fnmatchcase
from functools import lru_cache

from starlette.exceptions import HTTPException
from starlette.types import Scope

from fitdoctor.api.routing import own_path
from fitdoctor.settings import Settings

# No DNS server has a say in where these lead, nor in where an IP address does.
_LOCAL_NAMES = ("localhost", "*.localhost")


class Access:
    def __init__(self, settings: Settings) -> None:
        self._key = _digest(settings.api_key.get_secret_value().encode()) if settings.api_key else None
        self._origins = frozenset(origin.encode() for origin in settings.cors_origins)
        # Any site can point its own name at 127.0.0.1, and a browser then takes the service for part of that site.
        only_loopback_guards = self._key is None and is_loopback(settings.host)
        self._hosts = _LOCAL_NAMES + (settings.allowed_hosts or (() if only_loopback_guards else ("*",)))

    def check_key(self, scope: Scope) -> None:
        if self._key is None or not own_path(scope).startswith("/v1"):
            return
        scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        # Digests are of one length, so the time taken does not even tell the key's.
        if not hmac.compare_digest(_digest(token.strip()), self._key) or scheme.lower() != b"bearer":
            detail = "The API key is missing or wrong. Send it in the header Authorization: Bearer KEY."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    def check_site(self, scope: Scope) -> None:
        headers = dict(scope["headers"])
        # A balancer's health check may name no host. A browser always does.
        if (host := headers.get(b"host")) and not _is_among(host, self._hosts):
            detail = "The service does not answer to this host name. List the name in FITDOCTOR_ALLOWED_HOSTS."
            raise HTTPException(421, detail)
        # Browsers name the page's origin on every POST and DELETE, and on every read across origins.
        origin = headers.get(b"origin")
        if origin is None or origin in self._origins or b"*" in self._origins or _is_own(origin, headers):
            return
        detail = "Pages of this origin may not call the service. List the origin in FITDOCTOR_CORS_ORIGINS."
        raise HTTPException(403, detail)


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


@lru_cache(maxsize=64)
def _is_among(authority: bytes, names: tuple[str, ...]) -> bool:
    text = authority.decode("latin-1").lower()
    host = text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0].removesuffix(".")
    return _address(host) is not None or any(fnmatchcase(host, name) for name in names)


def _is_own(origin: bytes, headers: dict[bytes, bytes]) -> bool:
    # No page can set this header, and a proxy leaves it alone; but it is sent only over HTTPS and to localhost.
    if site := headers.get(b"sec-fetch-site"):
        return site == b"same-origin"
    authority = origin.partition(b"://")[2]
    forwarded = headers.get(b"x-forwarded-host", b"").split(b",")[0].strip()
    return bool(authority) and authority in (headers.get(b"host", b"").lower(), forwarded.lower())


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()
