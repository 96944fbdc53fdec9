"""Zip archives, which workbooks and packed folders both are."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterable

from fitdoctor.readers.limits import MAX_FILES, MAX_UNPACKED_BYTES
from fitdoctor.schemas.errors import InputError

_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OverflowError)


def unpack(data: bytes, choose: Callable[[list[str]], Iterable[str]]) -> dict[str, bytes]:
    """The files that `choose` picks from the archive's names. Sizes are checked before anything is unpacked."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            chosen = [archive.getinfo(name) for name in choose(archive.namelist())]
            require_within_limits(len(chosen), sum(member.file_size for member in chosen))
            return {member.filename: _read(archive, member) for member in chosen}
    except InputError:
        raise
    except _DAMAGED:
        raise InputError("This archive or workbook is damaged or encrypted. Save it again, or send a CSV.") from None


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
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
