"""The bytes of a file, a run's folder or standard input."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_BODY_BYTES

STDIN = Path("-")


def name_of(path: Path) -> str:
    """As it was typed. Bytes of a file name that are not text are spelled out."""
    return "stdin" if path == STDIN else str(path).encode(errors="backslashreplace").decode()


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Makes an error about input say which input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name_of(path)}: {error}") from None


def read_bytes(path: Path) -> bytes:
    if path != STDIN and path.is_dir():
        from fitdoctor.readers import pack_folder

        return pack_folder(path)
    if path == STDIN and sys.stdin.isatty():
        raise InputError("nothing was piped in. Name a file, or see --help.")
    with contextlib.nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as stream:
        data = stream.read(MAX_BODY_BYTES + 1)
    if len(data) > MAX_BODY_BYTES:
        raise InputError(f"this is larger than the limit of {MAX_BODY_BYTES // 2**20} MiB. Keep fewer rows or columns.")
    return data
