"""The members of a zip archive that are compressed with Zstandard, as Inspect's are."""

import zipfile
from copy import copy
from zlib import crc32

from fitdoctor.installation import require

ZSTANDARD = 93


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """zipfile is asked for the raw bytes: it knows the method only from Python 3.14, and does not bound its output."""
    require("zstandard")
    import zstandard

    raw = copy(member)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, member.compress_size
    del raw.CRC
    try:
        with zstandard.ZstdDecompressor().stream_reader(archive.open(raw), read_across_frames=True) as stream:
            data = stream.read(member.file_size)
    except zstandard.ZstdError as error:
        raise zipfile.BadZipFile from error
    if crc32(data) != member.CRC:
        raise zipfile.BadZipFile
    return data
