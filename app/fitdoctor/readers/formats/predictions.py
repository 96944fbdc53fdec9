"""A CSV file with one row per example. It is known by its header, and may have a million rows."""

from dataclasses import replace

from fitdoctor.readers.example_names import is_example_name, may_be_examples, read_table
from fitdoctor.readers.formats import File, Format, FormatOrder, delimited
from fitdoctor.schemas.reading import Reading

# Below this, the general reader has finished before pandas has loaded.
_BULK_BYTES = 2**19


def read(file: File) -> Reading | None:
    if file.head.lstrip().startswith((b"{", b"[")):
        return None
    file = replace(file, is_name=lambda name: is_example_name(name, file.options))
    if (header := delimited.plain_header(file)) is None:
        return _read_lone_column(file)
    separator, _, names = header
    if not may_be_examples(names, file.options):
        return None
    if len(file.data) > _BULK_BYTES:
        from fitdoctor.readers.bulk import read_in_bulk
        from fitdoctor.readers.example_roles import read_columns

        if columns := read_in_bulk(file, separator, names):
            return read_columns(columns, file.options, [])
    return read_table(delimited.read(file)[0], file.options)


def _read_lone_column(file: File) -> Reading | None:
    lines = file.lines()
    name = next(lines, "").strip()
    if not name.isidentifier() or not may_be_examples([name], file.options):
        return None
    from fitdoctor.readers.example_roles import read_columns
    from fitdoctor.schemas.examples import as_grades, categories_of

    cells = categories_of(list(lines))
    return None if as_grades(cells) is None or not cells.names else read_columns({name: cells}, file.options, [])


FORMAT = Format(FormatOrder.EXAMPLES, read)
