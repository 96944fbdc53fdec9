"""Running the service: its HTTP processes and, beside them, a job worker."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory
from typing import cast

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from fitdoctor.api.access import is_loopback
from fitdoctor.api.lingering import Lingering
from fitdoctor.api.logs import configure_logging
from fitdoctor.api.supervisor import Supervisor
from fitdoctor.schemas.errors import InputError
from fitdoctor.settings import Settings

# Longer than the 60 seconds for which load balancers keep an idle connection, so that they close it first.
_KEEP_ALIVE_SECONDS = 75
# Uvicorn kills an HTTP process that is silent for this long. Its own 5 seconds can pass on a busy machine's imports.
_SILENCE_SECONDS = 60

_log = logging.getLogger(__name__)


def run(settings: Settings, with_worker: bool) -> None:
    configure_logging(settings.log_level)
    # Uvicorn raises the signal again once it has drained. As an exit, it lets the stack below unwind.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    config = uvicorn.Config(
        partial(_load_app, settings, with_worker),
        factory=True,
        workers=settings.workers,
        root_path=settings.root_path,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=settings.shutdown_timeout,
        timeout_worker_healthcheck=_SILENCE_SECONDS,
    )
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.host, settings.port))
        if with_worker:
            command = [sys.executable, "-m", "fitdoctor", "worker", "--parent-pid", str(os.getpid())]
            stack.enter_context(Supervisor(command))
        _announce(settings)
        if settings.workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(TemporaryDirectory(prefix="fitdoctor-"))
            # Only Linux spreads connections over the sockets of one port.
            shared = cast(socket.socket, _SocketForEach(listener)) if sys.platform == "linux" else listener
            Multiprocess(config, [shared]).run()


class _SocketForEach:
    """Arrives in each HTTP process as a socket of its own on the listener's port.

    From one shared socket, the first process to wake takes a whole burst of connections, and the others stay idle.
    """

    def __init__(self, listener: socket.socket) -> None:
        self._open = partial(socket.create_server, listener.getsockname(), family=listener.family, reuse_port=True)
        # The listener takes no more connections, and only keeps the port from a second service.
        listener.shutdown(socket.SHUT_RD)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, False)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, True)

    def __reduce__(self) -> tuple[Callable[[], socket.socket], tuple[()]]:
        return self._open, ()


def _load_app(settings: Settings, with_worker: bool) -> ASGIApp:
    # Imported here, so that a process that only supervises others stays small.
    from fitdoctor.api.app import create_served_app

    return Lingering(create_served_app(settings, with_worker))


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}. Change --host or --port.") from None


def _announce(settings: Settings) -> None:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    _log.info("Listening on http://%s:%d", host, settings.port)
    if settings.api_key is None and not is_loopback(settings.host):
        _log.warning("FITDOCTOR_API_KEY is not set: whoever can reach this address can use the service")
