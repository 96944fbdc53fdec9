"""Reading request bodies in bounded memory, and choosing where the work on each is done."""

import asyncio
import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from fitdoctor.api.pool import Pool
from fitdoctor.settings import Settings

Result = TypeVar("Result")

# Plain JSON up to here is answered in a few milliseconds, which the event loop can spare.
INLINE_BYTES = 16 * 2**10
# Past this a body waits its turn on disk. Most logs are smaller, and so never queue behind a large one.
LARGE_BYTES = 2**20
_GZIP_START = b"\x1f\x8b"
_RETRY = {"Retry-After": "5"}


async def work_on_body(request: Request, work: Callable[..., Result], *arguments: Any, quick: bool = False) -> Result:
    """Return work(body, *arguments), from another process unless the work is quick and the body small.

    So `work` is a module's own function, and what it takes and returns is cheap to pickle.
    """
    bodies: Bodies = request.app.state.bodies
    return await bodies.process(request, work, arguments, quick)


class Bodies:
    def __init__(self, settings: Settings, pool: Pool) -> None:
        self._settings = settings
        self._pool = pool
        self._large_turns = asyncio.Semaphore(settings.large_requests)
        self._spooled = 0

    async def process(
        self, request: Request, work: Callable[..., Result], arguments: tuple[Any, ...], quick: bool
    ) -> Result:
        self._check_size(int(request.headers.get("content-length", 0)))
        packed = _is_declared_gzip(request)
        message = await request.receive()
        chunk = self._chunk(message, 0)
        packed = packed or chunk.startswith(_GZIP_START)
        if quick and not packed and len(chunk) <= INLINE_BYTES and not message.get("more_body"):
            return work(chunk, *arguments)
        with ExitStack() as spools:
            spool = spools.enter_context(self._spool())
            self._append(spool, chunk)
            while message.get("more_body"):
                message = await self._next_message(request)
                self._append(spool, self._chunk(message, spool.tell()))
            if packed:
                spool = await self._unpack(spool, spools.enter_context(self._spool()))
            if quick and spool.tell() <= INLINE_BYTES:
                return work(_contents(spool), *arguments)
            async with self._large_turns if spool.tell() > LARGE_BYTES else nullcontext():
                if await request.is_disconnected():
                    raise _hung_up()
                return await self._pool.run(work, await asyncio.to_thread(_contents, spool), *arguments)

    async def _unpack(self, packed: IO[bytes], plain: IO[bytes]) -> IO[bytes]:
        """Piece by piece, so that the limit holds for the unpacked size too."""
        packed.seek(0)
        try:
            with gzip.open(packed) as stream:
                while piece := await asyncio.to_thread(stream.read, LARGE_BYTES):
                    self._check_size(plain.tell() + len(piece), "unpacked body")
                    self._append(plain, piece)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise HTTPException(422, "The body is not whole gzip data. Pack it again, or send it unpacked.") from None
        return plain

    def _check_size(self, size: int, what: str = "body") -> None:
        if size > (limit := self._settings.max_body_bytes):
            raise HTTPException(413, f"The {what} is larger than the limit of {limit:,} bytes. Send less at once.")

    def _chunk(self, message: Message, received: int) -> bytes:
        if message["type"] == "http.disconnect":
            raise _hung_up()
        chunk: bytes = message.get("body", b"")
        self._check_size(received + len(chunk))
        return chunk

    async def _next_message(self, request: Request) -> Message:
        seconds = self._settings.request_time_limit
        try:
            async with asyncio.timeout(seconds):
                return await request.receive()
        except TimeoutError:
            detail = f"The body stopped arriving for {seconds:g} seconds. Send it again."
            raise HTTPException(408, detail, {"Connection": "close"}) from None

    @contextmanager
    def _spool(self) -> Iterator[IO[bytes]]:
        # The file has no name, so nothing of it outlives the process.
        with SpooledTemporaryFile(LARGE_BYTES) as spool:
            try:
                yield spool
            finally:
                self._spooled -= spool.seek(0, os.SEEK_END)

    def _append(self, spool: IO[bytes], chunk: bytes) -> None:
        if self._spooled + len(chunk) > self._settings.max_spool_bytes:
            raise HTTPException(429, "Too many uploads are waiting their turn. Try again shortly.", _RETRY)
        before = spool.tell()
        try:
            spool.write(chunk)
        except OSError:
            raise HTTPException(503, "The service has no temporary disk space left. Try again.", _RETRY) from None
        finally:
            self._spooled += spool.tell() - before


def _is_declared_gzip(request: Request) -> bool:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        detail = "This Content-Encoding is not supported. Send the body unpacked, or packed with gzip."
        raise HTTPException(415, detail, {"Accept-Encoding": "gzip"})
    return encoding != "identity"


def _contents(spool: IO[bytes]) -> bytes:
    spool.seek(0)
    return spool.read()


def _hung_up() -> HTTPException:
    return HTTPException(400, "The client hung up before its answer.")
