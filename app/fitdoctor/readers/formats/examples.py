"""A CSV file with one row per example. It is known by its header, and may have a million rows."""

from dataclasses import replace

from fitdoctor.readers.bulk import read_in_bulk
from fitdoctor.readers.examples import is_example_name, may_be_examples, read_columns, read_table
from fitdoctor.readers.formats import File, Format, Order, delimited
from fitdoctor.schemas.examples import as_grades, categories_of
from fitdoctor.schemas.reading import Reading

# Below this, the general reader has finished before pandas has loaded.
_BULK_BYTES = 2**19


def read(file: File) -> Reading | None:
    if file.head.lstrip().startswith((b"{", b"[")):
        return None
    file = replace(file, is_name=lambda name: is_example_name(name, file.options))
    header = delimited.plain_header(file)
    if header is None:
        return _read_lone_column(file)
    if not may_be_examples(header[2], file.options):
        return None
    if len(file.data) > _BULK_BYTES and (columns := read_in_bulk(file, header[0], header[2])):
        return read_columns(columns, file.options, [])
    return read_table(delimited.read(file)[0], file.options)


def _read_lone_column(file: File) -> Reading | None:
    lines = file.lines()
    name = next(lines, "").strip()
    if not name.isidentifier() or not may_be_examples([name], file.options):
        return None
    cells = categories_of(list(lines))
    return None if as_grades(cells) is None or not cells.names else read_columns({name: cells}, file.options, [])


FORMAT = Format(Order.EXAMPLES, read)
