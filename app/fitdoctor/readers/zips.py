"""Zip and gzip, unpacked within limits."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from fitdoctor.readers import zstd
from fitdoctor.readers.table import MAX_FILES, MAX_UNPACKED_BYTES
from fitdoctor.schemas.errors import InputError

ZIP = b"PK\x03\x04"
WORKBOOK = "xl/workbook.xml"
GZIP = b"\x1f\x8b"
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OverflowError)


def gunzip(data: bytes, room: int = MAX_UNPACKED_BYTES) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(room + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("This gzip file is damaged or cut short. Compress the log again.") from None
    if len(unpacked) > room:
        raise InputError(
            f"This unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. Send only the log to be judged."
        )
    return unpacked


def names_in(data: bytes) -> list[str]:
    names: list[str] = []

    def note_and_choose_none(found: list[str]) -> list[str]:
        names.extend(found)
        return []

    unpack(data, note_and_choose_none)
    return names


def unpack(data: bytes | Path, choose: Callable[[list[str]], Iterable[str]]) -> dict[str, bytes]:
    """The files that `choose` picks from the archive's names. Sizes are checked before anything is unpacked."""
    try:
        with zipfile.ZipFile(io.BytesIO(data) if isinstance(data, bytes) else data) as archive:
            chosen = [archive.getinfo(name) for name in choose(archive.namelist())]
            require_within_limits(len(chosen), sum(member.file_size for member in chosen))
            return {member.filename: _read_member(archive, member) for member in chosen}
    except InputError:
        raise
    except _DAMAGED:
        raise InputError("This archive or workbook is damaged or encrypted. Save it again, or send a CSV.") from None


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type == zstd.ZSTANDARD:
        return zstd.read_member(archive, member)
    # zipfile bounds its output only for these methods, and only when it is asked for a number of bytes.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("This archive uses a rare compression method. Pack it as an ordinary zip file.")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def require_within_limits(files: int, size: int) -> None:
    if files > MAX_FILES:
        raise InputError(f"There are {files:,} files to read, and the limit is {MAX_FILES:,}. Send one run's log.")
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"This unpacks to {size:,} bytes, and the limit is {MAX_UNPACKED_BYTES:,}. Send only the log to be judged."
        )


def pack(files: dict[str, bytes]) -> bytes:
    """The same files always give the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return packed.getvalue()
