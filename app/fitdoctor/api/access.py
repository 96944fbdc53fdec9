"""Who may call: the API key, and which sites' pages."""

import hashlib
import hmac
import ipaddress

from starlette.exceptions import HTTPException

from fitdoctor.settings import Settings

RawHeaders = dict[bytes, bytes]


class Access:
    def __init__(self, settings: Settings) -> None:
        self._key = _digest(settings.api_key.get_secret_value().encode()) if settings.api_key else None
        self._origins = frozenset(origin.encode() for origin in settings.cors_origins)
        self._fears_rebinding = self._key is None and is_loopback(settings.host)

    def check_key(self, path: str, headers: RawHeaders) -> None:
        if self._key is None or not path.startswith("/v1"):
            return
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        # Digests are of one length, so the time taken does not even tell the key's.
        if not hmac.compare_digest(_digest(token.strip()), self._key) or scheme.lower() != b"bearer":
            detail = "The API key is missing or wrong. Send it in the header Authorization: Bearer KEY."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    def check_origin(self, headers: RawHeaders) -> None:
        """Browsers name the page's origin on every POST and DELETE, and on every read across origins."""
        origin = headers.get(b"origin")
        if origin is None or origin in self._origins or b"*" in self._origins or self._is_own(origin, headers):
            return
        detail = "Pages of this origin may not call the service. List the origin in FITDOCTOR_CORS_ORIGINS."
        raise HTTPException(403, detail)

    def _is_own(self, origin: bytes, headers: RawHeaders) -> bool:
        # No page can set this header, and a proxy leaves it alone; but it is sent only over HTTPS and to localhost.
        if site := headers.get(b"sec-fetch-site"):
            return site == b"same-origin"
        scheme, _, authority = origin.partition(b"://")
        host = headers.get(b"host", b"")
        # Any site can point its own name at 127.0.0.1, and so seem to be this one. With HTTPS it cannot.
        if self._fears_rebinding and scheme != b"https" and not _is_fixed_name(host.decode("latin-1")):
            return False
        forwarded = headers.get(b"x-forwarded-host", b"").split(b",")[0].strip()
        return bool(authority) and authority in (host.lower(), forwarded.lower())


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _is_fixed_name(authority: str) -> bool:
    """Whether no DNS server has a say in where this host and port lead."""
    host = authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]
    return _address(host) is not None or host.lower().rpartition(".")[2] == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()
