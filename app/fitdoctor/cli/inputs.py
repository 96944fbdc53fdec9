"""The bytes of a file, a run's folder, a tracker's database or standard input."""

import sys
import time
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.limits import MAX_BODY_BYTES
from fitdoctor.schemas.reading import FileOptions

STDIN = Path("-")

# `cat` is done well within this. What still writes after it is a running script, whose output someone wants to see.
_RUNNING_SECONDS = 1
_CHUNK_BYTES = 2**20


def name_of(path: Path) -> str:
    """As it was typed. Bytes of a file name that are not text are spelled out."""
    return "stdin" if path == STDIN else str(path).encode(errors="backslashreplace").decode()


def read_bytes(path: Path, options: FileOptions | None = None, echo: bool | None = False) -> bytes:
    """`options` pick the run in a database. With `echo` None, a terminal shows what a running script pipes in."""
    data = _read_stdin(echo) if path == STDIN else _read_path(path, options)
    if len(data) > MAX_BODY_BYTES:
        raise InputError(f"this is larger than the limit of {MAX_BODY_BYTES // 2**20} MiB. Keep fewer rows or columns.")
    return data


def _read_path(path: Path, options: FileOptions | None) -> bytes:
    from fitdoctor.readers import export_path

    # A pipe, as in <(python train.py), can be read only once, so nothing may look into it first.
    if (path.is_dir() or path.is_file()) and (exported := export_path(path, options)) is not None:
        return exported
    with path.open("rb") as stream:
        return stream.read(MAX_BODY_BYTES + 1)


def _read_stdin(echo: bool | None) -> bytes:
    if sys.stdin.isatty():
        raise InputError("nothing was piped in. Name a file, or see --help.")
    data, held_back = bytearray(), True
    running_after = time.monotonic() + _RUNNING_SECONDS
    # Read to the end even past the limit: closing the pipe would kill the training run that writes to it.
    while chunk := cast(BufferedIOBase, sys.stdin.buffer).read1(_CHUNK_BYTES):
        if echo is None and time.monotonic() > running_after:
            echo = sys.stderr.isatty() and b"\0" not in data + chunk
        if echo:
            sys.stderr.buffer.write(data + chunk if held_back else chunk)
            sys.stderr.buffer.flush()
            held_back = False
        if len(data) <= MAX_BODY_BYTES:
            data += chunk
    return bytes(data)
