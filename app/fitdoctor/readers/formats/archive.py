"""Files that hold other files: gzip, and a run's folder, which travels as a zip archive."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from dataclasses import replace

from fitdoctor.readers.folders.beside import LONE_LOG, SUMMARY, add_summary
from fitdoctor.readers.folders.choosing import choose_parts
from fitdoctor.readers.folders.exporting import export
from fitdoctor.readers.folders.parts import likely_logs, parts_of, summaries_of, worth_opening
from fitdoctor.readers.formats import Content, File, Format, FormatOrder, read_file
from fitdoctor.readers.zips import GZIP, WORKBOOK, ZIP, gunzip, names_in, unpack
from fitdoctor.schemas.errors import InputError


def read(file: File) -> Content | None:
    if file.data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        # What PowerShell's > and Excel's "Unicode Text" write.
        return read_file(replace(file, data=file.data.decode("utf-16", errors="replace").encode()))
    if file.data.startswith(GZIP):
        return read_file(_inner(file, gunzip(file.data), GZIP))
    if not file.data.startswith(ZIP) or WORKBOOK in (names := names_in(file.data)):
        return None
    if names == [LONE_LOG, LONE_LOG + SUMMARY]:
        log, summary = unpack(file.data, list).values()
        content = read_file(_inner(file, log, ZIP, GZIP))
        for table in content if isinstance(content, list) else ():
            add_summary(table, summary)
        return content
    files = unpack(file.data, worth_opening)
    summary_of = summaries_of(files, names)
    logs = {path: files[path] for path in likely_logs(names)}
    content = choose_parts(parts_of(file, logs, summary_of), file, is_folder=True)
    for table in content if isinstance(content, list) else ():
        add_summary(table, summary_of(table.part))
    return content


def _inner(file: File, data: bytes, *refused: bytes) -> File:
    # Each level would have a limit of its own, so together they would have none.
    if data.startswith(refused):
        raise InputError("This archive holds another archive. Unpack it, and send the log itself.")
    return replace(file, data=data)


FORMAT = Format(FormatOrder.FOLDER, read, export)
